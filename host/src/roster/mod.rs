//! From participants to seats, which hold only names, and back again.

pub mod compare;
pub mod deliberation;
mod members;

use std::collections::HashMap;

use anyhow::ensure;
use brainstorm_core::{Part, Seat, Source, TimeLimit};

use crate::config::compare::CompareConfig;
use crate::failure::Failure;
use crate::providers::{Participant, Registry};

/// The participant behind each seat that the server asks, or why there is none any more.
pub struct Seating(HashMap<String, Result<Participant, Failure>>);

pub fn seat(participant: &Participant, part: Part) -> Seat {
    let source = Source { model: participant.model.clone(), ..participant.source.clone() };
    Seat { source: Some(source), ..Seat::unsourced(&participant.id, part) }
}

pub fn panelists(panel: &[Participant]) -> Vec<Seat> {
    panel.iter().map(panelist).collect()
}

pub fn panelist(participant: &Participant) -> Seat {
    seat(participant, Part::Panelist)
}

/// A review sizes what it sends to each seat's window.
pub fn reviewer(participant: &Participant) -> Seat {
    let window = participant.provider.catalog.row(participant.model.as_deref()).facts.window;
    Seat { window, ..panelist(participant) }
}

/// An arbiter that is named by its provider alone may sit on the panel under its model's name.
fn is_seat_of(peer: &Participant, arbiter: &Participant) -> bool {
    let in_full = || Participant::new(arbiter.provider.clone(), arbiter.model.as_deref()).id;
    peer.id == arbiter.id || arbiter.id == arbiter.provider.name && peer.id == in_full()
}

/// The members of `panel` beside a model that arbitrates. One must be another model.
pub fn peers_of(
    arbiter: &Participant,
    mut panel: Vec<Participant>,
) -> anyhow::Result<Vec<Participant>> {
    panel.retain(|peer| !is_seat_of(peer, arbiter));
    let model = |it: &Participant| it.reply(Ok("".into())).model_identity();
    ensure!(
        panel.iter().any(|peer| model(peer) != model(arbiter)),
        "{} arbitrates, and no other model is on the panel.",
        arbiter.id
    );
    Ok(panel)
}

/// Who answers an open question, and the seats. The arbiter answers only if too few others are ready.
pub fn merging_panel(
    mut panel: Vec<Participant>,
    arbiter: Option<&Participant>,
) -> (Vec<Participant>, Vec<Seat>) {
    let mut judge = None;
    if let Some(arbiter) = arbiter {
        panel.retain(|peer| !is_seat_of(peer, arbiter));
        if panel.iter().filter(|peer| peer.provider.problem.is_none()).count() < 2 {
            panel.push(arbiter.clone());
        } else {
            judge = Some(seat(arbiter, Part::Judge));
        }
    }
    let seats = panelists(&panel).into_iter().chain(judge).collect();
    (panel, seats)
}

impl Seating {
    /// Nothing stands in for a model that has gone from the settings.
    pub fn new(seats: &[Seat], registry: &Registry, latest: &deliberation::Latest) -> Self {
        let compare = std::cell::LazyCell::new(|| {
            compare::Roster::new(registry, CompareConfig::read(registry.config())?)
        });
        let deliberation = std::cell::LazyCell::new(|| latest.roster(registry));
        let copy = |error: &anyhow::Error| anyhow::anyhow!("{error:#}");
        let find = |Source { roster, name, .. }: &Source| match roster.as_str() {
            compare::ROSTER => compare.as_ref().map_err(copy)?.participant(registry, name),
            deliberation::ROSTER => deliberation.as_ref().map_err(copy)?.by_key(name),
            _ => registry.participant(name),
        };
        let seated = seats.iter().filter_map(|Seat { id, source, .. }| {
            let source = source.as_ref()?;
            let found = find(source).map_err(|error| Failure::denied(format!("{error:#}")));
            let pinned = |it| Participant { id: id.clone(), model: source.model.clone(), ..it };
            let allowed = |it| registry.check_allowed(&it).map(|()| it);
            Some((id.clone(), found.map(pinned).and_then(allowed)))
        });
        Self(seated.collect())
    }

    pub fn all(&self) -> Vec<&Participant> {
        self.0.values().flatten().collect()
    }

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
