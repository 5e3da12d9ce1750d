//! Tests who is asked in an examination, and how rulings end, regrade and merge findings.

use serde_json::json;

use super::*;
use crate::failure::FailureKind;
use crate::flow::review::Standing::{self, *};
use crate::flow::review::identity::FaultId;
use crate::flow::review::testing::*;
use crate::flow::review::{Dismissal, Examine, Gate};
use crate::parse::finding::Severity;

/// Returns one seat for each of `rulings`. Only the first seat finds a fault, and each gives its
/// own ruling when asked.
fn panel(rulings: Vec<ScriptedAnswer>) -> Vec<Script> {
    let reviews = [finds(division("high"))].into_iter().chain(std::iter::repeat(clean()));
    reviews.zip(rulings).map(|(review, ruling)| review.ruling(ruling)).collect()
}

/// Runs the review, and returns its first finding's standing and the number of examination turns.
fn outcome(spec: Spec, scripts: &[Script]) -> (Standing, usize) {
    let played = play(spec, scripts);
    let turns = played.turns.iter().filter(|turn| is_examination(turn)).count();
    (played.review.decision.findings[0].standing, turns)
}

#[test]
fn a_finding_falls_only_when_two_models_refute_it_and_none_upholds_it() {
    let refutes = || ruled_quoting_guard("refuted");
    let upholds = || ruled_quoting_guard("upheld");
    let unsure = || ruled_quoting_guard("unsure");
    let no_fault = |quote| ruled_quoting("no_fault", "", quote);
    let unreadable = ScriptedAnswer::Says("It is wrong.".into());
    for (name, rulings, standing, turns) in [
        ("two others", vec![upholds(), refutes(), refutes()], Refuted, 2),
        ("its finder concedes", vec![refutes(), refutes()], Refuted, 2),
        ("its finder insists", vec![upholds(), refutes()], Disputed, 2),
        ("the rest are unsure", vec![unsure(), refutes(), unsure()], Disputed, 3),
        ("a third upholds it", vec![refutes(), refutes(), refutes(), upholds()], Disputed, 3),
        ("one upholds it", vec![refutes(), upholds(), unsure()], Upheld, 2),
        (
            "no ruling",
            vec![refutes(), ScriptedAnswer::Fails(FailureKind::Auth), unreadable],
            Lone,
            2,
        ),
        ("no quote", vec![refutes(), no_fault(""), no_fault("")], Lone, 2),
        ("the word for a remark", vec![upholds(), no_fault(GUARD), no_fault(GUARD)], Refuted, 2),
        (
            "another model",
            vec![unsure(), refutes(), ScriptedAnswer::Swapped(refutes().text())],
            Disputed,
            3,
        ),
        (
            "a cut answer",
            vec![unsure(), refutes(), ScriptedAnswer::RunsOut(refutes().text())],
            Disputed,
            3,
        ),
    ] {
        assert_eq!(outcome(deep_spec(), &panel(rulings)), (standing, turns), "{name}");
    }
}

#[test]
fn two_seats_of_one_model_refute_once() {
    let mut scripts = panel(vec![ruled_quoting_guard("unsure"), ruled_quoting_guard("refuted")]);
    scripts.push(scripts[1].clone().twin_of(1));
    assert_eq!(outcome(deep_spec(), &scripts).0, Disputed);
}

#[test]
fn the_setting_says_which_findings_of_one_model_are_examined() {
    for (examine, severity, finders, is_examined) in [
        (Examine::Notable, "high", 1, true),
        (Examine::Notable, "medium", 1, true),
        (Examine::Notable, "low", 1, false),
        (Examine::Notable, "high", 2, false),
        (Examine::Blocking, "high", 1, true),
        (Examine::Blocking, "medium", 1, false),
        (Examine::All, "low", 1, true),
        (Examine::All, "low", 2, false),
        (Examine::Unplaced, "critical", 1, false),
        (Examine::None, "critical", 1, false),
    ] {
        let mut scripts = vec![finds(division(severity)); finders];
        scripts.push(clean());
        let spec = Spec { gate: Gate { examine, ..Gate::default() }, ..deep_spec() };
        let turns = outcome(spec, &scripts).1;
        assert_eq!(turns > 0, is_examined, "{examine:?}, {severity}, found by {finders}");
    }
}

#[test]
fn an_examiner_goes_on_in_its_own_conversation_and_is_not_told_who_made_a_finding() {
    let played = play(deep_spec(), &panel(vec![ruled_quoting_guard("unsure"); 2]));
    let turns = played.turns.iter().filter(|turn| turn.id.seat == "m1");
    let prompts: Vec<_> = turns.map(|turn| &turn.prompt.messages).collect();
    let [review, examination] = prompts[..] else { panic!("{prompts:?}") };
    assert_eq!(format!("{review:?}"), format!("{:?}", &examination[..review.len()]));
    let question = format!("{:?}", examination.last().unwrap());
    assert!(question.contains("Division by zero") && !question.contains("m0"), "{question}");
}

#[test]
fn only_its_finder_is_shown_a_finding_as_its_own() {
    let played = play(deep_spec(), &panel(vec![ruled_quoting_guard("refuted"); 2]));
    let asked = played.turns.iter().filter(|turn| is_examination(turn));
    let marks = asked.map(|turn| (&*turn.id.seat, question_in(turn).contains(r#""yours":true"#)));
    assert_eq!(Vec::from_iter(marks), [("m1", false), ("m0", true)]);
}

#[test]
fn a_ruling_beside_a_lookup_stands_unless_the_examiner_rules_again() {
    let upheld = json!({"finding": "F1", "ruling": "upheld"});
    let draft = json!({"look": [{"read": "main.py"}], "rulings": [upheld]}).to_string();
    for (name, then, standing) in [
        ("it says no more", ruled_all(&[]), Upheld),
        ("it changes its mind", ruled_quoting_guard("refuted"), Disputed),
        ("it fails", ScriptedAnswer::Fails(FailureKind::Auth), Lone),
    ] {
        let played =
            play_with(deep_spec(), &["m0", "m1"], |turn| match (&*turn.id.seat, &*turn.id.step) {
                ("m0", "review") => ScriptedAnswer::Says(review_json(&[division("high")])),
                ("m1", "review") => ScriptedAnswer::Says(review_json(&[])),
                ("m1", "examination") => ScriptedAnswer::Says(draft.clone()),
                ("m1", _) => then.clone(),
                _ => ruled_quoting_guard("upheld"),
            });
        assert!(question_in(&played.turns[3]).contains("read main.py"), "{name}");
        assert_eq!(played.review.decision.findings[0].standing, standing, "{name}");
    }
}

#[test]
fn a_grade_is_lowered_if_two_models_agree_and_no_examiner_keeps_it() {
    let grades =
        |stance: &str, severity: &str| ruled(json!({"ruling": stance, "severity": severity}));
    let upholds_as = |severity| grades("upheld", severity);
    for (name, rulings, expected) in [
        (
            "two others",
            vec![upholds_as("high"), upholds_as("low"), upholds_as("low")],
            Severity::Low,
        ),
        (
            "the worse of theirs",
            vec![upholds_as("high"), upholds_as("low"), upholds_as("medium")],
            Severity::Medium,
        ),
        (
            "one keeps it",
            vec![upholds_as("low"), upholds_as("low"), upholds_as("high")],
            Severity::High,
        ),
        (
            "one names no grade",
            vec![
                upholds_as("low"),
                upholds_as("low"),
                upholds_as("low"),
                ruled_quoting_guard("upheld"),
            ],
            Severity::High,
        ),
        ("its finder concedes", vec![upholds_as("low"), upholds_as("low")], Severity::Low),
        ("its finder insists", vec![upholds_as("high"), upholds_as("low")], Severity::High),
        (
            "both are unsure",
            vec![upholds_as("low"), grades("unsure", "low"), grades("unsure", "low")],
            Severity::High,
        ),
        (
            "no proof",
            vec![upholds_as("low"), grades("refuted", "low"), grades("refuted", "low")],
            Severity::High,
        ),
        (
            "it is never raised",
            vec![upholds_as("low"), upholds_as("critical"), upholds_as("critical")],
            Severity::High,
        ),
    ] {
        let finding = play(deep_spec(), &panel(rulings)).review.decision.findings.remove(0);
        assert_eq!(
            (finding.severity, finding.blocks),
            (expected, expected == Severity::High),
            "{name}"
        );
        assert_eq!(FaultId::parse(&finding.id).unwrap().grade(), expected, "{name}");
    }
}

#[test]
fn a_fault_is_older_than_the_change_only_by_a_quote_from_the_base() {
    for (file, quote, second, expected) in [
        ("stats.py", "    return sum(rows)", "preexisting", Preexisting),
        ("stats.py", "def total(rows):", "preexisting", Preexisting),
        ("main.py", CALLER, "preexisting", Preexisting),
        ("stats.py", DIVISION, "preexisting", Lone),
        ("stats.py", CALLER, "preexisting", Lone),
        ("stats.py", "", "preexisting", Lone),
        ("stats.py", "    return sum(rows)", "upheld", Upheld),
    ] {
        let rulings = vec![
            ruled_quoting_guard("upheld"),
            ruled_quoting("preexisting", file, quote),
            ruled_quoting(second, file, quote),
        ];
        let finding = play(deep_spec(), &panel(rulings)).review.decision.findings.remove(0);
        assert_eq!(
            (finding.standing, finding.blocks),
            (expected, expected != Preexisting),
            "{quote}"
        );
    }
}

#[test]
fn findings_merge_if_two_examiners_call_them_one_fault_and_none_disagrees() {
    let other = || {
        with_fields(
            division("critical"),
            json!({"title": "Empty input crashes", "replacement": "return 0"}),
        )
    };
    let links = || ruled(json!({"ruling": "duplicate", "of": "F2"}));
    let links_own = || ruled(json!({"finding": "F2", "ruling": "duplicate", "of": "F1"}));
    let down = || ScriptedAnswer::Fails(FailureKind::Unavailable);
    for (name, rulings, merges) in [
        ("both finders", [links(), links(), down()], true),
        ("either way round", [links_own(), links(), ruled_quoting_guard("unsure")], true),
        ("a finder and a third", [down(), links(), links()], true),
        ("only one", [links(), down(), down()], false),
        ("a third upholds both", [links(), links(), ruled_quoting_guard("upheld")], false),
        ("a finder upholds the other", [links(), ruled_quoting_guard("upheld"), links()], false),
        (
            "no such entry",
            std::array::from_fn(|_| ruled(json!({"ruling": "duplicate", "of": "F9"}))),
            false,
        ),
    ] {
        let reviews = [finds(division("high")), finds(other()), clean()];
        let scripts = Vec::from_iter(
            reviews.into_iter().zip(rulings).map(|(review, ruling)| review.ruling(ruling)),
        );
        let played = play(deep_spec(), &scripts);
        let findings = &played.review.decision.findings;
        assert_eq!((findings.len(), played.turns.len()), (if merges { 1 } else { 2 }, 6), "{name}");
        if merges {
            let merged = &findings[0];
            assert_eq!(
                (merged.severity, merged.agreement, merged.support()),
                (Severity::Critical, 2, 2)
            );
            assert_eq!((merged.models.len(), merged.members.len(), merged.fix.len()), (2, 2, 1));
        }
    }
}

#[test]
fn nothing_is_merged_into_a_dismissed_or_refuted_finding() {
    let other = || finds(with_fields(division("high"), json!({"title": "Empty input crashes"})));
    let first = ruled_all(&[
        json!({"ruling": "refuted", "quote": GUARD}),
        json!({"finding": "F2", "ruling": "duplicate", "of": "F1"}),
    ]);
    let examiner = || clean().ruling(first.clone());
    let id = play(deep_spec(), &[finds(division("high"))]).review.decision.findings.remove(0).id;
    for dismissals in [vec![], vec![Dismissal { id, ..Dismissal::default() }]] {
        let examiner = if dismissals.is_empty() {
            examiner()
        } else {
            clean().ruling(ruled(json!({"ruling": "duplicate", "of": "F2"})))
        };
        let scripts = [finds(division("high")), other(), examiner.clone(), examiner];
        let findings = play(Spec { dismissals, ..deep_spec() }, &scripts).review.decision.findings;
        let stands = Vec::from_iter(findings.iter().map(|finding| finding.blocks));
        assert_eq!(stands, [true, false]);
    }
}
