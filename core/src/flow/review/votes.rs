//! Holds the examiners' rulings on one finding or remark, and counts them. Votes are counted by
//! distinct model, so two seats of one model have one vote.

use std::collections::BTreeSet;

use super::{Ruling, Stance};
use crate::parse::finding::Severity;

/// How many distinct models it takes to end, regrade or merge a finding.
pub const QUORUM: usize = 2;

/// One examiner's ruling, as it is counted.
#[derive(Clone, Debug)]
pub struct Vote {
    /// The model behind the seat that gave the ruling.
    pub model: String,
    pub ruling: Ruling,
    /// The stance that is counted. It is the ruling's own, except that calling a finding a
    /// duplicate of one that the examiner backs counts as upholding it.
    pub stance: Stance,
}

/// All the votes on one finding or remark, in the order in which they were recorded.
#[derive(Clone, Debug, Default)]
pub struct Votes(pub Vec<Vote>);

impl Vote {
    pub fn new(model: &str, ruling: Ruling) -> Self {
        Self { model: model.to_owned(), stance: ruling.ruling, ruling }
    }

    /// Returns true if the vote counts, and says that the fault is real but milder than `grade`.
    fn lowers(&self, grade: Severity) -> bool {
        let is_firm =
            self.ruling.counts && !matches!(self.stance, Stance::Unsure | Stance::Refuted);
        is_firm && self.ruling.severity.is_some_and(|given| given.is_milder_than(grade))
    }

    /// Returns true if the vote is for `grade` or a worse one. Upholding a finding without naming a
    /// grade keeps the grade that it has.
    fn keeps(&self, grade: Severity) -> bool {
        match self.ruling.severity {
            Some(given) => given.is_at_least(grade) && self.stance != Stance::Refuted,
            None => self.ruling.ruling == Stance::Upheld,
        }
    }
}

impl Votes {
    /// Returns the distinct models that take `stance` in a ruling that counts.
    pub fn models(&self, stance: Stance) -> BTreeSet<&str> {
        let counting = self.0.iter().filter(|vote| vote.ruling.counts && vote.stance == stance);
        counting.map(|vote| vote.model.as_str()).collect()
    }

    /// Returns how many distinct models take `stance`, or 0 if any examiner upholds the finding.
    pub fn unopposed(&self, stance: Stance) -> usize {
        if self.models(Stance::Upheld).is_empty() { self.models(stance).len() } else { 0 }
    }

    /// Returns how many distinct models grade the finding milder than `grade`, and the worst grade
    /// that they give. Returns None if none does, if any examiner keeps `grade`, or if the finding
    /// is ungraded.
    pub fn lower_grade(&self, grade: Severity) -> Option<(usize, Severity)> {
        if grade == Severity::Ungraded || self.0.iter().any(|vote| vote.keeps(grade)) {
            return None;
        }

        let lowering = self.0.iter().filter(|vote| vote.lowers(grade));
        let worst = lowering.clone().filter_map(|vote| vote.ruling.severity).min()?;
        Some((lowering.map(|vote| &vote.model).collect::<BTreeSet<_>>().len(), worst))
    }

    /// Returns the first ruling that counts and would end a finding of this `grade`, or lower it.
    pub fn objection(&self, grade: Severity) -> Option<&Ruling> {
        let would_end = |vote: &Vote| matches!(vote.stance, Stance::Refuted | Stance::Preexisting);
        let against = |vote: &&Vote| vote.ruling.counts && would_end(vote) || vote.lowers(grade);
        self.0.iter().find(against).map(|vote| &vote.ruling)
    }

    pub fn rulings(&self) -> impl Iterator<Item = &Ruling> {
        self.0.iter().map(|vote| &vote.ruling)
    }
}
