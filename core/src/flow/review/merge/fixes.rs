//! Compares two findings by their fixes. Reviewers describe one fault in many ways, but tend to fix
//! it in the same way.

use std::collections::BTreeSet;
use std::ops::Range;

use super::names;
use crate::lookup::without_whitespace;
use crate::parse::finding::Finding;

/// The fraction of their tokens that two rewrites of one line must share to be the same fix.
const MIN_SHARED_FRACTION: f32 = 0.6;

/// What two fixes say about whether their findings are one fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixLikeness {
    /// The fixes are the same, so the fault is.
    Same,
    /// The fixes change different parts of one line, so the faults probably differ.
    Apart,
    /// The fixes say nothing either way.
    Unknown,
}

/// A finding's fix, in the forms in which it is compared.
pub struct ComparableFix<'a> {
    finding: &'a Finding,
    /// Each edit's file, line and new code without whitespace.
    edits: Vec<(&'a str, u32, String)>,
    /// How the fix rewrites the finding's own line, if that is all that it does.
    rewrite: Option<Rewrite<'a>>,
    /// The calls that the finding's suggestion asks for, and that its line does not make yet. Each
    /// is a name with its arguments.
    calls: BTreeSet<(&'a str, String)>,
}

/// The difference between a line and its replacement, in tokens.
struct Rewrite<'a> {
    /// The range of the old line's tokens that is replaced.
    span: Range<usize>,
    /// The tokens that are in the replaced range, and not in its replacement.
    removed: BTreeSet<&'a str>,
    /// The tokens that are in the replacement, and were not in the replaced range.
    added: BTreeSet<&'a str>,
}

impl<'a> ComparableFix<'a> {
    /// Extracts the edits, the rewrite of the finding's line and the suggested calls from
    /// `finding`.
    pub fn new(finding: &'a Finding) -> Self {
        let edits = finding
            .edits
            .iter()
            .map(|edit| (&*edit.file, edit.line, without_whitespace(&edit.new)));

        let line =
            if finding.code.text.is_empty() { &finding.evidence } else { &finding.code.text };
        let new = match &finding.edits[..] {
            [] => &finding.replacement,
            [edit] if without_whitespace(&edit.old) == without_whitespace(line) => &edit.new,
            _ => "",
        };

        // A name that the line has, or that the title gives as the fault's location, is no new
        // call.
        let names_in_line: BTreeSet<_> = names::split(line).collect();
        let title: Vec<_> = names::split(&finding.title).collect();
        let subject = names::after_in(&title, super::words::is_linking);
        let suggestion = &finding.suggestion;
        let call = |(at, _)| {
            let name =
                suggestion[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
            Some((name, without_whitespace(suggestion[at..].split(')').next()?)))
        };
        let calls = suggestion.match_indices('(').filter_map(call).filter(|(name, _)| {
            !name.is_empty() && !names_in_line.contains(name) && !subject.contains(name)
        });

        Self {
            finding,
            edits: edits.collect(),
            rewrite: Rewrite::new(line, new),
            calls: calls.collect(),
        }
    }

    /// Compares two fixes. Equal edits are the same fix. Otherwise the findings must be on one
    /// line, and are compared by their rewrites of it, or else by the calls that they suggest.
    pub fn likeness(&self, other: &Self) -> FixLikeness {
        if !self.edits.is_empty() && self.edits == other.edits {
            return FixLikeness::Same;
        }

        let is_same_line =
            self.finding.file == other.finding.file && self.finding.line == other.finding.line;
        if self.finding.line.is_none() || !is_same_line {
            return FixLikeness::Unknown;
        }
        match (&self.rewrite, &other.rewrite) {
            (Some(ours), Some(theirs)) => ours.likeness(theirs),
            _ if !self.calls.is_empty() && self.calls == other.calls => FixLikeness::Same,
            _ => FixLikeness::Unknown,
        }
    }
}

impl<'a> Rewrite<'a> {
    /// Compares the line `old` with its replacement `new`, leaving out the tokens that both start
    /// and end with. Returns None if `new` is empty, or changes nothing.
    fn new(old: &'a str, new: &'a str) -> Option<Self> {
        let old = tokens(old);
        let new = tokens(new);
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(a, b)| a == b).count();
        let span = start..old.len() - end;
        let before = BTreeSet::from_iter(old[span.clone()].iter().copied());
        let after = BTreeSet::from_iter(new[start..new.len() - end].iter().copied());

        // If the tokens are only reordered, all of them count as added.
        let is_reordered = before == after;
        let added = if is_reordered { after.clone() } else { &after - &before };
        (!new.is_empty() && old != new).then(|| Self { span, removed: &before - &after, added })
    }

    /// Compares two rewrites of one line. They are apart if their ranges neither overlap nor touch,
    /// and the same if they remove and add mostly the same tokens.
    fn likeness(&self, other: &Self) -> FixLikeness {
        if self.span.end < other.span.start || other.span.end < self.span.start {
            return FixLikeness::Apart;
        }
        let pairs = [(&self.removed, &other.removed), (&self.added, &other.added)];
        let shared: usize = pairs.iter().map(|(a, b)| a.intersection(b).count()).sum();
        let all: usize = pairs.iter().map(|(a, b)| a.union(b).count()).sum();

        // Symbols are shared by chance, so one rewrite must add all the names that the other adds.
        let added_names = |rewrite: &Self| {
            BTreeSet::from_iter(
                rewrite.added.iter().copied().filter(|token| token.contains(char::is_alphanumeric)),
            )
        };
        let ours = added_names(self);
        let theirs = added_names(other);
        let has_same_names = ours.is_subset(&theirs) || theirs.is_subset(&ours);
        let is_same = has_same_names && shared as f32 >= MIN_SHARED_FRACTION * all as f32;
        if is_same { FixLikeness::Same } else { FixLikeness::Unknown }
    }
}

/// Splits `code` into names, numbers and single symbols, and drops whitespace.
fn tokens(code: &str) -> Vec<&str> {
    let is_symbol = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces = code.split_inclusive(is_symbol).flat_map(|piece| {
        let name = piece.trim_end_matches(is_symbol);
        [name, &piece[name.len()..]]
    });
    pieces.filter(|token| !token.trim().is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_edit_at_another_place_in_the_line_is_another_fix() {
        let line = "if age > limit and size > most:";
        let first = Rewrite::new(line, "if age >= limit and size > most:").unwrap();
        let second = Rewrite::new(line, "if age > limit and size >= most:").unwrap();
        assert!(matches!(first.likeness(&first), FixLikeness::Same));
        assert!(matches!(first.likeness(&second), FixLikeness::Apart));
    }
}
