//! Sizes what goes along with a part of the change to one seat's window.

use super::Spec;
use super::parts::Part;
use crate::limits::KB;
use crate::look::Allowance;

/// All that one reviewer may look up for one part: while it reviews, and in two examinations.
const LOOKUP_BYTES: usize = 300 * KB;
/// With less room than this, hardly one file could be read.
const LEAST_LOOKUP_BYTES: usize = 9 * KB;
/// Code takes more tokens than prose, and too high a guess here would overflow the window.
const BYTES_PER_TOKEN: usize = 3;
/// Our instructions, and the list of the files that are not sent.
const OWN_TEXT_BYTES: usize = 5 * KB;
/// The model's own answers, which the conversation repeats. A small window gives a quarter.
const ANSWER_BYTES: usize = 48 * KB;

/// What one seat gets beside the diff. The default is the diff alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    pub has_commits: bool,
    /// Places in the spec's rules.
    pub rules: Vec<usize>,
    lookups: Option<Allowance>,
}

impl Fit {
    /// `window` is in tokens. A model whose window is unknown gets everything.
    pub fn new(spec: &Spec, part: &Part, window: Option<u32>) -> Self {
        let mut room = window.map_or(usize::MAX, |tokens| {
            let bytes = (tokens as usize).saturating_mul(BYTES_PER_TOKEN);
            let words = [&spec.title, &spec.description, &spec.issues]
                .into_iter()
                .flatten()
                .map(|it| it.len());
            let given = words.sum::<usize>() + spec.question.background.len();
            let answers = ANSWER_BYTES.min(bytes / 4);
            bytes.saturating_sub(part.bytes() + given + OWN_TEXT_BYTES + answers)
        });
        let mut take = |bytes: usize| {
            let fits = bytes <= room;
            if fits {
                room -= bytes;
            }
            fits
        };
        let paths = part.paths();
        let applies =
            |place: &usize| spec.rules[*place].files.iter().any(|it| paths.contains(&**it));
        let applying = (0..spec.rules.len()).filter(applies);
        let rules = applying.filter(|place| take(spec.rules[*place].text.len())).collect();
        let has_commits = !spec.commits.is_empty() && take(spec.commits.len());
        let allowance = Allowance { rounds: spec.lookup_rounds, bytes: room.min(LOOKUP_BYTES) };
        let may_look = allowance.rounds > 0 && allowance.bytes >= LEAST_LOOKUP_BYTES;
        Self { has_commits, rules, lookups: may_look.then_some(allowance) }
    }

    pub fn is_diff_alone(&self) -> bool {
        *self == Self::default()
    }

    /// The rules and the commits' messages together.
    pub fn context_bytes(&self, spec: &Spec) -> usize {
        let rules: usize = self.rules.iter().map(|place| spec.rules[*place].text.len()).sum();
        rules + if self.has_commits { spec.commits.len() } else { 0 }
    }

    pub fn for_review(&self) -> Option<Allowance> {
        self.lookups.map(|all| Allowance { bytes: all.bytes / 3 * 2, ..all })
    }

    pub fn for_examination(&self) -> Option<Allowance> {
        self.lookups.map(|all| Allowance { bytes: all.bytes / 6, ..all })
    }

    /// What the seat went without, as the end of a sentence. None if it got all of `full`.
    pub fn shortfall(&self, full: &Self, spec: &Spec) -> Option<String> {
        let dropped = full.rules.iter().filter(|place| !self.rules.contains(place));
        let mut lacks: Vec<_> = dropped.map(|place| spec.rules[*place].path.as_str()).collect();
        if full.has_commits && !self.has_commits {
            lacks.push("the commits' messages");
        }
        if full.lookups.is_some() && self.lookups.is_none() {
            lacks.push("lookups");
        }
        let alone = if self.is_diff_alone() { "the diff alone, " } else { "" };
        (!lacks.is_empty()).then(|| format!("it reviewed {alone}without {}", lacks.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::deep_spec;
    use super::super::{Rule, parts};
    use super::*;
    use crate::Admitted;

    #[test]
    fn rules_and_lookups_are_sized_to_the_window() {
        let rule = |path: &str, bytes: usize, file: &str| Rule {
            path: path.into(),
            text: Admitted::derived("x".repeat(bytes)),
            files: vec![file.into()],
        };
        let rules = vec![
            rule("AGENTS.md", 16 * KB, "stats.py"),
            rule("REVIEW.md", KB, "stats.py"),
            rule("web/AGENTS.md", KB, "web/app.js"),
        ];
        let spec = Spec { rules, ..deep_spec() };
        let part = &parts::split(&spec.change)[0];
        let full = Fit::new(&spec, part, None);
        for (window, rules, review_kb, shortfall) in [
            (None, &[0, 1][..], Some(200), None),
            (Some(200_000), &[0, 1], Some(200), None),
            (Some(32_000), &[0, 1], Some(33), None),
            (Some(12_000), &[0, 1], None, Some("it reviewed without lookups")),
            (Some(8_192), &[1], Some(8), Some("it reviewed without AGENTS.md")),
            (
                Some(2_048),
                &[],
                None,
                Some("it reviewed the diff alone, without AGENTS.md, REVIEW.md, lookups"),
            ),
        ] {
            let fit = Fit::new(&spec, part, window);
            assert_eq!(fit.rules, rules, "{window:?}");
            assert_eq!(fit.for_review().map(|it| it.bytes / KB), review_kb, "{window:?}");
            assert_eq!(fit.shortfall(&full, &spec).as_deref(), shortfall, "{window:?}");
        }
    }
}
