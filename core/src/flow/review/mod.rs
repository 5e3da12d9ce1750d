//! Reviews a code change with a panel of models. The review is one pipeline, with a type between
//! each two steps:
//!
//! | Step | Where | Gives |
//! |---|---|---|
//! | admit | the `project` crate | a [`Change`](crate::change::Change) |
//! | plan | the host, with [`Since`] | a [`Spec`] |
//! | review | [`reading`] | [`Readings`] |
//! | examine | [`examination`] | a [`FindingSet`] with its rulings |
//! | decide | [`verdict`] | a [`Decision`] |
//! | report | [`result`] | a [`ReviewResult`] |
//!
//! A re-review (`since`) and an author's reply to a finding (`reply`) run through the same steps.
//!
//! This module must not know about git, the file system, providers or report formats. It gets the
//! change in its spec, and everything else from the log.

mod agenda;
mod asking;
mod carry;
mod comments;
mod coverage;
mod dismissal;
mod duplicates;
mod edited;
mod evidence;
mod examination;
mod finding;
mod finding_set;
mod fit;
mod fix;
pub mod follow_up;
mod gate;
mod grounding;
pub mod identity;
mod late_findings;
#[cfg(test)]
mod life_tests;
pub mod merge;
mod merged_finding;
mod parts;
mod paths;
mod prompt;
mod reading;
mod repeats;
mod reply;
mod request;
mod result;
mod rulings;
mod schema;
mod since;
mod sources;
mod spec;
mod spot;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod upgrade;
mod verdict;
mod votes;

use std::sync::Arc;

pub use self::asking::SeatAnswer;
pub use self::carry::Checkout;
pub use self::coverage::{Coverage, FilesByFate, Omission};
pub use self::dismissal::Dismissal;
use self::examination::Examination;
pub use self::finding::{
    FindingSource, Member, Novelty, Position, Remark, RemarkStanding, ReviewFinding, Ruling,
    Stance, Standing,
};
use self::finding_set::FindingSet;
pub use self::fix::EditLocation;
pub use self::gate::{Examine, Gate};
pub use self::parts::fewest_parts;
use self::reading::Readings;
pub use self::reply::{AuthorReply, ReplyOutcome};
pub use self::request::RecordedRequest;
pub use self::result::{ReviewResult, Subject};
pub use self::since::{Basis, EarlierReview, Refutation, Since};
pub use self::spec::{FOCUSES, HOOK_ROUNDS, LOOKUP_ROUNDS, Rule, Spec};
pub use self::upgrade::upgrade_spec;
pub use self::verdict::{Decision, Obstacle, Verdict};
use crate::tally::{Status, distinct_models};
use crate::{Due, Flow, IsStopped, Log, Reply, Seat};

/// A review's working state. Reports read a [`ReviewResult`] instead.
#[derive(Clone, Debug)]
pub struct Review {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// The parts that the change is split into. It is None before the first advance.
    parts: Option<Vec<parts::Part>>,
    /// Every seat's review of every part. It is None until all parts have been read.
    readings: Option<Arc<Readings>>,
    /// The merged findings before any ruling. It is None until the findings are merged.
    finding_set: Option<Arc<FindingSet>>,
    examination: Examination,
    /// The panel's rulings on the finding that the author replied to, if this run is a reply.
    rulings_on_reply: Vec<Ruling>,
    /// The decision as things stand. It is inconclusive or blocking until the run has finished.
    pub decision: Decision,
}

impl Flow for Review {
    /// Takes the review as far as the log allows. The reviews and the merged findings are computed
    /// once and kept. The examination and the decision are rebuilt from the log on each call, so a
    /// run that stops early still has a decision.
    fn advance(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due> {
        let spec = &*self.spec;
        let readings = match &mut self.readings {
            Some(readings) => readings,
            unread => {
                let parts = self.parts.get_or_insert_with(|| parts::split(spec.sent()));
                unread.insert(reading::read(spec, parts, &self.seats, log)?.into())
            }
        };

        let finding_set = match &mut self.finding_set {
            Some(finding_set) => finding_set,
            unmerged => unmerged.insert(FindingSet::new(spec, readings, log, is_stopped)?.into()),
        };

        let mut finding_set = FindingSet::clone(finding_set);
        self.examination = Examination::default();
        let examined =
            self.examination.run(spec, &self.seats, readings, &mut finding_set, log, is_stopped);

        let ending = verdict::RunEnding::from_log(log, examined.is_ok());
        self.decision = if let Some(reply) = &spec.reply {
            let rulings =
                finding_set.merged_findings.iter().flat_map(|merged| merged.votes.rulings());
            self.rulings_on_reply = rulings.cloned().collect();
            reply.decide(spec, finding_set.merged_findings, ending)
        } else {
            let mut panel =
                Vec::from_iter(readings.reviewers.iter().map(|reviewer| &reviewer.reply));
            if panel.is_empty() {
                panel.extend(&self.examination.replies);
            }
            Decision::new(spec, readings, &panel, finding_set, ending)
        };
        examined
    }

    fn replies(&self) -> Vec<&Reply> {
        self.reviews().chain(&self.examination.replies).collect()
    }

    /// Returns how completely the panel answered. A run that had nobody to ask is complete. A run
    /// whose reviews all failed is still partial if it has findings, or a whole review of some
    /// part.
    fn status(&self) -> Status {
        let Some(readings) = self.readings() else { return Status::Failed };
        let has_content = !self.decision.findings.is_empty() || readings.has_a_whole_review();

        match Status::from_replies(self.reviews()) {
            _ if self.replies().is_empty() => Status::Complete,
            _ if readings.reviewers.is_empty() => Status::from_replies(&self.examination.replies),
            Status::Failed if has_content => Status::Partial,
            Status::Complete if !self.examination.replies.iter().all(Reply::counts) => {
                Status::Partial
            }
            status => status,
        }
    }

    /// Returns how many distinct models read the part that the fewest read. If there was nothing to
    /// read, it counts the examiners instead.
    fn independent_models(&self) -> usize {
        match self.readings() {
            Some(readings) if readings.parts.is_empty() => {
                distinct_models(&self.examination.replies)
            }
            readings => readings.map_or(0, Readings::fewest_models),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = self.spec.notes();
        notes.extend(self.readings().into_iter().flat_map(Readings::notes));
        notes.extend(self.finding_set.iter().flat_map(|finding_set| finding_set.notes.clone()));
        notes.extend(self.examination.notes.iter().cloned());
        notes
    }
}

impl Review {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self {
            seats: seats.to_vec(),
            parts: None,
            readings: None,
            finding_set: None,
            rulings_on_reply: Vec::new(),
            examination: Examination::default(),
            decision: Decision::before_reading(&spec),
            spec,
        }
    }

    /// Returns true once every seat has reviewed every part, so that only the examination can be
    /// due.
    pub fn has_read(&self) -> bool {
        self.readings.is_some()
    }

    fn readings(&self) -> Option<&Readings> {
        self.readings.as_deref()
    }

    /// Returns each seat's review, which is an empty list until all parts have been read.
    fn reviewers(&self) -> &[SeatAnswer] {
        self.readings().map_or(&[], |readings| &readings.reviewers)
    }

    /// Returns the reply of each seat's review.
    fn reviews(&self) -> impl Iterator<Item = &Reply> {
        self.reviewers().iter().map(|reviewer| &reviewer.reply)
    }
}
