//! What a person sees, in a real pseudo-terminal.

mod audition;
mod review_loop;
pub mod screen;

use brainstorm_testkit::{
    Gate, Piece, Reply, Wire, assert_contains, assert_in_order, assert_lacks, json,
};

use self::screen::Screen;
use crate::debate::panel::{Panel, TOPIC, usual};

const WIDTHS: [u16; 2] = [60, 160];
const KEY: &str = "made-up-key-0123456789";

fn delta(text: &str) -> Piece {
    Piece::event(json!({"choices": [{"delta": {"content": text}}]}))
}

#[test]
fn the_latest_lines_show_as_they_come_without_keys_reasoning_or_controls() {
    for columns in WIDTHS {
        let (cut, end) = (Gate::new(), Gate::new());
        let gates = (cut.clone(), end.clone());
        let panel = Panel::new(move |request| match (&*request.model, request.turn) {
            ("alpha", _) => usual(request).usage(0, 100),
            (_, 0) => {
                Reply::pieces([delta("A false start."), Piece::Wait(gates.0.clone()), Piece::Cut])
            }
            _ => {
                let long = "The oldest words. ".to_owned() + &"More words follow here. ".repeat(40);
                let texts = [
                    "<thi",
                    "nk>private musing",
                    "</think>",
                    &long,
                    "Key ",
                    &KEY[..9],
                    &KEY[9..],
                    " \x1b]0;title\x07 newest words.",
                ];
                let stop =
                    Piece::event(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
                Reply::pieces(
                    texts.map(delta).into_iter().chain([Piece::Wait(gates.1.clone()), stop]),
                )
            }
        });
        let mut panel = panel.env("OPENAI_API_KEY", KEY);
        let mut entry = panel.endpoint.provider(Wire::Chat);
        entry["price"] = json!({"input": 0, "output": 100});
        panel.scratch.provider("lab", entry);
        let screen =
            Screen::run(&panel.scratch, &["quick", TOPIC, "-m", "lab:alpha,lab:beta"], columns);
        screen.wait_for(&["A false start.", "✓ lab:alpha", "so far, cost ~$0.0100"]);
        cut.open();
        let live = screen.wait_for(&["newest", "[redacted]"]);
        assert_lacks(&live, &["false start", "oldest words"]);
        assert_eq!(live.matches("lab:beta").count(), 1, "{live}");
        end.open();
        let ended = screen.end();
        assert_lacks(&ended.raw, &["musing", "<thi", &KEY[..9], "\x1b]0;"]);
        assert_lacks(&ended.screen, &["so far", "**"]);
    }
}

#[test]
fn a_review_ends_with_its_finding_as_code_and_its_verdict() {
    let finding = json!({
        "title": "SQL injection in login", "severity": "high", "file": "src/login.py", "line": 11,
        "description": "A name such as `x' OR 1` reaches a Vec<Row> query. ".repeat(4), "suggestion": "Bind the name.",
    });
    let mut panel = Panel::new(move |_| Reply::text(json!({"findings": [finding]}).to_string()));
    panel.scratch.write("change.diff", crate::review::DIFF);
    for columns in WIDTHS {
        let review = |panel: &Panel, flags| {
            Screen::shell(
                &panel.scratch,
                &format!("review - -m lab:a,lab:b {flags} < change.diff"),
                columns,
            )
            .end()
        };
        let ended = review(&panel, "");
        assert_in_order(
            &ended.screen,
            &[
                "src/login.py:11 (high) SQL injection",
                "row = db.run(",
                "Vec<Row>",
                "Fix: Bind the name.",
                "Verdict: needs changes",
            ],
        );
        assert_lacks(&ended.screen, &["\"findings\"", "##", "**"]);
        assert!(ended.is_coloured && !ended.has_broken_line, "{}", ended.screen);
        assert_contains(&review(&panel, "--raw").screen, &["\"findings\""]);
        assert!(!review(&panel, "--format markdown").is_coloured);
    }
    panel.scratch.env("NO_COLOR", "1");
    assert!(
        !Screen::shell(&panel.scratch, "review - -m lab:a < change.diff", 80).end().is_coloured
    );
}

#[test]
fn a_debate_ends_with_its_synthesis_and_its_vote() {
    let panel = Panel::new(|_| {
        Reply::text("## Recommendation\nUse Postgres.\n\u{a0}\u{a0}Indented.\n\nCHOICE: Postgres")
    });
    let ended = Screen::run(
        &panel.scratch,
        &["debate", TOPIC, "-m", "lab:a,lab:b", "--choices", "Postgres,Redis"],
        60,
    )
    .end();
    assert_in_order(&ended.screen, &["Synthesis", "Use Postgres.", "Unanimous for Postgres"]);
    assert_contains(&ended.raw, &["██ 2", "brainstorm history on"]);
}

#[test]
fn a_costly_run_is_asked_about_on_a_terminal() {
    let mut panel = Panel::willing();
    let mut entry = panel.endpoint.provider(Wire::Chat);
    entry["price"] = json!({"input": 0, "output": 2000});
    panel.scratch.provider("lab", entry);
    for (answer, calls) in [("\r", 0), ("y\r", 1)] {
        let screen = Screen::run(&panel.scratch, &["quick", TOPIC], 160);
        screen.wait_for(&["likely to cost about $1.50", "Continue?"]);
        screen.press(answer);
        screen.end();
        assert_eq!(panel.endpoint.count(), calls);
    }
    Screen::run(&panel.scratch, &["quick", TOPIC, "--yes"], 160).end();
    assert_eq!(panel.endpoint.count(), 2);
}

#[test]
fn setup_asks_for_a_panel_history_and_an_editor() {
    for columns in WIDTHS {
        let (_endpoint, scratch) =
            crate::config::choices::with_local_models(&["qwen3:8b", "llama3.2:3b", "gemma3:4b"]);
        scratch.write(scratch.home().join(".cursor/mcp.json"), "{}");
        let screen = Screen::run(&scratch, &["setup"], columns);
        for (question, keys) in
            [("[x] ollama:gemma3:4b", "j \r"), ("Turn on history?", "n"), ("[ ] cursor", " \r")]
        {
            screen.wait_for(&[question]);
            screen.press(keys);
        }
        assert_contains(&screen.end().raw, &["Wrote"]);
        let config: brainstorm_testkit::Value =
            serde_json::from_str(&scratch.read(scratch.config_path())).unwrap();
        let panels = json!({"default": ["ollama:qwen3:8b", "ollama:gemma3:4b"]});
        assert_eq!(config, json!({"panels": panels, "defaults": {"panel": "default"}}));
        assert_contains(&scratch.read(scratch.home().join(".cursor/mcp.json")), &["brainstorm"]);
    }
}
