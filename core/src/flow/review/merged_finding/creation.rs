//! Creates a [`MergedFinding`] from the reviewers' reports of one fault, or from a secret that the
//! secret check found.

use indexmap::IndexSet;

use super::MergedFinding;
use crate::Reply;
use crate::attribution::Attribution;
use crate::change::Secret;
use crate::flow::review::identity::{self, FaultId};
use crate::flow::review::sources::SourceFiles;
use crate::flow::review::{FindingSource, Member, ReviewFinding, merge};
use crate::parse::finding::{Finding, Placement, Severity, Spot};
use crate::text::some_of;

/// The most line numbers that a secret's description lists.
const SECRET_LINES_NAMED: usize = 10;

/// One entry in one reviewer's list of findings.
pub struct Reported<'a> {
    /// The reply that the finding is from.
    pub by: &'a Reply,
    /// The finding, whose edits have already been checked against the project's files.
    pub finding: Finding,
    /// The index of the part of the change that the reviewer was reading.
    pub part: usize,
    /// The finding's position in the list, counted from 0.
    pub rank: usize,
    /// Names the list that the finding is in. Two findings of one list are not grouped as one
    /// fault, since a reviewer that lists two means two.
    pub list: String,
}

impl MergedFinding {
    /// Creates one finding, with its id, from several reports of the same fault.
    ///
    /// `diff_digest` returns a hash of the change to a file, or of the whole change. The id of a
    /// finding with no line of code is tied to that hash.
    pub fn from_reports(
        reports: &[&Reported<'_>],
        sources: &SourceFiles,
        diff_digest: impl Fn(Option<&str>) -> String,
    ) -> Self {
        let finding = combined_report(reports);
        let (copies_above, spot) = copy_of_line(&finding, sources).unzip();

        let member = |report: &&Reported<'_>| Member {
            model: report.by.id.clone(),
            title: report.finding.title.clone(),
            severity: report.finding.severity,
            category: report.finding.category.clone(),
            description: report.finding.description.clone(),
            suggestion: report.finding.suggestion.clone(),
        };
        let shown_report = reports.iter().find(|report| {
            report.finding.file == finding.file && report.finding.line == finding.line
        });
        let replies = || reports.iter().map(|report| report.by);
        let as_requested = replies().filter(|reply| reply.attribution != Attribution::Mismatch);
        let seats: IndexSet<String> = replies().map(|reply| reply.id.clone()).collect();

        let mut merged = Self {
            part: shown_report.or(reports.first()).map(|report| report.part),
            rank: reports.iter().map(|report| report.rank).min().unwrap_or_default(),
            finders: replies().map(Reply::model_identity).collect(),
            counted_finders: as_requested.map(Reply::model_identity).collect(),
            ..Self::default()
        };
        merged.finding = ReviewFinding {
            title: finding.title,
            severity: finding.severity,
            category: finding.category,
            file: finding.file,
            line: finding.line,
            description: finding.description,
            suggestion: finding.suggestion,
            evidence: finding.evidence,
            replacement: finding.replacement,
            fix: finding.edits,
            code: finding.code.text,
            source: FindingSource::Model,
            models: seats.into_iter().collect(),
            grounded: finding.place == Placement::Inside,
            place: finding.place,
            agreement: merged.counted_finders.len(),
            members: reports.iter().map(member).collect(),
            ..ReviewFinding::default()
        };

        let finding = &mut merged.finding;
        let surroundings = diff_digest(finding.file.as_deref());
        finding.id = FaultId::new(finding, spot.as_ref(), &surroundings).to_string();
        merged.first_format_id =
            Some(identity::in_first_format(finding, copies_above.unwrap_or_default()));
        merged
    }

    /// Creates the critical finding for the secrets that a change adds to one file.
    pub fn from_secret(secret: &Secret) -> Self {
        let Secret { path, lines, commit, .. } = secret;
        let numbers = Vec::from_iter(lines.iter().map(u32::to_string));
        let named = some_of(&numbers, SECRET_LINES_NAMED);
        let what = match lines.len() {
            0 => "This file gains what looks like a key or a password".to_owned(),
            1 => format!("Line {named} adds what looks like a key or a password"),
            _ => format!("Lines {named} add what look like keys or passwords"),
        };

        let mut finding = ReviewFinding {
            id: identity::of_secret(secret),
            title: "A secret is being committed".into(),
            severity: Severity::Critical,
            category: "security".into(),
            file: Some(path.clone()),
            line: lines.first().copied(),
            description: format!(
                "{what}. The secret check found this, and no model was shown the value."
            ),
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
}

/// Returns the version of a fault that the result shows. It has one reviewer's words, and the
/// location of a report that was located in the change, if there is one. That reviewer's own
/// location is preferred.
fn combined_report(reports: &[&Reported<'_>]) -> Finding {
    let versions = Vec::from_iter(reports.iter().map(|report| &report.finding));
    let mut finding = merge::combine(&versions);

    let located = versions.into_iter().filter(|version| version.place == Placement::Inside);
    let own_file = finding.file.clone();
    let own_line = finding.line;
    let is_elsewhere = |version: &Finding| version.file != own_file || version.line != own_line;
    if let Some(placed) =
        located.min_by_key(|version| (version.line.is_none(), is_elsewhere(version)))
    {
        if is_elsewhere(placed) {
            // The quote and the replacement go with the line.
            finding.evidence = placed.evidence.clone();
            finding.replacement.clear();
        }
        finding.file = placed.file.clone();
        finding.line = placed.line;
        finding.code = placed.code.clone();
        finding.place = Placement::Inside;
    }
    finding
}

/// Tells which of the identical lines in its file a finding is on. Returns how many copies are
/// above that line, and its [`Spot`]. Returns None if the file or the line is not known.
fn copy_of_line(finding: &Finding, sources: &SourceFiles) -> Option<(u32, Spot)> {
    let source = sources.get(finding.file.as_deref()?)?;
    let (lines, number) = match finding.code.removed_from {
        Some(number) => (source.removed(), number),
        None => (source.present(), finding.line?),
    };
    // A finding keeps only the start of a very long line.
    let start = finding.code.text.trim_end_matches('…');
    let full_line = lines.starting_at(number, 1).pop().filter(|line| line.starts_with(start));

    let copies = lines.find(&[full_line.unwrap_or(&finding.code.text)]);
    let (copies_above, own_copy) =
        (0..).zip(copies).min_by_key(|(_, copy)| copy.line.abs_diff(number))?;
    Some((copies_above, own_copy.spot))
}
