//! Sorts findings into those that several models share and those that one model reported alone.
//! This is done by code, and no model is asked.

use std::cmp::Reverse;

use super::{FindingList, count_distinct_models, sourced};
use crate::flow::review::merge::{self, FindingGroup};
use crate::{IsStopped, tally};

/// Several models' findings, merged into groups that each describe one fault.
pub struct Comparison<'a> {
    /// The faults that two or more distinct models reported: worst first, then most agreed first.
    pub shared: Vec<FindingGroup<'a>>,
    /// The other faults: by their first author's name, then worst first.
    pub alone: Vec<FindingGroup<'a>>,
    /// How many findings there were before merging.
    pub findings: usize,
}

impl<'a> Comparison<'a> {
    /// Merges the findings of `lists`, and ranks the groups. A higher `strictness` merges fewer.
    /// Fails if there are too many findings to merge.
    pub fn from_lists(
        lists: &'a [FindingList],
        strictness: f32,
        is_stopped: IsStopped,
    ) -> anyhow::Result<Self> {
        let findings = sourced(lists);
        merge::check_count(findings.len())?;
        let groups = merge::grouped(&findings, strictness, is_stopped);

        let agreement = |group: &FindingGroup| count_distinct_models(lists, group.sources());
        let (mut shared, mut alone): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| agreement(group) > 1);
        shared.sort_by_cached_key(|group| (group.finding.severity, Reverse(agreement(group))));
        alone.sort_by_key(|group| (group.sources().next(), group.finding.severity));
        Ok(Self { shared, alone, findings: findings.len() })
    }

    /// Returns how many different faults were reported.
    pub fn faults(&self) -> usize {
        self.shared.len() + self.alone.len()
    }

    /// Returns the share of the faults that several models reported.
    pub fn agreement_rate(&self) -> f64 {
        tally::rate(self.shared.len(), self.faults())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::finding::Severity::{High, Low};
    use crate::parse::finding::{Finding, Severity};

    const INJECTION: &str = "SQL injection in login";
    const LEAK: &str = "File handle leaked";
    const TYPO: &str = "Typo";

    fn list(author: &str, model: Option<&str>, found: &[(&str, Severity)]) -> FindingList {
        let finding = |&(title, severity): &(&str, Severity)| Finding {
            title: title.into(),
            severity,
            ..Finding::default()
        };
        FindingList {
            author: author.into(),
            voice: model.map(String::from),
            findings: found.iter().map(finding).collect(),
        }
    }

    fn compare(lists: &[FindingList]) -> Comparison<'_> {
        Comparison::from_lists(lists, merge::DEFAULT_STRICTNESS, &|| false).unwrap()
    }

    fn titles<'a>(groups: &'a [FindingGroup]) -> Vec<&'a str> {
        groups.iter().map(|group| group.finding.title.as_str()).collect()
    }

    #[test]
    fn a_fault_is_shared_only_by_two_different_models_that_count() {
        for (first, second, shared) in [
            (Some("x"), Some("y"), 1),
            (Some("x"), Some("x"), 0),
            (Some("x"), None, 0),
            (None, None, 0),
        ] {
            let lists = [list("a", first, &[(LEAK, Low)]), list("b", second, &[(LEAK, Low)])];
            let comparison = compare(&lists);
            assert_eq!(comparison.shared.len(), shared, "{first:?} and {second:?}");
            assert_eq!(comparison.faults(), 1);
            assert_eq!(comparison.findings, 2);
        }
    }

    #[test]
    fn shared_faults_are_ranked_by_severity_and_then_by_agreement() {
        let lists = [
            list("a", Some("x"), &[(LEAK, Low), (TYPO, Low), (INJECTION, Low)]),
            list("b", Some("y"), &[(LEAK, Low), (TYPO, Low), (INJECTION, High)]),
            list("c", Some("z"), &[(TYPO, Low)]),
        ];
        assert_eq!(titles(&compare(&lists).shared), [INJECTION, TYPO, LEAK]);
    }

    #[test]
    fn lone_faults_are_ranked_by_author_and_then_by_severity() {
        let lists = [
            list("b", Some("y"), &[(INJECTION, High)]),
            list("a", Some("x"), &[(LEAK, Low), (TYPO, High)]),
        ];
        assert_eq!(titles(&compare(&lists).alone), [TYPO, LEAK, INJECTION]);
    }

    #[test]
    fn the_agreement_rate_counts_faults_and_not_findings() {
        let all = [(LEAK, Low), (TYPO, Low), (INJECTION, High)];
        for (first, second, rate) in [(0, 0, 0.0), (3, 0, 0.0), (3, 1, 0.333), (3, 3, 1.0)] {
            let lists = [list("a", Some("x"), &all[..first]), list("b", Some("y"), &all[..second])];
            assert_eq!(compare(&lists).agreement_rate(), rate, "{first} and {second} findings");
        }
    }
}
