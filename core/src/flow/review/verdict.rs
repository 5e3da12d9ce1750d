//! Runs the decide step: derives the verdict from the findings, the files' fates and who answered
//! in full. No model is asked.
//!
//! A blocking finding gives "needs changes". Otherwise any obstacle gives "inconclusive", and only
//! a review with neither approves.

mod obstacles;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::obstacles::Obstacle;
use self::obstacles::ReviewFacts;
use super::finding_set::{FindingSet, TrackedRemark};
use super::merged_finding::MergedFinding;
use super::reading::Readings;
use super::votes::QUORUM;
use super::{Coverage, Gate, Novelty, Remark, ReviewFinding, Spec, Standing, grounding};
use crate::failure::FailureKind;
use crate::tally::distinct_models;
use crate::text::count;
use crate::{Log, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    ApproveWithWarnings,
    NeedsChanges,
    Inconclusive,
}

impl Verdict {
    /// Returns the verdict in the words that reports use.
    pub fn label(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::ApproveWithWarnings => "approve with warnings",
            Self::NeedsChanges => "needs changes",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// How a run ended, as far as the verdict is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEnding {
    Finished,
    /// The run was stopped, or is still under way.
    Unfinished,
    /// The cost cap or a budget refused a turn of a seat that had already answered.
    CostCap,
}

impl RunEnding {
    /// Works out from `log` how the run ended. `has_ended` is true if no turn is due. A seat that
    /// the cost cap kept from ever starting counts only as a missing reviewer.
    pub fn from_log(log: &Log, has_ended: bool) -> Self {
        let has_answered = |seat: &str| {
            log.replies().any(|(turn, reply)| turn.seat == seat && reply.answer.is_ok())
        };
        let is_refused = |reply: &Reply| {
            reply.error().is_some_and(|failure| failure.kind == FailureKind::Budget)
        };
        if !has_ended || log.was_stopped() {
            Self::Unfinished
        } else if log.replies().any(|(turn, reply)| is_refused(reply) && has_answered(&turn.seat)) {
            Self::CostCap
        } else {
            Self::Finished
        }
    }
}

/// The verdict of a review, with everything that it rests on.
#[derive(Clone, Debug)]
pub struct Decision {
    pub verdict: Verdict,
    /// Why the verdict is what it is.
    pub reason: String,
    /// What keeps the change from being approved, beside the findings that block.
    pub obstacles: Vec<Obstacle>,
    /// True if the verdict is inconclusive only because providers could not be reached.
    pub is_outage: bool,
    /// The findings, with those that a report leads with first.
    pub findings: Vec<ReviewFinding>,
    /// The findings of an earlier review that have gone.
    pub fixed: Vec<ReviewFinding>,
    pub remarks: Vec<Remark>,
    pub coverage: Coverage,
}

impl Decision {
    /// Returns the decision that stands while the reviewers are still reading: inconclusive, with
    /// every sent file unread.
    pub(super) fn before_reading(spec: &Spec) -> Self {
        let sent = spec.sent().sent_files().map(|file| &*file.path).collect();
        Self {
            verdict: Verdict::Inconclusive,
            reason: Obstacle::Unfinished.general_sentence().into(),
            obstacles: vec![Obstacle::Unfinished],
            is_outage: false,
            findings: Vec::new(),
            fixed: Vec::new(),
            remarks: Vec::new(),
            coverage: Coverage::new(spec, &sent, 0),
        }
    }

    /// Decides the review from the examined `finding_set`. `panel` has each seat's review or, if
    /// there was nothing to review, its answers in the examination.
    pub(super) fn new(
        spec: &Spec,
        readings: &Readings,
        panel: &[&Reply],
        finding_set: FindingSet,
        ending: RunEnding,
    ) -> Self {
        let seat_count = panel.iter().map(|reply| &reply.id).collect::<HashSet<_>>().len();
        let (fixed, merged_findings): (Vec<_>, Vec<_>) =
            weigh_and_sort(finding_set.merged_findings, spec, readings, panel)
                .into_iter()
                .partition(MergedFinding::is_fixed);
        let remarks: Vec<_> =
            finding_set.remarks.into_iter().map(TrackedRemark::into_remark).collect();

        let underread = readings.parts.iter().filter(|reading| !reading.has_quorum());
        let underread: HashSet<_> = underread.flat_map(|reading| reading.part.paths()).collect();
        let coverage = Coverage::new(spec, &underread, readings.parts.len());

        let facts = ReviewFacts {
            gate: &spec.gate,
            readings,
            merged_findings: &merged_findings,
            remarks: &remarks,
            coverage: &coverage,
        };
        let obstacles = facts.obstacles(ending);
        let (verdict, why) =
            verdict_and_reason(&spec.gate, &merged_findings, &coverage, &obstacles);
        let reason = format!("{why} {}", facts.turnout(seat_count));
        let obstacles: Vec<_> = obstacles.into_iter().map(|(obstacle, _)| obstacle).collect();
        let is_outage = obstacles == [Obstacle::TooFewModels] && facts.only_providers_failed();

        let into_finding = |merged: MergedFinding| ReviewFinding {
            position: grounding::position(&spec.change, &merged.finding),
            rulings: merged.votes.rulings().cloned().collect(),
            awaits_ruling: merged.awaits_ruling(seat_count),
            ..merged.finding
        };

        let gone = spec.since.iter().flat_map(|since| since.carried.gone.clone());
        let gone = gone.map(|finding| ReviewFinding { rulings: Vec::new(), ..finding });
        let as_fixed = |finding| ReviewFinding {
            change: Some(Novelty::Fixed),
            blocks: false,
            lead: false,
            ..finding
        };
        let fixed = fixed.into_iter().map(into_finding).chain(gone).map(as_fixed).collect();
        let findings = merged_findings.into_iter().map(into_finding).collect();
        Self { verdict, reason, obstacles, is_outage, findings, fixed, remarks, coverage }
    }
}

/// Gives each finding its final standing, marks those that a report leads with, and sorts them in
/// the report's order.
fn weigh_and_sort(
    mut merged_findings: Vec<MergedFinding>,
    spec: &Spec,
    readings: &Readings,
    panel: &[&Reply],
) -> Vec<MergedFinding> {
    let reviews = || panel.iter().copied();
    // If the whole panel is one model, that model alone can rule a carried finding fixed. Otherwise
    // it could never close a finding.
    let is_one_model = reviews().all(Reply::counts) && distinct_models(reviews()) == 1;
    let models = readings.fewest_models();

    for merged in &mut merged_findings {
        merged.weigh(&spec.gate, if is_one_model && merged.may_be_fixed() { 1 } else { QUORUM });
        merged.finding.lead = merged.leads(models);
    }

    merged_findings.sort_by_cached_key(|MergedFinding { finding, rank, .. }| {
        let is_astray = !finding.grounded && !finding.blocks;
        (
            !finding.lead,
            is_astray,
            finding.severity,
            Reverse(finding.agreement),
            *rank,
            finding.file.clone(),
            finding.line,
        )
    });
    merged_findings
}

/// Returns a phrase such as "2 critical or high findings", for `number` findings that the gate
/// stops.
fn count_serious(gate: &Gate, number: usize) -> String {
    count(number, &format!("{} finding", gate.words()))
}

/// Returns the verdict, and a sentence or two on why. Each of the `obstacles` comes with its own
/// sentence.
///
/// An approval has warnings if there is any finding at all, or if a file was skipped or accepted
/// unread.
pub(super) fn verdict_and_reason(
    gate: &Gate,
    merged_findings: &[MergedFinding],
    coverage: &Coverage,
    obstacles: &[(Obstacle, String)],
) -> (Verdict, String) {
    let blocking = merged_findings.iter().filter(|merged| merged.finding.blocks).count();
    if blocking > 0 {
        return (
            Verdict::NeedsChanges,
            format!("{} in the change.", count_serious(gate, blocking)),
        );
    }

    if !obstacles.is_empty() {
        let whys: Vec<_> = obstacles.iter().map(|(_, why)| why.as_str()).collect();
        return (Verdict::Inconclusive, whys.join(" "));
    }

    let mut sentences = vec![describe_non_blocking(gate, merged_findings)];
    let fates = &coverage.files_by_fate;
    for (paths, what) in [(&fates.skipped, "skipped"), (&fates.unread, "accepted unread")] {
        if !paths.is_empty() {
            let verb = if paths.len() == 1 { "was" } else { "were" };
            sentences.push(format!("{} {verb} {what}.", count(paths.len(), "file")));
        }
    }
    let is_clean =
        merged_findings.is_empty() && fates.skipped.is_empty() && fates.unread.is_empty();
    let verdict = if is_clean { Verdict::Approve } else { Verdict::ApproveWithWarnings };
    (verdict, sentences.join(" "))
}

/// Returns a sentence that sums up the findings of a review in which none blocks.
fn describe_non_blocking(gate: &Gate, merged_findings: &[MergedFinding]) -> String {
    let outvoted = merged_findings.iter().filter(|merged| merged.falls_short(gate)).count();
    if outvoted > 0 {
        let serious = count_serious(gate, outvoted);
        return format!("Nothing blocks, but check {serious} that too few models support.");
    }
    if merged_findings.is_empty() {
        return "No findings.".into();
    }

    let why_set_aside = |MergedFinding { finding, .. }: &MergedFinding| match finding.standing {
        Standing::Refuted => Some("refuted"),
        Standing::Preexisting => Some("older than the change"),
        Standing::Dismissed => Some("dismissed"),
        Standing::Agreed | Standing::Upheld | Standing::Disputed | Standing::Lone => {
            (finding.late && gate.stops(finding.severity)).then_some("on code that had passed")
        }
    };
    let mut numbers: BTreeMap<_, usize> = BTreeMap::new();
    for why in merged_findings.iter().filter_map(why_set_aside) {
        *numbers.entry(why).or_default() += 1;
    }

    let all = count(merged_findings.len(), "finding");
    if numbers.is_empty() {
        return format!("{all}, and none is {}.", gate.words());
    }
    let set_aside =
        Vec::from_iter(numbers.iter().rev().map(|(why, number)| format!("{number} {why}")));
    format!("{all}, and none blocks ({}).", set_aside.join(", "))
}
