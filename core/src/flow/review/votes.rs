//! The examiners' rulings on one finding or remark, and how they are counted.

use std::collections::BTreeSet;

use super::{Ruling, Stance};
use crate::read::finding::Severity;

/// How many different models it takes to end, regrade or merge a finding.
pub const QUORUM: usize = 2;

#[derive(Clone, Debug)]
pub struct Vote {
    /// The model behind the seat that gave it.
    pub model: String,
    pub ruling: Ruling,
    /// What it says of the fault. To call it a duplicate of one that the examiner stands behind is
    /// to uphold it.
    pub stance: Stance,
}

#[derive(Clone, Debug, Default)]
pub struct Votes(pub Vec<Vote>);

impl Vote {
    pub fn new(model: &str, ruling: Ruling) -> Self {
        Self { model: model.to_owned(), stance: ruling.ruling, ruling }
    }

    /// Whether it says that the fault is real, and less serious than `grade`.
    fn lowers(&self, grade: Severity) -> bool {
        let is_firm =
            self.ruling.counts && !matches!(self.stance, Stance::Unsure | Stance::Refuted);
        is_firm && self.ruling.severity.is_some_and(|given| given > grade)
    }

    /// To uphold a finding and name no grade is to keep the one that it has.
    fn keeps(&self, grade: Severity) -> bool {
        match self.ruling.severity {
            Some(given) => given <= grade && self.stance != Stance::Refuted,
            None => self.ruling.ruling == Stance::Upheld,
        }
    }
}

impl Votes {
    /// The different models whose `stance` counts.
    pub fn models(&self, stance: Stance) -> BTreeSet<&str> {
        let counting = self.0.iter().filter(|it| it.ruling.counts && it.stance == stance);
        counting.map(|vote| vote.model.as_str()).collect()
    }

    /// How many models take `stance`. It is 0 if any examiner upholds the finding.
    pub fn unopposed(&self, stance: Stance) -> usize {
        if self.models(Stance::Upheld).is_empty() { self.models(stance).len() } else { 0 }
    }

    /// How many models grade it below `grade`, and the worst grade that they give. None if any
    /// examiner keeps `grade`.
    pub fn lower_grade(&self, grade: Severity) -> Option<(usize, Severity)> {
        if grade == Severity::Ungraded || self.0.iter().any(|vote| vote.keeps(grade)) {
            return None;
        }
        let lowering = self.0.iter().filter(|vote| vote.lowers(grade));
        let worst = lowering.clone().filter_map(|vote| vote.ruling.severity).min()?;
        Some((lowering.map(|vote| &vote.model).collect::<BTreeSet<_>>().len(), worst))
    }

    /// The first ruling that counts against a finding of this grade.
    pub fn objection(&self, grade: Severity) -> Option<&Ruling> {
        let ends_it = |it: &Vote| matches!(it.stance, Stance::Refuted | Stance::Preexisting);
        let against = |it: &&Vote| it.ruling.counts && ends_it(it) || it.lowers(grade);
        self.0.iter().find(against).map(|vote| &vote.ruling)
    }

    pub fn rulings(&self) -> impl Iterator<Item = &Ruling> {
        self.0.iter().map(|vote| &vote.ruling)
    }
}
