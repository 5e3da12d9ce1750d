//! Checks with seeded random text that no answer changes the structure of a report.

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{Endpoint, Reply, json};
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{DIFF, Reviewers, answer};

/// Three reviewers whose replies can be changed between calls.
fn scripted() -> (Reviewers, Arc<Mutex<Vec<Reply>>>) {
    let replies = Arc::new(Mutex::new(Vec::<Reply>::new()));
    let shared = Arc::clone(&replies);
    let endpoint = Endpoint::new(move |request| {
        shared.lock().unwrap()[request.model[1..].parse::<usize>().unwrap()].clone()
    });
    (Reviewers::on(endpoint, 3), replies)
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
