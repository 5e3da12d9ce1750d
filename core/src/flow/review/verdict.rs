//! The decide step: the verdict follows from the findings, the files' fates and who answered in full.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::docket::{Docket, RemarkCase};
use super::reading::{Conversation, Readings};
use super::{
    Coverage, Gate, Novelty, Remark, RemarkStanding, ReviewFinding, Spec, Standing, grounding,
};
use crate::change::Reason;
use crate::failure::FailureKind;
use crate::read::finding::Severity;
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
    pub fn label(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::ApproveWithWarnings => "approve with warnings",
            Self::NeedsChanges => "needs changes",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// Something that keeps a change from being approved, though it is no blocking finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The run was stopped, or is still under way.
    Unfinished,
    /// The cost cap or a budget ended a conversation that had begun.
    CostCap,
    /// A finding has no grade on the scale, so it may be serious.
    UngradedFinding,
    /// A serious finding of one model has no place, and no examination settled it.
    UnplacedFinding,
    /// A reviewer wrote outside the answer form, and two others did not clear it.
    OpenRemark,
    /// Too few models gave a whole review of some part.
    TooFewModels,
    /// A serious finding could have reached `min_agreement`, had every seat counted.
    MissingVotes,
    /// A file could not be sent whole, and nobody has accepted it.
    UnreadFile,
}

/// How far the run got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Unfinished,
    CostCap,
}

impl Ending {
    /// A seat that the cap kept from ever starting is only a reviewer that is missing.
    pub fn of(log: &Log, has_ended: bool) -> Self {
        let has_answered =
            |seat: &str| log.replies().any(|(turn, it)| turn.seat == seat && it.answer.is_ok());
        let is_refused = |it: &Reply| it.error().is_some_and(|it| it.kind == FailureKind::Budget);
        if !has_ended || log.was_stopped() {
            Self::Unfinished
        } else if log.replies().any(|(turn, reply)| is_refused(reply) && has_answered(&turn.seat)) {
            Self::CostCap
        } else {
            Self::Finished
        }
    }
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub verdict: Verdict,
    /// Why the verdict is what it is.
    pub reason: String,
    pub obstacles: Vec<Obstacle>,
    /// It is inconclusive only because providers could not be reached.
    pub is_outage: bool,
    /// Those that a report leads with come first.
    pub findings: Vec<ReviewFinding>,
    /// The findings of an earlier review that have gone.
    pub fixed: Vec<ReviewFinding>,
    pub remarks: Vec<Remark>,
    pub coverage: Coverage,
}

impl Decision {
    /// What stands while the reviewers are still reading.
    pub(super) fn before_reading(spec: &Spec) -> Self {
        let sent = spec.sent().sent_files().map(|file| &*file.path).collect();
        Self {
            verdict: Verdict::Inconclusive,
            reason: UNFINISHED.into(),
            obstacles: vec![Obstacle::Unfinished],
            is_outage: false,
            findings: Vec::new(),
            fixed: Vec::new(),
            remarks: Vec::new(),
            coverage: Coverage::new(spec, &sent, 0),
        }
    }

    pub(super) fn new(spec: &Spec, readings: &Readings, docket: Docket, ending: Ending) -> Self {
        let (fixed, cases): (Vec<_>, Vec<_>) =
            weighed(docket.cases, spec, readings).into_iter().partition(Case::is_fixed);
        let remarks: Vec<_> = docket.remarks.into_iter().map(RemarkCase::into_remark).collect();
        let underread = readings.parts.iter().filter(|reading| !reading.has_quorum());
        let underread: HashSet<_> = underread.flat_map(|it| it.part.paths()).collect();
        let coverage = Coverage::new(spec, &underread, readings.parts.len());

        let facts = Facts {
            gate: &spec.gate,
            readings,
            cases: &cases,
            remarks: &remarks,
            coverage: &coverage,
        };
        let obstacles = facts.obstacles(ending);
        let (verdict, why) = facts.verdict(&obstacles);
        let reason = format!("{why} {}", facts.turnout());
        let obstacles: Vec<_> = obstacles.into_iter().map(|(obstacle, _)| obstacle).collect();
        let is_outage = obstacles == [Obstacle::TooFewModels] && facts.only_providers_failed();

        let into_finding = |case: Case| ReviewFinding {
            position: grounding::position(&spec.change, &case.finding),
            rulings: case.votes.rulings().cloned().collect(),
            awaits_ruling: case.awaits_ruling(readings.reviewers.len()),
            ..case.finding
        };
        let gone = spec.since.iter().flat_map(|since| since.carried.gone.clone());
        let as_fixed =
            |finding| ReviewFinding { change: Some(Novelty::Fixed), blocks: false, ..finding };
        let fixed = fixed.into_iter().map(into_finding).chain(gone).map(as_fixed).collect();
        let findings = cases.into_iter().map(into_finding).collect();
        Self { verdict, reason, obstacles, is_outage, findings, fixed, remarks, coverage }
    }
}

const UNFINISHED: &str = "The review is not finished.";

/// The cases with their final standing, in the order of a report.
fn weighed(mut cases: Vec<Case>, spec: &Spec, readings: &Readings) -> Vec<Case> {
    let reviews = || readings.reviewers.iter().map(|reviewer| &reviewer.reply);
    // A panel of one model could otherwise never close a finding.
    let is_one_model = reviews().all(Reply::counts) && distinct_models(reviews()) == 1;
    let models = readings.fewest_models();
    for case in &mut cases {
        case.weigh(&spec.gate, if is_one_model && case.may_be_fixed { 1 } else { 2 });
        case.finding.lead = case.leads(models);
    }
    cases.sort_by_cached_key(|Case { finding: it, rank, .. }| {
        let is_astray = !it.grounded && !it.blocks;
        (!it.lead, is_astray, it.severity, Reverse(it.agreement), *rank, it.file.clone(), it.line)
    });
    cases
}

/// All that a verdict depends on.
struct Facts<'a> {
    gate: &'a Gate,
    readings: &'a Readings,
    cases: &'a [Case],
    remarks: &'a [Remark],
    coverage: &'a Coverage,
}

impl Facts<'_> {
    fn cases(&self, is_one: impl Fn(&Case) -> bool) -> usize {
        self.cases.iter().filter(|case| is_one(case)).count()
    }

    fn serious(&self, number: usize) -> String {
        count(number, &format!("{} finding", self.gate.words()))
    }

    /// It is serious, and too few models stand behind it.
    fn falls_short(&self, case: &Case) -> bool {
        case.is_serious(self.gate) && !case.finding.blocks
    }

    /// Each with a sentence on it.
    fn obstacles(&self, ending: Ending) -> Vec<(Obstacle, String)> {
        let mut found = Vec::new();
        match ending {
            Ending::Finished => {}
            Ending::Unfinished => found.push((Obstacle::Unfinished, UNFINISHED.to_owned())),
            Ending::CostCap => {
                let why =
                    "The review ran into its cost cap, and what it had found by then is kept.";
                found.push((Obstacle::CostCap, why.to_owned()));
            }
        }
        // These are counted before the merge, so that a milder duplicate can't settle one.
        let said = self.readings.conversations().flat_map(|talk| &talk.said.findings);
        let ungraded = said.filter(|finding| finding.severity == Severity::Ungraded).count();
        let is_ungraded = |case: &Case| case.finding.severity == Severity::Ungraded;
        let ungraded =
            ungraded + self.cases(|case| case.is_left_over(self.gate) && is_ungraded(case));
        if ungraded > 0 {
            let why = format!("{} that may block could not be graded.", count(ungraded, "finding"));
            found.push((Obstacle::UngradedFinding, why));
        }
        let is_open = |case: &Case| self.falls_short(case) && !case.is_settled;
        let unplaced = self.cases(|case| {
            // Where one model's word would not block anyway, its place is not what lets it pass.
            let is_outvoted = self.gate.min_agreement > 1 && case.votes.rulings().next().is_some();
            is_open(case) && !case.finding.grounded && !is_outvoted
        });
        if unplaced > 0 {
            let why = format!(
                "{} could not be placed in the code, and no other model upheld or refuted it.",
                self.serious(unplaced)
            );
            found.push((Obstacle::UnplacedFinding, why));
        }
        let open = self.remarks.iter().filter(|remark| remark.standing == RemarkStanding::Open);
        let authors = open.map(|remark| &remark.model).collect::<HashSet<_>>().len();
        if authors > 0 {
            let why = format!(
                "{} wrote what may be a finding, and did not list it. Approval needs two other \
                 models to rule that it is none.",
                count(authors, "reviewer")
            );
            found.push((Obstacle::OpenRemark, why));
        }
        if self.lacks_quorum() {
            let why = "Approval needs a whole, readable review from every reviewer, or from two of \
                       the models that were asked.";
            found.push((Obstacle::TooFewModels, why.to_owned()));
        }
        // A reviewer or an examiner that failed must not be what lets a finding fall short.
        let silent = self.readings.reviewers.len().saturating_sub(self.readings.fewest_models());
        let needed = self.gate.min_agreement;
        let undecided = self.cases(|case| {
            needed > 1 && is_open(case) && case.finding.support() + silent + case.unheard >= needed
        });
        if undecided > 0 {
            let serious = self.serious(undecided);
            let why =
                format!("{serious} could have reached `min_agreement`, had every seat counted.");
            found.push((Obstacle::MissingVotes, why));
        }
        let omissions = self.coverage.omissions.iter();
        let unread =
            omissions.filter(|it| it.is_open() && it.reason != Reason::TooFewModels).count();
        if unread > 0 {
            let why = format!("{} in the change could not be read.", count(unread, "file"));
            found.push((Obstacle::UnreadFile, why));
        }
        found
    }

    /// Whether too few models read a part that holds anything but accepted files.
    fn lacks_quorum(&self) -> bool {
        let accepted = self.coverage.omissions.iter().filter(|it| it.accepted.is_some());
        let accepted: HashSet<_> = accepted.map(|it| it.path.as_str()).collect();
        let mut underread = self.readings.parts.iter().filter(|reading| !reading.has_quorum());
        underread.any(|reading| {
            let part = &reading.part;
            part.has_other_text() || part.paths().iter().any(|path| !accepted.contains(path))
        })
    }

    /// The verdict, and a sentence or two on why.
    fn verdict(&self, obstacles: &[(Obstacle, String)]) -> (Verdict, String) {
        let blocking = self.cases(|case| case.finding.blocks);
        if blocking > 0 {
            return (Verdict::NeedsChanges, format!("{} in the change.", self.serious(blocking)));
        }
        if !obstacles.is_empty() {
            let whys: Vec<_> = obstacles.iter().map(|(_, why)| why.as_str()).collect();
            return (Verdict::Inconclusive, whys.join(" "));
        }
        let mut sentences = vec![self.on_findings()];
        let fates = &self.coverage.files_by_fate;
        for (paths, what) in [(&fates.skipped, "skipped"), (&fates.unread, "accepted unread")] {
            if !paths.is_empty() {
                let verb = if paths.len() == 1 { "was" } else { "were" };
                sentences.push(format!("{} {verb} {what}.", count(paths.len(), "file")));
            }
        }
        let is_clean = self.cases.is_empty() && fates.skipped.is_empty() && fates.unread.is_empty();
        let verdict = if is_clean { Verdict::Approve } else { Verdict::ApproveWithWarnings };
        (verdict, sentences.join(" "))
    }

    /// A sentence on findings of which none blocks.
    fn on_findings(&self) -> String {
        let outvoted = self.cases(|case| self.falls_short(case));
        if outvoted > 0 {
            let serious = self.serious(outvoted);
            return format!(
                "Nothing blocks, but check {serious} that too few models stand behind."
            );
        }
        if self.cases.is_empty() {
            return "No findings.".into();
        }
        let mut set_aside = Vec::new();
        for (standing, word) in [(Standing::Refuted, "refuted"), (Standing::Dismissed, "dismissed")]
        {
            let number = self.cases(|case| case.finding.standing == standing);
            if number > 0 {
                set_aside.push(format!("{number} {word}"));
            }
        }
        let all = count(self.cases.len(), "finding");
        if set_aside.is_empty() {
            format!("{all}, and none is {}.", self.gate.words())
        } else {
            format!("{all}, and none blocks ({}).", set_aside.join(", "))
        }
    }

    fn turnout(&self) -> String {
        let reviewers = &self.readings.reviewers;
        if reviewers.is_empty() {
            return "There was nothing to send, so no model was asked.".into();
        }
        let whole = reviewers.iter().filter(|reviewer| reviewer.reply.is_whole()).count();
        let is_alone = self.readings.fewest_models() == 1;
        let caveat = if is_alone { " That is one opinion, not agreement." } else { "" };
        format!("Whole reviews: {whole} of {}.{caveat}", reviewers.len())
    }

    /// Whether every review that is missing failed in a way that passes, and nothing serious stands.
    fn only_providers_failed(&self) -> bool {
        let is_in_order = |talk: &Conversation| match talk.reviewer.reply.error() {
            Some(failure) => failure.kind.is_transient() || failure.kind == FailureKind::Timeout,
            None => talk.reviewer.reply.counts(),
        };
        self.readings.conversations().all(is_in_order)
            && self.cases(|case| case.is_serious(self.gate)) == 0
    }
}
