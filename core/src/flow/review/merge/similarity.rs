//! How alike every two findings are, by their words, their place and their fix.

use std::collections::HashMap;

use super::Sourced;
use super::clustering::{NEVER, Scores};
use super::fixes::{Fix, Likeness};
use super::words::{Bag, Text, Vocabulary, WordId, Words};
use crate::IsStopped;
use crate::read::finding::Finding;

/// Turns a strictness, or the cosine of two titles, into a score: 0.65 becomes 0.30.
const SCALE: f32 = 2.8;
/// Each text counts as if it had this many more words of its own, so that a word or two in common
/// is not enough to join two short texts.
const UNSHARED_WORDS: f32 = 3.0;
const UNSHARED_OF_FAULT: f32 = 5.0;
/// How many times over the names of a place can raise a score.
const MOST_FROM_NAMES: f32 = 8.0;
const NEAR_LINES: u32 = 3;
const FAR_LINES: u32 = 50;

pub fn lowest_score(strictness: f32) -> f32 {
    // Identical titles must pass at 1 despite rounding, and unrelated ones fail at 0.
    strictness.powf(SCALE).clamp(1e-4, 1.0 - 1e-4)
}

pub fn scores(findings: &[Sourced<'_>], is_stopped: IsStopped) -> Option<Scores> {
    let mut vocabulary = Vocabulary::new();
    let words: Vec<Words> = findings.iter().map(|(_, found)| vocabulary.read(found)).collect();
    let (mut wholes, mut faults) =
        (Wordings::new(UNSHARED_WORDS), Wordings::new(UNSHARED_OF_FAULT));
    let fixes: Vec<_> = findings.iter().map(|(_, finding)| Fix::of(finding)).collect();
    let mut scores = Scores::new(findings.len());
    for (index, ((source, finding), ours)) in findings.iter().zip(&words).enumerate() {
        if is_stopped() {
            return None;
        }
        let wordings = wholes.push(&ours.whole).zip(faults.push(&ours.fault));
        for (other, (whole, fault)) in wordings.enumerate() {
            let ((other_source, other_finding), theirs) = (findings[other], &words[other]);
            let by_words = |factor: f32| {
                let has_lines = finding.line.is_some() && other_finding.line.is_some();
                factor * likeness([ours, theirs], whole, fault, has_lines)
            };
            let factor = place_factor(finding, other_finding);
            // A reviewer that lists two findings means two.
            if *source == other_source {
                scores.set(index, other, NEVER);
                continue;
            }
            let score = match fixes[index].likeness(&fixes[other]) {
                Likeness::Same => 1.0 + by_words(1.0),
                Likeness::Apart => factor.map_or(NEVER, |factor| by_words(factor / 2.0)),
                Likeness::Unknown => factor.map_or(NEVER, by_words),
            };
            scores.set(index, other, score);
        }
    }
    Some(scores)
}

/// `whole` is how alike the wordings are, and `fault` the same without the names of the place.
fn likeness([a, b]: [&Words; 2], whole: f32, fault: f32, has_lines: bool) -> f32 {
    if whole == 0.0 {
        return 0.0;
    }
    let kinds = a.kind.likeness(&b.kind);
    if a.whole.all == b.whole.all {
        return whole * kinds.max(0.5);
    }
    let wording = if a.restates(b) || b.restates(a) {
        whole
    } else if has_lines || a.headline.is_short && b.headline.is_short {
        whole.min(fault)
    } else {
        // In long sentences with no line, names are the best sign of a place, but never enough.
        whole.min(fault * MOST_FROM_NAMES)
    };
    wording * kinds * if a.is_about_something_else_than(b) { 0.5 } else { 1.0 }
}

/// Gives each new text's likeness to all those before it: by its title, or else by all its words.
struct Wordings {
    titles: Cosines,
    texts: Cosines,
}

impl Wordings {
    fn new(padding: f32) -> Self {
        Self { titles: Cosines::new(0.0), texts: Cosines::new(padding) }
    }

    fn push(&mut self, text: &Text) -> impl Iterator<Item = f32> + use<> {
        let cosines = self.titles.push(&text.title).into_iter().zip(self.texts.push(&text.all));
        // The power is slow, and only matters where it could beat the text's score.
        cosines
            .map(|(title, all)| if title * title > all { title.powf(SCALE).max(all) } else { all })
    }
}

/// `None` for findings in different files, or on two copies of one line, which each need a fix.
fn place_factor(a: &Finding, b: &Finding) -> Option<f32> {
    let are_copies = a.line != b.line && !a.code.text.is_empty() && a.code.text == b.code.text;
    if are_copies || a.file.is_some() && b.file.is_some() && a.file != b.file {
        return None;
    }
    Some(match a.line.zip(b.line).map(|(a, b)| a.abs_diff(b)) {
        Some(distance) if distance <= NEAR_LINES => 1.25,
        Some(distance) if distance > FAR_LINES => 0.25,
        _ => 1.0,
    })
}

/// An inverted index that gives each new text's cosine with all those before it.
struct Cosines {
    padding: f32,
    texts: usize,
    postings: HashMap<WordId, Vec<(usize, f32)>>,
}

impl Cosines {
    fn new(padding: f32) -> Self {
        Self { padding, texts: 0, postings: HashMap::new() }
    }

    fn push(&mut self, bag: &Bag) -> Vec<f32> {
        let length =
            (bag.iter().map(|(_, weight)| weight * weight).sum::<f32>() + self.padding).sqrt();
        let mut cosines = vec![0.0; self.texts];
        for (word, weight) in bag {
            let (weight, postings) = (weight / length, self.postings.entry(*word).or_default());
            for (text, other_weight) in postings.iter() {
                cosines[*text] += weight * other_weight;
            }
            postings.push((self.texts, weight));
        }
        self.texts += 1;
        cosines
    }
}
