//! Tests what later steps read from a review's result: an audition, and a pull request's comments.

use serde_json::json;

use super::*;
use crate::audition::SoloReview;
use crate::cost::Cost;
use crate::failure::FailureKind;
use crate::flow::review::testing::*;
use crate::flow::review::{Gate, identity};

#[test]
fn an_audition_keeps_only_a_review_that_counts_and_an_open_remark_blocks() {
    let graded = |severity| review_json(&[on_login("SQL injection", severity)]);
    for (answer, blocking) in [
        (ScriptedAnswer::Says(graded("high")), Some(vec![true])),
        (ScriptedAnswer::Says(graded("low")), Some(vec![false])),
        (ScriptedAnswer::Says(format!("This wipes the folder.\n{REVIEWED}")), Some(vec![true])),
        (ScriptedAnswer::RunsOut(graded("high")), None),
        (ScriptedAnswer::Swapped(graded("high")), None),
        (ScriptedAnswer::Fails(FailureKind::Auth), None),
    ] {
        let result = play(plain_spec(LOGIN), &[answer.clone().into()]).result();
        let review =
            SoloReview::from_result(&result, &Gate::default(), Cost::Nothing, str::to_owned);
        let findings = review.ok().map(|review| review.findings);
        let blocks = findings.map(|all| Vec::from_iter(all.iter().map(|finding| finding.blocks)));
        assert_eq!(blocks, blocking, "{answer:?}");
    }
}

#[test]
fn a_posted_id_is_about_the_same_fault_at_no_worse_a_grade() {
    let findings = |title: &str, severity| {
        let finding = with_fields(division(severity), json!({"title": title}));
        play(deep_spec(), &[finds(finding)]).review.decision.findings
    };
    let posted = findings("Division by zero in total", "high").remove(0).id;
    for (title, severity, is_found) in [
        ("Division by zero in total", "high", true),
        ("Division by zero in total", "low", true),
        ("Division by zero in total", "critical", false),
        ("Strings can't be summed", "high", false),
    ] {
        let later = findings(title, severity);
        assert_eq!(identity::find(&posted, &later).is_some(), is_found, "{title} {severity}");
    }
}
