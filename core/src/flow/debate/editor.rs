//! The turns that the editor hands in: its own, and those of its subagents.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Debate, Next, SYNTHESIS, round_step};
use crate::failure::{Failure, FailureKind};
use crate::seat::model_of;
use crate::text::shorten;
use crate::{EDITORS_MODEL, Entry, Reply, Seat, Turn, limits};

/// The editor's seat in an interactive debate, whichever model the editor runs.
pub const EDITOR: &str = "claude:host";
pub const ANALYST: &str = "editor:analysis";
const SHORTEST_TURN: usize = 50;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Response {
    /// The voice's name
    pub model: String,
    /// Its answer, unchanged
    pub content: Option<String>,
    /// Why it failed
    pub error: Option<String>,
}

/// The editor's own analysis, as a blind answer in round one.
pub fn editors_vote(analysis: &str) -> anyhow::Result<Entry> {
    let reply = Reply::from_editor(ANALYST, EDITORS_MODEL, Ok(editors_answer(analysis)?));
    Ok(Entry::reply(&round_step(1), ANALYST, reply))
}

/// The editor's turn in an interactive debate, if it is long enough to be one.
pub fn editors_position(response: &str) -> anyhow::Result<Arc<str>> {
    let length = response.trim().chars().count();
    ensure!(
        length >= SHORTEST_TURN,
        "`response` has {length} characters, and needs at least {SHORTEST_TURN}. Give your own position and your reasons."
    );
    editors_answer(response)
}

impl Debate {
    /// What closes the open round of a hosted debate, or its synthesis. There is nothing for a
    /// `round` that was collected before. `due` has the turns that the editor owes.
    pub fn collect(
        &self,
        due: &[Turn],
        round: Option<usize>,
        responses: &[Response],
    ) -> anyhow::Result<Vec<Entry>> {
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
            let surplus = "Several answers were handed in as the synthesis. The first was used.";
            let note = (responses.len() > 1).then(|| Entry::Note(surplus.into()));
            let synthesis = first.reply(&shorten(first.model.trim(), 200))?;
            return Ok(note
                .into_iter()
                .chain([Entry::reply(SYNTHESIS, EDITOR, synthesis)])
                .collect());
        }
        let mut replies = seat_responses(self, responses)?;
        // A voice that comes back is logged first, since the round closes without waiting for it.
        replies.sort_by_key(|reply| !self.is_out(&reply.id));
        let entry = |reply: Reply| {
            let reply = Reply { lacked_attachment: self.has_attachments(), ..reply };
            match due.iter().find(|turn| turn.id.seat == reply.id) {
                Some(turn) => Entry::Reply(turn.id.clone(), reply.into()),
                None => Entry::reply(&round_step(step), &reply.id.clone(), reply),
            }
        };
        Ok(replies.into_iter().map(entry).collect())
    }

    /// The number of the round that is due. The synthesis follows the last round.
    pub fn step(&self) -> usize {
        match self.next() {
            Next::Round(number) => number,
            Next::Synthesis | Next::Done => self.rounds.len() + 1,
        }
    }
}

/// Gives each response its seat. A voice that failed earlier may come back, but need not.
fn seat_responses(debate: &Debate, responses: &[Response]) -> anyhow::Result<Vec<Reply>> {
    let due = || Vec::from_iter(debate.waiting_subagents().map(|seat| &*seat.id)).join(", ");
    let refusal = |problem: String| {
        format!(
            "{problem} The labels due in round {} are: {}. Send one entry for each, with `error` in \
             place of `content` for a voice that failed. The session is unchanged.",
            debate.step(),
            due()
        )
    };
    let mut free: Vec<&Seat> = debate.panelists().filter(|it| it.source.is_none()).collect();
    free.sort_by_key(|seat| debate.is_out(&seat.id));
    // `opus#2` takes its own seat before a plain `opus` can.
    let (numbered, plain): (Vec<_>, Vec<_>) =
        responses.iter().partition(|response| response.model.contains('#'));
    let mut replies = Vec::new();
    for response in numbered.into_iter().chain(plain) {
        let label = shorten(response.model.trim(), 200);
        let fits = |seat: &Seat| {
            [seat.id.as_str(), model_of(&seat.id)]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&label))
        };
        let exact = free.iter().position(|seat| seat.id == label && !debate.is_out(&seat.id));
        let Some(place) = exact.or_else(|| free.iter().position(|seat| fits(seat))) else {
            bail!(refusal(match debate.panelists().any(fits) {
                true => format!("`{label}` is given more often than it has seats."),
                false => format!("`{label}` is not in this debate."),
            }));
        };
        let seat = free.remove(place);
        // A subagent may have filed its own answer with its ticket, and that one stays.
        if debate.reply(debate.rounds.len() - 1, seat).is_none() {
            replies.push(response.reply(&seat.id)?);
        }
    }
    let is_missing = |seat: &&Seat| free.iter().any(|it| it.id == seat.id);
    if let Some(missing) = debate.waiting_subagents().find(is_missing) {
        bail!(refusal(format!("`{}` is missing.", missing.id)));
    }
    Ok(replies)
}

impl Response {
    fn reply(&self, id: &str) -> anyhow::Result<Reply> {
        let given = |text: &'_ Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let says_no = |error: &String| {
            ["none", "null", "false", "0", "n/a"].contains(&&*error.trim().to_lowercase())
        };
        let answer = match (
            given(&self.error).filter(|error| !says_no(error)),
            given(&self.content),
        ) {
            (Some(error), _) => Err(Failure::new(FailureKind::Other, shorten(error.trim(), 2000))),
            (None, Some(content)) => Ok(editors_answer(&content)?),
            (None, None) => bail!(
                "The entry for `{id}` is empty. Give its `content`, or an `error` if it failed. The session is unchanged."
            ),
        };
        Ok(Reply::from_editor(id, model_of(id), answer))
    }
}

/// An answer that the editor handed in, under the same limit as any other.
pub fn editors_answer(text: &str) -> anyhow::Result<Arc<str>> {
    let (size, limit) = (text.len(), limits::size(limits::ANSWER_BYTES));
    ensure!(
        size <= limits::ANSWER_BYTES,
        "An answer has {size} bytes, and the limit is {limit}. Shorten it."
    );
    Ok(text.trim().into())
}
