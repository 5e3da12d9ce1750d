//! Makes one case of two that report the same fault.

use std::cmp::Reverse;

use super::{Case, Reopened};
use crate::flow::review::identity::FaultId;
use crate::flow::review::{Novelty, ReviewFinding};
use crate::look::squeezed;
use crate::read::finding::Severity;

impl Case {
    /// It shows one's words and fix, has the worse grade, and credits the finders of both.
    pub fn merged_with(self, other: Self) -> Self {
        // A finding that people have seen keeps its id.
        let precedence = |it: &Self| {
            let ReviewFinding { severity, grounded, fix, description, .. } = &it.finding;
            (!it.is_carried(), !grounded, *severity, fix.is_empty(), Reverse(description.len()))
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

    /// This review has made the finding again, so it is not fixed.
    fn take_repeat(&mut self, repeat: &Self) {
        let (finding, again) = (&mut self.finding, &repeat.finding);
        let has_new_code = squeezed(&finding.code) != squeezed(&again.code);
        let has_changed = has_new_code || self.reopened.is_some();
        // On the same change, the first grade says nothing that the examiners have not heard.
        let was_weighed =
            !has_changed && finding.lowered_from.is_some_and(|first| first <= again.severity);
        let is_raised = again.severity < finding.severity && !was_weighed;
        let is_milder = again.severity > finding.severity && finding.severity != Severity::Ungraded;
        if again.grounded && (has_new_code || !finding.grounded) {
            let ReviewFinding { file, line, code, evidence, place, .. } = again.clone();
            *finding = ReviewFinding {
                file,
                line,
                code,
                evidence,
                place,
                grounded: true,
                ..finding.clone()
            };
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
        if !was_weighed {
            self.take_grade(again.severity);
        }
    }

    fn take_grade(&mut self, grade: Severity) {
        let finding = &mut self.finding;
        let is_worse = grade < finding.severity;
        if !is_worse && finding.severity != Severity::Ungraded {
            return;
        }
        finding.severity = grade;
        finding.lowered_from.take_if(|first| *first >= grade);
        finding.late &= grade.is_minor();
        // No dismissal of the milder finding may cover the worse one.
        if FaultId::parse(&finding.id).is_some_and(|id| grade < id.grade()) {
            self.put_grade_in_id();
        }
    }

    fn credit(&mut self, added: Self) {
        let is_carried = self.is_carried();
        let Self { finding: theirs, finders, voices, votes, rank, unheard, .. } = added;
        self.finders.extend(finders);
        self.voices.extend(voices);
        self.rank = self.rank.min(rank);
        self.unheard = self.unheard.max(unheard);
        self.votes.0.extend(votes.0);

        let finding = &mut self.finding;
        // One model may stand behind both, so the two counts can't be added.
        let support = finding.support().max(theirs.support()).max(self.voices.len());
        // A re-review's reviewers are told of the earlier findings, so a repeat is not blind.
        if !is_carried {
            finding.agreement = self.voices.len();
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
                .any(|it| (&it.model, &it.title) == (&member.model, &member.title));
            if !is_listed {
                finding.members.push(member);
            }
        }
    }
}
