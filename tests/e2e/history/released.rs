//! What an earlier release stored about reviews still opens. tests/fixtures/README.md lists the files.

use std::collections::BTreeSet;

use brainstorm_testkit::{Endpoint, Proxy, Setup, assert_contains, assert_lacks};
use rusqlite::Connection;

use super::*;
use crate::review::column;

const HISTORY: &[u8] = include_bytes!("../../fixtures/released/reviews/history.db");
const SHOWN: &str = include_str!("../../fixtures/released/reviews/shown.jsonl");
const REVIEW: &str = include_str!("../../fixtures/released/reviews/review.json");
const DISMISSED: &str = include_str!("../../fixtures/released/reviews/dismissed.json");
const COMMENTS: &str = include_str!("../../fixtures/released/reviews/comments.json");

/// The fixtures name this folder, these commits and these findings.
const FOLDER: &str = "/tmp/shop";
const BASE: &str = "03c80f763b8cca85cfc97bc2dd8f6c256006ca94";
const HEAD: &str = "9a42b3917e0b193c7cda295046fe97c6d412201b";
const INJECTION: &str = "6e40dc975460";
const DIVISION: &str = "1a15d6f09497";

const MODELS: &str = "lab:m0,lab:m1,lab:m2";
const CHANGED_STATS: &str = r#"def total(rows):
    check_not_empty(rows)
    return sum(rows) / len(rows)


def find(db, name):
    return db.run("SELECT * FROM users WHERE name = '" + name + "'")


def label(row):
    return row.name.upper()
"#;

/// The repository that the fixtures are about, with models that report `findings`.
struct Shop {
    scratch: Scratch,
    endpoint: Endpoint,
}

impl Shop {
    fn new(findings: Value) -> Self {
        let endpoint = Endpoint::new(move |request| {
            let answer = if request.prompt.contains("<findings>") {
                json!({"rulings": [{"finding": "F1", "ruling": "upheld", "reason": "I checked."}]})
            } else {
                json!({"reviewed": true, "findings": findings})
            };
            Reply::text(answer.to_string())
        });
        let mut scratch = Scratch::new(crate::BINARY);
        scratch.provider("lab", endpoint.provider(Wire::Chat)).link("git");
        let shop = Self { scratch, endpoint };
        shop.git(&["init", "--initial-branch=main"]);
        shop.commit(&[
            ("stats.py", "def total(rows):\n    check_not_empty(rows)\n    return sum(rows)\n"),
            ("main.py", "from stats import total\n\nprint(total([1, 2]))\n"),
            ("package-lock.json", "{\"lockfileVersion\": 2}\n"),
        ]);
        shop.commit(&[
            ("stats.py", CHANGED_STATS),
            ("package-lock.json", "{\"lockfileVersion\": 3}\n"),
        ]);
        assert_eq!(shop.git(&["rev-parse", "HEAD"]), HEAD);
        shop
    }

    /// The models find nothing, so every finding in a result comes from a fixture.
    fn with_history() -> Self {
        let shop = Self::new(json!([]));
        shop.commit(&[("tax.py", "RATE = 0.2\n")]);
        let path = shop.scratch.write(database(&shop.scratch), HISTORY);
        // A saved run names its project's folder, and each test has a folder of its own.
        let project = shop.scratch.project().to_str().unwrap().replace('\\', "/");
        let database = Connection::open(path).unwrap();
        // Runs are listed by the real path, which Windows spells in another way.
        let real = shop.scratch.project().canonicalize().unwrap();
        for (moving, folder) in [
            ("UPDATE parts SET json = replace(json, ?1, ?2)", project.as_str()),
            ("UPDATE runs SET project = replace(project, ?1, ?2)", real.to_str().unwrap()),
        ] {
            database.execute(moving, [FOLDER, folder]).unwrap();
        }
        shop
    }

    fn commit(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.scratch.write(path, text);
            self.git(&["add", path]);
        }
        self.git(&["commit", "--message", "Change"]);
    }

    /// A fixed author and date give the commits the ids that they had for the fixtures.
    fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.scratch.git_command();
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "test");
            git.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
            git.env(format!("GIT_{role}_DATE"), "2026-01-01T00:00:00Z");
        }
        let output = brainstorm_testkit::Output::from(git.args(arguments).output().unwrap());
        output.ok().trim().to_owned()
    }

    fn review(&self, flags: &[&str]) -> Value {
        let range = format!("{BASE}..HEAD");
        json_of(&self.scratch, &[&["review", &range, "--models", MODELS], flags].concat())
    }
}

/// What the earlier release printed for each saved run.
fn shown() -> impl Iterator<Item = Value> {
    SHOWN.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn shown_as(title: &str) -> Value {
    shown().find(|result| result["title"] == title).unwrap()
}

fn id_of(result: &Value) -> &str {
    result["session_id"].as_str().unwrap()
}

/// The order of findings is left out, since it follows today's rules in an unfinished run.
fn finding_ids(result: &Value) -> Vec<&str> {
    let findings = result["findings"].as_array().unwrap();
    let mut ids: Vec<_> = findings.iter().map(|it| it["id"].as_str().unwrap()).collect();
    ids.sort();
    ids
}

/// Asserts that `new` has every value of `old` in the same place. It may have further fields.
fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match (new, old) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields {
                assert_keeps(&new[name], value, &format!("{place}/{name}"));
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            for (index, (new, old)) in new.iter().zip(old).enumerate() {
                assert_keeps(new, old, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(new, old, "at {place}"),
    }
}

/// The earlier release wrote an ungraded finding as `medium`, beside `"graded": false`.
fn with_todays_severities(mut result: Value) -> Value {
    for finding in result.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
        if finding.as_object_mut().unwrap().remove("graded").unwrap() == false {
            finding["severity"] = "ungraded".into();
            finding["members"][0]["severity"] = "ungraded".into();
        }
    }
    result
}

#[test]
fn every_finished_run_shows_all_that_it_showed() {
    let shop = Shop::with_history();
    let finished: Vec<_> = shown().filter(|old| old["status"] == "complete").collect();
    assert_eq!((subjects(&shop.scratch, &[]).len(), finished.len()), (9, 6));
    for old in finished {
        let new = json_of(&shop.scratch, &["show", id_of(&old)]);
        let subject = old["subject"]["question"].to_string();
        assert_keeps(&new, &with_todays_severities(old), &subject);
    }
    assert_eq!(shop.endpoint.count(), 0);
}

#[test]
fn an_old_review_gets_fates_and_prints_in_every_format() {
    let (shop, old) = (Shop::with_history(), shown_as("Deep"));
    let fates = &json_of(&shop.scratch, &["show", id_of(&old)])["coverage"]["files_by_fate"];
    assert_eq!(
        *fates,
        json!({"read": ["stats.py"], "excluded": [], "skipped": ["package-lock.json"], "unread": []})
    );
    let re_review = json_of(&shop.scratch, &["show", id_of(&shown_as("Again"))]);
    assert_eq!(re_review["coverage"]["files_by_fate"]["read"], json!(["stats.py", "tax.py"]));
    for format in ["markdown", "html", "sarif", "codequality"] {
        let report = shop.scratch.run(&["show", id_of(&old), "--format", format]);
        assert_contains(report.ok(), &["SQL injection in find", "stats.py"]);
    }
}

#[test]
fn an_old_listing_and_an_old_debate_print_their_answers() {
    let shop = Shop::with_history();
    for (question, answer) in [
        ("Anyone can log in", "No password check"),
        ("Postgres or Redis?", "Postgres, for its transactions."),
    ] {
        let old = shown().find(|old| old["subject"]["question"] == question).unwrap();
        let report = shop.scratch.run(&["show", id_of(&old)]);
        assert_contains(report.ok(), &[question, answer]);
        assert_lacks(report.ok(), &["draws a different conclusion"]);
    }
}

#[test]
fn a_killed_review_resumes_and_asks_only_what_is_missing() {
    // `m2` never answered. Where `m1` gave an ungraded finding, its follow-up was still to come.
    for (title, asked, sent) in [
        ("Killed shallow", &["m1", "m2"][..], &["SELECT * FROM users"][..]),
        ("Killed deep", &["m1", "m2"], &["SELECT * FROM users", "print(total([1, 2]))"]),
        ("Killed again", &["m2"], &["RATE = 0.2", "print(total([1, 2]))"]),
    ] {
        let (shop, old) = (Shop::with_history(), shown_as(title));
        let stopped = json_of(&shop.scratch, &["show", id_of(&old)]);
        assert_eq!(stopped["status"], "stopped", "{title}");
        let resumed = json_of(&shop.scratch, &["resume", id_of(&old)]);
        assert_eq!(resumed["status"], "complete", "{resumed:#}");
        for new in [&stopped, &resumed] {
            assert_eq!(new["verdict"], old["verdict"], "{title}");
            assert_eq!(finding_ids(new), finding_ids(&old), "{title}");
            assert_eq!(new["coverage"]["files_by_fate"]["skipped"], json!(["package-lock.json"]));
        }
        let mut reviews = shop.endpoint.requests();
        reviews.retain(|request| !request.prompt.contains("<findings>"));
        reviews.sort_by_key(|request| request.model.clone());
        assert_eq!(Vec::from_iter(reviews.iter().map(|it| &it.model)), asked, "{title}");
        assert_contains(&reviews.last().unwrap().prompt, sent);
        assert_eq!(json_of(&shop.scratch, &["show", id_of(&old)]), resumed);
    }
}

#[test]
fn since_carries_an_old_blocker_forward() {
    let shop = Shop::with_history();
    shop.scratch.write("review.json", REVIEW);
    let (saved, re_review) = (shown_as("Whole"), shown_as("Again"));
    for earlier in ["review.json", id_of(&saved), id_of(&re_review)] {
        let result = shop.review(&["--since", earlier]);
        assert_eq!(result["verdict"], "needs_changes", "{earlier}");
        let carried =
            json!({"id": INJECTION, "source": "earlier_review", "change": "open", "blocks": true});
        assert_keeps(&result["findings"][0], &carried, earlier);
    }
    // A file has been added since, so the panel is asked whether that fixed it.
    let is_about_it = |text: &str| text.contains("<findings>") && text.contains("SQL injection");
    assert!(shop.endpoint.requests().iter().any(|it| is_about_it(it.last_message())));
    assert_eq!(shop.review(&[])["findings"], json!([]));
}

#[test]
fn an_old_dismissal_dismisses_the_same_finding() {
    let shop = Shop::new(json!([{
        "title": "The name is joined into the query", "severity": "high", "category": "security",
        "file": "stats.py", "line": 7, "evidence": CHANGED_STATS.lines().nth(6),
    }]));
    assert_eq!(shop.review(&[])["verdict"], "needs_changes");

    // A dismissal counts once the base has it, so the change is made again on top of it.
    shop.git(&["checkout", BASE]);
    shop.commit(&[(".brainstorm/dismissed.json", DISMISSED)]);
    shop.git(&["cherry-pick", HEAD]);
    let result = json_of(&shop.scratch, &["review", "HEAD^!", "--models", MODELS]);
    let dismissal = json!({"reason": "The name comes from our own list."});
    let expected = json!({
        "verdict": "approve_with_warnings",
        "findings": [{"id": INJECTION, "standing": "dismissed", "dismissal": dismissal}],
    });
    assert_keeps(&result, &expected, "");
}

#[test]
fn an_old_result_can_be_replied_to_fixed_and_dismissed_by_its_ids() {
    let shop = Shop::new(json!([{
        "title": "SQL injection in find", "severity": "high", "category": "security",
        "file": "stats.py", "line": 7, "evidence": CHANGED_STATS.lines().nth(6),
    }]));
    let mut old: Value = serde_json::from_str(REVIEW).unwrap();
    old["findings"][0]["replacement"] = "return db.get(name)".into();
    shop.scratch.write("review.json", old.to_string());
    let reply = ["reply", INJECTION, "Why?", "--review", "review.json", "--output", "replied.json"];
    assert_eq!(json_of(&shop.scratch, &reply)["reply"]["rulings"][2]["model"], "lab:m2");

    shop.scratch.run(&["dismiss", INJECTION, "--reason", "Our own list."]).ok();
    let findings = &shop.review(&["--since", "review.json"])["findings"];
    let listed = findings.as_array().unwrap().iter().filter(|it| it["line"] == 7);
    assert_eq!(Vec::from_iter(listed.map(|it| &it["standing"])), ["dismissed"]);

    shop.scratch.run(&["fix", INJECTION, "--review", "review.json"]).ok();
    assert_contains(&shop.scratch.read("stats.py"), &["\n    return db.get(name)\n"]);
}

#[test]
fn an_old_runs_findings_are_found_by_id_and_it_can_be_the_last_review() {
    let shop = Shop::with_history();
    assert_contains(&subjects(&shop.scratch, &[INJECTION]).join(" "), &["Deep"]);
    assert_eq!(shop.review(&["--since", "last"])["verdict"], "needs_changes");
}

/// A GitHub whose pull request 7 has the comments that the earlier release posted.
fn github() -> Endpoint {
    let comments: Value = serde_json::from_str(COMMENTS).unwrap();
    Endpoint::with(Setup { tls: true, every_path: true, ..Setup::default() }, move |request| {
        let path = request.path.split('?').next().unwrap();
        let body = match (request.method.as_str(), path.trim_start_matches("/repos/acme/shop/")) {
            ("GET", "pulls/7") => json!({"base": {"sha": BASE}, "head": {"sha": HEAD}}),
            ("GET", "pulls/7/comments") => comments["pulls"].clone(),
            ("GET", "issues/7/comments") => comments["issues"].clone(),
            ("GET", _) => return Reply::json(403, json!({"message": "Not accessible"})),
            _ => json!({}),
        };
        Reply::json(200, body)
    })
}

#[test]
fn a_pull_requests_old_state_and_comments_are_taken_up() {
    let (mut shop, github) = (Shop::new(json!([])), github());
    // The signature covers the forge's address, so a proxy gives the fake the name that it had.
    let proxy = Proxy::to(&github);
    let authority = shop.scratch.write(shop.scratch.home().join("ca.pem"), github.ca_pem());
    shop.scratch
        .env("HTTPS_PROXY", proxy.url())
        .env("SSL_CERT_FILE", authority)
        .env("GITHUB_API_URL", "https://provider.test")
        .env("GITHUB_REPOSITORY", "acme/shop")
        .env("GITHUB_TOKEN", "made-up-forge-token-0123456789")
        .env("BRAINSTORM_STATE_SECRET", "made-up-state-secret-0123");
    let arguments = ["review", "--pr", "7", "--post", "--models", MODELS];
    let result = json_of(&shop.scratch, &arguments);
    assert_eq!(result["verdict"], "needs_changes");
    assert_eq!(column(&result["findings"], "id"), json!([INJECTION, DIVISION]));

    // The old summary is edited, and neither finding is posted a second time.
    let mut writes = github.requests();
    writes.retain(|request| request.method != "GET");
    let routes = Vec::from_iter(writes.iter().map(|it| format!("{} {}", it.method, it.path)));
    let status = format!("POST /repos/acme/shop/statuses/{HEAD}");
    let summary = "PATCH /repos/acme/shop/issues/comments/3".to_owned();
    assert_eq!(BTreeSet::from_iter(routes), [summary, status].into());
    assert_lacks(&result["notes"].to_string(), &["is not signed with this job's secret"]);

    // Without the state, the blockers are read from the summary's words.
    shop.scratch.env("BRAINSTORM_STATE_SECRET", "another-made-up-secret-0123");
    let result = json_of(&shop.scratch, &arguments);
    assert_contains(&result["notes"].to_string(), &["is not signed with this job's secret"]);
    assert_eq!(column(&result["findings"], "id"), json!([INJECTION, DIVISION]));
    assert_eq!(column(&result["findings"], "blocks"), json!([true, true]));
}
