//! Converts participants to seats, and back again.
//!
//! A run stores only seats, which hold names and no provider or key. Before the engine asks one,
//! [`Seating`] finds its participant again: in the registry, or in the config of the older server
//! whose tool made the seat.
//!
//! This module must not know about prompts, reports or the front ends, and it calls no model.

pub mod compare;
pub mod deliberation;
mod members;

use std::collections::HashMap;

use anyhow::ensure;
use brainstorm_core::{Seat, SeatModel, SeatRole, TimeLimit};

use crate::config::compare::CompareConfig;
use crate::failure::Failure;
use crate::providers::{Participant, Registry};

/// The participant behind each seat that the server asks, by the seat's id, or the reason that
/// there is none any more.
pub struct Seating(HashMap<String, Result<Participant, Failure>>);

/// Returns a seat with this role for `participant`. It records the participant's name and model, so
/// that a resumed run asks the same one.
pub fn seat(participant: &Participant, part: SeatRole) -> Seat {
    let source = SeatModel { model: participant.model.clone(), ..participant.source.clone() };
    Seat { source: Some(source), ..Seat::without_provider(&participant.id, part) }
}

/// Returns a panelist's seat for each participant.
pub fn panelists(panel: &[Participant]) -> Vec<Seat> {
    panel.iter().map(panelist).collect()
}

pub fn panelist(participant: &Participant) -> Seat {
    seat(participant, SeatRole::Panelist)
}

/// Returns a panelist's seat that also records the model's window, to which a review sizes what it
/// sends.
pub fn reviewer(participant: &Participant) -> Seat {
    let window = participant.provider.catalog.row(participant.model.as_deref()).facts.window;
    Seat { window, ..panelist(participant) }
}

/// Returns true if `peer` is the same participant as `arbiter`. An arbiter that is named by its
/// provider alone may sit on the panel as `provider:model`.
fn is_arbiter(peer: &Participant, arbiter: &Participant) -> bool {
    let full_id = || Participant::new(arbiter.provider.clone(), arbiter.model.as_deref()).id;
    peer.id == arbiter.id || (arbiter.id == arbiter.provider.name && peer.id == full_id())
}

/// Returns the members of `panel` other than the `arbiter`. Fails unless at least one of them is a
/// different model from the arbiter's.
pub fn peers_of(
    arbiter: &Participant,
    mut panel: Vec<Participant>,
) -> anyhow::Result<Vec<Participant>> {
    panel.retain(|peer| !is_arbiter(peer, arbiter));
    let model = |participant: &Participant| participant.reply(Ok("".into())).model_identity();
    ensure!(
        panel.iter().any(|peer| model(peer) != model(arbiter)),
        "{} arbitrates, and no other model is on the panel.",
        arbiter.id
    );
    Ok(panel)
}

/// Returns the participants who answer an open question, and the seats for the run. The arbiter
/// gets a judge's seat and doesn't answer, unless fewer than two others are ready. It then answers
/// as a panelist, and there is no judge.
pub fn merging_panel(
    mut panel: Vec<Participant>,
    arbiter: Option<&Participant>,
) -> (Vec<Participant>, Vec<Seat>) {
    let mut judge = None;
    if let Some(arbiter) = arbiter {
        panel.retain(|peer| !is_arbiter(peer, arbiter));
        if panel.iter().filter(|peer| peer.provider.problem.is_none()).count() < 2 {
            panel.push(arbiter.clone());
        } else {
            judge = Some(seat(arbiter, SeatRole::Judge));
        }
    }
    let seats = panelists(&panel).into_iter().chain(judge).collect();
    (panel, seats)
}

impl Seating {
    /// Finds the participant for each of `seats` that is not the editor's, with the model that the
    /// seat recorded. A seat whose provider has gone from the settings, or that the caller's token
    /// may not ask, gets a failure. No other model stands in for it.
    pub fn new(seats: &[Seat], registry: &Registry, latest: &deliberation::RosterCache) -> Self {
        // An older server's config is read only if a seat comes from it, and then only once.
        let compare = std::cell::LazyCell::new(|| {
            compare::CompareRoster::new(registry, CompareConfig::read(registry.config())?)
        });
        let deliberation = std::cell::LazyCell::new(|| latest.roster(registry));
        let copy_error = |error: &anyhow::Error| anyhow::anyhow!("{error:#}");
        let find = |SeatModel { roster, name, .. }: &SeatModel| match roster.as_str() {
            compare::ROSTER => compare.as_ref().map_err(copy_error)?.participant(registry, name),
            deliberation::ROSTER => deliberation.as_ref().map_err(copy_error)?.by_key(name),
            _ => registry.participant(name),
        };
        let participant_for = |id: &String, source: &SeatModel| -> Result<Participant, Failure> {
            let found = find(source).map_err(|error| Failure::denied(format!("{error:#}")))?;
            let participant = Participant { id: id.clone(), model: source.model.clone(), ..found };
            registry.check_allowed(&participant)?;
            Ok(participant)
        };

        let mut seated = HashMap::new();
        for Seat { id, source, .. } in seats {
            if let Some(source) = source {
                seated.insert(id.clone(), participant_for(id, source));
            }
        }
        Self(seated)
    }

    /// Returns every participant that was found, in no particular order.
    pub fn all(&self) -> Vec<&Participant> {
        self.0.values().flatten().collect()
    }

    /// Returns the participant for the seat with this id, with its timeout cut down to `limit` if
    /// there is one. Fails for the editor's seat, or one whose participant wasn't found.
    pub fn participant(
        &self,
        seat: &str,
        limit: Option<&TimeLimit>,
    ) -> Result<Participant, Failure> {
        let seated = self.0.get(seat).ok_or_else(|| Failure::denied("The editor fills this seat."));
        let participant = seated?.clone()?;
        Ok(match limit {
            Some(limit) => participant.with_max_timeout(limit),
            None => participant,
        })
    }
}
