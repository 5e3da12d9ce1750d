//! Checks two properties of every flow. A run that is stopped at any entry, serialized and loaded
//! reaches the same outcome. And a later turn of a conversation changes nothing that a provider has
//! cached.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use brainstorm_core::attribution::Attribution;
use brainstorm_core::ballot::Poll;
use brainstorm_core::change::{Change, ChangedFile};
use brainstorm_core::chat::{Attachment, Finish, Prompt};
use brainstorm_core::cost::Cost;
use brainstorm_core::failure::{Failure, FailureKind};
use brainstorm_core::flow::consensus::{Adjudication, Stage};
use brainstorm_core::flow::debate::{EDITOR, Mode, SubagentResponse};
use brainstorm_core::flow::{ask, consensus, critique, debate, judging, listing, review};
use brainstorm_core::lookup::{LookupAnswer, LookupScope};
use brainstorm_core::parse::finding::Finding;
use brainstorm_core::parse::verdict::PlanVerdict;
use brainstorm_core::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const DIFF: &str = "--- a/a.py\n+++ b/a.py\n@@ -10 +10 @@\n-keep(rows)\n+delete(rows)\n";
const PLAN: &str = "Add the column, backfill it and switch the readers.";
const PROSE: &[&str] = &["Use Postgres.", "## Recommendation\nParticipant A is right."];
const REVIEWS: &[&str] = &[
    r#"{"reviewed": true, "findings": []}"#,
    r#"{"findings": [{"title": "Data loss", "severity": "high", "file": "a.py", "line": 10}]}"#,
    r#"{"findings": [{"title": "Data loss", "severity": "grave"}]}"#,
    r#"{"agreed": ["Data loss"], "disputed": [], "additions": [{"title": "No test"}]}"#,
    "It looks fine.",
];
const LOOKUP: &str = r#"{"look": [{"read": "b.py"}, {"search": "rows"}]}"#;
const DEEP: &[&str] = &[
    LOOKUP,
    REVIEWS[0],
    REVIEWS[1],
    r#"{"rulings": [{"finding": "F1", "ruling": "refuted", "file": "b.py", "quote": "backup(rows)"}]}"#,
];
const LABELS: &[&str] = &[r#"{"caught": ["F1"]}"#, r#"{"caught": []}"#, "The first."];
const VOTES: &[&str] = &[LOOKUP, "CHOICE: A", "CHOICE: A", "CHOICE: B"];
const RULINGS: &[&str] = &[
    "VERDICT: APPROVE",
    "VERDICT: APPROVE",
    "VERDICT: APPROVE, mostly",
    "- [ops] No rollback.\nVERDICT: REQUEST_CHANGES",
    "<whole_plan>Back up. Add the column, backfill it and switch the readers.</whole_plan>",
];

/// Creates a seat that a provider's model fills.
fn model(id: &str, part: SeatRole) -> Seat {
    Seat { source: Some(SeatModel::default()), ..Seat::without_provider(id, part) }
}

/// Returns a new run of each flow, with models and with the editor where it can take part. Each run
/// comes with the answers from which its models pick.
fn runs() -> Vec<(Run, &'static [&'static str])> {
    let image =
        Attachment { name: "a.png".into(), media_type: "image/png".into(), data: vec![0, 255] };
    let question = || Question {
        topic: Admitted::literal(PLAN),
        attachments: vec![image.clone().into()],
        ..Question::default()
    };
    let panel = || Vec::from(["a", "b", "c"].map(|id| model(id, SeatRole::Panelist)));
    let with = |seat| [panel(), vec![seat]].concat();
    let debate = |mode| debate::Spec {
        question: question(),
        mode,
        rounds: 3,
        synthesizer: "a".into(),
        ..Default::default()
    };
    let time = TimeLimit { left: Duration::from_secs(40), set_by: "a setting".into() };
    let consensus = || consensus::Spec { question: question(), max_rounds: 3, time: time.clone() };
    let file =
        ChangedFile { path: "a.py".into(), diff: Admitted::literal(DIFF), ..Default::default() };
    let change = Change { files: vec![file], ..Change::default() };
    let list = |id: &str| {
        let findings = vec![Finding { title: "Data loss".into(), ..Finding::default() }];
        critique::FindingList { author: id.into(), voice: Some(id.into()), findings }
    };
    let run = |spec: Spec, mut seats: Vec<Seat>| {
        labels::assign(&mut seats, &[]);
        Run {
            id: "run".into(),
            created_at: "2026-01-01T00:00:00.000Z".into(),
            spec,
            seats,
            max_cost_usd: None,
            origin: Default::default(),
            log: Log::default(),
        }
    };
    let merging = ask::Spec {
        question: question(),
        arbiter: Some("judge".into()),
        blind_vote: true,
        ..Default::default()
    };
    let earlier = Some(finished(run(debate(Mode::Api).into(), panel()), PROSE, 0).0.into());
    let voices = ["a", "b"].map(|id| Seat::without_provider(id, SeatRole::Panelist));
    let critiques =
        critique::Spec { lists: ["a", "b", "c"].map(list).into(), rounds: 2, strictness: 0.65 };
    let view = LookupScope { folder: "p".into(), ..LookupScope::default() };
    let looking = || Question { view: Some(view.clone()), ..question() };
    let gate = review::Gate { examine: review::Examine::All, ..Default::default() };
    let deep_review = || review::Spec {
        change: change.clone(),
        question: looking(),
        gate,
        lookup_rounds: 3,
        ..Default::default()
    };
    let judged = judging::Spec {
        message: Admitted::literal(PLAN),
        fix: change.clone(),
        findings: vec![audition::SoloFinding::default()],
    };
    let poll = Poll::new(&["A".into(), "B".into()], &[], &[]).unwrap();
    let voting =
        debate::Spec { question: looking(), poll, stop: debate::Stop::Agreed, ..debate(Mode::Api) };
    vec![
        (run(merging.into(), with(model("judge", SeatRole::Judge))), PROSE),
        (run(debate(Mode::Api).into(), panel()), PROSE),
        (run(debate::Spec { earlier, ..debate(Mode::Api) }.into(), panel()), PROSE),
        (
            run(
                debate(Mode::Interactive).into(),
                with(Seat::without_provider(EDITOR, SeatRole::Editor)),
            ),
            PROSE,
        ),
        (run(debate(Mode::Hosted).into(), voices.into()), PROSE),
        (
            run(review::Spec { change: change.clone(), ..Default::default() }.into(), panel()),
            REVIEWS,
        ),
        (run(deep_review().into(), with(Seat::without_provider("opus", SeatRole::Panelist))), DEEP),
        (run(deep_review().into(), panel()), DEEP),
        (
            run(
                listing::Spec { code: Admitted::literal(DIFF), issue: Admitted::literal(PLAN) }
                    .into(),
                panel(),
            ),
            REVIEWS,
        ),
        (run(voting.into(), panel()), VOTES),
        (run(judged.into(), vec![model("judge", SeatRole::Judge)]), LABELS),
        (run(critiques.into(), panel()), REVIEWS),
        (run(consensus().into(), with(model("judge", SeatRole::Judge))), RULINGS),
        (run(consensus().into(), with(Seat::without_provider("editor", SeatRole::Judge))), RULINGS),
    ]
}

/// Makes up a reply to a turn: one of `texts`, or now and then a failure or a flawed answer. The
/// choice depends on the whole prompt, so a prompt that differs after a stop changes the outcome.
fn reply(Turn { id, prompt }: &Turn, texts: &[&str], seed: u64) -> Reply {
    let mut hasher = DefaultHasher::new();
    (seed, id, format!("{prompt:?}")).hash(&mut hasher);
    let mut dice = fastrand::Rng::with_seed(hasher.finish());
    let mut reply = Reply::new(&id.seat, Ok(texts[dice.usize(..texts.len())].into()));
    reply.requested_model = Some(id.seat.clone());
    reply.elapsed = Duration::from_millis(dice.u64(..5000));
    reply.cost = Cost::Usd(f64::from(dice.u8(..)) / 4.0);
    match dice.u8(..25) {
        0 => reply.answer = Err(Failure::new(FailureKind::Auth, "No key.")),
        1 => reply.answer = Err(Failure::new(FailureKind::Timeout, "Too slow.")),
        2 => reply.answer = Err(Failure::new(FailureKind::Unavailable, "Busy.")),
        3 => reply.finish = Finish::Length,
        4 => reply.attribution = Attribution::Mismatch,
        5..8 => reply.refused_schema = prompt.answer_schema.is_some(),
        _ => {}
    }
    reply
}

/// Plays the editor, and returns its entries for the turns that are `due`. A debate's subagents are
/// collected together, and a review's answer one turn at a time.
fn editors_turns(
    outcome: &Outcome,
    due: &[Turn],
    texts: &[&str],
    seed: u64,
) -> anyhow::Result<Vec<LogEntry>> {
    let said = |model: &str| SubagentResponse {
        model: model.into(),
        content: Some(PLAN.into()),
        error: None,
    };
    let answer = match outcome {
        Outcome::Debate(debate) if debate.spec.mode == Mode::Hosted => {
            return debate.collect(due, None, &[said("a"), said("b")]);
        }
        Outcome::Debate(_) => PLAN.to_owned(),
        Outcome::Consensus(run) => match run.stage() {
            Stage::AwaitBlind => run.editors_review(RULINGS[0])?,
            Stage::AwaitPeers => consensus::Consensus::GO_AHEAD.to_owned(),
            Stage::AwaitAdjudication => run.editors_ruling(Adjudication {
                verdict: Some(PlanVerdict::Approve),
                decisions: Vec::new(),
            })?,
            _ => run.editors_revision(&format!("{} Then check.", run.plan()), "A check.")?,
        },
        _ => {
            let reply = due[0].subagents_reply(reply(&due[0], texts, seed).answer);
            return Ok(vec![LogEntry::Reply(due[0].id.clone(), reply.into())]);
        }
    };
    Ok(vec![due[0].answered_by_editor(&answer)])
}

/// Runs `run` to its end with made-up replies, and returns it with its outcome.
fn finished(run: Run, texts: &[&str], seed: u64) -> (Run, Outcome) {
    finished_with(run, texts, seed, &mut Vec::new())
}

/// Does the same as [`finished`], and adds each turn that a provider is asked to `asked`.
fn finished_with(mut run: Run, texts: &[&str], seed: u64, asked: &mut Vec<Turn>) -> (Run, Outcome) {
    let mut outcome = Outcome::start(&run.spec, &run.seats);
    while let Err(Due { turns, editor_turns, lookups, .. }) = outcome.advance(&run.log) {
        let mut entries: Vec<_> = turns
            .iter()
            .map(|turn| LogEntry::Reply(turn.id.clone(), reply(turn, texts, seed).into()))
            .collect();
        asked.extend(turns);
        let seen = LookupAnswer {
            lines: vec![(1, "backup(rows)".into())],
            ..LookupAnswer::message(Admitted::literal("1 backup(rows)"))
        };
        entries.extend(lookups.into_iter().map(|lookup| LogEntry::Seen(lookup, seen.clone())));
        if entries.is_empty() {
            entries = editors_turns(&outcome, &editor_turns, texts, seed).unwrap();
        }
        // Answers come in any order.
        fastrand::Rng::with_seed(seed).shuffle(&mut entries);
        run.log.0.extend(entries.into_iter().map(|entry| LogRecord { at: Duration::ZERO, entry }));
    }
    (run, outcome)
}

/// Returns whether `later` has all the messages of `earlier`, and more.
fn goes_on_from(later: &Prompt, earlier: &Prompt) -> bool {
    later.messages.len() > earlier.messages.len()
        && later.messages.iter().zip(&earlier.messages).all(|(a, b)| a.text == b.text)
}

#[test]
fn a_later_turn_starts_with_an_earlier_one_and_changes_nothing_ahead_of_its_messages() {
    let mut checked = 0;
    for seed in 0..20 {
        fastrand::seed(seed);
        for (run, texts) in runs() {
            // A follow-up's conversations begin in another run.
            if run.spec.earlier().is_some() {
                continue;
            }
            let mut asked = Vec::new();
            let (run, _) = finished_with(run, texts, seed, &mut asked);
            for Turn { id, prompt } in asked.iter().filter(|it| it.prompt.messages.len() > 1) {
                let mut own = asked.iter().filter(|turn| turn.id.seat == id.seat);
                let before = own.rfind(|turn| goes_on_from(prompt, &turn.prompt));
                let before = before.unwrap_or_else(|| panic!("{id:?} continues no turn"));
                let was_refused = run.log.reply(&before.id.step, &id.seat).unwrap().refused_schema;
                let schema = before.prompt.answer_schema.clone().filter(|_| !was_refused);
                assert_eq!(prompt.answer_schema, schema, "{id:?}");
                assert_eq!(prompt.system, before.prompt.system, "{id:?}");
                assert_eq!(prompt.effort, before.prompt.effort, "{id:?}");
                assert_eq!(prompt.continues, before.prompt.continues, "{id:?}");

                // Follow-ups are too rare to pay for, and so is the examination of a plain review.
                let is_plain_review =
                    matches!(&run.spec, Spec::Review(spec) if spec.lookup_rounds == 0);
                let is_rare = id.step.ends_with("follow-up") || is_plain_review;
                assert!(prompt.continues || is_rare, "{id:?} is not cached");
                checked += 1;
            }
        }
    }
    assert!(checked > 500, "{checked}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_run_that_is_stopped_and_loaded_reaches_the_same_outcome(seed: u64, stop: Index) {
        fastrand::seed(seed);
        for (run, texts) in runs() {
            let (mut stopped, expected) = finished(run, texts, seed);
            let expected = format!("{expected:?}");
            prop_assert_eq!(&format!("{:?}", stopped.replay()), &expected);

            let turns = stopped.log.0.len();
            stopped.log.0.truncate(stop.index(turns + 1));
            let loaded = serde_json::from_str(&serde_json::to_string(&stopped).unwrap()).unwrap();
            let (resumed, outcome) = finished(loaded, texts, seed);
            prop_assert_eq!(&format!("{outcome:?}"), &expected);
            if resumed.seats.iter().any(|seat| seat.source.is_some()) {
                prop_assert_eq!(resumed.log.0.len(), turns, "a turn was asked twice");
            }
        }
    }
}
