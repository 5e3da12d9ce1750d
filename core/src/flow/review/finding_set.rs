//! Gathers everything that the reviewers raised into one [`FindingSet`]: it merges their findings,
//! gives them ids, and adds secrets, earlier findings and dismissals. The examination works on that
//! set.

use std::cell::LazyCell;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::identity::FaultId;
use super::merged_finding::{MergedFinding, Reported};
use super::reading::Readings;
use super::since::hunk_digests;
use super::sources::SourceFiles;
use super::votes::{QUORUM, Votes};
use super::{Remark, RemarkStanding, Spec, Stance, dismissal, fix, merge, repeats};
use crate::limits::KB;
use crate::parse::finding::Finding;
use crate::text::{digest, shorten};
use crate::{Due, IsStopped, Log, Reply};

/// The most bytes in a remark that examiners are shown. They see a remark whole or not at all, so a
/// longer one is never cleared.
const MAX_REMARK_BYTES: usize = 20 * KB;

/// All the merged findings and remarks of one review.
#[derive(Clone, Debug, Default)]
pub struct FindingSet {
    pub merged_findings: Vec<MergedFinding>,
    pub remarks: Vec<TrackedRemark>,
    /// Notes for the report, such as a fix that did not fit the files.
    pub notes: Vec<String>,
}

/// A reviewer's words outside the answer format, with the examiners' votes on them.
#[derive(Clone, Debug)]
pub struct TrackedRemark {
    /// The seat that wrote the remark.
    pub seat: String,
    /// The model behind the seat.
    pub author: String,
    pub text: String,
    /// The index of the part of the change that the remark is about.
    pub part: usize,
    /// True if the remark prevents approval until examiners clear it. It is false if the reviewer
    /// was asked again and gave a plain answer in its place.
    pub needs_ruling: bool,
    pub votes: Votes,
}

impl FindingSet {
    /// Builds the set from the panel's reviews. For a reply, the set has only the finding that is
    /// replied to. Returns `Err(Due)` until the host has read the files that the findings are
    /// about.
    pub fn new(
        spec: &Spec,
        readings: &Readings,
        log: &Log,
        is_stopped: IsStopped,
    ) -> Result<Self, Due> {
        if let Some(reply) = &spec.reply {
            return Ok(Self {
                merged_findings: Vec::from_iter(reply.reopened_finding()),
                ..Self::default()
            });
        }

        let mut step = log.step("sources", super::reading::STAGE);
        let findings =
            readings.conversations().flat_map(|conversation| &conversation.content.findings);
        let sources = SourceFiles::new(spec, &mut step, files_of(findings));
        step.finish()?;

        let mut finding_set = Self::default();
        let reported = finding_set.collect_reports(readings, &sources);
        finding_set.add_merged(spec, &reported, &sources, is_stopped);
        finding_set.make_ids_unique(spec);
        finding_set
            .merged_findings
            .extend(spec.change.secrets.iter().map(MergedFinding::from_secret));
        if let Some(since) = &spec.since {
            repeats::add_earlier(
                &mut finding_set.merged_findings,
                spec,
                &since.carried,
                readings,
                is_stopped,
            );
        }
        dismissal::apply(&mut finding_set.merged_findings, &spec.dismissals);
        finding_set.weigh(spec);
        Ok(finding_set)
    }

    /// Updates every finding's standing, and whether it blocks, from its votes so far.
    pub fn weigh(&mut self, spec: &Spec) {
        for merged in &mut self.merged_findings {
            merged.weigh(&spec.gate, QUORUM);
        }
    }

    /// Returns every finding of every reviewer, with its fix checked against the project's files.
    /// The reviewers' remarks are added to this set.
    fn collect_reports<'a>(
        &mut self,
        readings: &'a Readings,
        sources: &SourceFiles,
    ) -> Vec<Reported<'a>> {
        let mut reported = Vec::new();
        for (part, reading) in readings.parts.iter().enumerate() {
            for conversation in reading.by_seat.iter().flatten() {
                let by = conversation.reply();
                let list = format!("{} {}", by.id, conversation.assignment.name);

                for (rank, written) in conversation.content.findings.iter().enumerate() {
                    let finding = self.with_resolved_fix(written, by, sources);
                    reported.push(Reported { by, finding, part, rank, list: list.clone() });
                }

                if !conversation.content.remark.is_empty() {
                    self.remarks.push(TrackedRemark {
                        seat: by.id.clone(),
                        author: by.model_identity(),
                        text: conversation.content.remark.clone(),
                        part,
                        needs_ruling: conversation.content.needs_ruling,
                        votes: Votes::default(),
                    });
                }
            }
        }
        reported
    }

    /// Returns a copy of the `written` finding whose edits are tied to exact lines of the project's
    /// files. If its edits don't fit, the copy has none, and a note says so.
    pub fn with_resolved_fix(
        &mut self,
        written: &Finding,
        by: &Reply,
        sources: &SourceFiles,
    ) -> Finding {
        let finding = Finding { edits: fix::resolve(written, sources), ..written.clone() };
        if finding.edits.is_empty() && !written.edits.is_empty() {
            self.notes.push(format!(
                "The edits that {} gave for \"{}\" don't fit the files, so they are not offered.",
                by.id,
                shorten(&finding.title, 80)
            ));
        }
        finding
    }

    /// Groups the `reported` findings by fault, and adds one merged finding for each group. If
    /// grouping fails or the run is cancelled, each report becomes a finding of its own, and a note
    /// says so.
    pub fn add_merged(
        &mut self,
        spec: &Spec,
        reported: &[Reported<'_>],
        sources: &SourceFiles,
        is_stopped: IsStopped,
    ) {
        let sourced: Vec<_> =
            reported.iter().map(|report| (report.list.as_str(), &report.finding)).collect();
        let groups = merge::groups(&sourced, merge::DEFAULT_STRICTNESS, is_stopped);
        let groups = groups.unwrap_or_else(|error| {
            self.notes.push(format!("{error}, so each is listed alone"));
            (0..reported.len()).map(|index| vec![index]).collect()
        });

        let file_digests = LazyCell::new(|| hunk_digests(&spec.change));
        let change_digest = LazyCell::new(|| digest(&Vec::from_iter(spec.change.texts())));
        let diff_digest = |file: Option<&str>| {
            file.and_then(|path| file_digests.get(path)).unwrap_or_else(|| &change_digest).clone()
        };

        for group in groups {
            let reports = Vec::from_iter(group.into_iter().map(|index| &reported[index]));
            self.merged_findings.push(MergedFinding::from_reports(&reports, sources, diff_digest));
        }
    }

    /// Makes the findings' ids unique. They can collide, since a reviewer may give two findings on
    /// one line the same title. Colliding ids get a hash of the description and line too, and
    /// findings whose ids are still equal are merged.
    pub fn make_ids_unique(&mut self, spec: &Spec) {
        if spec.has_first_format_ids {
            self.assign_first_format_ids();
            return;
        }

        let mut uses: HashMap<String, usize> = HashMap::new();
        for merged in &self.merged_findings {
            *uses.entry(merged.finding.id.clone()).or_default() += 1;
        }

        let mut by_id: IndexMap<String, MergedFinding> = IndexMap::new();
        for mut merged in self.merged_findings.drain(..) {
            let finding = &mut merged.finding;
            if let Some(id) = FaultId::parse(&finding.id).filter(|_| uses[&finding.id] > 1) {
                let whole = format!("{} {} {:?}", finding.title, finding.description, finding.line);
                finding.id = id.told_apart_by(&whole).to_string();
            }
            if let Some(same) = by_id.swap_remove(&finding.id) {
                merged = same.merged_with(merged);
            }
            by_id.insert(merged.finding.id.clone(), merged);
        }
        self.merged_findings.extend(by_id.into_values());
    }

    /// Gives each finding the id that version 0.1.0 gave it, for a run that was saved by that
    /// version. The worst finding on a line gets the line's id, and the others get `-2`, `-3` and
    /// so on after it.
    fn assign_first_format_ids(&mut self) {
        let mut uses: HashMap<String, usize> = HashMap::new();
        for index in MergedFinding::worst_first(&self.merged_findings) {
            let MergedFinding { finding, first_format_id, .. } = &mut self.merged_findings[index];
            let id = first_format_id.clone().unwrap_or_default();
            let count = uses.entry(id.clone()).or_default();
            *count += 1;
            finding.id = if *count > 1 { format!("{id}-{count}") } else { id };
        }
    }
}

/// Returns the files that `findings` name a line in, and the files that their fixes edit. The files
/// of the worst findings come first, since only so many files are read whole.
pub fn files_of<'a>(findings: impl Iterator<Item = &'a Finding>) -> IndexSet<&'a str> {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| finding.severity);
    let mut files = IndexSet::new();
    for finding in findings {
        files.extend(finding.file.as_deref().filter(|_| finding.line.is_some()));
        files.extend(finding.edits.iter().map(|edit| &*edit.file).filter(|path| !path.is_empty()));
    }
    files
}

impl TrackedRemark {
    /// Returns true if the remark needs a ruling, and is short enough to show to examiners.
    pub fn can_be_examined(&self) -> bool {
        self.needs_ruling && self.text.len() <= MAX_REMARK_BYTES
    }

    /// Converts the remark to the form that a result holds. It is cleared if two models ruled that
    /// it reports no fault, and none upheld it.
    pub fn into_remark(self) -> Remark {
        let is_cleared = self.votes.unopposed(Stance::NoFault) >= QUORUM;
        let standing = if !self.needs_ruling {
            RemarkStanding::Restated
        } else if is_cleared {
            RemarkStanding::Cleared
        } else {
            RemarkStanding::Open
        };
        let rulings = self.votes.rulings().cloned().collect();
        Remark { model: self.seat, text: self.text, standing, rulings }
    }
}
