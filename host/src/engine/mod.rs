//! The one loop: it asks the turns that a flow says are due, and logs each reply as it comes.
//!
//! Dropping a future from here cancels it: connections close and CLIs end.

mod budget;
mod cut_input;
mod estimate;
pub mod heavy;
mod lookups;
mod masking;
mod price;
mod session;
mod tailor;
mod turn;

use std::sync::Arc;

use brainstorm_core::{Entry, Reply, Turn, TurnId};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use self::budget::Budget;
pub use self::estimate::Estimate;
pub use self::masking::{any_has_secret, editors_turn};
pub use self::session::{Saving, Session};
pub use self::tailor::tailor;
pub use self::turn::can_chat;
use crate::providers::learn_keys;
use crate::roster::Seating;
use crate::store::{Account, State, Store};

/// What a face is told while models work.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A new step has begun, such as `Round 2 of 3`.
    Stage(&'a str),
    /// What the user should know before a call is made.
    Warning(&'a str),
    /// The run has grown so large that making its result takes a while.
    Large,
    Started(&'a TurnId),
    Received {
        turn: &'a TurnId,
        answer_bytes: u64,
        reasoning_bytes: u64,
    },
    /// More of an answer, with keys masked. With `replaces`, what came before it is void.
    Text {
        turn: &'a TurnId,
        piece: &'a str,
        replaces: bool,
    },
    Finished(&'a TurnId, &'a Reply),
}

pub type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// What the turns of one step share.
struct Batch<'a> {
    listener: &'a Listener,
    budget: &'a Budget<'a>,
    /// Someone watches the answers as they are written.
    is_live: bool,
    /// How many start together.
    turns: usize,
    /// An earlier answer has a key-shaped string, which these prompts may quote.
    may_quote_secret: bool,
}

/// Goes on until the run is done, or only the editor's turns are left.
pub async fn drive(
    session: &mut Session,
    seating: &Seating,
    (store, account): (&Store, Option<Account>),
    exclude: &[String],
    listener: &Listener,
) {
    let spent = session.run.log.replies().map(|(_, reply)| reply.held_usd).sum();
    let budget = Budget::new(store, account, session.run.max_cost_usd, spent);
    let mut stage = String::new();
    let mut may_quote_secret = masking::any_has_secret(&session.run.spec, &session.run.log);
    loop {
        if session.is_large() {
            listener(Event::Large);
        }
        let Some(due) = session.advance().await.filter(|due| !due.is_editors()) else {
            break;
        };
        if due.stage != stage {
            stage = due.stage;
            listener(Event::Stage(&stage));
        }
        tracing::debug!(run = session.run.id, stage, turns = due.turns.len(), "step");
        let batch = Batch {
            listener,
            is_live: session.is_watched,
            budget: &budget,
            turns: due.turns.len(),
            may_quote_secret,
        };
        let _keys = learn_keys(seating.all()).await;
        // Only now can every key be masked.
        let view = session
            .run
            .spec
            .question()
            .and_then(|it| it.view.as_ref())
            .filter(|_| !due.looks.is_empty());
        lookups::answer(view.cloned(), exclude.to_vec(), due.looks)
            .await
            .into_iter()
            .for_each(|it| session.record(it));
        session.save(store, State::Running, None).await;
        let (batch, limit) = (&batch, due.time_limit.as_ref());
        let take = |Turn { id, prompt }| async move {
            listener(Event::Started(&id));
            let reply = match seating.participant(&id.seat, limit) {
                Ok(participant) => turn::take(batch, &id, &participant, prompt).await,
                Err(failure) => Reply::new(&id.seat, Err(failure)),
            };
            (id, reply)
        };
        let running: FuturesUnordered<_> = due.turns.into_iter().map(take).collect();
        let mut running = running.ready_chunks(batch.turns.max(1));
        while let Some(ended) = running.next().await {
            for (turn, reply) in &ended {
                tracing::info!(
                    run = session.run.id,
                    step = turn.step,
                    seat = turn.seat,
                    error = reply.error().map(|failure| failure.kind.name()),
                    ms = reply.elapsed.as_millis() as u64,
                    tokens = reply.usage.map(|usage| usage.total()),
                    usd = reply.cost.usd(),
                    "turn"
                );
                may_quote_secret |= masking::has_secret(reply);
                session.record(Entry::Reply(turn.clone(), reply.clone().into()));
            }
            // What a face has reported must outlive a kill.
            session.save(store, State::Running, None).await;
            ended.iter().for_each(|(turn, reply)| listener(Event::Finished(turn, reply)));
        }
    }
    session.warnings.extend(budget.unrecorded().await);
}
