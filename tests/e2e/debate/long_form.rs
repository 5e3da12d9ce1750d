//! The long synthesis, whose claims of consensus code checks, and the editor's blind analysis.

use brainstorm_testkit::{
    Reply, Request, Value, assert_contains, assert_in_order, assert_lacks, json,
};

use super::panel::*;

const ANALYSIS: &str = "I read the code: sessions are written on every request.";

/// The label under which a synthesizer was shown `text`.
fn label_of(request: &Request, text: &str) -> String {
    let (before, _) = request.prompt.split_once(text).expect("the synthesizer sees it");
    before.rsplit("from=\"").next().unwrap().split('"').next().unwrap().to_owned()
}

/// A panel whose synthesizer claims, with high confidence, that the authors of `texts` agree.
fn claiming(texts: Vec<String>) -> Panel {
    Panel::new(move |request| {
        if !request.last_message().contains("rejected_claims") {
            return usual(request);
        }
        let cited: Vec<_> = texts
            .iter()
            .map(|text| label_of(request, text))
            .chain(["Participant Z".into()])
            .collect();
        let point = |text| json!([{"point": text, "participants": cited}]);
        let long_form = json!({
            "recommendation": "Use Postgres.", "tradeoffs": "It is slower.", "disagreement": "None.",
            "consensus": point("Durability matters."), "unique_insights": point("Mind the vacuum."),
            "contradictions": point("Latency is disputed."), "rejected_claims": point("Redis is free."),
            "confidence": "high",
        });
        Reply::text(format!("Here it is:\n```json\n{long_form:#}\n```"))
    })
}

fn long(changes: Value) -> Value {
    merged(json!({"synthesis": "long", "rounds": 1, "format": "json"}), changes)
}

/// Who the first consensus point is credited to, and the confidence.
fn consensus(panel: &Panel, changes: Value) -> Value {
    let report = panel.debate(long(changes)).json();
    json!([report["synthesis"]["consensus"][0]["participants"], report["synthesis"]["confidence"]])
}

fn first_answers(models: &[&str]) -> Vec<String> {
    models.iter().map(|model| says(model, 1)).collect()
}

#[test]
fn a_point_that_two_models_made_is_consensus_under_their_names() {
    let panel = claiming(first_answers(&["alpha", "gamma"]));
    assert_eq!(consensus(&panel, json!({})), json!([["lab:alpha", "lab:gamma"], "high"]));
    let report = panel.debate(long(json!({"format": "markdown"})));
    let sections =
        ["Consensus", "Durability", "Unique Insights", "Contradictions", "Rejected Claims"];
    assert_in_order(report.ok(), &sections);
    assert_lacks(report.ok(), &["Participant "]);
}

#[test]
fn a_point_that_one_model_made_is_no_consensus_and_is_still_shown() {
    let panel = claiming(first_answers(&["alpha", "alpha"]));
    assert_eq!(consensus(&panel, json!({})), json!([null, "low"]));
    let report = panel.debate(long(json!({"format": "markdown"})));
    assert_contains(report.ok(), &["Durability matters."]);
}

#[test]
fn the_editors_analysis_counts_as_a_vote_and_never_as_evidence() {
    for (role, expected) in [
        ("vote", json!([["lab:alpha", "editor:analysis"], "high"])),
        ("evidence", json!([null, "low"])),
    ] {
        let panel = claiming(vec![says("alpha", 1), ANALYSIS.into()]);
        let changes = json!({"analysis": ANALYSIS, "analysis_role": role, "participate": null});
        assert_eq!(consensus(&panel, changes), expected, "{role}");
        for blind in &panel.endpoint.requests()[..3] {
            assert_lacks(&blind.prompt, &[ANALYSIS]);
        }
    }
}

#[test]
fn a_synthesizer_that_ignores_the_form_is_still_shown() {
    let panel = Panel::new(|_| Reply::text("All in all, take Postgres."));
    let report = panel.debate(long(json!({"format": "markdown"})));
    assert_in_order(report.ok(), &["## Synthesis", "All in all, take Postgres."]);
}
