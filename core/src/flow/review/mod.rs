//! Code review, as one pipeline with a type between each two steps:
//!
//! | Step | Where | Gives |
//! |---|---|---|
//! | admit | the `project` crate | a [`Change`](crate::change::Change) |
//! | plan | the host, with [`Since`] | a [`Spec`] |
//! | review | [`reading`] | [`Readings`] |
//! | examine | [`examination`] | a [`Docket`] with its rulings |
//! | decide | [`verdict`] | a [`Decision`] |
//! | report | [`result`] | a [`ReviewResult`] |

mod asking;
mod carry;
mod case;
mod coverage;
mod docket;
mod evidence;
mod examination;
mod finding;
mod fit;
pub mod follow_up;
mod gate;
mod grounding;
pub mod identity;
pub mod merge;
mod parts;
mod paths;
mod prompt;
mod reading;
mod result;
mod rulings;
mod since;
mod spec;
#[cfg(test)]
mod testing;
mod upgrade;
mod verdict;

use std::sync::Arc;

pub use self::asking::Reviewer;
pub use self::carry::Checkout;
pub use self::coverage::{Coverage, FilesByFate, Omission};
use self::docket::Docket;
use self::examination::Examination;
pub use self::finding::{
    FindingSource, Member, Novelty, Position, Remark, RemarkStanding, ReviewFinding, Ruling,
    Stance, Standing,
};
pub use self::gate::{Dismissal, Examine, Gate};
pub use self::parts::fewest_parts;
use self::reading::Readings;
pub use self::result::{ReviewResult, Subject};
pub use self::since::{Basis, Earlier, Refutation, Since};
pub use self::spec::{FOCUSES, HOOK_ROUNDS, LOOKUP_ROUNDS, Rule, Spec};
pub use self::upgrade::upgrade_spec;
pub use self::verdict::{Decision, Obstacle, Verdict};
use crate::tally::Status;
use crate::{Due, Flow, IsStopped, Log, Reply, Seat};

/// A review's working state. Reports read a [`ReviewResult`] instead.
#[derive(Clone, Debug)]
pub struct Review {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// None before the first advance.
    parts: Option<Vec<parts::Part>>,
    /// None until every part has been read. The docket has no rulings yet.
    reviewed: Option<Arc<(Readings, Docket)>>,
    examination: Examination,
    pub decision: Decision,
}

impl Flow for Review {
    fn advance(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due> {
        let spec = &*self.spec;
        let reviewed = match &mut self.reviewed {
            Some(reviewed) => reviewed,
            unread => {
                let parts = self.parts.get_or_insert_with(|| parts::split(spec.sent()));
                let readings = reading::read(spec, parts, &self.seats, log)?;
                let docket = Docket::new(spec, &readings, is_stopped);
                unread.insert(Arc::new((readings, docket)))
            }
        };
        let (readings, docket) = &**reviewed;
        let mut docket = docket.clone();
        self.examination = Examination::default();
        let examined = self.examination.run(spec, &self.seats, readings, &mut docket, log);
        let ending = verdict::Ending::of(log, examined.is_ok());
        self.decision = Decision::new(spec, readings, docket, ending);
        examined
    }

    fn replies(&self) -> Vec<&Reply> {
        self.reviews().chain(&self.examination.replies).collect()
    }

    fn status(&self) -> Status {
        let Some(readings) = self.readings() else { return Status::Failed };
        let has_content = !self.decision.findings.is_empty() || readings.has_a_whole_review();
        match Status::of(self.reviews()) {
            _ if readings.reviewers.is_empty() => Status::Complete,
            Status::Failed if has_content => Status::Partial,
            Status::Complete if !self.examination.replies.iter().all(Reply::counts) => {
                Status::Partial
            }
            status => status,
        }
    }

    fn independent_models(&self) -> usize {
        self.readings().map_or(0, Readings::fewest_models)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = self.spec.notes();
        if let Some((readings, docket)) = self.reviewed.as_deref() {
            notes.extend(readings.notes());
            notes.extend(docket.notes.iter().cloned());
        }
        notes.extend(self.examination.notes.iter().cloned());
        notes
    }
}

impl Review {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self {
            seats: seats.to_vec(),
            parts: None,
            reviewed: None,
            examination: Examination::default(),
            decision: Decision::before_reading(&spec),
            spec,
        }
    }

    /// Whether every seat has reviewed every part, so that only examinations can be due.
    pub fn has_read(&self) -> bool {
        self.reviewed.is_some()
    }

    fn readings(&self) -> Option<&Readings> {
        self.reviewed.as_deref().map(|(readings, _)| readings)
    }

    fn reviewers(&self) -> &[Reviewer] {
        self.readings().map_or(&[], |readings| &readings.reviewers)
    }

    fn reviews(&self) -> impl Iterator<Item = &Reply> {
        self.reviewers().iter().map(|reviewer| &reviewer.reply)
    }
}
