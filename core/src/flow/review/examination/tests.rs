use super::*;
use crate::failure::FailureKind;
use crate::flow::review::Standing::{self, *};
use crate::flow::review::testing::*;

/// The first seat alone finds a fault, and each seat then gives its one of `rulings`.
fn panel(rulings: Vec<Act>) -> Vec<Script> {
    let reviews = [finds(division("high"))].into_iter().chain(std::iter::repeat(clean()));
    reviews.zip(rulings).map(|(review, ruling)| review.ruling(ruling)).collect()
}

/// The finding's standing, and how many turns the examination took.
fn outcome(spec: Spec, scripts: &[Script]) -> (Standing, usize) {
    let played = play(spec, scripts);
    let turns = played.turns.iter().filter(|turn| is_examination(turn)).count();
    (played.review.decision.findings[0].standing, turns)
}

#[test]
fn a_finding_falls_only_when_two_models_refute_it_and_none_upholds_it() {
    let refutes = || rules("refuted");
    let upholds = || rules("upheld");
    let unsure = || rules("unsure");
    let no_fault = |quote| quoting("no_fault", "", quote);
    let unreadable = Act::Says("It is wrong.".into());
    for (name, rulings, standing, turns) in [
        ("two others", vec![upholds(), refutes(), refutes()], Refuted, 2),
        ("its finder concedes", vec![refutes(), refutes()], Refuted, 2),
        ("its finder insists", vec![upholds(), refutes()], Disputed, 2),
        ("the rest are unsure", vec![unsure(), refutes(), unsure()], Disputed, 3),
        ("a third upholds it", vec![refutes(), refutes(), refutes(), upholds()], Disputed, 3),
        ("one upholds it", vec![refutes(), upholds(), unsure()], Upheld, 2),
        ("no ruling", vec![refutes(), Act::Fails(FailureKind::Auth), unreadable], Lone, 2),
        ("no quote", vec![refutes(), no_fault(""), no_fault("")], Lone, 2),
        ("the word for a remark", vec![upholds(), no_fault(GUARD), no_fault(GUARD)], Refuted, 2),
        ("another model", vec![unsure(), refutes(), Act::Swapped(refutes().text())], Disputed, 3),
        ("a cut answer", vec![unsure(), refutes(), Act::RunsOut(refutes().text())], Disputed, 3),
    ] {
        assert_eq!(outcome(deep_spec(), &panel(rulings)), (standing, turns), "{name}");
    }
}

#[test]
fn two_seats_of_one_model_refute_once() {
    let mut scripts = panel(vec![rules("unsure"), rules("refuted")]);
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
    let played = play(deep_spec(), &panel(vec![rules("unsure"); 2]));
    let turns = played.turns.iter().filter(|turn| turn.id.seat == "m1");
    let prompts: Vec<_> = turns.map(|turn| &turn.prompt.messages).collect();
    let [review, examination] = prompts[..] else { panic!("{prompts:?}") };
    assert_eq!(format!("{review:?}"), format!("{:?}", &examination[..review.len()]));
    let question = format!("{:?}", examination.last().unwrap());
    assert!(question.contains("Division by zero") && !question.contains("m0"), "{question}");
}
