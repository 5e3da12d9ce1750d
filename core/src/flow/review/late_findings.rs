//! Collects late findings: those that a model first lists while it is being asked for rulings.
//!
//! A review and its examination share one JSON schema, so an examiner's answer has room for
//! findings. Most of them repeat a known finding. Any other counts like the rest, though no round
//! is left in which to examine it. (The `late` flag of a [`ReviewFinding`](super::ReviewFinding) is
//! a different thing.)

#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use serde_json::json;

use super::finding_set::{FindingSet, files_of};
use super::follow_up::ReviewParser;
use super::merged_finding::{MergedFinding, Reported};
use super::sources::SourceFiles;
use super::{Spec, examination, repeats};
use crate::parse::finding::{Finding, Severity, field};
use crate::parse::review::items_of;
use crate::text::{json, same_name, shorten};
use crate::{Due, IsStopped, Log, Reply, Step, lookup};

/// The most bytes of a title that a note quotes.
const TITLE_BYTES: usize = 80;

/// Adds the new findings in the examiners' `replies` to `finding_set`, and returns notes for the
/// report on what became of them. `seat_count` is the size of the panel.
///
/// Returns `Err(Due)` until the host has read the files that the findings are about.
pub fn add(
    finding_set: &mut FindingSet,
    spec: &Spec,
    replies: &[Reply],
    seat_count: usize,
    log: &Log,
    is_stopped: IsStopped,
) -> Result<Vec<String>, Due> {
    let mut step = log.step("sources", examination::STAGE);
    let written = without_exact_repeats(finding_set, spec, replies, &mut step);
    if written.is_empty() {
        return step.finish().map(|_| Vec::new());
    }
    let sources =
        SourceFiles::new(spec, &mut step, files_of(written.iter().map(|(_, finding)| finding)));
    step.finish()?;

    // Merge the late findings with each other and give them ids, as for any review.
    let mut late = FindingSet::default();
    let mut reported = Vec::new();
    for (rank, (by, finding)) in written.iter().enumerate() {
        let finding = late.with_resolved_fix(finding, by, &sources);
        reported.push(Reported { by, finding, part: 0, rank, list: by.id.clone() });
    }
    late.add_merged(spec, &reported, &sources, is_stopped);
    late.make_ids_unique(spec);

    let reworded =
        repeats::alike_in_words(&late.merged_findings, &finding_set.merged_findings, is_stopped);
    let mut notes = late.notes;
    for (late_index, mut merged) in late.merged_findings.into_iter().enumerate() {
        let original =
            finding_set.merged_findings.iter().enumerate().find(|(known_index, known)| {
                let is_reworded = reworded.get(known_index) == Some(&late_index);
                known.finding.id == merged.finding.id
                    || is_reworded && !is_worse(merged.finding.severity, known)
            });

        let reported_it = who_reported(&merged);
        if let Some((_, MergedFinding { finding, .. })) = original {
            let title = shorten(&finding.title, TITLE_BYTES);
            notes.push(format!(
                "{reported_it} during the examination, and it was treated as a duplicate of \
                 \"{title}\""
            ));
        } else if spec.reply.is_some() {
            notes.push(format!(
                "{reported_it}, but a reply adds no finding. Review the change again."
            ));
        } else {
            notes.push(format!(
                "{reported_it} only during the examination, so no other model tested it."
            ));
            merged.is_late_finding = true;
            merged.unheard = seat_count.saturating_sub(merged.finding.models.len());
            if let Some(since) = &spec.since {
                repeats::mark_as_new(&mut merged.finding, &since.carried);
            }
            finding_set.merged_findings.push(merged);
        }
    }
    Ok(notes)
}

/// Returns each finding that the examiners' `replies` list, with the reply that it is from. A
/// finding is left out if `finding_set` has one with the same title and location, and a grade at
/// least as bad. The list is incomplete while `step` waits for the host to check a quote.
fn without_exact_repeats<'a>(
    finding_set: &FindingSet,
    spec: &Spec,
    replies: &'a [Reply],
    step: &mut Step,
) -> Vec<(&'a Reply, Finding)> {
    let task = LazyCell::new(|| ReviewParser::review(spec));
    let mut written = Vec::new();
    for reply in replies {
        let Some(list) = findings_as_review(reply) else { continue };
        let Some(parsed) = task.read_checking_quotes(step, &list, None) else { continue };
        for finding in parsed.content.findings {
            let is_repeat = finding_set.merged_findings.iter().any(|merged| {
                has_title_and_place_of(&finding, merged) && !is_worse(finding.severity, merged)
            });
            if !is_repeat {
                written.push((reply, finding));
            }
        }
    }
    written
}

/// Returns the findings in an examiner's answer and in its drafts, as the JSON text of a review.
/// Returns None if there are none.
///
/// The rulings are left out, since the parser of reviews would take them for findings too.
fn findings_as_review(reply: &Reply) -> Option<String> {
    let mut findings = Vec::new();
    for found in lookup::drafts(reply).chain(reply.text()).flat_map(json::find) {
        let list = found.value.as_object().and_then(|object| field(object, &["findings"]));
        findings.extend_from_slice(list.map(items_of).unwrap_or_default());
    }

    // An examiner may put its rulings under the key that its review had.
    findings.retain(|item| item.get("ruling").is_none());
    (!findings.is_empty()).then(|| json!({"findings": findings}).to_string())
}

/// Returns true if `finding` has the title that any reviewer gave to `merged`, and names no
/// different file or line.
fn has_title_and_place_of(finding: &Finding, merged: &MergedFinding) -> bool {
    let known = &merged.finding;
    let mut titles = known.members.iter().map(|member| &member.title).chain([&known.title]);
    let may_be_same_file = finding.file.is_none() || finding.file == known.file;
    let may_be_same_line = finding.line.is_none() || finding.line == known.line;
    may_be_same_file && may_be_same_line && titles.any(|title| same_name(title, &finding.title))
}

/// Returns true if `grade` is worse than any grade that the known finding has had. A report with
/// such a grade is not a repeat, since the milder finding may have been dismissed or never
/// examined.
fn is_worse(grade: Severity, MergedFinding { finding, .. }: &MergedFinding) -> bool {
    let worst_so_far = finding.lowered_from.unwrap_or(finding.severity);
    grade != Severity::Ungraded && grade.is_worse_than(worst_so_far)
}

/// Returns the start of a note, such as `gpt and claude reported "Keys are logged"`.
fn who_reported(MergedFinding { finding, .. }: &MergedFinding) -> String {
    let title = shorten(&finding.title, TITLE_BYTES);
    format!("{} reported \"{title}\"", finding.models.join(" and "))
}
