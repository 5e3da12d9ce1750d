//! Defines a merged finding: one fault while the review works on it, with the models that reported
//! it and the examiners' votes. The rules for whether a finding stands and blocks are here.

mod creation;
mod merging;

use std::cmp::Reverse;
use std::collections::BTreeSet;

pub use self::creation::Reported;
use super::identity::FaultId;
use super::votes::{QUORUM, Votes};
use super::{FindingSource, Gate, ReviewFinding, Stance, Standing};
use crate::parse::finding::Severity;

/// One fault, merged from every report of it, with the working state that a result does not keep.
#[derive(Clone, Debug, Default)]
pub struct MergedFinding {
    /// The finding as the result will hold it. This run's rulings stay in `votes` until the review
    /// is decided.
    pub finding: ReviewFinding,
    /// The index of the part of the change that the fault was found in. It is None for a secret, or
    /// for a finding that is only carried over.
    pub part: Option<usize>,
    /// The fault's best position in any reviewer's list, counted from 0.
    pub rank: usize,
    /// The id that version 0.1.0 would have given to the finding's line, for matching old
    /// dismissals.
    pub first_format_id: Option<String>,
    /// The distinct models of this panel that reported the fault.
    pub finders: BTreeSet<String>,
    /// The finders that answered as the model that was asked for. Only these count as agreement.
    pub counted_finders: BTreeSet<String>,
    /// Why the whole panel, including the finders, is asked about the finding again. It is None in
    /// an ordinary examination.
    pub reopened: Option<Reopened>,
    /// The models that have reported a carried finding again with a worse grade. The others examine
    /// that grade.
    pub raised_by: BTreeSet<String>,
    /// True if the finding comes from an earlier review that reached its verdict in spite of it.
    pub is_settled: bool,
    /// True if the fault was first reported in the examination, so that no reviewer's list has it.
    pub is_late_finding: bool,
    /// How many seats were to rule on the finding, and gave no ruling.
    pub unheard: usize,
    pub votes: Votes,
}

/// Why a finding that people have already seen is examined again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reopened {
    /// The finding comes from an earlier review, and the change has been edited since.
    MayBeFixed,
    /// The finding comes from an earlier review, and this review has reported it with another
    /// grade.
    Regraded,
    /// The change's author has replied to the finding.
    Replied,
}

impl MergedFinding {
    /// Returns the indices of `merged_findings`, sorted by severity, then by agreement, and then by
    /// rank, with the worst first.
    pub fn worst_first(merged_findings: &[Self]) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..merged_findings.len());
        indices.sort_by_key(|index| {
            let Self { finding, rank, .. } = &merged_findings[*index];
            (finding.severity, Reverse(finding.agreement), *rank)
        });
        indices
    }

    /// Returns true if the finding is carried over from an earlier review.
    pub fn is_carried(&self) -> bool {
        self.finding.source == FindingSource::EarlierReview
    }

    pub fn is_replied_to(&self) -> bool {
        self.reopened == Some(Reopened::Replied)
    }

    /// Returns true if the panel is asked whether an edit has fixed this carried finding.
    pub fn may_be_fixed(&self) -> bool {
        self.reopened == Some(Reopened::MayBeFixed)
    }

    /// Returns true if a carried finding was refuted after the change was edited, which means that
    /// the edit fixed it.
    pub fn is_fixed(&self) -> bool {
        self.may_be_fixed() && self.finding.standing == Standing::Refuted
    }

    /// Returns true if the finding may be fixed and still stands, but fewer than `seat_count`
    /// rulings were given on that.
    pub fn awaits_ruling(&self, seat_count: usize) -> bool {
        let is_heard = self.votes.rulings().count() >= seat_count.max(1);
        self.may_be_fixed() && self.finding.stands() && !is_heard
    }

    /// Returns true if the finding would block, given enough models behind it: it stands, its grade
    /// is one that the gate stops, and it is not marked `late`.
    pub fn is_serious(&self, gate: &Gate) -> bool {
        gate.stops(self.finding.severity) && self.finding.stands() && !self.finding.late
    }

    /// Returns true if the finding is serious, but does not block because too few models support
    /// it.
    pub fn falls_short(&self, gate: &Gate) -> bool {
        self.is_serious(gate) && !self.finding.blocks
    }

    /// Returns true if the finding is serious, or stands with no grade that says otherwise.
    pub fn may_be_serious(&self, gate: &Gate) -> bool {
        self.is_serious(gate)
            || self.finding.stands() && self.finding.severity == Severity::Ungraded
    }

    /// Returns true if a carried finding may be serious, and has neither blocked nor been settled.
    pub fn is_left_over(&self, gate: &Gate) -> bool {
        self.is_carried() && !self.is_settled && !self.finding.blocks && self.may_be_serious(gate)
    }

    /// Lowers the finding's grade if at least two examining models agree on that. The id changes
    /// with the grade, unless people have already seen it.
    pub fn regrade(&mut self) {
        let finding = &mut self.finding;
        let Some((model_count, grade)) = self.votes.lower_grade(finding.severity) else { return };
        if model_count < QUORUM {
            return;
        }

        finding.lowered_from.get_or_insert(finding.severity);
        finding.severity = grade;
        if finding.source == FindingSource::Model && self.reopened.is_none() {
            self.put_grade_in_id();
        }
    }

    /// Rewrites the finding's id to hold its current grade. An id in another format is left alone.
    fn put_grade_in_id(&mut self) {
        if let Some(id) = FaultId::parse(&self.finding.id) {
            self.finding.id = id.with_grade(self.finding.severity).to_string();
        }
    }

    /// Sets the finding's standing, and whether it blocks, from the votes so far. `refuters_needed`
    /// is how many distinct models must refute the finding to end it.
    pub fn weigh(&mut self, gate: &Gate, refuters_needed: usize) {
        let upholders = self.votes.models(Stance::Upheld);
        let finding = &mut self.finding;
        // The models that upheld the finding in an earlier review are not known by name, so the old
        // and the new count can't be added.
        let further = upholders.iter().filter(|model| !self.finders.contains(**model));
        finding.upheld_by = finding.upheld_by.max(further.count());

        let can_be_refuted = match self.reopened {
            // A new finding that two models reported independently can't be refuted.
            None => finding.agreement < QUORUM,
            Some(Reopened::MayBeFixed | Reopened::Replied) => true,
            // One model's worse grade can be refuted, unless others stood behind the finding before.
            Some(Reopened::Regraded) => self.raised_by.len() == 1 && finding.support() < QUORUM,
        };

        finding.standing = if finding.dismissal.is_some() {
            Standing::Dismissed
        } else if can_be_refuted && self.votes.unopposed(Stance::Refuted) >= refuters_needed {
            Standing::Refuted
        } else if self.votes.unopposed(Stance::Preexisting) >= QUORUM {
            Standing::Preexisting
        } else if finding.agreement >= QUORUM {
            Standing::Agreed
        } else if !self.votes.models(Stance::Refuted).is_empty() {
            Standing::Disputed
        } else if finding.upheld_by > 0 {
            Standing::Upheld
        } else {
            Standing::Lone
        };
        self.finding.blocks = self.is_serious(gate) && self.is_backed(gate);
    }

    /// Returns true if enough models support the finding for it to block. One model's word is
    /// enough only if the finding is grounded, that is, if its location could be checked in the
    /// code.
    fn is_backed(&self, gate: &Gate) -> bool {
        let finding = &self.finding;
        let needed = if finding.grounded { gate.min_agreement } else { gate.min_agreement.max(2) };
        finding.is_secret() || needed <= 1 || finding.support() >= needed
    }

    /// Returns true if a report should show this finding among its leading ones. `model_count` is
    /// how many distinct models reviewed the change.
    ///
    /// A standing finding leads if it blocks, or is critical, high or ungraded. A milder one leads
    /// if two models support it. With three reviewers, each one's top finding leads too, and with
    /// fewer, all findings do. On recorded reviews, that did best for a panel of three, and a
    /// larger panel did best without the top findings. Two reviewers seldom overlap, so nothing is
    /// held back.
    pub fn leads(&self, model_count: usize) -> bool {
        let finding = &self.finding;
        let is_grave = finding.blocks || !finding.severity.is_minor();
        let is_notable = if self.is_carried() {
            // Being carried makes a finding no more prominent than it was.
            finding.lead
        } else {
            model_count <= 2 || finding.support() >= 2 || model_count == 3 && self.rank == 0
        };
        // A minor finding that is marked `late`, or was lowered to low, leads only if it blocks.
        let is_played_down = finding.late || finding.is_lowered_to_low();
        finding.stands() && (is_grave || is_notable && !is_played_down)
    }
}
