//! A finding while the review works on it: who made it, who ruled on it, and whether it blocks.

use std::collections::BTreeSet;

use super::identity::{self, IdKind};
use super::{
    Dismissal, FindingSource, Gate, Member, ReviewFinding, Ruling, Stance, Standing, merge,
};
use crate::Reply;
use crate::change::Secret;
use crate::read::finding::{Finding, Place, Severity};
use crate::tally::voices;
use crate::text::some_of;

const SECRET_LINES_NAMED: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Its rulings are in `votes` until the review is decided.
    pub finding: ReviewFinding,
    /// The part of the change that it was found in.
    pub part: Option<usize>,
    /// Its best place in a reviewer's list.
    pub rank: usize,
    /// How many lines identical to its own stand above it.
    pub twins: u32,
    /// The models of this panel that made it.
    pub finders: BTreeSet<String>,
    /// It comes from an earlier review, and its code has changed since.
    pub may_be_fixed: bool,
    /// It comes from an earlier review that reached its verdict in spite of it.
    pub is_settled: bool,
    /// How many seats were to test it, and gave no ruling.
    pub unheard: usize,
    pub votes: Votes,
}

/// The rulings on one finding or remark, each with the model behind the seat that gave it.
#[derive(Clone, Debug, Default)]
pub struct Votes(pub Vec<(String, Ruling)>);

impl Votes {
    /// The different models whose `stance` counts.
    pub fn models(&self, stance: Stance) -> BTreeSet<&str> {
        let counting = self.0.iter().filter(|(_, it)| it.counts && it.ruling == stance);
        counting.map(|(model, _)| model.as_str()).collect()
    }

    pub fn rulings(&self) -> impl Iterator<Item = &Ruling> {
        self.0.iter().map(|(_, ruling)| ruling)
    }
}

/// One entry of one reviewer's list.
pub struct Reported<'a> {
    pub by: &'a Reply,
    pub finding: &'a Finding,
    pub part: usize,
    pub rank: usize,
    /// The list that it is in. A reviewer that lists two findings means two.
    pub list: String,
}

impl Case {
    /// One finding for several reports of the same fault.
    pub fn of_reports(reports: &[&Reported<'_>]) -> Self {
        let mut finding = merge::combine(&Vec::from_iter(reports.iter().map(|it| it.finding)));
        let inside = reports.iter().filter(|report| report.finding.place == Place::Inside);
        let placed =
            inside.min_by_key(|it| (it.finding.line.is_none(), it.finding.line != finding.line));
        if let Some(Reported { finding: placed, .. }) = placed {
            if (&finding.file, finding.line) != (&placed.file, placed.line) {
                // The quote and the replacement go with the line.
                finding.evidence = placed.evidence.clone();
                finding.replacement.clear();
            }
            finding.file = placed.file.clone();
            finding.line = placed.line;
            finding.code = placed.code.clone();
            finding.place = Place::Inside;
        }
        let member = |report: &&Reported<'_>| Member {
            model: report.by.id.clone(),
            title: report.finding.title.clone(),
            severity: report.finding.severity,
            category: report.finding.category.clone(),
            description: report.finding.description.clone(),
            suggestion: report.finding.suggestion.clone(),
        };
        let mut models: Vec<_> = reports.iter().map(|report| report.by.id.clone()).collect();
        models.dedup();
        Self {
            part: placed.or(reports.first()).map(|report| report.part),
            rank: reports.iter().map(|report| report.rank).min().unwrap_or_default(),
            twins: finding.code.twins,
            finders: reports.iter().map(|report| report.by.model_identity()).collect(),
            finding: ReviewFinding {
                title: finding.title,
                severity: finding.severity,
                category: finding.category,
                file: finding.file,
                line: finding.line,
                description: finding.description,
                suggestion: finding.suggestion,
                evidence: finding.evidence,
                replacement: finding.replacement,
                code: finding.code.text,
                source: FindingSource::Model,
                models,
                grounded: placed.is_some(),
                place: finding.place,
                agreement: voices(reports.iter().map(|report| report.by)),
                members: reports.iter().map(member).collect(),
                ..ReviewFinding::default()
            },
            ..Self::default()
        }
    }

    pub fn of_secret(secret: &Secret) -> Self {
        let Secret { path, lines, commit, .. } = secret;
        let numbers = Vec::from_iter(lines.iter().map(u32::to_string));
        let named = some_of(&numbers, SECRET_LINES_NAMED);
        let what = match lines.len() {
            0 => "This file gains what looks like a key or a password".to_owned(),
            1 => format!("Line {named} adds what looks like a key or a password"),
            _ => format!("Lines {named} add what look like keys or passwords"),
        };
        let mut finding = ReviewFinding {
            id: identity::of_secret(secret).unwrap_or_default(),
            title: "A secret is being committed".into(),
            severity: Severity::Critical,
            category: "security".into(),
            file: Some(path.clone()),
            line: lines.first().copied(),
            description: format!("{what}. Code found this, and no model was shown the value."),
            suggestion:
                "Take it out of the commit, and read it from the environment or an ignored \
                         file. If it was ever pushed, revoke it."
                    .into(),
            source: FindingSource::SecretCheck,
            grounded: true,
            ..ReviewFinding::default()
        };
        if let Some(commit) = commit {
            finding.title = "A secret is in the branch's history".into();
            // The line is that of the old commit, and would point at other code now.
            finding.line = None;
            finding.description = format!(
                "{what}, in commit {commit}. A later commit takes it out, but the history keeps it."
            );
            finding.suggestion = "Rewrite the branch without it, as `git rebase -i` can. If it \
                                  was ever pushed, revoke it."
                .into();
        }
        Self { finding, ..Self::default() }
    }

    /// It is from an earlier review, and was refuted once its code had changed.
    pub fn is_fixed(&self) -> bool {
        self.may_be_fixed && self.finding.standing == Standing::Refuted
    }

    /// It may be fixed, and the panel was not fully heard on that.
    pub fn awaits_ruling(&self, seats: usize) -> bool {
        let is_heard = self.votes.rulings().count() >= seats.max(1);
        self.may_be_fixed && self.finding.stands() && !is_heard
    }

    /// It would block, if enough models stood behind it.
    pub fn is_serious(&self, gate: &Gate) -> bool {
        gate.stops(self.finding.severity) && self.finding.stands()
    }

    /// It is serious, or has no grade that says otherwise.
    pub fn may_be_serious(&self, gate: &Gate) -> bool {
        self.is_serious(gate)
            || self.finding.stands() && self.finding.severity == Severity::Ungraded
    }

    /// It comes from an earlier review, may be serious, and has neither blocked nor been settled.
    pub fn is_left_over(&self, gate: &Gate) -> bool {
        let is_carried = self.finding.source == FindingSource::EarlierReview;
        is_carried && !self.is_settled && !self.finding.blocks && self.may_be_serious(gate)
    }

    /// Takes the first of `dismissals` that covers it. Returns why the one for its id does not.
    pub fn dismiss(&mut self, dismissals: &[Dismissal]) -> Option<String> {
        let finding = &mut self.finding;
        let mut named = dismissals.iter().filter(|it| it.id == finding.id).peekable();
        let is_named = named.peek().is_some();
        // A secret's id names nothing but that secret, so whoever dismisses it knows its grade.
        let needs_saying = finding.severity == Severity::Critical
            && identity::kind_of(&finding.id) != Some(IdKind::Secret);
        finding.dismissal = named.find(|it| it.critical || !needs_saying).cloned();
        (is_named && finding.dismissal.is_none()).then(|| {
            let id = &finding.id;
            format!("The dismissal of {id} does not count: it is critical, and the dismissal doesn't say so")
        })
    }

    /// Sets its standing from the rulings so far. `needed` different models must refute it.
    pub fn weigh(&mut self, gate: &Gate, needed: usize) {
        let refuters = self.votes.models(Stance::Refuted).len();
        let upholders = self.votes.models(Stance::Upheld);
        let finding = &mut self.finding;
        // Those who upheld it in an earlier review are not known by name, so the counts can't be added.
        let further = upholders.iter().filter(|model| !self.finders.contains(**model));
        finding.upheld_by = finding.upheld_by.max(further.count());
        let may_fall = finding.agreement < 2 || self.may_be_fixed;
        finding.standing = if finding.dismissal.is_some() {
            Standing::Dismissed
        } else if refuters >= needed && upholders.is_empty() && may_fall {
            Standing::Refuted
        } else if finding.agreement >= 2 {
            Standing::Agreed
        } else if refuters > 0 {
            Standing::Disputed
        } else if finding.upheld_by > 0 {
            Standing::Upheld
        } else {
            Standing::Lone
        };
        self.finding.blocks = self.is_serious(gate) && self.is_backed(gate);
    }

    /// One model's word is enough only where code could check the place that it names.
    fn is_backed(&self, gate: &Gate) -> bool {
        let finding = &self.finding;
        let needed = if finding.grounded { gate.min_agreement } else { gate.min_agreement.max(2) };
        finding.is_secret() || needed <= 1 || finding.support() >= needed
    }

    /// On recorded reviews, a panel of three did best with what two found and each reviewer's first
    /// finding, and a larger one without the latter. Two reviewers seldom overlap, so nothing is held back.
    pub fn leads(&self, models: usize) -> bool {
        let finding = &self.finding;
        let may_block = finding.severity <= Severity::Ungraded;
        let is_first = models == 3 && self.rank == 0;
        finding.stands()
            && (finding.blocks || may_block || models <= 2 || finding.support() >= 2 || is_first)
    }
}
