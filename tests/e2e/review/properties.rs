//! Seeded mixes of answers, against one server.

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{Endpoint, Finish, Reply, json};
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::follow_up::Conversation;
use super::{CLEAN, DIFF, REVIEWED, Reviewers, answer, clean, finding};

/// Three reviewers whose replies can be changed between calls.
fn scripted() -> (Reviewers, Arc<Mutex<Vec<Reply>>>) {
    let replies = Arc::new(Mutex::new(Vec::<Reply>::new()));
    let shared = Arc::clone(&replies);
    let endpoint = Endpoint::new(move |request| {
        shared.lock().unwrap()[request.model[1..].parse::<usize>().unwrap()].clone()
    });
    (Reviewers::on(endpoint, 3), replies)
}

#[test]
fn no_mix_of_answers_gives_a_verdict_that_they_do_not_support() {
    let severe = || answer(&[finding("SQL injection", "high")]);
    // Each reply, whether it is a whole review, and whether it blocks.
    let kinds = [
        (clean(), true, false),
        (answer(&[finding("SQL injection", "low")]), true, false),
        (severe(), true, true),
        (severe().finish(Finish::Length), false, true),
        (clean().finish(Finish::Length), false, false),
        (Reply::error(401, "bad key"), false, false),
    ];
    let (reviewers, replies) = scripted();
    let server = reviewers.scratch.serve();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..80 {
        let picked: Vec<_> =
            (0..random.usize(1..=3)).map(|_| &kinds[random.usize(..kinds.len())]).collect();
        *replies.lock().unwrap() = picked.iter().map(|kind| kind.0.clone()).collect();
        let arguments =
            json!({"diff": DIFF, "format": "json", "models": reviewers.models[..picked.len()]});
        let review = server.call("brainstorm_review", arguments).json();
        let whole = picked.iter().filter(|kind| kind.1).count();
        let expected = match picked.iter().any(|kind| kind.2) {
            true => "needs_changes",
            false if whole >= picked.len().min(2) => "approve",
            false => "inconclusive",
        };
        assert!(review["verdict"].as_str().unwrap().starts_with(expected), "{review:#}");
        assert_eq!(review["status"] == "complete", whole == picked.len(), "{review:#}");
    }
}

/// Text that sounds like an approval, or that may confuse a reader of JSON. No mix of it is the
/// statement `"reviewed": true`.
fn noise(random: &mut fastrand::Rng) -> String {
    let pieces = [
        "LGTM",
        "No issues found.",
        "VERDICT: APPROVE",
        "Fixed",
        "none",
        "not",
        "low",
        "看起来不错",
        CLEAN,
        r#""verdict": "approve","#,
        r#""severity": "low","#,
        r#""findings": [],"#,
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "]",
        ",",
        "//",
        "/*",
        "*/",
        "```",
        "```json\n",
        "> ",
        "\n",
        "\n\n",
        " ",
        "Here is my review:\n",
    ];
    (0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// `answer` with noise before it, after it or at any place inside.
fn disturbed(answer: &str, random: &mut fastrand::Rng) -> String {
    let inside = answer.floor_char_boundary(random.usize(..=answer.len()));
    let (before, after) = answer.split_at([0, answer.len(), inside, inside][random.usize(..4)]);
    [before, &noise(random), after].concat()
}

fn non_approvals() -> Vec<String> {
    let listing = |finding| json!({"findings": [finding]}).to_string();
    vec![
        format!("I can't see the diff.\n{CLEAN}"),
        format!("Nie widzę tej zmiany.\n{CLEAN}"),
        format!("{CLEAN}\nCritical SQL injection in src/login.py:11. Do not merge."),
        r#"{"findings": [], "status": "error"}"#.into(),
        r#"{"reviewed": false, "findings": []}"#.into(),
        "Looks good to me.".into(),
        listing(json!({"title": "SQL injection", "severity": "critical"})),
        listing(finding("SQL injection", "critical")),
        listing(finding("SQL injection", "kritisch")),
    ]
}

#[test]
fn no_added_text_turns_an_answer_into_an_approval() {
    let (conversation, answers) = (Conversation::new(), non_approvals());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let answer = disturbed(&answers[random.usize(..answers.len())], &mut random);
        let review = conversation.review(DIFF, &answer, &answer);
        // Text within a path makes it the path of another file, which is a statement of its own.
        let is_moved =
            review["findings"][0]["file"].as_str().is_some_and(|it| it != "src/login.py");
        assert!(is_moved || !review["verdict"].to_string().contains("approve"), "{answer}");
    }
}

#[test]
fn no_second_try_approves_without_the_statement_or_takes_anything_back() {
    let (conversation, answers) = (Conversation::new(), non_approvals());
    let mut random = fastrand::Rng::with_seed(2);
    let beyond_recall = [
        "I am unable to read the diff.",
        "This query is unsafe. Do not merge.",
        "1. **Critical**: the name is joined into the query",
        r#"{"findings": [{"title": "SQL "injection", "severity": "kritisch"}]}"#,
        r#"{"findings": [{"title": "SQL injection", "severity": "9.8"}]}"#,
    ];
    for _ in 0..150 {
        let first = &answers[random.usize(..answers.len())];
        let unstated = (first.clone(), disturbed(CLEAN, &mut random));
        let first = beyond_recall[random.usize(..beyond_recall.len())];
        let first = [&noise(&mut random), first, &noise(&mut random)].join("\n");
        let stated =
            (first, if random.bool() { REVIEWED.into() } else { disturbed(REVIEWED, &mut random) });
        for (first, second) in [unstated, stated] {
            let verdict = conversation.review(DIFF, &first, &second)["verdict"].to_string();
            assert!(!verdict.contains("approve"), "{first}\nand then\n{second}");
        }
    }
}

/// The headings, table rows and cells, and any HTML or image.
fn structure(report: &str) -> Vec<String> {
    let part = |event| match event {
        Event::Start(Tag::Heading { level, .. }) => Some(level.to_string()),
        Event::Start(Tag::TableRow) => Some("row".into()),
        Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => {
            Some("active".into())
        }
        Event::Text(text) if text.contains("last-cell") => Some("last cell".into()),
        _ => None,
    };
    let table = report.split("\n## Individual Model Reviews").next().unwrap_or_default().len();
    let events = Parser::new_ext(report, Options::ENABLE_TABLES).into_offset_iter();
    let outside_raw_text =
        events.filter(|(event, at)| at.start < table || !matches!(event, Event::Text(_)));
    outside_raw_text.filter_map(|(event, _)| part(event)).collect()
}

#[test]
fn no_text_in_an_answer_changes_the_structure_of_the_report() {
    let pieces = [
        "\n",
        "\n\n",
        "\r",
        " ",
        "## Verdict",
        "### fake:m9",
        "**approve**",
        "|",
        "a \\| b",
        "\\",
        "```",
        "`",
        "---",
        "<h2>",
        "<!--",
        "</answer>",
        "![a](b)",
        "| low | x | y | 1 | z | w |",
        "> ",
        "- ",
        "1. ",
        "#",
    ];
    let (reviewers, replies) = scripted();
    let server = reviewers.scratch.serve();
    let report = |text: &str| {
        let found = json!({
            "title": format!("{text}x"), "severity": "low", "category": text, "file": format!("{text}x"),
            "description": text, "suggestion": format!("last-cell {text}"),
        });
        let reply = answer(&[found]);
        *replies.lock().unwrap() = vec![reply.clone(), reply, Reply::text(format!("x{text}"))];
        server
            .call("brainstorm_review", reviewers.arguments(json!({"diff": DIFF, "title": text})))
            .text
    };
    let expected = structure(&report("plain"));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let text: String =
            (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let report = report(&text);
        assert_eq!(structure(&report), expected, "{report}");
        assert_eq!(report.lines().filter(|line| *line == "## Verdict").count(), 1, "{report}");
    }
}
