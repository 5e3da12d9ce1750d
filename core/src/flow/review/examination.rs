//! Runs the examine step of a review: models rule on each other's findings and remarks, and the
//! quotes in their rulings are checked against the code. `agenda.rs` decides who is asked about
//! what.

#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::agenda::{Agenda, ExaminationRound, MAX_FINDINGS};
use super::duplicates::{self, DuplicateOpinion};
use super::evidence::{QuoteCheck, QuoteChecker};
use super::finding_set::FindingSet;
use super::merged_finding::MergedFinding;
use super::prompt::ExaminationOutlook;
use super::reading::Readings;
use super::rulings::{self, ExaminerAnswer};
use super::votes::Vote;
use super::{Ruling, Spec, Stance, dismissal, late_findings};
use crate::{Due, IsStopped, Log, Reply, Seat, Step};

/// The name of this stage in progress reports.
pub const STAGE: &str = "Testing the findings";

/// The replies and notes of an examination. Its rulings go into the [`FindingSet`].
#[derive(Clone, Debug, Default)]
pub struct Examination {
    pub replies: Vec<Reply>,
    pub notes: Vec<String>,
}

/// What the answers of one round say. Findings and remarks are given by their index in the
/// [`FindingSet`].
#[derive(Default)]
struct RoundAnswers {
    on_findings: Vec<(usize, Vote)>,
    on_remarks: Vec<(usize, Vote)>,
    /// A finding is listed here once for each seat that was to rule on it and did not.
    unheard: Vec<usize>,
    /// What each answer says about which findings are duplicates.
    opinions: Vec<DuplicateOpinion>,
}

impl Examination {
    /// Runs both rounds of the examination. It adds the rulings to `finding_set`, regrades and
    /// merges the findings by them, and adds any late findings. Returns `Err(Due)` while a turn or
    /// a lookup is missing from the log.
    pub fn run(
        &mut self,
        spec: &Spec,
        seats: &[Seat],
        readings: &Readings,
        finding_set: &mut FindingSet,
        log: &Log,
        is_stopped: IsStopped,
    ) -> Result<(), Due> {
        let evidence = LazyCell::new(|| QuoteChecker::new(spec));
        let outlook = ExaminationOutlook::new(spec, seats);
        for round in [ExaminationRound::Others, ExaminationRound::Concession] {
            let mut step = log.step(round.name(), STAGE);
            let mut answers = RoundAnswers::default();
            for (seat_index, seat) in seats.iter().enumerate() {
                for agenda in Agenda::for_seat(round, spec, readings, finding_set, seat_index, seat)
                {
                    self.note_left_out(seat, &agenda);
                    let step =
                        step.in_thread(&agenda.assignment.name).set_allowance(agenda.allowance());
                    let Some(reply) = step.ask(seat, || agenda.prompt(spec, finding_set, outlook))
                    else {
                        continue;
                    };
                    let answer = self.parse_answer(round, &reply, &agenda);
                    let check = |ruling, merged: &MergedFinding| {
                        with_checked_quote(ruling, merged, &evidence, step)
                    };
                    answers.add_answer(answer, &reply, &agenda, finding_set, check);
                    self.replies.push(reply);
                }
            }
            step.finish()?;
            answers.apply(round, spec, finding_set);
        }

        let notes =
            late_findings::add(finding_set, spec, &self.replies, seats.len(), log, is_stopped)?;
        self.notes.extend(notes);
        // A lower grade may be one that a person has dismissed.
        if spec.reply.is_none() {
            self.notes.extend(dismissal::apply(&mut finding_set.merged_findings, &spec.dismissals));
        }
        Ok(())
    }

    /// Adds a note if the seat had more findings to rule on than fit in one question.
    fn note_left_out(&mut self, seat: &Seat, agenda: &Agenda) {
        if !agenda.left_out.is_empty() {
            let all = agenda.to_rule_on.len() + agenda.left_out.len();
            let id = &seat.id;
            self.notes
                .push(format!("{id} was asked to test only {MAX_FINDINGS} of {all} findings"));
        }
    }

    /// Parses the rulings in `reply`, and adds a note if it has none that can be used.
    fn parse_answer(
        &mut self,
        round: ExaminationRound,
        reply: &Reply,
        agenda: &Agenda,
    ) -> ExaminerAnswer {
        let answer = rulings::read(reply, agenda.entry_count());
        if answer.rulings.is_empty() {
            let why = if reply.counts() {
                "It gave no readable ruling.".into()
            } else {
                reply.why_not_counted()
            };
            self.notes.push(format!(
                "The {} by {} failed, and was not counted. {why}",
                round.name(),
                reply.id
            ));
        }
        answer
    }
}

impl RoundAnswers {
    /// Records the votes and the duplicate links in one examiner's answer to `agenda`.
    ///
    /// `check` verifies the quote of a ruling on a finding. It returns None while it waits for a
    /// lookup, and that ruling is then skipped.
    fn add_answer(
        &mut self,
        answer: ExaminerAnswer,
        reply: &Reply,
        agenda: &Agenda,
        finding_set: &FindingSet,
        mut check: impl FnMut(Ruling, &MergedFinding) -> Option<Ruling>,
    ) {
        let ExaminerAnswer { mut rulings, links } = answer;
        let model = reply.model_identity();
        let link = |(a, b)| agenda.finding_index(a).zip(agenda.finding_index(b));
        let mut opinion = DuplicateOpinion {
            model: model.clone(),
            shown: [&agenda.to_rule_on[..], &agenda.compared].concat(),
            judged: Vec::new(),
            links: links.into_iter().filter_map(link).collect(),
        };

        // In the question, the remarks follow the findings.
        for (entry, &index) in (agenda.to_rule_on.len()..).zip(&agenda.remarks) {
            if let Some(ruling) = rulings.remove(&entry) {
                self.on_remarks.push((index, Vote::new(&model, as_ruling_on_remark(ruling))));
            }
        }

        // The examiner backs the findings that it upholds, and those that it reported itself. To
        // call a finding a duplicate of one of those is to uphold it.
        let mut backed = BTreeSet::new();
        for (entry, &index) in agenda.to_rule_on.iter().enumerate() {
            if rulings.get(&entry).is_some_and(|ruling| ruling.ruling == Stance::Upheld) {
                backed.insert(index);
            }
        }
        for &index in &agenda.compared {
            if finding_set.merged_findings[index].finders.contains(&model) {
                backed.insert(index);
            }
        }

        self.unheard.extend(&agenda.left_out);
        for (entry, &index) in agenda.to_rule_on.iter().enumerate() {
            let Some(mut ruling) = rulings.remove(&entry) else {
                self.unheard.push(index);
                continue;
            };

            let same = opinion.same_as(index);
            if !matches!(ruling.ruling, Stance::Unsure | Stance::Duplicate) {
                opinion.judged.push(index);
            }
            let original = opinion.links.iter().find(|(duplicate, _)| *duplicate == index);
            ruling.of = original
                .map(|(_, original)| finding_set.merged_findings[*original].finding.title.clone());

            let Some(ruling) = check(ruling, &finding_set.merged_findings[index]) else { continue };
            let mut vote = Vote::new(&model, ruling);
            if vote.stance == Stance::Duplicate && !same.is_disjoint(&backed) {
                vote.stance = Stance::Upheld;
            }
            self.on_findings.push((index, vote));
        }
        self.opinions.push(opinion);
    }

    /// Adds the round's votes to `finding_set`, and regrades and weighs its findings. After the
    /// first round, it also counts the missing rulings and merges duplicates.
    fn apply(self, round: ExaminationRound, spec: &Spec, finding_set: &mut FindingSet) {
        let voted_on = BTreeSet::from_iter(self.on_findings.iter().map(|(index, _)| *index));
        for (index, vote) in self.on_findings {
            let merged = &mut finding_set.merged_findings[index];
            // A seat that has not reviewed in this run is known as a finder only by its name.
            if merged.finding.is_found_by(&vote.ruling.model) {
                merged.finders.insert(vote.model.clone());
            }
            merged.votes.0.push(vote);
        }

        for (index, vote) in self.on_remarks {
            finding_set.remarks[index].votes.0.push(vote);
        }

        for index in voted_on {
            finding_set.merged_findings[index].regrade();
        }
        finding_set.weigh(spec);

        if round == ExaminationRound::Others {
            for index in self.unheard {
                finding_set.merged_findings[index].unheard += 1;
            }
            duplicates::merge(&mut finding_set.merged_findings, &self.opinions);
            finding_set.weigh(spec);
        }
    }
}

/// Returns `ruling` after checking its quote, or None while the host has yet to look for the quote.
///
/// A ruling needs a sound quote from the code to end a finding, or to lower its grade after the
/// author's reply. With a flawed quote, a ruling that would end the finding does not count, and one
/// that would lower it only upholds it.
fn with_checked_quote(
    mut ruling: Ruling,
    merged: &MergedFinding,
    evidence: &QuoteChecker,
    step: &mut Step,
) -> Option<Ruling> {
    if ruling.ruling == Stance::NoFault {
        ruling.ruling = Stance::Refuted;
    }
    let is_lower =
        ruling.severity.is_some_and(|grade| grade.is_milder_than(merged.finding.severity));
    let check = match ruling.ruling {
        Stance::Refuted => evidence.check(step, &ruling, merged),
        Stance::Preexisting => evidence.check_in_base(step, &ruling, merged),
        Stance::Upheld if is_lower && merged.is_replied_to() => {
            evidence.check(step, &ruling, merged)
        }
        Stance::Upheld | Stance::Duplicate | Stance::Unsure | Stance::NoFault => QuoteCheck::Sound,
    };

    match check {
        QuoteCheck::Pending => return None,
        QuoteCheck::Sound => {}
        QuoteCheck::Flawed(flaw) => {
            ruling.flaw = Some(flaw.to_string());
            ruling.counts = ruling.ruling == Stance::Upheld;
            if ruling.counts {
                // The ruling still upholds the finding, but at its current grade.
                ruling.severity = None;
            }
        }
    }
    Some(ruling)
}

/// Adapts a ruling to a remark. A remark names no line that a quote could disprove, so it can only
/// be upheld or cleared, and any other ruling becomes `Unsure`.
fn as_ruling_on_remark(ruling: Ruling) -> Ruling {
    match ruling.ruling {
        Stance::Upheld | Stance::Unsure | Stance::NoFault => ruling,
        Stance::Duplicate | Stance::Preexisting | Stance::Refuted => {
            Ruling { ruling: Stance::Unsure, ..ruling }
        }
    }
}
