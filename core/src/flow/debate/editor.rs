//! Checks the turns that the editor hands in to a debate, and turns them into log entries.
//!
//! The editor hands in its own turns, and in a hosted debate also those of its subagents.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Debate, Next, SYNTHESIS, round_step};
use crate::failure::{Failure, FailureKind};
use crate::seat::model_of;
use crate::text::{given, shorten};
use crate::{EDITORS_MODEL, LogEntry, Reply, Seat, Turn, limits};

/// The id of the editor's seat in an interactive debate, whichever model the editor runs.
pub const EDITOR: &str = "claude:host";
/// The id of the seat that holds the editor's own analysis.
pub const ANALYST: &str = "editor:analysis";
/// The fewest characters in the editor's turn in an interactive debate.
const SHORTEST_TURN: usize = 50;

// One subagent's answer or failure, as the editor hands it in.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Response")]
pub struct SubagentResponse {
    /// The voice's name
    pub model: String,
    /// Its answer, unchanged
    pub content: Option<String>,
    /// Why it failed
    pub error: Option<String>,
}

/// Creates the log entry that makes the editor's own `analysis` a blind answer in round one. Fails
/// if the analysis is too long.
pub fn editors_vote(analysis: &str) -> anyhow::Result<LogEntry> {
    let reply = Reply::from_editor(ANALYST, EDITORS_MODEL, Ok(editors_answer(analysis)?));
    Ok(LogEntry::reply(&round_step(1), ANALYST, reply))
}

/// Returns the editor's turn in an interactive debate, trimmed. Fails if it is too short to state a
/// position, or too long.
pub fn editors_position(response: &str) -> anyhow::Result<Arc<str>> {
    let length = response.trim().chars().count();
    ensure!(
        length >= SHORTEST_TURN,
        "`response` has {length} characters, and needs at least {SHORTEST_TURN}. Give your own position and your reasons."
    );
    editors_answer(response)
}

impl Debate {
    /// Turns the subagents' `responses` into the log entries that close the open round of a hosted
    /// debate, or give it its synthesis. `due` has the turns that the editor owes.
    ///
    /// `round` is the round that the editor means, if it says so. A round that was already
    /// collected gives no entries, so a resent call is harmless. Fails for a later round, or if the
    /// responses don't fit the seats.
    pub fn collect(
        &self,
        due: &[Turn],
        round: Option<usize>,
        responses: &[SubagentResponse],
    ) -> anyhow::Result<Vec<LogEntry>> {
        let step = self.step();
        match round {
            Some(round) if round < step => return Ok(Vec::new()),
            Some(round) if round > step => {
                bail!("`round` is {round}, and round {step} is the one that is due.")
            }
            _ => {}
        }

        let first =
            responses.first().context("`responses` is empty. Give one entry for each voice.")?;
        if self.next() == Next::Synthesis {
            let mut entries = Vec::new();
            if responses.len() > 1 {
                let note = "Several answers were handed in as the synthesis. The first was used.";
                entries.push(LogEntry::Note(note.into()));
            }
            let synthesis = first.to_reply(&shorten(first.model.trim(), 200))?;
            entries.push(LogEntry::reply(SYNTHESIS, EDITOR, synthesis));
            return Ok(entries);
        }

        let mut replies = seat_responses(self, responses)?;
        // A dropped seat that answers after all is logged first, since the round closes without
        // waiting for it.
        replies.sort_by_key(|reply| !self.is_dropped(&reply.id));
        let entry = |reply: Reply| {
            let reply = Reply { lacked_attachment: self.has_attachments(), ..reply };
            match due.iter().find(|turn| turn.id.seat == reply.id) {
                Some(turn) => LogEntry::Reply(turn.id.clone(), reply.into()),
                None => LogEntry::reply(&round_step(step), &reply.id.clone(), reply),
            }
        };
        Ok(replies.into_iter().map(entry).collect())
    }

    /// Returns the number of the round that is due, counted from 1. The synthesis has the number
    /// after the last round's.
    pub fn step(&self) -> usize {
        match self.next() {
            Next::Round(number) => number,
            Next::Synthesis | Next::Done => self.rounds.len() + 1,
        }
    }
}

/// Matches each response to a subagent's seat by name, and returns the replies that the open round
/// still lacks.
///
/// Fails if a name fits no free seat, or if a seat that owes an answer has no response. A seat that
/// was dropped after a failure may answer again, but need not.
fn seat_responses(debate: &Debate, responses: &[SubagentResponse]) -> anyhow::Result<Vec<Reply>> {
    let refusal = |problem: String| {
        let due = Vec::from_iter(debate.waiting_subagents().map(|seat| &*seat.id)).join(", ");
        format!(
            "{problem} The labels due in round {} are: {due}. Send one entry for each, with `error` in \
             place of `content` for a voice that failed. The session is unchanged.",
            debate.step()
        )
    };
    let mut free: Vec<&Seat> = debate.panelists().filter(|seat| seat.source.is_none()).collect();
    free.sort_by_key(|seat| debate.is_dropped(&seat.id));

    // `opus#2` takes its own seat before a plain `opus` can.
    let (numbered, plain): (Vec<_>, Vec<_>) =
        responses.iter().partition(|response| response.model.contains('#'));
    let mut replies = Vec::new();
    for response in numbered.into_iter().chain(plain) {
        let label = shorten(response.model.trim(), 200);
        let fits = |seat: &Seat| {
            seat.id.eq_ignore_ascii_case(&label) || model_of(&seat.id).eq_ignore_ascii_case(&label)
        };
        let exact = free.iter().position(|seat| seat.id == label && !debate.is_dropped(&seat.id));
        let Some(index) = exact.or_else(|| free.iter().position(|seat| fits(seat))) else {
            if debate.panelists().any(fits) {
                bail!(refusal(format!("`{label}` is given more often than it has seats.")));
            }
            bail!(refusal(format!("`{label}` is not in this debate.")));
        };
        let seat = free.remove(index);
        // A subagent may have filed its own answer with its ticket, and that one stays.
        if debate.reply(debate.rounds.len() - 1, seat).is_none() {
            replies.push(response.to_reply(&seat.id)?);
        }
    }

    let is_missing = |seat: &&Seat| free.iter().any(|unfilled| unfilled.id == seat.id);
    if let Some(missing) = debate.waiting_subagents().find(is_missing) {
        bail!(refusal(format!("`{}` is missing.", missing.id)));
    }
    Ok(replies)
}

impl SubagentResponse {
    /// Converts this response to the reply of seat `id`. An `error` wins over any `content`, unless
    /// it is a word such as `none`, which models write for no error. Fails if both are blank, or if
    /// the content is too long.
    fn to_reply(&self, id: &str) -> anyhow::Result<Reply> {
        let means_no_error = |error: &str| {
            ["none", "null", "false", "0", "n/a"].contains(&&*error.trim().to_lowercase())
        };
        let error = given(&self.error).filter(|error| !means_no_error(error));
        let answer = if let Some(error) = error {
            Err(Failure::new(FailureKind::Other, shorten(error.trim(), 2000)))
        } else if let Some(content) = given(&self.content) {
            Ok(editors_answer(content)?)
        } else {
            bail!(
                "The entry for `{id}` is empty. Give its `content`, or an `error` if it failed. The \
                 session is unchanged."
            )
        };
        Ok(Reply::from_editor(id, model_of(id), answer))
    }
}

/// Trims an answer that the editor handed in. Fails if it is over the limit that holds for any
/// answer.
pub fn editors_answer(text: &str) -> anyhow::Result<Arc<str>> {
    let size = text.len();
    let limit = limits::size(limits::ANSWER_BYTES);
    ensure!(
        size <= limits::ANSWER_BYTES,
        "An answer has {size} bytes, and the limit is {limit}. Shorten it."
    );
    Ok(text.trim().into())
}
