//! A finding's life through the real binary: dismissed, argued with, fixed and ended. The
//! core has the tables of the rules.

mod dismissing;
mod fixing;
mod replying;
mod whereabouts;

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{Output, Request, assert_contains, assert_in_order, assert_lacks};

use super::deep::{AFTER, BEFORE, review};
use super::examination::{DIVISION, division, is_examination};
use super::*;

const GUARD: &str = "    check_not_empty(rows)";
const SAFE_DIVISION: &str = "return sum(rows) / max(1, len(rows))";

/// What the models say next.
#[derive(Default)]
struct Script {
    /// The findings that every seat reports.
    findings: Vec<Value>,
    /// Every seat's ruling on the first entry.
    ruling: Value,
}

/// The branch `topic`, which changes `stats.py`, and three models that say what they are told.
pub struct Branch {
    reviewers: Reviewers,
    script: Arc<Mutex<Script>>,
}

impl Branch {
    pub fn new(findings: &[Value]) -> Self {
        let script = Arc::new(Mutex::new(Script::default()));
        let read = script.clone();
        let endpoint = Endpoint::new(move |request: &Request| {
            let Script { findings, ruling } = &*read.lock().unwrap();
            if is_examination(request) {
                return Reply::text(json!({"rulings": [ruling]}).to_string());
            }
            answer(findings)
        });
        let mut reviewers = Reviewers::on(endpoint, 3);
        let provider = reviewers.endpoint.provider(Wire::Chat);
        let config =
            json!({"providers": {"fake": provider}, "defaults": {"models": reviewers.models}});
        reviewers.scratch.config(config);
        reviewers.commit(&[
            ("stats.py", BEFORE),
            ("main.py", "print(total([]))\n"),
            ("CHANGES.md", "# Changes\n"),
        ]);
        reviewers.git(&["switch", "--quiet", "--create", "topic"]);
        reviewers.scratch.write("stats.py", AFTER);
        reviewers.git(&["commit", "--all", "--message", "Average the rows"]);
        let branch = Self { reviewers, script };
        branch.find(findings);
        branch.rule("unsure", "", "");
        branch
    }

    fn with_history(findings: &[Value]) -> Self {
        let mut branch = Self::new(findings);
        branch.reviewers.scratch.env("BRAINSTORM_HISTORY", "on");
        branch
    }

    pub fn scratch(&self) -> &Scratch {
        &self.reviewers.scratch
    }

    fn find(&self, findings: &[Value]) {
        self.script.lock().unwrap().findings = findings.to_vec();
    }

    fn rule(&self, stance: &str, file: &str, quote: &str) {
        self.script.lock().unwrap().ruling = json!({"finding": "F1", "ruling": stance, "reason": "I checked.", "file": file, "quote": quote});
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.scratch().run(arguments)
    }

    fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--format", "json"]].concat());
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr))
    }

    /// Reviews the branch into `review.json`, and returns the findings' ids.
    fn reviewed(&self) -> Vec<String> {
        let result = self.json(&["review", "--output", "review.json"]);
        serde_json::from_value(column(&result["findings"], "id")).unwrap()
    }

    fn calls(&self) -> usize {
        self.reviewers.endpoint.count()
    }

    /// Runs the command that a report has in backticks on the line that starts with `lead`.
    fn follow(&self, report: &str, lead: &str) -> Output {
        let line = report.lines().rfind(|line| line.trim_start_matches("- ").starts_with(lead));
        let command =
            line.unwrap_or_else(|| panic!("no {lead} in {report}")).rsplit('`').nth(1).unwrap();
        self.run(&Vec::from_iter(command.split(' ').skip(1)))
    }
}

fn with(mut finding: Value, changes: Value) -> Value {
    crate::deliberation::overlay(&mut finding, changes);
    finding
}

fn titled(title: &str, severity: &str) -> Value {
    with(division(severity), json!({"title": title}))
}

pub fn fixable() -> Value {
    with(division("high"), json!({"replacement": SAFE_DIVISION}))
}

#[test]
fn the_reports_commands_lead_from_a_blocker_to_an_approval_and_nothing_is_paid_twice() {
    for (has_history, first) in
        [(false, &["review", "--output", "review.json"][..]), (true, &["review"])]
    {
        let branch = if has_history {
            Branch::with_history(&[fixable()])
        } else {
            Branch::new(&[fixable()])
        };
        let report = branch.run(first);
        assert_eq!(report.code, Some(1));
        assert!(report.stdout.trim_end().ends_with('`'), "{}", report.stdout);
        assert_eq!(branch.follow(&report.stdout, "After any edits").code, Some(1));
        let fixed = branch.follow(&report.stdout, "Apply the suggested fix");
        assert_eq!(branch.calls(), 3);

        branch.find(&[]);
        branch.rule("refuted", "stats.py", SAFE_DIVISION);
        let approved = branch.follow(fixed.ok(), "Applied 1 fix");
        assert_contains(approved.ok(), &["**approve**", "Since the earlier review: 1 fixed."]);
        assert_lacks(&branch.reviewers.last_prompt(), &["session_id"]);
        assert_eq!(branch.calls(), 9);

        branch.reviewers.git(&["commit", "--all", "--message", "Guard the division"]);
        branch.follow(approved.ok(), "After any edits").ok();
        assert_eq!(branch.calls(), 9);
    }
}

#[test]
fn a_re_review_closes_what_was_fixed_in_another_file_and_sorts_its_report() {
    let missing = titled("No CHANGES.md entry", "critical");
    let branch = Branch::new(&[missing, division("high")]);
    branch.reviewed();
    let entry = "- `total` gives the mean.";
    branch.scratch().write("CHANGES.md", format!("# Changes\n{entry}\n"));
    branch.find(&[
        finding_at("The entry has no date", "high", "CHANGES.md", 2),
        finding_at("Slow guard", "low", "stats.py", 2),
    ]);
    branch.rule("refuted", "CHANGES.md", entry);
    let report = branch.run(&["review", "--since", "review.json"]).stdout;
    let headings = ["### Still open", "Division by zero", "### New", "The entry has no date"];
    assert_in_order(
        &report,
        &[&headings[..], &["## Other Findings", "Slow guard", "## Fixed", "No CHANGES.md entry"]]
            .concat(),
    );
}

#[test]
fn reverting_the_faulty_file_closes_its_findings_without_a_ruling() {
    for other in [None, Some("other.py")] {
        let branch = Branch::new(&[division("high")]);
        branch.reviewers.git(&["reset", "--quiet", "main"]);
        other.map(|path| branch.scratch().write(path, "unrelated = 1\n"));
        let ids = branch.reviewed();
        branch.scratch().write("stats.py", BEFORE);
        branch.find(&[]);
        let result = branch.json(&["review", "--since", "review.json"]);
        assert_eq!(
            (&result["verdict"], column(&result["fixed"], "id")),
            (&json!("approve"), json!(ids))
        );
    }
}

#[test]
fn markdown_shows_the_code_in_a_fix_exactly() {
    let suggestion = "Set it in __init__:\n```python\nif x || y:\n    self.rows = [\"\\n\"]\n```";
    let words = json!({"title": "`x || y` is never true", "suggestion": suggestion, "description": "See `a | b`."});
    let report = Branch::new(&[with(fixable(), words)]).run(&["review"]).stdout;
    let code = "```python\nif x || y:\n    self.rows = [\"\\n\"]\n```";
    let edit = format!("-    {DIVISION}\n+    {SAFE_DIVISION}\n");
    assert_contains(
        &report,
        &["Set it in `__init__`:", code, "See `a | b`.", ") `x || y` is never true", &edit],
    );
}

fn stage_secret(branch: &Branch) {
    let key = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    branch.scratch().write("keys.py", format!("token = '{key}'\n"));
    branch.reviewers.git(&["add", "keys.py"]);
}

#[test]
fn a_secret_does_not_end_by_being_committed() {
    let starts_and_commits: [(&[&str], &[&str]); 3] = [
        (&["switch", "topic"], &["commit", "--message", "Add the key"]),
        (&["switch", "topic"], &["commit", "--amend", "--no-edit"]),
        (&["switch", "--orphan", "new"], &["commit", "--message", "Begin"]),
    ];
    for (start, commit) in starts_and_commits {
        let branch = Branch::new(&[]);
        let git = |arguments: &[&str]| branch.reviewers.git(arguments);
        let review = |more: &[&str]| {
            let arguments = [&["review", "--staged", "--output", "review.json"], more].concat();
            branch.json(&arguments)["verdict"].clone()
        };
        let again = || review(&["--since", "review.json"]);
        git(start);
        stage_secret(&branch);
        assert_eq!(review(&[]), "needs_changes");
        git(commit);
        assert_eq!([again(), again()], ["needs_changes"; 2], "{commit:?}");
        git(&["mv", "keys.py", "settings.py"]);
        assert_eq!(again(), "needs_changes", "{commit:?}");
        branch.reviewers.commit(&[("settings.py", "token = read_token()\n")]);
        assert_eq!(again(), "needs_changes", "{commit:?}");
        git(&["reset", "--quiet", "--soft", "HEAD~"]);
        git(&["commit", "--amend", "--no-edit"]);
        assert_eq!(again(), "approve", "{commit:?}");
    }
}

#[test]
fn an_open_secret_whose_base_this_clone_lacks_is_an_error() {
    let branch = Branch::new(&[]);
    stage_secret(&branch);
    let mut result = branch.json(&["review", "--staged"]);
    result["basis"]["base"] = json!("1".repeat(40));
    branch.scratch().write("review.json", result.to_string());
    let again = branch.run(&["review", "--staged", "--since", "review.json"]);
    assert_contains(again.err(), &["This clone lacks that commit", "Fetch it"]);
}
