//! Checks that a run whose failed turns are asked again ends as one in which they never failed, and
//! that a retry which loses an answer is undone.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use brainstorm_core::failure::{Failure, FailureKind};
use brainstorm_core::flow::{ask, consensus, debate};
use brainstorm_core::*;

/// The requests that were answered, as their turns and prompts.
type Paid = Vec<(TurnId, String)>;

/// Returns a new debate, a new consensus and a new `ask` run, in that order.
fn runs() -> Vec<Run> {
    let question = || Question { topic: Admitted::literal("Migrate."), ..Question::default() };
    let time = TimeLimit { left: Duration::from_secs(40), set_by: "a setting".into() };
    let specs: [Spec; 3] = [
        debate::Spec {
            question: question(),
            rounds: 3,
            synthesizer: "a".into(),
            ..Default::default()
        }
        .into(),
        consensus::Spec { question: question(), max_rounds: 3, time }.into(),
        ask::Spec { question: question(), arbiter: Some("judge".into()), ..Default::default() }
            .into(),
    ];
    let seat =
        |id, part| Seat { source: Some(SeatModel::default()), ..Seat::without_provider(id, part) };
    let mut seats = Vec::from(["a", "b", "c"].map(|id| seat(id, SeatRole::Panelist)));
    seats.push(seat("judge", SeatRole::Judge));
    labels::assign(&mut seats, &[]);
    let run = |spec| Run {
        id: "run".into(),
        created_at: "2026-01-01T00:00:00.000Z".into(),
        spec,
        seats: seats.clone(),
        max_cost_usd: None,
        origin: Default::default(),
        log: Log::default(),
    };
    specs.map(run).into()
}

/// Runs `run` to its end, and adds each answered request to `paid`. `fails` is called for each
/// request, and says how it fails, if it does.
///
/// An answer depends on its whole prompt, so one that is wrongly kept changes the outcome.
fn finish(run: &mut Run, paid: &mut Paid, mut fails: impl FnMut() -> Option<FailureKind>) {
    let mut outcome = Outcome::start(&run.spec, &run.seats);
    while let Err(due) = outcome.advance(&run.log) {
        if run.log.restore_replies(&due).is_some() {
            continue;
        }
        for Turn { id, prompt } in due.turns {
            let prompt = String::from_iter(prompt.texts());
            let mut hasher = DefaultHasher::new();
            (&id, &prompt).hash(&mut hasher);
            let text = format!("- [ops] Fault {}.\nVERDICT: REQUEST_CHANGES", hasher.finish());
            let answer = match fails() {
                Some(kind) => Err(Failure::new(kind, "Down.")),
                None => Ok(text.into()),
            };
            if answer.is_ok() {
                paid.push((id.clone(), prompt));
            }
            let reply =
                Reply { requested_model: Some(id.seat.clone()), ..Reply::new(&id.seat, answer) };
            run.log
                .push(LogRecord { at: Duration::ZERO, entry: LogEntry::Reply(id, reply.into()) });
        }
    }
}

fn without_failures(mut run: Run) -> Run {
    finish(&mut run, &mut Paid::new(), || None);
    run
}

/// Begins a retry of the run's failed turns. The run is also stored and loaded, as it is between
/// two commands.
fn reopen(run: &mut Run) {
    let again = run.failed_turns().cloned().collect();
    run.begin_retry(&again);
    *run = serde_json::from_str(&serde_json::to_string(run).unwrap()).unwrap();
}

#[test]
fn after_two_outages_the_outcome_is_the_same_and_no_prompt_was_paid_for_twice() {
    let kinds = [FailureKind::Unavailable, FailureKind::Timeout, FailureKind::Auth];
    let mut random = fastrand::Rng::with_seed(1);
    for new in runs() {
        let calm = without_failures(new.clone());
        for _ in 0..30 {
            let mut run = new.clone();
            let mut paid = Paid::new();
            for _ in 0..2 {
                finish(&mut run, &mut paid, || kinds.get(random.usize(..12)).copied());
                reopen(&mut run);
            }
            finish(&mut run, &mut paid, || None);

            assert_eq!(format!("{:?}", run.replay()), format!("{:?}", calm.replay()));
            assert_eq!(HashSet::<_>::from_iter(&paid).len(), paid.len());
            let counted = run.log.paid_replies().filter(|(_, reply)| reply.answer.is_ok());
            assert_eq!(counted.count(), paid.len());
        }
    }
}

#[test]
fn a_retry_that_fails_is_undone_and_its_answers_serve_the_next() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut undone = 0;
    for new in runs() {
        let calm = without_failures(new.clone());
        for _ in 0..30 {
            let mut run = new.clone();
            let mut paid = Paid::new();
            finish(&mut run, &mut paid, || (random.usize(..5) == 0).then_some(FailureKind::Auth));
            for kind in [FailureKind::Budget, FailureKind::Unavailable] {
                let before = format!("{:?}", run.replay());
                reopen(&mut run);
                // The first call is answered, and all later ones fail.
                let mut calls = 0..;
                finish(&mut run, &mut paid, || (calls.next() > Some(0)).then_some(kind));
                if run.end_retry().is_some() {
                    assert_eq!(format!("{:?}", run.replay()), before);
                    undone += 1;
                }
                assert!(!run.is_in_retry());
            }
            reopen(&mut run);
            finish(&mut run, &mut paid, || None);

            assert!(run.end_retry().is_none());
            assert_eq!(format!("{:?}", run.replay()), format!("{:?}", calm.replay()));
            assert_eq!(HashSet::<_>::from_iter(&paid).len(), paid.len());
            assert!(run.log.notes().all(|note| !note.contains("the earlier result")));
        }
    }
    assert!(undone >= 10, "{undone}");
}

#[test]
fn a_turn_that_fails_again_undoes_the_retry_only_if_its_seat_loses_later_answers() {
    use FailureKind::{Auth, Timeout, Unavailable};
    let [debate, consensus] = [0, 1];
    for (flow, first, second, is_undone) in [
        (debate, Unavailable, Auth, true),
        (debate, Unavailable, Unavailable, false),
        (debate, Auth, Auth, false),
        (debate, Timeout, Auth, false),
        // A consensus keeps a peer that has timed out once.
        (consensus, Timeout, Auth, true),
        (consensus, Timeout, Timeout, false),
    ] {
        let only_call = |failing, kind| {
            let mut calls = 0..;
            move || (calls.next() == Some(failing)).then_some(kind)
        };
        let mut run = runs().remove(flow);
        // In both flows, the second call is a panelist's first round.
        finish(&mut run, &mut Paid::new(), only_call(1, first));
        reopen(&mut run);
        finish(&mut run, &mut Paid::new(), only_call(0, second));
        assert_eq!(run.end_retry().is_some(), is_undone, "{flow}: {first:?}, then {second:?}");
    }
}

#[test]
fn a_prompt_that_was_refused_or_too_long_is_not_asked_again() {
    for kind in [FailureKind::Refused, FailureKind::TooLong] {
        let mut run = runs().remove(0);
        finish(&mut run, &mut Paid::new(), || Some(kind));
        assert_eq!(run.log.replies().count(), 3);
        assert_eq!(run.failed_turns().count(), 0, "{kind:?}");
    }
}

#[test]
fn a_run_says_once_that_it_was_resumed() {
    let mut run = runs().remove(0);
    for _ in 0..2 {
        finish(&mut run, &mut Paid::new(), || Some(FailureKind::Auth));
        reopen(&mut run);
    }
    assert_eq!(run.log.notes().filter(|note| note.contains("was resumed")).count(), 1);
}
