//! Decides how much context goes along with a part of the change, so that it all fits in one seat's
//! context window. The context is the project's rule files, the commit messages and lookups.

use super::Spec;
use super::parts::Part;
use crate::limits::KB;
use crate::lookup::Allowance;

/// The most that one reviewer may look up for one part, over its review and both rounds of the
/// examination.
const MAX_LOOKUP_BYTES: usize = 300 * KB;
/// With less room than this, hardly one file could be read, so no lookups are offered.
const MIN_LOOKUP_BYTES: usize = 9 * KB;
/// A low estimate. Code takes more tokens than prose, and too high a guess would overflow the
/// window.
const BYTES_PER_TOKEN: usize = 3;
/// The room reserved for our instructions, and for the list of files that are not sent.
const OWN_TEXT_BYTES: usize = 5 * KB;
/// The room reserved for the model's own answers, which later turns repeat. A small window reserves
/// a quarter of its size instead.
const ANSWER_BYTES: usize = 48 * KB;

/// The context that one seat gets beside the diff. The default is the diff alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WindowFit {
    /// True if the commit messages are included.
    pub has_commits: bool,
    /// The rule files that are included, as indices into the spec's rules.
    pub rules: Vec<usize>,
    /// The total allowance for lookups, or None if the seat may look nothing up.
    lookups: Option<Allowance>,
}

impl WindowFit {
    /// Fills the room that `part` leaves in a context `window` of so many tokens: first with the
    /// rule files that apply, then with the commit messages, and then with lookups. A model whose
    /// window is unknown gets everything.
    pub fn new(spec: &Spec, part: &Part, window: Option<u32>) -> Self {
        let mut room = window.map_or(usize::MAX, |tokens| spare_bytes(spec, part, tokens));

        let paths = part.paths();
        let mut rules = Vec::new();
        for (index, rule) in spec.rules.iter().enumerate() {
            let applies = rule.files.iter().any(|file| paths.contains(file.as_str()));
            if applies && rule.text.len() <= room {
                room -= rule.text.len();
                rules.push(index);
            }
        }

        let has_commits = !spec.commits.is_empty() && spec.commits.len() <= room;
        if has_commits {
            room -= spec.commits.len();
        }

        let allowance = Allowance { rounds: spec.lookup_rounds, bytes: room.min(MAX_LOOKUP_BYTES) };
        let may_look = allowance.rounds > 0 && allowance.bytes >= MIN_LOOKUP_BYTES;
        Self { has_commits, rules, lookups: may_look.then_some(allowance) }
    }

    /// Returns true if the seat gets no rule files, commit messages or lookups.
    pub fn is_diff_alone(&self) -> bool {
        *self == Self::default()
    }

    /// Returns the size of the included rule files and commit messages together.
    pub fn context_bytes(&self, spec: &Spec) -> usize {
        let rules: usize = self.rules.iter().map(|index| spec.rules[*index].text.len()).sum();
        rules + if self.has_commits { spec.commits.len() } else { 0 }
    }

    /// Returns the lookup allowance for the review, which is two thirds of the total.
    pub fn for_review(&self) -> Option<Allowance> {
        self.lookups.map(|all| Allowance { bytes: all.bytes / 3 * 2, ..all })
    }

    /// Returns the lookup allowance for one round of the examination, which is a sixth of the
    /// total.
    pub fn for_examination(&self) -> Option<Allowance> {
        self.lookups.map(|all| Allowance { bytes: all.bytes / 6, ..all })
    }

    /// Describes what the seat went without, as the end of a sentence. `full` is what a seat with
    /// an unlimited window gets. Returns None if nothing was left out.
    pub fn shortfall(&self, full: &Self, spec: &Spec) -> Option<String> {
        let dropped = full.rules.iter().filter(|index| !self.rules.contains(index));
        let mut lacks: Vec<_> = dropped.map(|index| spec.rules[*index].path.as_str()).collect();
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

/// Returns how many bytes of a context window of `tokens` are left after all that the conversation
/// must hold: `part`, the caller's texts, our instructions and the model's answers.
fn spare_bytes(spec: &Spec, part: &Part, tokens: u32) -> usize {
    let window_bytes = (tokens as usize).saturating_mul(BYTES_PER_TOKEN);
    let caller_bytes = spec.claims().map(str::len).sum::<usize>() + spec.question.background.len();
    let answer_bytes = ANSWER_BYTES.min(window_bytes / 4);
    window_bytes.saturating_sub(part.bytes() + caller_bytes + OWN_TEXT_BYTES + answer_bytes)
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
        let full = WindowFit::new(&spec, part, None);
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
            let fit = WindowFit::new(&spec, part, window);
            assert_eq!(fit.rules, rules, "{window:?}");
            assert_eq!(
                fit.for_review().map(|allowance| allowance.bytes / KB),
                review_kb,
                "{window:?}"
            );
            assert_eq!(fit.shortfall(&full, &spec).as_deref(), shortfall, "{window:?}");
        }
    }

    #[test]
    fn commit_messages_take_their_room_from_the_lookups() {
        let review_kb = |commits_kb: usize| {
            let commits = Admitted::derived("x".repeat(commits_kb * KB));
            let spec = Spec { commits, ..deep_spec() };
            let fit = WindowFit::new(&spec, &parts::split(&spec.change)[0], Some(32_000));
            fit.for_review().unwrap().bytes / KB
        };
        assert_eq!(review_kb(0) - review_kb(30), 20);
        assert_eq!(review_kb(100), review_kb(0), "messages that don't fit are left out");
    }
}
