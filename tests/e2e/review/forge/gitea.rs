//! A repository of its own for each test, on the real Gitea that `scripts/with-gitea` starts.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brainstorm_testkit::{Reply, Request, Scratch, Value, json, wait_until};

use super::{Posted, Server};

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/with-gitea"))
}

pub static URL: LazyLock<String> = LazyLock::new(|| setting("GITEA_URL"));
static PASSWORD: LazyLock<String> = LazyLock::new(|| setting("GITEA_PASSWORD"));

/// Each user's token. The bot's has only the scopes that the guide names.
static TOKENS: LazyLock<HashMap<&str, String>> = LazyLock::new(|| {
    let basic =
        |name: &str| format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{}", *PASSWORD)));
    let make = |name| {
        let user = json!({"username": name, "email": format!("{name}@example.invalid"), "password": *PASSWORD, "must_change_password": false});
        checked(&basic("admin"), "POST", "admin/users", user);
        let scopes = if name == "bot" {
            json!(["write:repository", "write:issue", "read:user"])
        } else {
            json!(["all"])
        };
        let token = checked(
            &basic(name),
            "POST",
            &format!("users/{name}/tokens"),
            json!({"name": "test", "scopes": scopes}),
        );
        (name, token["sha1"].as_str().unwrap().to_owned())
    };
    ["bot", "owner", "guest"].map(make).into()
});

fn send(method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> http::Response<String> {
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let mut request = http::Request::builder().method(method).uri(format!("{}{path}", *URL));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = config.build().new_agent().run(request.body(body).unwrap()).unwrap();
    response.map(|mut body| body.read_to_string().unwrap())
}

fn call(login: &str, method: &str, path: &str, body: &Value) -> Result<Value, String> {
    let headers = [("authorization", login), ("content-type", "application/json")];
    let response = send(method, &format!("/api/v1/{path}"), &headers, &body.to_string());
    if !response.status().is_success() {
        return Err(format!("{method} {path}: {}: {}", response.status(), response.body()));
    }
    Ok(serde_json::from_str(response.body()).unwrap_or_default())
}

fn checked(login: &str, method: &str, path: &str, body: Value) -> Value {
    call(login, method, path, &body).unwrap()
}

pub fn api(user: &str, method: &str, path: &str, body: Value) -> Value {
    checked(&format!("token {}", TOKENS[user]), method, path, body)
}

pub struct Gitea {
    owner: String,
    name: String,
    /// 0 until the request is opened.
    number: AtomicU64,
    /// The account that holds the request's branch.
    head_owner: std::sync::Mutex<String>,
}

impl Gitea {
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self::named(&format!("shop-{}", COUNT.fetch_add(1, Ordering::SeqCst)))
    }

    /// The bot may write, and is no administrator.
    pub fn named(name: &str) -> Self {
        api("owner", "POST", "user/repos", json!({"name": name, "default_branch": "main"}));
        Self::of("owner", name)
    }

    pub fn of(owner: &str, name: &str) -> Self {
        let gitea = Self {
            owner: owner.into(),
            name: name.into(),
            number: 0.into(),
            head_owner: owner.to_owned().into(),
        };
        gitea.as_owner("PUT", "collaborators/bot", json!({"permission": "write"}));
        gitea
    }

    pub fn as_owner(&self, method: &str, path: &str, body: Value) -> Value {
        api("owner", method, format!("repos/{}/{path}", self.project()).trim_end_matches('/'), body)
    }

    fn list(&self, path: &str) -> Vec<Value> {
        self.as_owner("GET", path, Value::Null).as_array().cloned().unwrap_or_default()
    }

    pub fn git_url(&self, user: &str, owner: &str) -> String {
        let login = format!("://{user}:{}@", TOKENS[user]);
        format!("{}/{owner}/{}.git", URL.replace("://", &login), self.name)
    }

    /// Gitea works through a push in the background, and knows no such branch until then.
    fn open(&self, user: &str, head: &str) {
        let request =
            json!({"base": "main", "head": head, "title": "Average", "body": "For reports."});
        let (login, path) =
            (format!("token {}", TOKENS[user]), format!("repos/{}/pulls", self.project()));
        wait_until("the request to open", || {
            let opened = call(&login, "POST", &path, &request);
            opened
                .inspect(|it| self.number.store(it["number"].as_u64().unwrap(), Ordering::SeqCst))
                .is_ok()
        });
    }

    /// Only the web form can reply in a thread.
    fn reply_by_form(&self, user: &str, parent: &Posted, text: &str) {
        let mut cookies: HashMap<String, String> = HashMap::new();
        let mut visit = |method, path: &str, fields: &[(&str, &str)]| {
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            form.extend_pairs(fields)
                .append_pair("_csrf", cookies.get("_csrf").map_or("", String::as_str));
            let jar = Vec::from_iter(cookies.iter().map(|(name, value)| format!("{name}={value}")))
                .join("; ");
            let headers =
                [("cookie", &*jar), ("content-type", "application/x-www-form-urlencoded")];
            let response = send(method, path, &headers, &form.finish());
            for cookie in response.headers().get_all("set-cookie") {
                let (name, rest) = cookie.to_str().unwrap().split_once('=').unwrap();
                cookies.insert(name.into(), rest.split(';').next().unwrap().into());
            }
            assert!(response.status().as_u16() < 400, "{path}: {response:?}");
        };
        visit("POST", "/user/login", &[("user_name", user), ("password", &PASSWORD)]);
        visit("GET", "/user/settings", &[]);
        let before = self.comments().len();
        let (old, new) = parent.lines.unwrap();
        visit(
            "POST",
            &format!("/{}/pulls/{}/files/reviews/comments", self.project(), self.number()),
            &[
                ("origin", "timeline"),
                ("path", "stats.py"),
                ("side", if new.is_some() { "proposed" } else { "previous" }),
                ("line", &new.or(old).unwrap().to_string()),
                ("reply", &parent.parent.unwrap().to_string()),
                ("single_review", "true"),
                ("content", text),
            ],
        );
        assert_eq!(self.comments().len(), before + 1, "the reply was not saved");
    }
}

impl Server for Gitea {
    fn answer(&self, request: &Request) -> Reply {
        let passed =
            ["authorization", "content-type"].map(|name| Some((name, request.header(name)?)));
        let response = send(
            &request.method,
            &request.path,
            &Vec::from_iter(passed.into_iter().flatten()),
            &request.body,
        );
        let mut reply = Reply::raw(response.status().as_u16(), "application/json", response.body());
        for name in ["link", "location", "x-total-count"] {
            if let Some(value) = response.headers().get(name) {
                reply = reply.header(name, value.to_str().unwrap());
            }
        }
        reply
    }

    fn token(&self) -> String {
        TOKENS["bot"].clone()
    }

    fn project(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    fn number(&self) -> u64 {
        self.number.load(Ordering::SeqCst)
    }

    fn push(&self, clone: &Scratch) {
        let head_owner = self.head_owner.lock().unwrap().clone();
        let user = if head_owner == "guest" { "guest" } else { "owner" };
        clone.git(&[
            "push",
            "--quiet",
            "--force",
            &self.git_url(user, &head_owner),
            "main",
            "topic",
        ]);
        if self.number() == 0 {
            self.open(user, &format!("{head_owner}:topic"));
        }
        let (head, served) =
            (clone.git(&["rev-parse", "topic"]), format!("refs/pull/{}/head", self.number()));
        wait_until("the push to reach the request", || {
            clone
                .git(&["ls-remote", &self.git_url("owner", &self.owner), &served])
                .starts_with(head.trim())
        });
    }

    fn fork(&self, clone: &Scratch) {
        api("guest", "POST", &format!("repos/{}/forks", self.project()), json!({}));
        *self.head_owner.lock().unwrap() = "guest".into();
        self.number.store(0, Ordering::SeqCst);
        self.push(clone);
    }

    fn retarget(&self) {
        self.as_owner(
            "POST",
            "branches",
            json!({"new_branch_name": "stable", "old_ref_name": "main"}),
        );
        self.as_owner("PATCH", &format!("pulls/{}", self.number()), json!({"base": "stable"}));
    }

    fn close_issue(&self, text: &str) {
        let issue = self.as_owner("POST", "issues", json!({"title": "Reports", "body": text}));
        let description = format!("For reports. Closes #{}.", issue["number"]);
        self.as_owner("PATCH", &format!("pulls/{}", self.number()), json!({"body": description}));
    }

    fn say(&self, author: &str, parent: Option<&Posted>, body: &str) {
        match parent {
            Some(parent) => self.reply_by_form(author, parent, body),
            None => {
                let path = format!("repos/{}/issues/{}/comments", self.project(), self.number());
                api(author, "POST", &path, json!({"body": body}));
            }
        }
    }

    fn comments(&self) -> Vec<Posted> {
        let mut listed = self.list(&format!("issues/{}/comments", self.number()));
        let reviews = format!("pulls/{}/reviews", self.number());
        for review in self.list(&format!("{reviews}?limit=50")) {
            listed.extend(self.list(&format!("{reviews}/{}/comments", review["id"])));
        }
        let posted = |it: &Value| {
            let line = |name: &str| it[name].as_u64().filter(|number| *number > 0);
            Posted {
                id: it["id"].as_u64().unwrap(),
                author: it["user"]["login"].as_str().unwrap().into(),
                body: it["body"].as_str().unwrap().into(),
                lines: it["path"]
                    .is_string()
                    .then(|| (line("original_position"), line("position"))),
                parent: it["pull_request_review_id"].as_u64(),
                is_resolved: it["resolver"].is_object(),
            }
        };
        listed.sort_by_key(|it| it["id"].as_u64());
        listed.iter().map(posted).collect()
    }

    fn rewrite(&self, comment: &Posted, body: Option<&str>) {
        let method = if body.is_some() { "PATCH" } else { "DELETE" };
        self.as_owner(method, &format!("issues/comments/{}", comment.id), json!({"body": body}));
    }

    fn status(&self, commit: &str) -> Option<String> {
        let combined = self.as_owner("GET", &format!("commits/{commit}/status"), Value::Null);
        let ours =
            combined["statuses"].as_array()?.iter().find(|it| it["context"] == "brainstorm")?;
        ours["status"].as_str().map(String::from)
    }
}
