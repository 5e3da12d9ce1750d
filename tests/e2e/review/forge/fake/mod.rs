//! GitHub and GitLab, as far as we use them, holding us to their documented rules.

mod github;
mod gitlab;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use brainstorm_testkit::{Reply, Request, Scratch, Value, json};

use super::{Kind, Posted, Server};

const TOKEN: &str = "made-up-forge-token-0123456789";
/// Fewer than we ask for, as a forge may give.
const PAGE: usize = 7;

pub struct Fake {
    kind: Kind,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    base: String,
    head: String,
    is_from_fork: bool,
    is_retargeted: bool,
    issue: Option<String>,
    comments: Vec<Posted>,
    last_id: u64,
    statuses: HashMap<String, String>,
    /// The old and new number of each line of `stats.py` that the diff shows.
    pub shown: Vec<(Option<u64>, Option<u64>)>,
    /// GitLab's `head_pipeline`, where it is not the one of the newest commit.
    pub pipeline: Option<Value>,
    /// Each request that got an answer, with its status and body.
    pub exchanges: Vec<(Request, u16, Value)>,
}

/// A status and a body.
type Answer = (u16, Value);

struct Call<'a> {
    method: &'a str,
    /// The path below the project, or else the whole path, in segments.
    route: Vec<&'a str>,
    body: &'a Value,
}

fn refused(status: u16, message: &str) -> Answer {
    (status, json!({"message": message}))
}

impl Fake {
    pub fn new(kind: Kind) -> Self {
        let shown = vec![(Some(1), Some(1)), (Some(2), Some(2)), (Some(3), None), (None, Some(3))];
        Self { kind, state: Mutex::new(State { shown, ..State::default() }) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Server for Fake {
    fn answer(&self, request: &Request) -> Reply {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let projects =
            ["/repos/acme/shop/", "/api/v4/projects/acme%2Fshop/", "/api/v4/projects/1/"];
        let route = projects.iter().find_map(|it| path.strip_prefix(it)).unwrap_or(path);
        let call = Call {
            method: &request.method,
            route: route.split('/').collect(),
            body: &request.json,
        };
        let is_too_long = call.body["body"].as_str().is_some_and(|it| it.chars().count() > 65_536);
        let mut state = self.state();
        let (status, body) = match self.kind {
            _ if request.header("private-token").or(request.key()) != Some(TOKEN) => {
                refused(401, "Bad credentials")
            }
            _ if is_too_long => refused(422, "Body is too long"),
            Kind::GitHub => state.github(&call),
            _ => state.gitlab(&call),
        };
        state.exchanges.push((request.clone(), status, body.clone()));
        match body {
            Value::Array(items) if query.contains("page=") => paged(&items, query),
            body => Reply::json(status, body),
        }
    }

    fn token(&self) -> String {
        TOKEN.into()
    }

    fn project(&self) -> String {
        "acme/shop".into()
    }

    fn number(&self) -> u64 {
        7
    }

    fn push(&self, clone: &Scratch) {
        let mut state = self.state();
        state.base = clone.git(&["rev-parse", "main"]).trim().into();
        state.head = clone.git(&["rev-parse", "topic"]).trim().into();
    }

    fn fork(&self, _: &Scratch) {
        self.state().is_from_fork = true;
    }

    fn retarget(&self) {
        self.state().is_retargeted = true;
    }

    fn close_issue(&self, text: &str) {
        self.state().issue = Some(text.into());
    }

    fn say(&self, author: &str, parent: Option<&Posted>, body: &str) {
        let (lines, parent) = parent.map(|it| (it.lines, it.parent.unwrap_or(it.id))).unzip();
        self.state().add(Posted {
            author: author.into(),
            body: body.into(),
            lines: lines.flatten(),
            parent,
            ..Posted::default()
        });
    }

    fn comments(&self) -> Vec<Posted> {
        self.state().comments.clone()
    }

    fn rewrite(&self, comment: &Posted, body: Option<&str>) {
        let comments = &mut self.state().comments;
        let place = comments.iter().position(|it| it.id == comment.id).unwrap();
        match body {
            Some(body) => comments[place].body = body.into(),
            None => drop(comments.remove(place)),
        }
    }

    fn status(&self, commit: &str) -> Option<String> {
        self.state().statuses.get(commit).cloned()
    }
}

impl State {
    fn add(&mut self, comment: Posted) -> u64 {
        self.last_id += 1;
        self.comments.push(Posted { id: self.last_id, ..comment });
        self.last_id
    }

    fn author(&self) -> &str {
        if self.is_from_fork { "guest" } else { "owner" }
    }

    fn target(&self) -> &str {
        if self.is_retargeted { "stable" } else { "main" }
    }

    fn description(&self) -> &str {
        if self.issue.is_some() { "For reports. Closes #3." } else { "For reports." }
    }

    fn post(
        &mut self,
        body: &Value,
        lines: Option<(Option<u64>, Option<u64>)>,
        parent: Option<u64>,
    ) -> Answer {
        let body = body["body"].as_str().unwrap().into();
        (
            201,
            json!({"id": self.add(Posted { author: "bot".into(), body, lines, parent, ..Posted::default() })}),
        )
    }

    fn first_of_thread(&mut self, id: &str) -> Option<&mut Posted> {
        self.comments
            .iter_mut()
            .find(|it| it.id.to_string() == id && it.lines.is_some() && it.parent.is_none())
    }

    fn reply(&mut self, thread: &str, body: &Value) -> Answer {
        let Some(&mut Posted { id, lines, .. }) = self.first_of_thread(thread) else {
            return refused(404, "Not Found");
        };
        self.post(body, lines, Some(id))
    }

    /// Edits or deletes one of the comments that `is_listed` picks.
    fn change(&mut self, call: &Call, id: &str, is_listed: impl Fn(&Posted) -> bool) -> Answer {
        let Some(place) =
            self.comments.iter().position(|it| it.id.to_string() == id && is_listed(it))
        else {
            return refused(404, "Not Found");
        };
        if self.comments[place].author != "bot" {
            return refused(403, "Not yours");
        }
        if call.method == "DELETE" {
            self.comments.remove(place);
            return (204, Value::Null);
        }
        self.comments[place].body = call.body["body"].as_str().unwrap().into();
        (200, json!({}))
    }
}

fn paged(items: &[Value], query: &str) -> Reply {
    let page = query.split('&').find_map(|it| it.strip_prefix("page="));
    let mut rest = items.iter().skip((page.unwrap().parse::<usize>().unwrap() - 1) * PAGE);
    let reply = Reply::json(200, rest.by_ref().take(PAGE).cloned().collect());
    if rest.next().is_some() { reply.header("link", "</next>; rel=\"next\"") } else { reply }
}

/// Each comment is a second younger than the one before.
fn created_at(comment: &Posted) -> String {
    jiff::Timestamp::from_second(1_800_000_000 + comment.id as i64).unwrap().to_string()
}
