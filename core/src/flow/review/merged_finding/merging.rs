//! Joins two [`MergedFinding`]s that turn out to be the same fault. That happens when examiners
//! call them duplicates, when their ids are equal, or when a re-review repeats an earlier finding.

use std::cmp::Reverse;

use super::{MergedFinding, Reopened};
use crate::flow::review::identity::FaultId;
use crate::flow::review::{Novelty, ReviewFinding};
use crate::lookup::without_whitespace;
use crate::parse::finding::Severity;

impl MergedFinding {
    /// Joins two findings of one fault. The result has the words of one of them, the worse of the
    /// two grades, and the finders and votes of both.
    pub fn merged_with(self, other: Self) -> Self {
        // The finding with the lowest key is kept. A carried one comes first, since people have
        // seen its id.
        let precedence = |candidate: &Self| {
            let ReviewFinding { severity, grounded, fix, description, .. } = &candidate.finding;
            (
                !candidate.is_carried(),
                !grounded,
                *severity,
                fix.is_empty(),
                Reverse(description.len()),
            )
        };
        let (mut kept, added) =
            if precedence(&other) < precedence(&self) { (other, self) } else { (self, other) };

        if kept.is_carried() && !added.is_carried() {
            kept.take_repeat(&added);
        } else {
            kept.take_grade(added.finding.severity);
        }
        kept.credit(added);
        kept
    }

    /// Updates a carried finding for `repeat`, which is this review's new report of the same fault.
    ///
    /// The repeat shows that the fault is not fixed. The finding moves to the repeat's location if
    /// its code has changed, and is reopened if the repeat gives it a grade that the examiners have
    /// yet to consider.
    fn take_repeat(&mut self, repeat: &Self) {
        let finding = &mut self.finding;
        let again = &repeat.finding;
        let has_new_code = without_whitespace(&finding.code) != without_whitespace(&again.code);
        let has_changed = has_new_code || self.reopened.is_some();
        // If the examiners have already lowered this grade on the same change, the repeat tells
        // them nothing new.
        let was_already_lowered = !has_changed
            && finding.lowered_from.is_some_and(|first| first.is_at_least(again.severity));
        let is_raised = again.severity.is_worse_than(finding.severity) && !was_already_lowered;
        let is_milder = again.severity.is_milder_than(finding.severity)
            && finding.severity != Severity::Ungraded;

        if again.grounded && (has_new_code || !finding.grounded) {
            finding.file.clone_from(&again.file);
            finding.line = again.line;
            finding.code.clone_from(&again.code);
            finding.evidence.clone_from(&again.evidence);
            finding.place = again.place;
            finding.grounded = true;
            finding.fix.clear();
            finding.replacement.clear();
        }

        finding.change = Some(Novelty::Open);
        self.part = repeat.part;
        self.is_settled = false;
        self.reopened = (is_raised || is_milder && has_changed).then_some(Reopened::Regraded);
        if is_raised {
            self.raised_by.clone_from(&repeat.finders);
        }
        if !was_already_lowered {
            self.take_grade(again.severity);
        }
    }

    /// Sets the finding's severity to `grade` if that is worse, or if the finding has no grade yet.
    fn take_grade(&mut self, grade: Severity) {
        let finding = &mut self.finding;
        let is_worse = grade.is_worse_than(finding.severity);
        if !is_worse && finding.severity != Severity::Ungraded {
            return;
        }

        finding.severity = grade;
        // A finding that is back at its first grade no longer counts as lowered.
        if finding.lowered_from.is_some_and(|first| grade.is_at_least(first)) {
            finding.lowered_from = None;
        }
        finding.late &= grade.is_minor();
        // A dismissal of the milder finding must not cover the worse one, so the id changes too.
        if FaultId::parse(&finding.id).is_some_and(|id| grade.is_worse_than(id.grade())) {
            self.put_grade_in_id();
        }
    }

    /// Adds the finders, votes and reviewers' versions of `added` to this finding, and takes its
    /// fix if this finding has none.
    fn credit(&mut self, added: Self) {
        let is_carried = self.is_carried();
        let Self { finding: theirs, finders, counted_finders, votes, rank, unheard, .. } = added;
        self.finders.extend(finders);
        self.counted_finders.extend(counted_finders);
        self.rank = self.rank.min(rank);
        self.unheard = self.unheard.max(unheard);
        self.votes.0.extend(votes.0);

        let finding = &mut self.finding;
        // One model may stand behind both, so the two counts can't be added.
        let support = finding.support().max(theirs.support()).max(self.counted_finders.len());
        // A re-review's reviewers are told of the earlier findings, so a repeat is not blind.
        if !is_carried {
            finding.agreement = self.counted_finders.len();
        }
        finding.upheld_by = if is_carried { support - finding.agreement } else { 0 };
        finding.late &= theirs.late;

        if finding.fix.is_empty() && !theirs.fix.is_empty() {
            finding.fix = theirs.fix;
            finding.suggestion = theirs.suggestion;
            finding.replacement.clear();
        }

        for seat in theirs.models {
            if !finding.models.contains(&seat) {
                finding.models.push(seat);
            }
        }
        for member in theirs.members {
            let is_listed = finding
                .members
                .iter()
                .any(|listed| (&listed.model, &listed.title) == (&member.model, &member.title));
            if !is_listed {
                finding.members.push(member);
            }
        }
    }
}
