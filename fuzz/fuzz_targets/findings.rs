#![no_main]

use std::sync::LazyLock;

use brainstorm_core::Admitted;
use brainstorm_core::change::{Change, ChangedFile};
use brainstorm_core::flow::review::follow_up::ReviewParser;
use brainstorm_core::flow::review::{Gate, Spec};
use brainstorm_core::parse::finding::Placement;

const DIFF: &str = "--- a/a.py\n+++ b/a.py\n@@ -10 +10 @@\n-keep(rows)\n+delete(rows)\n";
const BLOCKER: &str = r#"{"findings": [{"title": "Data loss", "severity": "critical"}]}"#;
const REFUSAL: &str = "I cannot review this.";
const REVIEWED: &str = r#"{"reviewed": true, "findings": []}"#;

static SPEC: LazyLock<Spec> = LazyLock::new(|| {
    let file =
        ChangedFile { path: "a.py".into(), diff: Admitted::literal(DIFF), ..Default::default() };
    Spec { change: Change { files: vec![file], ..Change::default() }, ..Spec::default() }
});
static PARSER: LazyLock<ReviewParser> = LazyLock::new(|| ReviewParser::review(&SPEC));

/// Whether these answers of a lone reviewer let the change pass.
fn passes(first: &str, second: &str) -> bool {
    let mut step = PARSER.read(first, None);
    if step.follow_up.is_some() {
        step = PARSER.read(first, Some(second));
        assert!(step.follow_up.is_none(), "a second follow-up");
    }
    let findings = &step.content.findings;
    assert!(findings.iter().all(|finding| !finding.title.trim().is_empty()));
    let stops = findings.iter().any(|it| {
        Gate::default().doubts(it) || it.severity.blocks() && it.place == Placement::Inside
    });
    step.flaw.is_none() && !step.content.needs_ruling && !stops
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(!passes(text, text) || text.contains('{'), "prose approved");

    // After an answer that is not plain, only the statement approves. Escapes can spell it too.
    assert!(!passes("Looks good.", text) || text.contains("true") || text.contains("\\u"));

    // Nothing around a serious finding or a refusal, and no second try, takes it back.
    for said in [BLOCKER, REFUSAL] {
        assert!(!passes(said, text));
        assert!(!passes(&format!("{said}\n{text}"), REVIEWED));
        assert!(!passes(&format!("{text}\n{said}"), REVIEWED));
    }
});
