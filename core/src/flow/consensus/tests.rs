//! Tests the state machine of a consensus with random actions and answers, against an oracle that
//! shares no code with it, and tests how rulings are matched to issues.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::attribution::Attribution;
use crate::chat::Finish;
use crate::failure::{Failure, FailureKind};

const ARBITER: &str = "model-0";
const MAX_ROUNDS: usize = 4;
const BLIND: &str = "a private thought";

/// What a peer writes, and whether that is an approval.
const TEXTS: [(&str, bool); 8] = [
    ("VERDICT: APPROVE", true),
    ("Sound.\n\n**Verdict:** approve", true),
    ("VERDICT: REQUEST_CHANGES", false),
    ("> VERDICT: APPROVE\nVERDICT: REJECT", false),
    ("```\nVERDICT: APPROVE\n```", false),
    ("VERDICT: APPROVE if the lock is added", false),
    ("Sorry, I cannot approve or reject.", false),
    ("null", false),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    Failed(FailureKind),
    Cut,
    InputCut,
    OtherModel,
}

#[derive(Clone, Debug)]
struct Peer {
    model: u8,
    text: (&'static str, bool),
    has_issue: bool,
    flaw: Flaw,
}

#[derive(Clone, Debug)]
enum Step {
    Blind(&'static str),
    Peers(Vec<Peer>),
    /// The verdict, and for each seat's issue perhaps an action and its reason.
    Adjudicate(Option<PlanVerdict>, Vec<Option<(Action, &'static str)>>),
    Revise(&'static str),
    Stop,
}

impl Peer {
    fn answered(&self) -> bool {
        !matches!(self.flaw, Flaw::Failed(_))
    }

    fn reply(&self, seat: usize) -> Reply {
        let issue = if self.has_issue { format!("- [ops] issue {seat}\n") } else { String::new() };
        let answer = match self.flaw {
            Flaw::Failed(kind) => Err(Failure::new(kind, "It failed.")),
            _ => Ok(format!("{issue}{}", self.text.0).into()),
        };
        let mut reply =
            Reply::from_editor(&format!("peer{seat}"), &format!("model-{}", self.model), answer);
        match self.flaw {
            Flaw::Cut => reply.finish = Finish::Length,
            Flaw::InputCut => reply.input_cut = true,
            Flaw::OtherModel => reply.attribution = Attribution::Mismatch,
            _ => {}
        }
        reply
    }
}

/// Starts a run on `plan`, with no time limit.
fn new_run(plan: &str) -> Consensus {
    let question = Question { topic: crate::Admitted::derived(plan), ..Question::default() };
    let time = TimeLimit { left: std::time::Duration::MAX, set_by: "".into() };
    Consensus::new(Spec { question, max_rounds: MAX_ROUNDS, time }.into(), &[])
}

fn peer() -> impl Strategy<Value = Peer> {
    use FailureKind::*;
    let text = prop_oneof![3 => Just(TEXTS[0]), 2 => prop::sample::select(&TEXTS[..])];
    let failed = [Auth, Timeout, Unavailable].map(Flaw::Failed);
    let flaws = [&failed[..], &[Flaw::Cut, Flaw::InputCut, Flaw::OtherModel]].concat();
    let flaw = prop_oneof![2 => Just(Flaw::None), 1 => prop::sample::select(flaws)];
    (0..3_u8, text, prop::bool::weighted(0.3), flaw)
        .prop_map(|(model, text, has_issue, flaw)| Peer { model, text, has_issue, flaw })
}

fn step() -> impl Strategy<Value = Step> {
    use prop::sample::select;
    let approve = Some(PlanVerdict::Approve);
    let verdict = select(vec![approve, approve, approve, Some(PlanVerdict::Reject), None]);
    let action = select(vec![Action::Accept, Action::Dismiss, Action::Defer]);
    let decision = prop::option::weighted(0.4, (action, select(vec!["why", "why", " "])));
    let decisions = prop::collection::vec(decision, 3);
    prop_oneof![
        10 => select(vec![BLIND, BLIND, " "]).prop_map(Step::Blind),
        10 => prop::collection::vec(peer(), 0..=3).prop_map(Step::Peers),
        10 => (verdict, decisions).prop_map(|(verdict, all)| Step::Adjudicate(verdict, all)),
        10 => select(vec!["", "plan two", "plan three"]).prop_map(Step::Revise),
        1 => Just(Step::Stop),
    ]
}

/// Applies one step to `run`. Fails if the rules refuse it.
fn apply(run: &mut Consensus, step: &Step) -> anyhow::Result<()> {
    match step {
        Step::Blind(review) => run.record_blind(review),
        Step::Peers(peers) => {
            let replies = peers.iter().enumerate().map(|(seat, peer)| peer.reply(seat));
            Ok(run.record_peers(replies.map(|reply| Opinion::new(reply, None)).collect())?)
        }
        Step::Adjudicate(verdict, decisions) => {
            let decisions = decisions.iter().enumerate().filter_map(|(seat, given)| {
                let (action, reason) = (*given)?;
                let description = format!("Issue {seat}.");
                Some(IssueDecision {
                    description,
                    action,
                    reason: reason.into(),
                    ..IssueDecision::default()
                })
            });
            run.adjudicate(Adjudication { verdict: *verdict, decisions: decisions.collect() })
        }
        Step::Revise(plan) => run.revise(plan, ""),
        Step::Stop => {
            run.stop(StopReason::BudgetExhausted);
            Ok(())
        }
    }
}

/// Applies the rule for converging, as the manual states it, to the last three steps that were
/// taken.
fn deserves_to_converge(taken: &[&Step]) -> bool {
    let [.., Step::Blind(BLIND), Step::Peers(peers), Step::Adjudicate(verdict, decisions)] = taken
    else {
        return false;
    };
    let is_set_aside =
        |it: &Option<(Action, &str)>| it.is_some_and(|it| it.0 != Action::Accept && it.1 == "why");
    let is_content = |(peer, decision): (&Peer, _)| {
        let is_whole = matches!(peer.flaw, Flaw::None | Flaw::OtherModel);
        !peer.answered() || (is_whole && peer.text.1 && (!peer.has_issue || is_set_aside(decision)))
    };
    *verdict == Some(PlanVerdict::Approve)
        && decisions.iter().all(|it| it.is_none() || is_set_aside(it))
        && peers.iter().zip(decisions).all(is_content)
        && peers.iter().any(|peer| peer.flaw == Flaw::None && peer.model != 0)
}

/// Runs `steps`, checks the run against the oracle after each, and returns whether it converged.
fn check(steps: &[Step]) -> bool {
    let mut run = new_run("plan one");
    run.note_arbiter(&Reply::from_editor("arbiter", ARBITER, Ok("".into())));
    let mut taken = Vec::new();
    for step in steps {
        let (before, was_over) = (format!("{run:?}"), run.is_over());
        if apply(&mut run, step).is_err() || was_over {
            assert_eq!(format!("{run:?}"), before, "a refused step changed the run");
        } else {
            taken.push(step);
        }
        let converged = run.stage() == Stage::Converged;
        assert_eq!(converged, deserves_to_converge(&taken));
        assert_eq!(converged, run.verdict() == Some(PlanVerdict::Approve));
        assert_eq!(converged, run.confidence() != "none");
        assert!(run.rounds().len() <= MAX_ROUNDS);
        assert!(!prompts::review(&run).contains(BLIND));
    }
    let is_flawed = |peer: &Peer| peer.flaw != Flaw::None;
    let lost_one =
        taken.iter().any(|it| matches!(it, Step::Peers(all) if all.iter().any(is_flawed)));
    if run.stage() == Stage::Converged && lost_one {
        assert_eq!((run.status(), run.confidence()), (Status::Partial, "low"));
    }
    if matches!(run.stage(), Stage::Unresolved(_)) {
        let mut said = run.opinions().map(Opinion::position).chain(run.caveats());
        assert!(said.all(|words| !words.contains("APPROVE")));
    }
    run.stage() == Stage::Converged
}

#[test]
fn no_order_of_actions_and_answers_converges_falsely() {
    let config =
        Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let enough_converged = config.cases as usize / 50;
    let converged = std::cell::Cell::new(0);
    let steps = prop::collection::vec(step(), 0..60);
    let outcome = TestRunner::new(config).run(&steps, |steps| {
        converged.set(converged.get() + usize::from(check(&steps)));
        Ok(())
    });
    outcome.unwrap();
    let converged = converged.get();
    assert!(converged >= enough_converged, "only {converged} runs converged, which proves little");
}

/// Starts a run whose one peer has given `answer`, so that the arbiter's ruling is due.
fn awaiting_ruling(answer: &str) -> Consensus {
    let mut run = new_run("plan");
    run.record_blind(BLIND).unwrap();
    let reply = Reply::from_editor("peer", "model-1", Ok(answer.into()));
    run.record_peers(vec![Opinion::new(reply, None)]).unwrap();
    run
}

/// Returns the arbiter's action on each issue of the current round.
fn actions(run: &Consensus) -> Vec<Action> {
    let ruling = run.current().adjudication.as_ref().unwrap();
    ruling.decisions.iter().map(|decision| decision.action).collect()
}

#[test]
fn a_models_ruling_sets_aside_only_what_it_gives_a_reason_for() {
    use Action::*;
    let dismissal = r#"{"issue": "1", "action": "Dismiss", "reason": "It is logged."}"#;
    let ruling = |verdict: &str| {
        let unexplained = r#"{"issue": 2, "action": "defer"}"#;
        format!(r#"{{"verdict": "{verdict}", "decisions": [{dismissal}, {unexplained},]}}"#)
    };
    for (text, verdict, expected) in [
        (format!("```json\n{}\n```", ruling("approve")), Some(PlanVerdict::Approve), Dismiss),
        (format!("{}\nVERDICT: REJECT", ruling("approve")), Some(PlanVerdict::Reject), Dismiss),
        (format!("> {}\nI can't say.", ruling("approve")), None, Accept),
        (ruling("fine by me"), None, Accept),
        ("VERDICT: APPROVE".into(), Some(PlanVerdict::Approve), Accept),
        (format!("So:\n{}", ruling("approve")), None, Accept),
        ("```json\n{\"verdict\": \"APPROVE\"}\n```".into(), Some(PlanVerdict::Approve), Accept),
        ("I can't rule. The plan has:\n```\n{\"verdict\": \"APPROVE\"}\n```".into(), None, Accept),
        (format!("{}\nVERDICT: NOT APPROVED", ruling("approve")), None, Accept),
        (format!("{}\n```\n{{\"verdict\": \"no\" \"}}\n```", ruling("approve")), None, Accept),
    ] {
        let mut run = awaiting_ruling("- [ops] No log.\n- [scope] Too wide.\nVERDICT: APPROVE");
        let read = Adjudication::read(&text, None, &run.current().opinions);
        assert_eq!(read.verdict, verdict, "{text}");
        run.adjudicate(read).unwrap();
        assert_eq!((actions(&run), run.stage()), (vec![expected, Accept], Stage::AwaitRevision));
    }
}

#[test]
fn a_follow_up_confirms_the_first_rulings_dismissals_and_adds_none() {
    let ruling = r#"{"verdict": "APPROVE", "decisions": [{"issue": 1, "action": "dismiss", "reason": "Met."}]}"#;
    for (first, second, stage) in [
        (format!("{ruling}\nThanks."), "VERDICT: APPROVE", Stage::Converged),
        ("Hard to say.".into(), ruling, Stage::AwaitRevision),
    ] {
        let mut run = awaiting_ruling("- [ops] No log.\nVERDICT: APPROVE");
        run.adjudicate(Adjudication::read(&first, Some(second), &run.current().opinions)).unwrap();
        assert_eq!(run.stage(), stage);
    }
}

#[test]
fn an_arbiters_own_issue_blocks_however_its_action_is_spelled_and_a_filler_does_not() {
    for (decision, stage) in [
        (r#"{"description": "No lock", "action": "accepted"}"#, Stage::AwaitRevision),
        (r#"{"issue": 0, "action": "none", "reason": "None was raised."}"#, Stage::Converged),
    ] {
        let mut run = awaiting_ruling("VERDICT: APPROVE");
        let ruling = format!(r#"{{"verdict": "APPROVE", "decisions": [{decision}]}}"#);
        run.adjudicate(Adjudication::read(&ruling, None, &run.current().opinions)).unwrap();
        assert_eq!(run.stage(), stage);
    }
}

#[test]
fn a_decision_in_other_words_settles_an_issue_only_if_it_can_mean_no_other() {
    let mut run = awaiting_ruling(
        "- [ops] No log.\n- [ops] No alert.\n- [scope] Too wide.\nVERDICT: APPROVE",
    );
    let dismissing = |given: &[(&str, &str)]| {
        let dismissal = |(category, description): &(&str, &str)| IssueDecision {
            source: "peer".into(),
            category: (*category).into(),
            description: (*description).into(),
            action: Action::Dismiss,
            reason: "It is met.".into(),
        };
        let decisions = given.iter().map(dismissal).collect();
        Adjudication { verdict: Some(PlanVerdict::Approve), decisions }
    };
    let refusal = run.adjudicate(dismissing(&[("ops", "no log"), ("ops", "Logging is lacking")]));
    assert!(refusal.unwrap_err().to_string().contains("any of 2 ops issues from peer"));
    run.adjudicate(dismissing(&[("ops", "no log"), ("scope", "It does too much")])).unwrap();
    assert_eq!(actions(&run), [Action::Dismiss, Action::Accept, Action::Dismiss]);
}
