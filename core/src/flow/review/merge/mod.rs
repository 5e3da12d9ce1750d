//! Groups the findings that report the same fault. The grouping is deterministic, and asks no
//! model.
//!
//! `similarity` scores each pair of findings by their words, location and fix, and `clustering`
//! forms groups from the scores. Findings' ids depend on `wording`, `names` and the word lists in
//! `words`, so those are a stored format.
//!
//! This module must not know about seats, the log or verdicts. It sees only findings and the names
//! of their sources.

mod clustering;
mod fixes;
mod kind;
mod names;
mod similarity;
mod wording;
mod words;

use anyhow::{Context, ensure};

pub(super) use self::kind::{is_about_docs, is_about_upkeep};
pub(super) use self::wording::TitleWords;
use crate::IsStopped;
use crate::parse::finding::Finding;

/// How alike two findings must be to merge, from 0 (anything related) to 1 (the same words).
pub const DEFAULT_STRICTNESS: f32 = 0.65;
/// The most findings that can be merged at once. Every pair is scored, so time and memory grow with
/// the square of their number.
pub const MAX_FINDINGS: usize = 10_000;

/// The name of a reviewer, and one of its findings.
pub type Sourced<'a> = (&'a str, &'a Finding);

/// Fails if there are too many findings to merge at once.
pub fn check_count(findings: usize) -> anyhow::Result<()> {
    ensure!(
        findings <= MAX_FINDINGS,
        "There are {findings} findings, and at most {MAX_FINDINGS} can be merged at once"
    );
    Ok(())
}

/// Groups `findings` by fault, and returns each group as indices into `findings`.
///
/// Each finding is in exactly one group, and a group has at most one finding from each reviewer.
/// The groups and their order do not depend on the order of `findings`. Fails if there are too many
/// findings, or if the run is cancelled.
pub fn groups(
    findings: &[Sourced<'_>],
    strictness: f32,
    is_stopped: IsStopped,
) -> anyhow::Result<Vec<Vec<usize>>> {
    check_count(findings.len())?;

    // Sorting first makes the result independent of the given order.
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|&index| (findings[index].1, findings[index].0));
    let sorted: Vec<_> = order.iter().map(|&index| findings[index]).collect();

    let scores = similarity::scores(&sorted, is_stopped).context("The merge was stopped")?;
    let mut groups = clustering::cluster(scores, similarity::lowest_score(strictness));
    for group in &mut groups {
        for member in group.iter_mut() {
            *member = order[*member];
        }
        group.sort_by_key(|&member| findings[member].0);
    }
    Ok(groups)
}

/// Returns one finding to stand for a group. It is the member with the fullest description,
/// preferring one with edits, and it gets the worst severity of any member. Words are never mixed,
/// since a wrong merge would then give one fault another's fix.
pub fn combine(members: &[&Finding]) -> Finding {
    let fullness = |member: &&&Finding| {
        (
            !member.edits.is_empty(),
            member.description.chars().count(),
            !member.suggestion.is_empty(),
        )
    };
    let fullest = members.iter().rev().max_by_key(fullness);
    let severity = members.iter().map(|member| member.severity).min().unwrap_or_default();
    Finding { severity, ..fullest.map(|fullest| (*fullest).clone()).unwrap_or_default() }
}

/// The findings that report one fault.
pub struct FindingGroup<'a> {
    /// The finding that stands for the group, as [`combine`] makes it.
    pub finding: Finding,
    /// Each reviewer's own finding, in the order of the reviewers' names.
    pub members: Vec<Sourced<'a>>,
}

impl<'a> FindingGroup<'a> {
    /// Returns the names of the reviewers that reported the fault.
    pub fn sources(&self) -> impl Iterator<Item = &'a str> {
        self.members.iter().map(|(source, _)| *source)
    }
}

/// Groups `findings` by fault as [`groups`] does, and combines each group. This never fails: if
/// there are too many findings or the run is cancelled, each finding is a group of its own.
pub fn grouped<'a>(
    findings: &[Sourced<'a>],
    strictness: f32,
    is_stopped: IsStopped,
) -> Vec<FindingGroup<'a>> {
    let one_group_each = |_| (0..findings.len()).map(|index| vec![index]).collect();
    let groups = groups(findings, strictness, is_stopped).unwrap_or_else(one_group_each);

    let combined = |indices: Vec<usize>| {
        let members: Vec<_> = indices.into_iter().map(|index| findings[index]).collect();
        let versions: Vec<_> = members.iter().map(|(_, finding)| *finding).collect();
        FindingGroup { finding: combine(&versions), members }
    };
    groups.into_iter().map(combined).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn titled(title: &str) -> Finding {
        Finding { title: title.into(), ..Finding::default() }
    }

    /// Returns true if two reviewers' findings end up in one group.
    fn merges(a: &Finding, b: &Finding, strictness: f32) -> bool {
        groups(&[("a", a), ("b", b)], strictness, &|| false).unwrap().len() == 1
    }

    #[test]
    fn titles_merge_when_they_report_one_fault() {
        for (a, b, expected) in [
            ("Typo", "typo", true),
            ("Missing error handling", "No error handling", true),
            ("SQL injection in login", "Login query is vulnerable to SQL injection", true),
            ("SQL injection", "Possible SQL injection in the query builder", true),
            ("File handle leaked", "Leaks file handles", true),
            ("user_id is not validated", "Validate userId", true),
            ("空指针解引用", "可能的空指针解引用", true),
            ("Missing null check in parse", "Missing bounds check in render", false),
            ("Missing null check in parse", "Missing null check in render", false),
            ("Missing null check in parse", "Missing bounds check in parse", false),
            ("Race condition in cache update", "Memory leak in cache update", false),
            ("XSS in the user profile page", "Slow query in the user profile page", false),
            ("Unused import `os`", "Unused import `sys`", false),
            ("Potential race condition", "Potential memory leak", false),
            ("???", "!!!", false),
        ] {
            assert_eq!(merges(&titled(a), &titled(b), DEFAULT_STRICTNESS), expected, "{a} / {b}");
        }
    }

    #[test]
    fn a_stopped_merge_joins_nothing() {
        let typo = titled("Typo");
        let count = |is_stopped| grouped(&[("a", &typo), ("b", &typo)], 0.5, &|| is_stopped).len();
        assert_eq!(count(false), 1);
        assert_eq!(count(true), 2);
    }

    #[test]
    fn the_same_words_at_another_place_are_another_finding() {
        let at = |file: &str, line| Finding {
            file: Some(file.into()),
            line: Some(line),
            ..titled("Unchecked index")
        };
        assert!(merges(&at("a.rs", 10), &at("a.rs", 18), DEFAULT_STRICTNESS));
        assert!(!merges(&at("a.rs", 10), &at("a.rs", 400), DEFAULT_STRICTNESS));
        assert!(!merges(&at("a.rs", 10), &at("b.rs", 10), DEFAULT_STRICTNESS));
    }

    #[test]
    fn findings_on_one_line_merge_by_their_fix() {
        let line = "if age.seconds > limit and user:";
        let at = |title: &str, replacement: &str, suggestion: &str| Finding {
            file: Some("a.py".into()),
            line: Some(3),
            evidence: line.into(),
            replacement: replacement.into(),
            suggestion: suggestion.into(),
            ..titled(title)
        };
        let total = "if age.total_seconds() > limit and user:";
        let rounded = "if round(age.total_seconds()) > limit and user:";
        for (ours, theirs, expected) in [
            ((total, ""), (total, ""), true),
            ((total, ""), (rounded, ""), true),
            (("", "Call total_seconds()."), ("", "Use `age.total_seconds()` here"), true),
            ((total, ""), ("if age.seconds >= limit and user:", ""), false),
            ((total, ""), ("if age.seconds > limit and user.is_active():", ""), false),
            ((line, ""), (line, ""), false),
            (("", "Mend it."), ("", "Mend it."), false),
            (("", "Call total_seconds()."), ("", "Call is_active()."), false),
            (("", "Raise Error('negative')."), ("", "Raise Error('too old')."), false),
        ] {
            let a = at("Use of the wrong attribute", ours.0, ours.1);
            let b = at("max check ignores days", theirs.0, theirs.1);
            assert_eq!(merges(&a, &b, DEFAULT_STRICTNESS), expected, "{ours:?} / {theirs:?}");
            let elsewhere = Finding { line: Some(40), ..b };
            assert!(!merges(&a, &elsewhere, DEFAULT_STRICTNESS), "{ours:?} / {theirs:?}");
        }
    }

    #[test]
    fn the_strictest_setting_merges_only_the_same_words() {
        assert!(merges(&titled("Leaked file handle"), &titled("file handle leaked"), 1.0));
        assert!(!merges(
            &titled("Leaked file handle"),
            &titled("Leaked file handle on error"),
            1.0
        ));
    }

    /// Generates findings from four reviewers, with titles from so few words that many are alike.
    fn reviews() -> impl Strategy<Value = Vec<(&'static str, Finding)>> {
        let word =
            prop::sample::select(vec!["leak", "race", "null", "in", "parse", "cache", "check"]);
        let title = prop::collection::vec(word, 0..5).prop_map(|words| words.join(" "));
        let finding = (title, prop::option::of(1..80_u32))
            .prop_map(|(title, line)| Finding { line, ..titled(&title) });
        prop::collection::vec((prop::sample::select(vec!["a", "b", "c", "d"]), finding), 0..25)
    }

    /// Groups `reviews`, and returns each group's members by value, so that orders can be compared.
    fn partition(
        reviews: &[(&'static str, Finding)],
        strictness: f32,
    ) -> Vec<Vec<(&'static str, Finding)>> {
        let sourced: Vec<_> = reviews.iter().map(|(source, finding)| (*source, finding)).collect();
        let members =
            |group: Vec<usize>| group.into_iter().map(|index| reviews[index].clone()).collect();
        groups(&sourced, strictness, &|| false).unwrap().into_iter().map(members).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn order_changes_nothing_and_no_finding_is_lost(
            (mut given, shuffled) in reviews().prop_flat_map(|r| (Just(r.clone()), Just(r).prop_shuffle())),
            strictness in 0.0..=1.0_f32,
        ) {
            let groups = partition(&given, strictness);
            prop_assert_eq!(&groups, &partition(&shuffled, strictness));
            for group in &groups {
                prop_assert!(group.windows(2).all(|pair| pair[0].0 < pair[1].0));
            }
            let mut kept = groups.concat();
            kept.sort();
            given.sort();
            prop_assert_eq!(kept, given);
        }
    }
}
