//! `choices`, `stop` and `stances`.

use brainstorm_testkit::{Reply, Value, assert_contains, assert_in_order, assert_lacks, json};

use super::panel::*;

/// Each model's last line in each round, and the synthesis's.
fn voting(lines: [&'static [&'static str]; 3], recommended: &'static str) -> Panel {
    Panel::new(move |request| {
        let seat = MODELS.iter().position(|model| model.ends_with(&request.model)).unwrap();
        match is_synthesis(request) {
            true => Reply::text(format!("{SYNTHESIS}\n\n{recommended}")),
            false => Reply::text(format!("My reasons.\n\n{}", lines[seat][round_of(request) - 1])),
        }
    })
}

fn vote(changes: Value) -> Value {
    merged(json!({"choices": ["Postgres", "Redis"], "format": "json"}), changes)
}

const P: &str = "CHOICE: Postgres";
const R: &str = "CHOICE: Redis";

#[test]
fn the_report_opens_with_both_tallies_and_who_changed_sides() {
    let panel = voting(
        [&[P, P], &[R, "**Choice:** postgres."], &["CHOICE: (Redis)", "CHOICE: [Redis]"]],
        P,
    );
    let expected = json!({
        "blind": {"Postgres": [MODELS[0]], "Redis": [MODELS[1], MODELS[2]]},
        "final": {"Postgres": [MODELS[0], MODELS[1]], "Redis": [MODELS[2]]},
        "outcome": "majority", "winner": "Postgres",
        "switched": [{"participant": MODELS[1], "from": "Redis", "to": "Postgres", "round": 2}], "unreadable": [],
    });
    let result = panel.debate(vote(json!({}))).json();
    assert_eq!((&result["ballot"], &result["notes"]), (&expected, &json!([])));
    assert_eq!(result["synthesis"]["disagreement"], "One side wants Redis.");
    let report = panel.debate(vote(json!({"format": "markdown"})));
    assert_in_order(
        report.ok(),
        &[
            "2 of 3, for Postgres",
            "| Postgres | █ 1 | ██ 2 |",
            "from Redis to Postgres in round 2",
            "## Round 1",
        ],
    );
}

#[test]
fn an_agreed_panel_stops_early_and_a_synthesis_cannot_hide_its_dissent() {
    let panel = voting([&[P, P], &[R, P], &[P, P]], R);
    let result = panel.debate(vote(json!({"rounds": 5, "stop": "agreed"}))).json();
    assert_eq!(
        (&result["ballot"]["outcome"], &result["status"], panel.endpoint.count()),
        (&json!("unanimous"), &json!("complete"), 7)
    );
    assert_contains(
        &result["notes"].to_string(),
        &["2 of 5 rounds", "recommends Redis, which goes against the vote"],
    );
    let silent = voting([&[P], &[P], &[P]], "").debate(vote(json!({"rounds": 1}))).json();
    assert_contains(&silent["notes"].to_string(), &["not checked against the vote"]);
    assert_contains(panel.debate(json!({"stop": "agreed"})).err(), &["needs `choices`"]);
    assert_contains(panel.debate(json!({"choices": ["A", "a"]})).err(), &["different names"]);
}

#[test]
fn assigned_sides_are_said_to_be_and_are_not_blind() {
    let panel = voting([&[P], &[R], &[P]], P);
    let result =
        panel.debate(vote(json!({"rounds": 1, "stances": ["Defend it", "Attack it"]}))).json();
    assert_eq!(result["ballot"]["blind"], json!({"Postgres": [], "Redis": []}));
    assert_contains(&result["notes"].to_string(), &["were assigned", "lab:gamma: Defend it"]);
    let prompt = &panel.endpoint.requests_for("beta")[0].prompt;
    assert_contains(prompt, &["Attack it"]);
    assert_lacks(prompt, &["Defend it"]);
}

#[test]
fn a_hosted_debate_is_counted_too() {
    let server = Panel::willing();
    let server = (server.serve(), server);
    let first = server
        .0
        .call("brainstorm", debate(vote(json!({"models": ["opus", "haiku"], "stop": "agreed"}))))
        .json();
    assert_contains(first["next"]["user"].as_str().unwrap(), &["Postgres\nRedis", "CHOICE: "]);
    let collect = |models: &[&str]| {
        let responses = Value::from_iter(
            models.iter().map(|model| json!({"model": model, "content": format!("Why.\n{R}")})),
        );
        server.0.call("brainstorm_collect", json!({"session_id": first["session_id"], "responses": responses, "format": "json"})).json()
    };
    assert_eq!(collect(&["opus", "haiku"])["status"], "awaiting_synthesis");
    assert_eq!(collect(&["opus"])["ballot"]["blind"]["Redis"], json!(["opus", "haiku"]));
}

#[test]
fn a_decision_record_and_a_page_hold_the_vote() {
    let panel = voting([&[P], &[P], &[R]], P);
    let run = |command, format| {
        panel.scratch.run(&[
            command,
            TOPIC,
            "-m",
            &MODELS.join(","),
            "--choices",
            "Postgres,Redis",
            "--format",
            format,
            "--max-cost-usd",
            "9",
        ])
    };
    assert_contains(run("quick", "adr").err(), &["only for a debate"]);
    assert_eq!(panel.endpoint.count(), 0);
    assert_contains(run("quick", "html").ok(), &["class=\"bar\" style=\"width: 50%\""]);
    let record = panel.scratch.run(&[
        "debate",
        TOPIC,
        "-r",
        "1",
        "-m",
        &MODELS.join(","),
        "--choices",
        "Postgres,Redis",
        "--format",
        "adr",
    ]);
    assert_in_order(
        record.ok(),
        &[
            "Status: proposed",
            "Date: 20",
            "## Considered options",
            "██ 2",
            "## Decision",
            "Use Postgres.",
            "## Dissent",
        ],
    );
}
