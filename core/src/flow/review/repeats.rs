//! Joins an earlier review's findings to this review's, so that a fault which is found again is
//! listed once, under the id that it had.

use std::collections::{BTreeSet, HashMap};

use super::carry::{Carried, CarriedFinding};
use super::identity::FaultId;
use super::merged_finding::{MergedFinding, Reopened};
use super::reading::Readings;
use super::{FindingSource, Novelty, ReviewFinding, Spec, dismissal, merge};
use crate::IsStopped;
use crate::parse::finding::{CodeLine, Finding};

/// Adds the `carried` findings of an earlier review to this review's `merged_findings`.
///
/// A new finding that repeats a carried one is merged into it. Repeats are matched by an equal id
/// first, then by a similar id, and then by their words. Every finding is marked as new or open.
pub(super) fn add_earlier(
    merged_findings: &mut Vec<MergedFinding>,
    spec: &Spec,
    carried: &Carried,
    readings: &Readings,
    is_stopped: IsStopped,
) {
    for MergedFinding { finding, .. } in merged_findings.iter_mut() {
        mark_as_new(finding, carried);
        if carried.secrets.contains(&finding.id) {
            finding.change = Some(Novelty::Open);
        }
    }

    // An id of the first format names a whole line. Once a carried finding has it, no other finding
    // may take it.
    let is_taken = |id: &str| {
        FaultId::parse(id).is_none()
            && carried.findings.iter().any(|earlier| earlier.finding.id == id)
    };
    let free = spec.dismissals.iter().filter(|dismissal| !is_taken(&dismissal.id)).cloned();
    dismissal::apply(merged_findings, &Vec::from_iter(free));

    let earlier = Vec::from_iter(
        carried.findings.iter().map(|earlier| from_carried(earlier, carried, readings)),
    );
    let alike = alike_in_words(merged_findings, &earlier, is_stopped);
    let mut unmatched: Vec<_> = merged_findings.drain(..).map(Some).collect();

    // An equal id is the surest sign, so all such repeats are matched first.
    let mut repeats: Vec<_> =
        earlier.iter().map(|merged| take_same_id(&mut unmatched, merged)).collect();
    for (repeat, merged) in repeats.iter_mut().zip(&earlier) {
        if repeat.is_none() {
            *repeat = take_like_id(&mut unmatched, merged);
        }
    }

    for (index, (merged, mut repeat)) in earlier.into_iter().zip(repeats).enumerate() {
        if repeat.is_none()
            && let Some(&alike_index) = alike.get(&index)
        {
            repeat = unmatched[alike_index]
                .take_if(|candidate| may_join_by_words(&merged, candidate, spec));
        }
        merged_findings.push(match repeat {
            Some(repeat) => merged.merged_with(repeat),
            None => merged,
        });
    }
    merged_findings.extend(unmatched.into_iter().flatten());
}

/// Returns true if `repeat`, which only has words like those of the `earlier` finding, may be
/// merged into it.
///
/// As a rule, neither may be dismissed. The exception is an earlier finding that was dismissed
/// under an id of the first format. Such an id holds no words, so the finding supplies them, and
/// takes in a repeat on the same line that is no more serious.
fn may_join_by_words(earlier: &MergedFinding, repeat: &MergedFinding, spec: &Spec) -> bool {
    let Some(dismissal) =
        spec.dismissals.iter().find(|dismissal| dismissal.id == earlier.finding.id)
    else {
        return repeat.finding.dismissal.is_none();
    };
    let is_first_format = FaultId::parse(&dismissal.id).is_none();
    let is_same_line =
        repeat.first_format_id.as_ref().is_some_and(|line_id| dismissal.id.starts_with(line_id));
    is_first_format && is_same_line && earlier.finding.severity.is_at_least(repeat.finding.severity)
}

/// Marks `finding` as new in this re-review. A minor finding on code that the earlier review passed
/// is also marked `late`, so that it does not block.
pub(super) fn mark_as_new(finding: &mut ReviewFinding, carried: &Carried) {
    finding.change = Some(Novelty::New);
    let is_on_old_code = carried.edited.as_ref().is_some_and(|edited| !edited.may_touch(finding));
    finding.late = finding.severity.is_minor() && is_on_old_code;
}

/// Turns a carried finding into working state for this review, without its old rulings and
/// dismissal. Its finders are the models of this panel that reported it then.
fn from_carried(earlier: &CarriedFinding, carried: &Carried, readings: &Readings) -> MergedFinding {
    let CarriedFinding { finding, may_be_fixed, .. } = earlier;
    let replies = readings.reviewers.iter().map(|reviewer| &reviewer.reply);
    let finders: BTreeSet<_> = replies
        .filter(|reply| finding.is_found_by(&reply.id))
        .map(|reply| reply.model_identity())
        .collect();
    // A finder that was not the model asked for added nothing to the agreement. If there may have
    // been such a finder, it is not known which, so none is counted.
    let counted_finders =
        if finders.len() <= finding.agreement { finders.clone() } else { BTreeSet::new() };

    let is_secret = finding.is_secret();
    MergedFinding {
        finding: ReviewFinding {
            source: if is_secret { finding.source } else { FindingSource::EarlierReview },
            change: Some(Novelty::Open),
            rulings: Vec::new(),
            dismissal: None,
            late: finding.late && carried.are_settled,
            ..finding.clone()
        },
        finders,
        counted_finders,
        reopened: (*may_be_fixed && !is_secret).then_some(Reopened::MayBeFixed),
        is_settled: carried.are_settled && !finding.blocks && !finding.has_ended(),
        ..MergedFinding::default()
    }
}

/// Takes the finding that has exactly the id of `earlier` out of `new`, if there is one.
fn take_same_id(
    new: &mut [Option<MergedFinding>],
    earlier: &MergedFinding,
) -> Option<MergedFinding> {
    new.iter_mut().find_map(|slot| slot.take_if(|merged| merged.finding.id == earlier.finding.id))
}

/// Takes the finding that best matches the id of `earlier` out of `new`, if any is the same fault.
/// A dismissed finding is passed over, since it has taken the id of its dismissal.
fn take_like_id(
    new: &mut [Option<MergedFinding>],
    earlier: &MergedFinding,
) -> Option<MergedFinding> {
    let id = FaultId::parse(&earlier.finding.id)?;
    let likeness = |MergedFinding { finding, .. }: &MergedFinding| {
        id.likeness(finding).filter(|_| finding.dismissal.is_none())
    };
    let fits =
        new.iter().enumerate().filter_map(|(index, slot)| Some((likeness(slot.as_ref()?)?, index)));
    let (_, best_index) = fits.max()?;
    new[best_index].take()
}

/// Matches findings by their words, as the merge of one review does. Returns a map from an index in
/// `earlier` to the index in `new` of its repeat. Secrets are never matched, and the map is empty
/// if the merge fails or is cancelled.
pub(super) fn alike_in_words(
    new: &[MergedFinding],
    earlier: &[MergedFinding],
    is_stopped: IsStopped,
) -> HashMap<usize, usize> {
    let as_plain_finding = |MergedFinding { finding, .. }: &MergedFinding| Finding {
        title: finding.title.clone(),
        category: finding.category.clone(),
        file: finding.file.clone(),
        line: finding.line,
        description: finding.description.clone(),
        suggestion: finding.suggestion.clone(),
        evidence: finding.evidence.clone(),
        edits: finding.fix.clone(),
        code: CodeLine { text: finding.code.clone(), removed_from: None },
        ..Finding::default()
    };

    let merged_findings = Vec::from_iter(earlier.iter().chain(new));
    let findings = Vec::from_iter(merged_findings.iter().map(|merged| as_plain_finding(merged)));
    let list = |index| if index < earlier.len() { "earlier" } else { "new" };
    let sourced =
        Vec::from_iter(findings.iter().enumerate().map(|(index, finding)| (list(index), finding)));
    let groups = merge::groups(&sourced, merge::DEFAULT_STRICTNESS, is_stopped).unwrap_or_default();

    // A group has at most one finding from each list, sorted by the lists' names.
    let pair = |group: Vec<usize>| match group[..] {
        [old, again]
            if !merged_findings[old].finding.is_secret()
                && !merged_findings[again].finding.is_secret() =>
        {
            Some((old, again - earlier.len()))
        }
        _ => None,
    };
    groups.into_iter().filter_map(pair).collect()
}
