//! The examine step: models test each other's findings and remarks, and code checks their quotes.

#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::case::Case;
use super::docket::{Docket, RemarkCase};
use super::evidence::{Check, Evidence};
use super::reading::{Conversation, Readings};
use super::{Examine, FindingSource, Gate, Ruling, Spec, Stance, prompt, rulings};
use crate::chat::Message;
use crate::read::finding::Severity;
use crate::{Due, Log, Reply, Seat};

/// In one conversation. The worst come first.
const MOST_FINDINGS: usize = 30;

/// What the examination has left beside its rulings, which are in the docket.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    pub replies: Vec<Reply>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// The models that did not make a finding test it.
    Others,
    /// Its finder is asked, where its concession would decide.
    Concession,
}

/// What one seat is asked about in one of its conversations, as places in the docket.
struct Agenda<'a> {
    talk: &'a Conversation,
    cases: Vec<usize>,
    remarks: Vec<usize>,
}

impl Round {
    /// Stored logs depend on these names.
    fn name(self) -> &'static str {
        match self {
            Self::Others => "examination",
            Self::Concession => "concession",
        }
    }

    fn asks(self, examiner: &Reply, case: &Case, gate: &Gate) -> bool {
        let is_finder = case.finders.contains(&examiner.model_identity());
        match self {
            Self::Others => (!is_finder || case.may_be_fixed) && is_examined(case, gate),
            Self::Concession => is_finder && !case.may_be_fixed && needs_concession(case),
        }
    }
}

fn is_examined(case: &Case, gate: &Gate) -> bool {
    let finding = &case.finding;
    match finding.source {
        _ if !finding.stands() => false,
        FindingSource::SecretCheck => false,
        FindingSource::EarlierReview => case.may_be_fixed || case.is_left_over(gate),
        FindingSource::Model if finding.agreement >= gate.min_agreement.max(2) => false,
        FindingSource::Model => match gate.examine {
            Examine::None => false,
            Examine::Unplaced => case.is_serious(gate) && !finding.grounded,
            Examine::Blocking => case.is_serious(gate),
            Examine::Notable => case.is_serious(gate) || finding.severity != Severity::Low,
            Examine::All => true,
        },
    }
}

fn needs_concession(case: &Case) -> bool {
    case.finding.agreement < 2
        && case.votes.models(Stance::Refuted).len() == 1
        && case.votes.models(Stance::Upheld).is_empty()
}

impl Examination {
    /// Adds the rulings to `docket`.
    pub fn run(
        &mut self,
        spec: &Spec,
        seats: &[Seat],
        readings: &Readings,
        docket: &mut Docket,
        log: &Log,
    ) -> Result<(), Due> {
        let evidence = LazyCell::new(|| Evidence::new(spec));
        for round in [Round::Others, Round::Concession] {
            let mut step = log.step(round.name(), "Testing the findings");
            let mut on_cases = Vec::new();
            let mut on_remarks = Vec::new();
            let mut unheard = Vec::new();
            for (place, seat) in seats.iter().enumerate() {
                for mut agenda in Self::agendas(round, spec, readings, docket, place) {
                    unheard.extend(self.shorten(&mut agenda));
                    let assignment = &agenda.talk.assignment;
                    let step = step.on(&assignment.name).allowing(assignment.fit.for_examination());
                    let Some(reply) = step.ask(seat, || agenda.prompt(spec, docket)) else {
                        continue;
                    };
                    let model = reply.model_identity();
                    let rulings = self.read(round, &reply, &agenda);
                    let labelled = agenda.cases.iter().enumerate();
                    let passed_over = labelled.filter(|(label, _)| !rulings.contains_key(label));
                    unheard.extend(passed_over.map(|(_, index)| *index));
                    for (label, ruling) in rulings {
                        let Some(&index) = agenda.cases.get(label) else {
                            let index = agenda.remarks[label - agenda.cases.len()];
                            on_remarks.push((index, (model.clone(), on_remark(ruling))));
                            continue;
                        };
                        let check = |it: &Ruling| evidence.check(step, it, &docket.cases[index]);
                        if let Some(ruling) = on_finding(ruling, check) {
                            on_cases.push((index, (model.clone(), ruling)));
                        }
                    }
                    self.replies.push(reply);
                }
            }
            step.finish()?;
            for index in unheard.into_iter().filter(|_| round == Round::Others) {
                docket.cases[index].unheard += 1;
            }
            for (index, vote) in on_cases {
                docket.cases[index].votes.0.push(vote);
            }
            for (index, vote) in on_remarks {
                docket.remarks[index].votes.0.push(vote);
            }
        }
        Ok(())
    }

    /// What the seat at `place` is asked in `round`. It goes on where it read the code in question.
    fn agendas<'a>(
        round: Round,
        spec: &Spec,
        readings: &'a Readings,
        docket: &Docket,
        place: usize,
    ) -> Vec<Agenda<'a>> {
        let conversation = |part: Option<usize>, file: Option<&str>| {
            let parts = part.map_or(&readings.parts[..], |part| &readings.parts[part..=part]);
            let talks = parts.iter().flat_map(|reading| &reading.by_seat[place]);
            let has_file = |talk: &&Conversation| {
                file.is_some_and(|file| talk.assignment.part.paths().contains(file))
            };
            let talk = talks.clone().find(has_file).or(talks.clone().next())?;
            talk.reviewer.answer.is_some().then_some(talk)
        };
        let mut agendas: BTreeMap<&str, Agenda> = BTreeMap::new();
        let blank = |talk| Agenda { talk, cases: Vec::new(), remarks: Vec::new() };
        for (index, case) in docket.cases.iter().enumerate() {
            let talk = conversation(case.part, case.finding.file.as_deref());
            if let Some(talk) = talk.filter(|it| round.asks(&it.reviewer.reply, case, &spec.gate)) {
                agendas.entry(&talk.assignment.name).or_insert(blank(talk)).cases.push(index);
            }
        }
        // No ruling on a remark could change the verdict on a change that is sure to be blocked.
        let is_blocked =
            docket.cases.iter().any(|it| it.finding.blocks && !is_examined(it, &spec.gate));
        if round == Round::Others && !is_blocked {
            let open = docket.remarks.iter().enumerate().filter(|(_, it)| it.can_be_examined());
            for (index, RemarkCase { part, author, .. }) in open {
                // A seat that read the part in halves has no conversation that shows all of it.
                let is_whole = readings.parts[*part].by_seat[place].len() == 1;
                let talk = conversation(Some(*part), None).filter(|_| is_whole);
                if let Some(talk) = talk.filter(|it| it.reviewer.reply.model_identity() != *author)
                {
                    agendas.entry(&talk.assignment.name).or_insert(blank(talk)).remarks.push(index);
                }
            }
        }
        for agenda in agendas.values_mut() {
            agenda.cases.sort_by_key(|index| docket.cases[*index].finding.severity);
        }
        agendas.into_values().collect()
    }

    /// Returns the cases that there is no room for.
    fn shorten(&mut self, Agenda { talk, cases, .. }: &mut Agenda) -> Vec<usize> {
        if cases.len() <= MOST_FINDINGS {
            return Vec::new();
        }
        let (seat, all) = (&talk.reviewer.reply.id, cases.len());
        self.notes.push(format!("{seat} was asked to test only {MOST_FINDINGS} of {all} findings"));
        cases.split_off(MOST_FINDINGS)
    }

    fn read(&mut self, round: Round, reply: &Reply, agenda: &Agenda) -> BTreeMap<usize, Ruling> {
        let read = rulings::read(reply, agenda.cases.len() + agenda.remarks.len());
        if read.is_empty() {
            let why =
                if reply.counts() { "It gave no readable ruling.".into() } else { reply.fault() };
            self.notes.push(format!("The {} by {} changes nothing. {why}", round.name(), reply.id));
        }
        read
    }
}

impl Agenda<'_> {
    fn prompt(&self, spec: &Spec, docket: &Docket) -> crate::chat::Prompt {
        let Conversation { assignment, reviewer, .. } = self.talk;
        let cases = Vec::from_iter(self.cases.iter().map(|index| &docket.cases[*index]));
        let remarks = Vec::from_iter(self.remarks.iter().map(|index| &docket.remarks[*index]));
        let schema = prompt::schema(include_str!("prompts/rulings.schema.json"), &assignment.fit);
        let mut prompt = assignment.prompt(spec);
        prompt.messages.extend(reviewer.said.clone());
        let question = rulings::question(&cases, &remarks, assignment.fit.for_examination());
        prompt.messages.push(Message::user(question));
        prompt.answer_schema = Some(schema).filter(|_| !reviewer.reply.refused_schema);
        prompt.keeps_broken_off = false;
        prompt
    }
}

/// Only a quote from the code brings a finding down. None while the host has yet to look for it.
fn on_finding(ruling: Ruling, check: impl FnOnce(&Ruling) -> Check) -> Option<Ruling> {
    match ruling.ruling {
        Stance::Upheld | Stance::Unsure => Some(ruling),
        Stance::Refuted | Stance::NoFault => {
            let ruling = Ruling { ruling: Stance::Refuted, ..ruling };
            match check(&ruling) {
                Check::Pending => None,
                Check::Sound => Some(ruling),
                Check::Flawed(flaw) => {
                    Some(Ruling { counts: false, flaw: Some(flaw.to_string()), ..ruling })
                }
            }
        }
    }
}

/// A remark names no line that a quote could disprove, so it can't be refuted.
fn on_remark(ruling: Ruling) -> Ruling {
    if ruling.ruling == Stance::Refuted {
        Ruling { ruling: Stance::Unsure, ..ruling }
    } else {
        ruling
    }
}
