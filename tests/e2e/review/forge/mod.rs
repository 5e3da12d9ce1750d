//! `brainstorm review --pr`. One suite runs against fakes of GitHub and GitLab, and a real Gitea.

/// Makes three tests of each named function that takes a `Kind`.
macro_rules! on_each_forge {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::review::forge::Kind;

            #[test]
            fn on_github() {
                super::$name(Kind::GitHub)
            }

            #[test]
            fn on_gitlab() {
                super::$name(Kind::GitLab)
            }

            #[test]
            #[ignore = "needs a real Gitea: run .ci/steps/65-gitea"]
            fn on_gitea() {
                super::$name(Kind::Gitea)
            }
        }
    )+};
}

#[cfg(unix)]
mod action;
#[cfg(unix)]
mod examples;
mod fake;
mod faults;
mod front;
mod gitea;
mod listening;
mod openapi;
mod posting;
mod story;
mod truth;

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{Gate, Output, Request};

use self::front::Front;
use super::deep::{AFTER, BEFORE};
use super::examination::{division, is_examination};
use super::*;

const STATE_SECRET: &str = "made-up-state-secret-0123";
const FIXED: &str =
    "def total(rows):\n    check_not_empty(rows)\n    return sum(rows) / max(1, len(rows))\n";
const FIX: &str = "return sum(rows) / max(1, len(rows))";
const GUARD: &str = "check_not_empty(rows)";
/// The start of the title of [`division`].
const DIVIDES: &str = "Division by zero";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
    Gitea,
}

/// A forge with one pull request. `bot` runs us, `owner` may write, and `guest` may only read.
trait Server: Send + Sync {
    fn answer(&self, request: &Request) -> Reply;
    fn token(&self) -> String;
    /// As `owner/name`.
    fn project(&self) -> String;
    fn number(&self) -> u64;
    /// Makes the clone's `topic` the request's newest commit. The first call opens the request.
    fn push(&self, clone: &Scratch);
    /// Replaces the request with one that `guest` opens from a fork.
    fn fork(&self, clone: &Scratch);
    /// Gives the request another target branch, at the same commit as `main`.
    fn retarget(&self);
    /// Files an issue, and has the request's description say that it closes it.
    fn close_issue(&self, text: &str);
    /// Adds a comment as `author`, in the thread of `parent` if there is one.
    fn say(&self, author: &str, parent: Option<&Posted>, body: &str);
    /// The oldest comes first.
    fn comments(&self) -> Vec<Posted>;
    /// With no `body`, the comment is deleted.
    fn rewrite(&self, comment: &Posted, body: Option<&str>);
    /// As the forge spells it.
    fn status(&self, commit: &str) -> Option<String>;
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Posted {
    id: u64,
    author: String,
    body: String,
    /// The line of `stats.py` that its thread is on, in the old file and in the new one.
    lines: Option<(Option<u64>, Option<u64>)>,
    /// The first comment of its thread. On Gitea it is the review that it belongs to.
    parent: Option<u64>,
    is_resolved: bool,
}

/// What the models say next.
#[derive(Default)]
struct Script {
    findings: Vec<Value>,
    /// For a finding whose title starts so, the ruling with its quote and reason. Any other is upheld.
    rulings: Vec<(&'static str, Value)>,
    /// Holds back the answers.
    gate: Option<Gate>,
    is_down: bool,
    /// Any finding that the author replies to is refuted.
    yields_to_replies: bool,
    /// What each answer says that it has read.
    input_tokens: Option<u64>,
}

impl Script {
    fn answer(&self, request: &Request) -> Reply {
        let reply = match () {
            _ if self.is_down => Reply::error(401, "No."),
            _ if is_examination(request) => {
                Reply::text(self.rulings_on(request.last_message()).to_string())
            }
            _ => answer(&self.findings),
        };
        let reply =
            self.input_tokens.into_iter().fold(reply, |reply, tokens| reply.usage(tokens, 10));
        self.gate.iter().fold(reply, Reply::behind)
    }

    fn rulings_on(&self, question: &str) -> Value {
        let entries = question.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let rule = |entry: Value| {
            let title = entry["title"].as_str()?;
            let scripted = self.rulings.iter().rfind(|(start, _)| title.starts_with(start));
            let upheld = json!({"ruling": "upheld", "reason": "It still holds."});
            let mut ruling = scripted.map_or(upheld, |(_, ruling)| ruling.clone());
            if self.yields_to_replies && question.contains("<reply>") {
                ruling = json!({"ruling": "refuted", "file": "stats.py", "quote": FIX, "reason": "So it is."});
            }
            ruling["finding"] = entry["finding"].clone();
            Some(ruling)
        };
        json!({"rulings": Value::from_iter(entries.filter_map(rule))})
    }
}

/// A clone with the branch `topic`, its pull request, and three scripted models.
struct Job {
    kind: Kind,
    reviewers: Reviewers,
    script: Arc<Mutex<Script>>,
    server: Arc<dyn Server>,
    front: Front,
}

impl Job {
    /// The models find a division by zero.
    fn new(kind: Kind) -> Self {
        let server: Arc<dyn Server> = match kind {
            Kind::Gitea => Arc::new(gitea::Gitea::new()),
            Kind::GitHub | Kind::GitLab => Arc::new(fake::Fake::new(kind)),
        };
        Self::on(kind, server)
    }

    fn on(kind: Kind, server: Arc<dyn Server>) -> Self {
        let script = Arc::new(Mutex::new(Script::default()));
        let read = script.clone();
        let mut reviewers =
            Reviewers::on(Endpoint::new(move |it| read.lock().unwrap().answer(it)), 3);
        reviewers.commit(&[("stats.py", BEFORE), ("main.py", "print(total([1, 2]))\n")]);
        reviewers.git(&["switch", "--quiet", "--create", "topic"]);
        reviewers.git(&["remote", "add", "origin", "git@forge.example.invalid:acme/shop.git"]);

        let front = Front::of(server.clone());
        let (url, scratch) = (front.endpoint.url(), &mut reviewers.scratch);
        let [address, project, token] = match kind {
            Kind::GitHub => ["GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN"],
            Kind::GitLab => ["CI_API_V4_URL", "CI_PROJECT_ID", "GITLAB_TOKEN"],
            Kind::Gitea => ["GITEA_API_URL", "GITEA_REPOSITORY", "GITEA_TOKEN"],
        };
        scratch.env(address, url + kind.api_path()).env(project, server.project());
        scratch.env(token, server.token()).env("BRAINSTORM_STATE_SECRET", STATE_SECRET);
        let job = Self { kind, reviewers, script, server, front };
        job.find(&[division("high")]);
        job.push(&[("stats.py", AFTER)]);
        job
    }

    /// After a first review, which found the division.
    fn reviewed(kind: Kind) -> Self {
        let job = Self::new(kind);
        job.run_expecting(1);
        job.find(&[]);
        job
    }

    fn scratch(&mut self) -> &mut Scratch {
        &mut self.reviewers.scratch
    }

    fn find(&self, findings: &[Value]) {
        self.script.lock().unwrap().findings = findings.to_vec();
    }

    /// The models refute the finding whose title starts with `title`.
    fn refute(&self, title: &'static str, quote: &str, reason: &str) {
        let ruling =
            json!({"ruling": "refuted", "file": "stats.py", "quote": quote, "reason": reason});
        self.script.lock().unwrap().rulings.push((title, ruling));
    }

    fn push(&self, files: &[(&str, &str)]) {
        self.reviewers.commit(files);
        self.server.push(&self.reviewers.scratch);
    }

    /// Pushes the fix for the division, which the models then see.
    fn push_fix(&self) {
        self.refute(DIVIDES, FIX, "The divisor is at least 1.");
        self.push(&[("stats.py", FIXED)]);
    }

    fn head(&self) -> String {
        self.reviewers.git(&["rev-parse", "topic"]).trim().to_owned()
    }

    fn run_with(&self, flags: &[&str]) -> Output {
        let number = self.server.number().to_string();
        self.reviewers.run(&[&["--pr", &number], flags].concat(), "")
    }

    fn run(&self) -> Output {
        self.run_with(&["--post"])
    }

    #[track_caller]
    fn run_expecting(&self, code: i32) -> Output {
        let output = self.run();
        assert_eq!(output.code, Some(code), "{}\n{}", output.stderr, output.stdout);
        output
    }

    /// Later runs are those of a job that `author` has started in this way.
    fn started_by(&mut self, event: &str, author: &str) {
        let payload = json!({"sender": {"login": author}}).to_string();
        let path =
            self.reviewers.scratch.write(self.reviewers.scratch.home().join("event.json"), payload);
        self.scratch().env("GITHUB_EVENT_NAME", event).env("GITHUB_EVENT_PATH", path);
    }

    fn calls(&self) -> usize {
        self.reviewers.endpoint.count()
    }

    /// Our comments with this marker.
    fn posted(&self, marker: &str) -> Vec<Posted> {
        let mut comments = self.server.comments();
        comments.retain(|it| {
            it.author == "bot" && it.body.starts_with(&format!("<!-- brainstorm:{marker}"))
        });
        comments
    }

    fn threads(&self) -> Vec<Posted> {
        self.posted("finding")
    }

    fn answers(&self) -> Vec<String> {
        self.posted("answer").into_iter().map(|it| it.body).collect()
    }

    /// What a reader sees of the one summary.
    #[track_caller]
    fn summary(&self) -> String {
        let summaries = self.posted("summary");
        assert_eq!(summaries.len(), 1, "{summaries:?}");
        Vec::from_iter(summaries[0].body.lines().filter(|line| !line.starts_with("<!--")))
            .join("\n")
    }

    /// Replies in the first thread.
    fn reply(&self, author: &str, body: &str) {
        self.server.say(author, self.threads().first(), body);
    }

    /// The summary starts with `verdict` and names the newest commit, whose status is `state`.
    #[track_caller]
    fn assert_says(&self, verdict: &str, state: &str) {
        let summary = self.summary();
        assert!(summary.starts_with(&format!("## brainstorm review: {verdict}")), "{summary}");
        assert!(summary.lines().nth(2).unwrap().contains(&self.head()[..10]), "{summary}");
        assert_eq!(
            self.server.status(&self.head()).as_deref(),
            Some(self.kind.spelling_of(state)),
            "{summary}"
        );
    }
}

impl Kind {
    fn api_path(self) -> &'static str {
        match self {
            Self::GitHub => "",
            Self::GitLab => "/api/v4",
            Self::Gitea => "/api/v1",
        }
    }

    /// `state` is in GitHub's words.
    fn spelling_of(self, state: &str) -> &str {
        match (self, state) {
            (Self::GitLab, "pending") => "running",
            (Self::GitLab, "failure" | "error") => "failed",
            _ => state,
        }
    }
}

/// A blocker on the line above the division.
fn slow_guard() -> Value {
    let mut finding = finding_at("Guard scans every row", "high", "stats.py", 2);
    finding["evidence"] = GUARD.into();
    finding["category"] = "performance".into();
    finding
}
