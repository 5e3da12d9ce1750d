//! Decides which seat is asked about which findings and remarks in an examination, and in which of
//! its conversations. `examination.rs` asks the questions that these agendas describe.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::finding_set::FindingSet;
use super::merged_finding::MergedFinding;
use super::parts::{self, Part};
use super::prompt::ExaminationOutlook;
use super::reading::{Assignment, Conversation, Readings};
use super::rulings::ExaminerQuestion;
use super::votes::QUORUM;
use super::{Examine, FindingSource, Gate, SeatAnswer, Spec, Stance, prompt};
use crate::Seat;
use crate::chat::{Message, Prompt};
use crate::lookup::Allowance;
use crate::parse::finding::Severity;

/// The most findings that one conversation is asked to rule on. The worst are asked first.
pub const MAX_FINDINGS: usize = 30;
/// The most findings that are shown only for comparison, so that an examiner can name duplicates.
const MAX_COMPARED: usize = 20;
/// Another model's finding is shown for comparison if it is within this many lines of a finding in
/// question.
const NEAR_LINES: u32 = 50;

/// The two rounds of an examination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExaminationRound {
    /// The models that did not report a finding rule on it.
    Others,
    /// The model that reported a finding rules on it too, if its concession would decide the
    /// outcome.
    Concession,
}

/// The questions for one seat in one conversation. Its lists hold indices into the [`FindingSet`].
pub struct Agenda<'a> {
    /// The part of the change that the conversation is about.
    pub assignment: Cow<'a, Assignment>,
    /// The seat's review, which the question follows. It is None if this run had nothing to review.
    review: Option<&'a SeatAnswer>,
    /// The findings to rule on.
    pub to_rule_on: Vec<usize>,
    /// The remarks to rule on.
    pub remarks: Vec<usize>,
    /// The findings that are shown only for comparison.
    pub compared: Vec<usize>,
    /// The findings that the seat should rule on, but that exceed [`MAX_FINDINGS`].
    pub left_out: Vec<usize>,
}

impl ExaminationRound {
    /// Returns the round's step name. Stored logs depend on these names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Others => "examination",
            Self::Concession => "concession",
        }
    }

    /// Returns true if this round asks `model` about `merged`. `model` is None for a seat that has
    /// not reviewed in this run, which is treated as not having reported the finding.
    fn asks(self, model: Option<&str>, merged: &MergedFinding, gate: &Gate) -> bool {
        // When a finding is reopened, its finders rule on it like anyone else. Only models that
        // have just raised its grade are treated as making a claim.
        let claimants = if merged.reopened.is_some() { &merged.raised_by } else { &merged.finders };
        let is_claimant = model.is_some_and(|model| claimants.contains(model));
        match self {
            Self::Others => !is_claimant && is_examined(merged, gate),
            Self::Concession => is_claimant && needs_concession(merged, gate),
        }
    }
}

/// Returns true if other models are to rule on `merged` in the first round.
///
/// A finding that the author replied to always is. A secret never is, nor is a new finding that
/// enough models reported independently. For other new findings, the gate's `examine` setting
/// decides.
fn is_examined(merged: &MergedFinding, gate: &Gate) -> bool {
    let finding = &merged.finding;
    match finding.source {
        FindingSource::SecretCheck => false,
        _ if merged.is_replied_to() => true,
        _ if !finding.stands() => false,
        FindingSource::EarlierReview => merged.reopened.is_some() || merged.is_left_over(gate),
        FindingSource::Model if finding.agreement >= gate.min_agreement.max(QUORUM) => false,
        FindingSource::Model => match gate.examine {
            Examine::None => false,
            Examine::Unplaced => merged.is_serious(gate) && !finding.grounded,
            Examine::Blocking => merged.is_serious(gate),
            Examine::Notable => {
                merged.is_serious(gate) || finding.severity != Severity::Low && !finding.late
            }
            Examine::All => true,
        },
    }
}

/// Returns true if the finder's concession would decide a finding that fewer than two models
/// reported. That is so if exactly one examiner would end the finding, or grade it so that it no
/// longer blocks, and no examiner objects.
fn needs_concession(MergedFinding { finding, votes, .. }: &MergedFinding, gate: &Gate) -> bool {
    let would_end =
        votes.unopposed(Stance::Refuted) == 1 || votes.unopposed(Stance::Preexisting) == 1;
    let would_pass =
        matches!(votes.lower_grade(finding.severity), Some((1, grade)) if !gate.stops(grade));
    finding.stands() && finding.agreement < QUORUM && (would_end || finding.blocks && would_pass)
}

impl<'a> Agenda<'a> {
    /// Returns the agendas of `seat`, which is at `seat_index` in the panel, for `round`. There is
    /// one for each conversation in which the seat has something to rule on.
    pub fn for_seat(
        round: ExaminationRound,
        spec: &Spec,
        readings: &'a Readings,
        finding_set: &FindingSet,
        seat_index: usize,
        seat: &Seat,
    ) -> Vec<Self> {
        let mut agendas = if readings.parts.is_empty() {
            Self::without_review(round, spec, finding_set, seat)
        } else {
            Self::after_review(round, spec, readings, finding_set, seat_index)
        };

        for agenda in &mut agendas {
            agenda
                .to_rule_on
                .sort_by_key(|index| finding_set.merged_findings[*index].finding.severity);
            agenda.left_out =
                agenda.to_rule_on.split_off(agenda.to_rule_on.len().min(MAX_FINDINGS));
            if round == ExaminationRound::Others
                && spec.reply.is_none()
                && !agenda.to_rule_on.is_empty()
            {
                agenda.compared = agenda.to_compare(finding_set, seat);
            }
        }
        agendas
    }

    /// Returns an agenda with no questions yet.
    fn new(assignment: Cow<'a, Assignment>, review: Option<&'a SeatAnswer>) -> Self {
        Self {
            assignment,
            review,
            to_rule_on: Vec::new(),
            remarks: Vec::new(),
            compared: Vec::new(),
            left_out: Vec::new(),
        }
    }

    /// Returns the agendas of a seat that has reviewed in this run. Each finding or remark goes to
    /// the conversation in which the seat read the code in question.
    fn after_review(
        round: ExaminationRound,
        spec: &Spec,
        readings: &'a Readings,
        finding_set: &FindingSet,
        seat_index: usize,
    ) -> Vec<Self> {
        let mut agendas: BTreeMap<&str, Self> = BTreeMap::new();
        let empty_agenda = |conversation: &'a Conversation| {
            Self::new(Cow::Borrowed(&conversation.assignment), Some(&conversation.reviewer))
        };

        for (index, merged) in finding_set.merged_findings.iter().enumerate() {
            let file = merged.finding.file.as_deref();
            let Some(conversation) = conversation_about(readings, seat_index, merged.part, file)
            else {
                continue;
            };
            if round.asks(Some(&conversation.reply().model_identity()), merged, &spec.gate) {
                agendas
                    .entry(&conversation.assignment.name)
                    .or_insert(empty_agenda(conversation))
                    .to_rule_on
                    .push(index);
            }
        }

        // No ruling on a remark could change the verdict on a change that is sure to be blocked.
        let is_blocked = finding_set
            .merged_findings
            .iter()
            .any(|merged| merged.finding.blocks && !is_examined(merged, &spec.gate));
        if round == ExaminationRound::Others && !is_blocked {
            for (index, remark) in finding_set.remarks.iter().enumerate() {
                // A seat that read the part in halves has no conversation that shows all of it.
                let read_part_whole = readings.parts[remark.part].by_seat[seat_index].len() == 1;
                if remark.can_be_examined()
                    && read_part_whole
                    && let Some(conversation) =
                        conversation_about(readings, seat_index, Some(remark.part), None)
                    && conversation.reply().model_identity() != remark.author
                {
                    agendas
                        .entry(&conversation.assignment.name)
                        .or_insert(empty_agenda(conversation))
                        .remarks
                        .push(index);
                }
            }
        }
        agendas.into_values().collect()
    }

    /// Returns the agendas of a seat in a run that had nothing to review, such as a reply. Only
    /// reopened findings are asked about, each in a new conversation that shows its part of the
    /// change.
    fn without_review(
        round: ExaminationRound,
        spec: &Spec,
        finding_set: &FindingSet,
        seat: &Seat,
    ) -> Vec<Self> {
        let is_asked = |merged: &MergedFinding| {
            merged.reopened.is_some() && round.asks(None, merged, &spec.gate)
        };
        if !finding_set.merged_findings.iter().any(is_asked) {
            return Vec::new();
        }

        let mut parts = parts::split(&spec.change);
        if parts.is_empty() {
            parts.push(Part::default());
        }

        let mut agendas = BTreeMap::new();
        for (index, merged) in
            finding_set.merged_findings.iter().enumerate().filter(|(_, merged)| is_asked(merged))
        {
            let file = merged.finding.file.as_deref();
            let part_index = parts.iter().position(|part| part.has(file)).unwrap_or(0);
            let empty_agenda =
                || Self::new(Cow::Owned(Assignment::new(spec, &parts, part_index, seat)), None);
            agendas.entry(part_index).or_insert_with(empty_agenda).to_rule_on.push(index);
        }
        agendas.into_values().collect()
    }

    /// Returns the indices of the findings to show for comparison: the seat's own, and anyone's
    /// within [`NEAR_LINES`] of a finding in question. The nearest come first, up to
    /// [`MAX_COMPARED`].
    fn to_compare(&self, finding_set: &FindingSet, seat: &Seat) -> Vec<usize> {
        let mut candidates = Vec::new();
        for (index, MergedFinding { finding: other, .. }) in
            finding_set.merged_findings.iter().enumerate()
        {
            if !other.stands() || other.is_secret() || self.to_rule_on.contains(&index) {
                continue;
            }

            let in_question =
                self.to_rule_on.iter().map(|asked| &finding_set.merged_findings[*asked].finding);
            let in_same_file = in_question.filter(|finding| finding.file == other.file);
            let distances = in_same_file
                .map(|finding| finding.line.unwrap_or(0).abs_diff(other.line.unwrap_or(0)));
            let distance = distances.min().unwrap_or(u32::MAX);
            if distance <= NEAR_LINES || other.is_found_by(&seat.id) {
                candidates.push((distance, index));
            }
        }
        candidates.sort();
        candidates.into_iter().take(MAX_COMPARED).map(|(_, index)| index).collect()
    }

    /// Returns the index in the [`FindingSet`] of the question's entry number `entry`, counted from
    /// 0. The question lists the findings, then the remarks, then the findings for comparison.
    /// Returns None for a remark, or past the end.
    pub fn finding_index(&self, entry: usize) -> Option<usize> {
        match entry.checked_sub(self.to_rule_on.len() + self.remarks.len()) {
            Some(among_compared) => self.compared.get(among_compared).copied(),
            None => self.to_rule_on.get(entry).copied(),
        }
    }

    /// Returns how many entries the question lists, including those shown only for comparison.
    pub fn entry_count(&self) -> usize {
        self.to_rule_on.len() + self.remarks.len() + self.compared.len()
    }

    /// Returns how much the examiner may look up, or None if it may look up nothing. A seat that
    /// has reviewed gets less, since its review has used most of its context window.
    pub fn allowance(&self) -> Option<Allowance> {
        let fit = &self.assignment.fit;
        if self.review.is_some() { fit.for_examination() } else { fit.for_review() }
    }

    /// Builds the examiner's prompt. It continues the seat's review conversation if there is one,
    /// and otherwise shows the change afresh.
    pub fn prompt(
        &self,
        spec: &Spec,
        finding_set: &FindingSet,
        outlook: ExaminationOutlook,
    ) -> Prompt {
        let at_indices = |indices: &[usize]| {
            Vec::from_iter(indices.iter().map(|index| &finding_set.merged_findings[*index]))
        };
        let question = ExaminerQuestion {
            to_rule_on: at_indices(&self.to_rule_on),
            remarks: self.remarks.iter().map(|index| &finding_set.remarks[*index]).collect(),
            compared: at_indices(&self.compared),
            reviewer: self.review.map(|review| &*review.reply.id),
            reply: spec.reply.as_ref().map(|reply| &reply.message),
            lookups: self.allowance(),
        };

        let Assignment { part, fit, .. } = &*self.assignment;
        let Some(review) = self.review else {
            return prompt::examination_alone(spec, part, fit, question.text());
        };

        let mut prompt = self.assignment.prompt(spec, outlook);
        prompt.messages.extend(review.messages.clone());
        prompt.messages.push(Message::user(question.text()));
        if review.reply.refused_schema {
            prompt.answer_schema = None;
        }
        prompt.keeps_broken_off = false;
        prompt
    }
}

/// Returns the conversation in which the seat at `seat_index` read `file`, or else its first
/// conversation. Only the part at `part_index` is considered, or every part if that is None.
/// Returns None if the seat gave no answer in that conversation.
fn conversation_about<'a>(
    readings: &'a Readings,
    seat_index: usize,
    part_index: Option<usize>,
    file: Option<&str>,
) -> Option<&'a Conversation> {
    let parts = match part_index {
        Some(index) => &readings.parts[index..=index],
        None => &readings.parts[..],
    };
    let mut conversations = parts.iter().flat_map(|reading| &reading.by_seat[seat_index]);
    let with_file =
        conversations.clone().find(|conversation| conversation.assignment.part.has(file));
    let conversation = with_file.or_else(|| conversations.next())?;
    conversation.reviewer.answer.is_some().then_some(conversation)
}
