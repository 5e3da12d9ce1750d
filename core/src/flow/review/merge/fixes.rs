//! Compares two findings by their fixes. Reviewers word one fault in many ways, and mend it alike.

use std::collections::BTreeSet;
use std::ops::Range;

use super::names;
use crate::look::squeezed;
use crate::read::finding::Finding;

/// How much of two changes to one line must be the same for them to be one fix.
const LEAST_SHARED: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// They change different parts of one line.
    Apart,
    Unknown,
}

pub struct Fix<'a> {
    finding: &'a Finding,
    /// Each edit's file, line and new code.
    edits: Vec<(&'a str, u32, String)>,
    /// What it does to the finding's own line, if it does no more.
    rewrite: Option<Rewrite<'a>>,
    /// The calls that its suggestion asks for, and that the line does not make yet. Each is a name
    /// with its arguments.
    calls: BTreeSet<(&'a str, String)>,
}

struct Rewrite<'a> {
    /// The places of the tokens that it replaces.
    span: Range<usize>,
    removed: BTreeSet<&'a str>,
    added: BTreeSet<&'a str>,
}

impl<'a> Fix<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let edits = finding.edits.iter().map(|it| (&*it.file, it.line, squeezed(&it.new)));
        let line =
            if finding.code.text.is_empty() { &finding.evidence } else { &finding.code.text };
        let new = match &finding.edits[..] {
            [] => &finding.replacement,
            [edit] if squeezed(&edit.old) == squeezed(line) => &edit.new,
            _ => "",
        };
        let named: BTreeSet<_> = names::split(line).collect();
        let title: Vec<_> = names::split(&finding.title).collect();
        let place = names::after_in(&title, super::words::is_linking);
        let suggestion = &finding.suggestion;
        let call = |(at, _)| {
            let name =
                suggestion[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
            Some((name, squeezed(suggestion[at..].split(')').next()?)))
        };
        let calls = suggestion
            .match_indices('(')
            .filter_map(call)
            .filter(|(name, _)| !name.is_empty() && !named.contains(name) && !place.contains(name));
        Self {
            finding,
            edits: edits.collect(),
            rewrite: Rewrite::new(line, new),
            calls: calls.collect(),
        }
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        if !self.edits.is_empty() && self.edits == other.edits {
            return Likeness::Same;
        }
        let place = |fix: &Self| (fix.finding.file.as_deref(), fix.finding.line);
        if self.finding.line.is_none() || place(self) != place(other) {
            return Likeness::Unknown;
        }
        match (&self.rewrite, &other.rewrite) {
            (Some(ours), Some(theirs)) => ours.likeness(theirs),
            _ if !self.calls.is_empty() && self.calls == other.calls => Likeness::Same,
            _ => Likeness::Unknown,
        }
    }
}

impl<'a> Rewrite<'a> {
    /// None if `new` is empty, or changes nothing.
    fn new(old: &'a str, new: &'a str) -> Option<Self> {
        let (old, new) = (tokens(old), tokens(new));
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(a, b)| a == b).count();
        let span = start..old.len() - end;
        let before = BTreeSet::from_iter(old[span.clone()].iter().copied());
        let after = BTreeSet::from_iter(new[start..new.len() - end].iter().copied());
        // Tokens that are only put in another order are the whole of the change.
        let is_reordered = before == after;
        let added = if is_reordered { after.clone() } else { &after - &before };
        (!new.is_empty() && old != new).then(|| Self { span, removed: &before - &after, added })
    }

    fn likeness(&self, other: &Self) -> Likeness {
        if self.span.end < other.span.start || other.span.end < self.span.start {
            return Likeness::Apart;
        }
        let pairs = [(&self.removed, &other.removed), (&self.added, &other.added)];
        let shared: usize = pairs.iter().map(|(a, b)| a.intersection(b).count()).sum();
        let all: usize = pairs.iter().map(|(a, b)| a.union(b).count()).sum();
        // Signs are shared by chance, so one side must have all of the other's names.
        let names = |it: &Self| {
            BTreeSet::from_iter(
                it.added.iter().copied().filter(|it| it.contains(char::is_alphanumeric)),
            )
        };
        let (ours, theirs) = (names(self), names(other));
        let has_same_names = ours.is_subset(&theirs) || theirs.is_subset(&ours);
        let is_same = has_same_names && shared as f32 >= LEAST_SHARED * all as f32;
        if is_same { Likeness::Same } else { Likeness::Unknown }
    }
}

/// Each name or number, and each sign alone.
fn tokens(code: &str) -> Vec<&str> {
    let is_sign = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces = code.split_inclusive(is_sign).flat_map(|piece| {
        let name = piece.trim_end_matches(is_sign);
        [name, &piece[name.len()..]]
    });
    pieces.filter(|token| !token.trim().is_empty()).collect()
}
