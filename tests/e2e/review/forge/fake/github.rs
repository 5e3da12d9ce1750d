//! GitHub's routes, as a workflow's own token sees them.

use brainstorm_testkit::{Value, json};

use super::{Answer, Call, Posted, State, created_at, refused};

const PAGE_URL: &str = "https://forge.example.invalid/acme/shop/pull/7";

impl State {
    pub(super) fn github(&mut self, call: &Call) -> Answer {
        let body = call.body;
        match (call.method, &call.route[..]) {
            ("GET", ["", "user"]) => refused(403, "Resource not accessible by integration"),
            ("GET", ["pulls", "7"]) => (200, self.pull_request()),
            ("GET", ["issues", "3"]) if self.issue.is_some() => {
                (200, json!({"title": "Reports", "body": self.issue}))
            }
            ("GET", [list, "7", "comments"]) => {
                let listed =
                    self.comments.iter().filter(|it| it.lines.is_some() == (*list == "pulls"));
                (200, listed.map(comment).collect())
            }
            ("GET", ["collaborators", name, "permission"]) => {
                (200, json!({"permission": if *name == "owner" { "admin" } else { "read" }}))
            }
            ("POST", ["issues", "7", "comments"]) => self.post(body, None, None),
            ("POST", ["pulls", "7", "comments", id, "replies"]) => self.reply(id, body),
            ("POST", ["pulls", "7", "comments"]) => {
                self.post_on_lines(body, std::slice::from_ref(body), 201)
            }
            ("POST", ["pulls", "7", "reviews"])
                if body["event"] == "COMMENT" && body["body"].is_string() =>
            {
                self.post_on_lines(body, body["comments"].as_array().unwrap(), 200)
            }
            ("PATCH" | "DELETE", [list, "comments", id]) => {
                self.change(call, id, |it| it.lines.is_some() == (*list == "pulls"))
            }
            ("POST", ["statuses", commit])
                if body["description"].as_str().unwrap().chars().count() <= 140 =>
            {
                self.statuses.insert(commit.to_string(), body["state"].as_str().unwrap().into());
                (201, json!({}))
            }
            ("POST", ["", "graphql"]) => (200, self.graphql(body)),
            ("POST", _) => refused(422, "Validation Failed"),
            _ => refused(404, "Not Found"),
        }
    }

    fn pull_request(&self) -> Value {
        json!({
            "title": "Average", "body": self.description(), "html_url": PAGE_URL, "user": user(self.author()),
            "base": {"sha": self.base, "ref": self.target(), "repo": {"id": 1}},
            "head": {"sha": self.head, "repo": {"id": if self.is_from_fork { 2 } else { 1 }}},
        })
    }

    /// One line outside the diff fails them all.
    fn post_on_lines(&mut self, request: &Value, comments: &[Value], status: u16) -> Answer {
        let place = |it: &Value| {
            let is_there = |(old, new): &(_, _)| match it["side"].as_str() {
                Some("LEFT") => (*old, *new) == (it["line"].as_u64(), None),
                _ => *new == it["line"].as_u64(),
            };
            let is_in_diff = it["path"] == "stats.py" && request["commit_id"] == *self.head;
            self.shown.iter().copied().find(is_there).filter(|_| is_in_diff)
        };
        let Some(places) = comments.iter().map(place).collect::<Option<Vec<_>>>() else {
            return (
                422,
                json!({"message": "Validation Failed", "errors": ["Line could not be resolved"]}),
            );
        };
        for (comment, lines) in comments.iter().zip(places) {
            self.post(comment, Some(lines), None);
        }
        (status, json!({}))
    }

    /// A page holds one thread.
    fn graphql(&mut self, request: &Value) -> Value {
        let (query, variables) = (request["query"].as_str().unwrap(), &request["variables"]);
        if query.starts_with("mutation") {
            let id = variables["id"].as_str().unwrap().strip_prefix("thread-").unwrap();
            self.first_of_thread(id).unwrap().is_resolved =
                !query.contains("unresolveReviewThread");
            return json!({"data": {}});
        }
        let after = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let mut firsts = self
            .comments
            .iter()
            .filter(|it| it.lines.is_some() && it.parent.is_none() && it.id > after);
        let Posted { id, is_resolved, .. } = firsts.next().unwrap();
        let node = json!({"id": format!("thread-{id}"), "isResolved": is_resolved, "comments": {"nodes": [{"databaseId": id}]}});
        let page = json!({"hasNextPage": firsts.next().is_some(), "endCursor": id.to_string()});
        json!({"data": {"repository": {"pullRequest": {"reviewThreads": {"pageInfo": page, "nodes": [node]}}}}})
    }
}

fn user(name: &str) -> Value {
    match name {
        "bot" => json!({"login": "github-actions[bot]", "type": "Bot"}),
        name => json!({"login": name, "type": "User"}),
    }
}

fn comment(posted: &Posted) -> Value {
    let mut comment = json!({
        "id": posted.id, "user": user(&posted.author), "body": posted.body,
        "created_at": created_at(posted), "html_url": format!("{PAGE_URL}#comment-{}", posted.id),
    });
    if let Some((old, new)) = posted.lines {
        comment["path"] = "stats.py".into();
        comment["line"] = new.or(old).into();
        comment["side"] = if new.is_some() { "RIGHT" } else { "LEFT" }.into();
    }
    if let Some(parent) = posted.parent {
        comment["in_reply_to_id"] = parent.into();
    }
    comment
}
