//! Tests of hosted seats: what a subagent is handed, which answers are recorded, and when turns
//! time out.

use brainstorm_core::TurnId;
use brainstorm_core::chat::{Message, Prompt};
use futures::FutureExt;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(300);
const NOW: Duration = Duration::ZERO;

fn mailbox(seats: &[&str]) -> Mailbox {
    let mailbox = Mailbox::new("run", seats, false, TIMEOUT);
    mailbox.enter(MailboxPhase::Open);
    mailbox
}

/// Creates a turn of `seat` whose messages are `texts`, from the user and the assistant by turns.
fn turn(seat: &str, texts: &[&str]) -> Turn {
    let message = |(place, text): (usize, &&str)| match place % 2 {
        0 => Message::user(*text),
        _ => Message::assistant(*text),
    };
    let messages = texts.iter().enumerate().map(message).collect();
    let prompt = Prompt { system: "RULES".into(), messages, ..Prompt::default() };
    Turn { id: TurnId { step: texts.concat(), seat: seat.into() }, prompt }
}

/// Creates a seat that has answered `A1` to `Q1`, and whose next turn goes on from that.
fn after_one_turn() -> HostedSeat {
    let mut seat = HostedSeat::new("a");
    let now = Instant::now();
    seat.post(turn("a", &["Q1"]), now);
    seat.hand_out(None, now);
    assert_eq!(seat.file(None, "A1".into(), now), AnswerReceipt::Recorded);
    seat.post(turn("a", &["Q1", "A1", "Q2"]), now);
    seat
}

#[test]
fn only_a_subagent_that_has_read_the_conversation_is_spared_it() {
    for (has_seen, is_whole) in [(Some(1), false), (Some(0), true), (None, true)] {
        let text = after_one_turn().hand_out(has_seen, Instant::now()).unwrap().text;
        let shown = ["RULES", "Q1", "A1", "Q2"].map(|part| text.contains(part));
        assert_eq!(shown, [is_whole, is_whole, is_whole, true], "{has_seen:?}: {text}");
    }
}

#[test]
fn an_answer_is_recorded_only_for_the_prompt_that_it_is_meant_for() {
    for (is_fetched, number, answer, expected) in [
        (true, None, "A2", AnswerReceipt::Recorded),
        (true, Some(2), "A1", AnswerReceipt::Recorded),
        (true, Some(1), "A2", AnswerReceipt::AlreadyAnswered),
        (true, None, "A1", AnswerReceipt::MayBeResent),
        (true, Some(3), "A2", AnswerReceipt::NotAsked),
        (false, None, "A2", AnswerReceipt::NotAsked),
        (false, None, "A1", AnswerReceipt::AlreadyAnswered),
    ] {
        let mut seat = after_one_turn();
        let now = Instant::now();
        if is_fetched {
            seat.hand_out(Some(1), now);
        }
        assert_eq!(seat.file(number, answer.into(), now), expected, "{number:?}: {answer}");
        assert_eq!(seat.due_since().is_none(), expected == AnswerReceipt::Recorded);
    }
}

#[test]
fn the_same_answer_counts_again_once_it_is_insisted_on() {
    let mut seat = after_one_turn();
    let now = Instant::now();
    seat.hand_out(Some(1), now);
    assert_eq!(seat.file(None, "A1".into(), now), AnswerReceipt::MayBeResent);
    assert_eq!(seat.file(None, "A1".into(), now), AnswerReceipt::Recorded);
}

#[test]
fn no_answer_counts_before_every_page_has_been_fetched() {
    let mut seat = HostedSeat::new("a");
    let now = Instant::now();
    let long = "A line of the diff.\n".repeat(4000);
    seat.post(turn("a", &[&long]), now);
    let first = seat.hand_out(None, now).unwrap();
    assert_eq!(first.of, 3);
    let last = seat.page(3).unwrap();
    assert_eq!(seat.file(None, "A".into(), now), AnswerReceipt::PageUnread(2));
    let second = seat.page(2).unwrap();
    seat.page(3).unwrap();
    assert_eq!(seat.file(None, "A".into(), now), AnswerReceipt::Recorded);
    assert!([first, second, last].map(|page| page.text).concat().contains(&long));
}

#[test]
fn a_conversation_is_finished_before_the_next_part_is_begun() {
    let mut seat = HostedSeat::new("a");
    let now = Instant::now();
    seat.post(turn("a", &["PART 1"]), now);
    seat.post(turn("a", &["PART 2"]), now);
    seat.hand_out(None, now);
    seat.file(None, "LOOK".into(), now);
    seat.post(turn("a", &["PART 1", "LOOK", "RESULTS"]), now);
    assert!(seat.hand_out(Some(1), now).unwrap().text.contains("RESULTS"));
}

#[tokio::test(start_paused = true)]
async fn a_seat_that_waits_for_its_subagent_has_its_whole_time_after_the_others() {
    let mailbox = mailbox(&["a", "b"]);
    let a = mailbox.post(turn("a", &["Q"]));
    let b = mailbox.post(turn("b", &["Q"]));
    mailbox.settle();
    let started = Instant::now();
    mailbox.next(0, None, NOW).await;
    tokio::time::sleep(TIMEOUT / 2).await;
    mailbox.file(0, None, "A".into());
    assert!(a.await.unwrap().answer.is_ok());

    let failure = b.await.unwrap().answer.unwrap_err();
    assert_eq!((failure.kind, started.elapsed()), (FailureKind::Timeout, TIMEOUT * 3 / 2));
    assert!(matches!(mailbox.next(1, None, NOW).await, SubagentAction::Left(_)));
}

#[tokio::test(start_paused = true)]
async fn a_subagent_that_dies_does_not_use_up_the_time_of_the_next() {
    let mailbox = mailbox(&["a", "b"]);
    let a = mailbox.post(turn("a", &["Q"]));
    let b = mailbox.post(turn("b", &["Q"]));
    mailbox.settle();
    let started = Instant::now();
    mailbox.next(0, None, NOW).await;
    let ended = |reply: Option<Reply>| (reply.unwrap().answer.is_err(), started.elapsed());
    assert_eq!(tokio::join!(a.map(ended), b.map(ended)), ((true, TIMEOUT), (true, 2 * TIMEOUT)));
}

#[tokio::test(start_paused = true)]
async fn fetching_a_prompt_again_gives_no_more_time() {
    let mailbox = mailbox(&["a"]);
    let reply = mailbox.post(turn("a", &["Q"]));
    mailbox.settle();
    let started = Instant::now();
    mailbox.next(0, None, NOW).await;
    tokio::time::sleep(TIMEOUT / 2).await;
    mailbox.next(0, None, NOW).await;
    assert!(reply.await.unwrap().answer.is_err());
    assert_eq!(started.elapsed(), TIMEOUT);
}

#[tokio::test(start_paused = true)]
async fn a_subagent_makes_way_only_for_a_seat_that_nobody_works_on() {
    let mailbox = mailbox(&["a", "b"]);
    let _reply = mailbox.post(turn("b", &["Q"]));
    mailbox.settle();
    assert!(mailbox.stalled().now_or_never().is_none());
    assert!(matches!(mailbox.next(0, Some(0), 2 * STALL).await, SubagentAction::MakeWay));
    assert_eq!(mailbox.stalled().await[0].ticket, mailbox.tickets()[1].ticket);

    mailbox.next(1, None, NOW).await;
    assert!(matches!(mailbox.next(0, Some(0), 2 * STALL).await, SubagentAction::Wait { .. }));
}
