//! Makes a case of the reviewers' reports of one fault, or of a secret.

use indexmap::IndexSet;

use super::Case;
use crate::Reply;
use crate::attribution::Attribution;
use crate::change::Secret;
use crate::flow::review::identity::{self, FaultId};
use crate::flow::review::sources::Sources;
use crate::flow::review::{FindingSource, Member, ReviewFinding, merge};
use crate::read::finding::{Finding, Place, Severity, Spot};
use crate::text::some_of;

const SECRET_LINES_NAMED: usize = 10;

/// One entry of one reviewer's list.
pub struct Reported<'a> {
    pub by: &'a Reply,
    /// Its edits are those that code has found in the project.
    pub finding: Finding,
    pub part: usize,
    pub rank: usize,
    /// The list that it is in. A reviewer that lists two findings means two.
    pub list: String,
}

impl Case {
    /// One finding for several reports of the same fault. `surroundings` gives a digest of the
    /// change to a file, or of all of the change.
    pub fn of_reports(
        reports: &[&Reported<'_>],
        sources: &Sources,
        surroundings: impl Fn(Option<&str>) -> String,
    ) -> Self {
        let finding = shown_version(reports);
        let (twins, spot) = copy_of_line(&finding, sources).unzip();
        let member = |report: &&Reported<'_>| Member {
            model: report.by.id.clone(),
            title: report.finding.title.clone(),
            severity: report.finding.severity,
            category: report.finding.category.clone(),
            description: report.finding.description.clone(),
            suggestion: report.finding.suggestion.clone(),
        };
        let shown = reports
            .iter()
            .find(|it| (&it.finding.file, it.finding.line) == (&finding.file, finding.line));
        let replies = || reports.iter().map(|report| report.by);
        let as_requested = replies().filter(|it| it.attribution != Attribution::Mismatch);
        let mut case = Self {
            part: shown.or(reports.first()).map(|report| report.part),
            rank: reports.iter().map(|report| report.rank).min().unwrap_or_default(),
            finders: replies().map(Reply::model_identity).collect(),
            voices: as_requested.map(Reply::model_identity).collect(),
            ..Self::default()
        };
        case.finding = ReviewFinding {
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
            models: IndexSet::<_>::from_iter(replies().map(|it| it.id.clone()))
                .into_iter()
                .collect(),
            grounded: finding.place == Place::Inside,
            place: finding.place,
            agreement: case.voices.len(),
            members: reports.iter().map(member).collect(),
            ..ReviewFinding::default()
        };
        let finding = &mut case.finding;
        let surroundings = surroundings(finding.file.as_deref());
        finding.id = FaultId::new(finding, spot.as_ref(), &surroundings).to_string();
        case.first_format_id = Some(identity::in_first_format(finding, twins.unwrap_or_default()));
        case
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
            id: identity::of_secret(secret),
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
}

/// One reviewer's words, at the place of a report that code could place.
fn shown_version(reports: &[&Reported<'_>]) -> Finding {
    let versions = Vec::from_iter(reports.iter().map(|report| &report.finding));
    let mut finding = merge::combine(&versions);
    let inside = versions.into_iter().filter(|it| it.place == Place::Inside);
    let own_place = (finding.file.clone(), finding.line);
    let is_elsewhere = |it: &Finding| (&it.file, it.line) != (&own_place.0, own_place.1);
    if let Some(placed) = inside.min_by_key(|it| (it.line.is_none(), is_elsewhere(it))) {
        if is_elsewhere(placed) {
            // The quote and the replacement go with the line.
            finding.evidence = placed.evidence.clone();
            finding.replacement.clear();
        }
        finding.file = placed.file.clone();
        finding.line = placed.line;
        finding.code = placed.code.clone();
        finding.place = Place::Inside;
    }
    finding
}

/// Which copy of its line the finding is on, and how many stand above it in the file.
fn copy_of_line(finding: &Finding, sources: &Sources) -> Option<(u32, Spot)> {
    let source = sources.get(finding.file.as_deref()?)?;
    let (lines, number) = match finding.code.removed_from {
        Some(number) => (source.removed(), number),
        None => (source.present(), finding.line?),
    };
    // A finding keeps only the start of a very long line.
    let start = finding.code.text.trim_end_matches('…');
    let line = lines.from(number, 1).pop().filter(|line| line.starts_with(start));
    let copies = lines.find(&[line.unwrap_or(&finding.code.text)]);
    let own = (0..).zip(copies).min_by_key(|(_, copy)| copy.line.abs_diff(number));
    own.map(|(twins, copy)| (twins, copy.spot))
}
