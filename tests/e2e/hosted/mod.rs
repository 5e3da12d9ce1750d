//! Runs in which the editor's subagents take seats with tickets.

mod debates;
mod panels;
mod reviews;
mod tickets;

use brainstorm_testkit::{Client, Scratch, ToolResult, Value, json};

use crate::BINARY;
use crate::debate::panel::merged;
use crate::review::deep::{AFTER, BEFORE};
use crate::review::examination::{division, rules};

pub const CLEAN: &str = r#"{"reviewed": true, "findings": []}"#;
pub const LOOKUP: &str = r#"{"look": [{"read": "checks.py"}]}"#;
pub const GUARD: &str = "assert len(rows) > 0";

/// A repository with an uncommitted change to `stats.py`, and no provider.
pub fn project() -> Scratch {
    let scratch = Scratch::new(BINARY);
    commit_base(&scratch);
    scratch.write("stats.py", AFTER);
    scratch
}

pub fn commit_base(scratch: &Scratch) {
    scratch.link("git");
    scratch.git(&["init", "--initial-branch=main"]);
    scratch.write("stats.py", BEFORE);
    scratch.write("checks.py", format!("def check_not_empty(rows):\n    {GUARD}\n"));
    scratch.git(&["add", "--all"]);
    scratch.git(&["commit", "--message", "Start"]);
}

pub fn finds_division() -> String {
    json!({"reviewed": true, "findings": [division("high")]}).to_string()
}

/// Adds a file of 500 lines to the change, and returns them.
pub fn write_long_file(scratch: &Scratch) -> Vec<String> {
    let line = |number| {
        format!("value_{number} = compute({number}, 'a line of a long change in the code')\n")
    };
    let lines = Vec::from_iter((0..500).map(line));
    scratch.write("long.py", lines.concat());
    lines
}

/// The models and tickets that a Markdown result lists.
pub fn tickets_in(text: &str) -> Vec<(String, String)> {
    let seat = |line: &str| {
        let (model, ticket) = line.strip_prefix("- ")?.split_once(": ticket ")?;
        Some((model.to_owned(), ticket.to_owned()))
    };
    text.lines().filter_map(seat).collect()
}

/// A run that has issued its tickets.
struct Hosted<'a> {
    server: &'a Client,
    session: String,
    seats: Vec<(String, String)>,
}

impl<'a> Hosted<'a> {
    #[track_caller]
    fn start(server: &'a Client, tool: &str, arguments: Value) -> Self {
        let started = server.call(tool, arguments);
        let seats = tickets_in(started.ok());
        assert!(!seats.is_empty(), "no tickets in:\n{}", started.text);
        Self { server, session: started.session_id(), seats }
    }

    #[track_caller]
    fn review(server: &'a Client, more: Value) -> Self {
        Self::start(server, "brainstorm_review", merged(json!({"git": "working"}), more))
    }

    fn turn(&self, seat: usize, more: Value) -> ToolResult {
        self.server.call("brainstorm_turn", merged(json!({"ticket": self.seats[seat].1}), more))
    }

    /// Runs a subagent for each seat, all at once. `answer` gets the seat's model and each whole
    /// prompt. Returns the prompts of each seat.
    fn play(&self, answer: impl Fn(&str, &str) -> String + Sync) -> Vec<Vec<String>> {
        std::thread::scope(|scope| {
            let subagent = |seat| {
                let answer = &answer;
                scope.spawn(move || self.subagent(seat, answer))
            };
            let running = Vec::from_iter((0..self.seats.len()).map(subagent));
            running.into_iter().map(|subagent| subagent.join().unwrap()).collect()
        })
    }

    fn subagent(&self, seat: usize, answer: impl Fn(&str, &str) -> String) -> Vec<String> {
        let (mut prompts, mut pages) = (Vec::new(), String::new());
        let mut next = json!({});
        loop {
            let reply = self.turn(seat, merged(next, json!({"format": "json"})));
            reply.ok();
            let reply = reply.json();
            pages += reply["prompt"].as_str().unwrap_or_default();
            next = match reply["status"].as_str().unwrap() {
                "stop" => return prompts,
                "wait" => json!({"turn": reply["turn"]}),
                _ if reply["page"] != reply["pages"] => {
                    json!({"page": reply["page"].as_u64().unwrap() + 1})
                }
                _ => {
                    let said = answer(&self.seats[seat].0, &pages);
                    prompts.push(std::mem::take(&mut pages));
                    json!({"turn": reply["turn"], "answer": said})
                }
            };
        }
    }

    fn result(&self, format: &str) -> ToolResult {
        self.server.call("brainstorm_result", json!({"session_id": self.session, "format": format}))
    }
}
