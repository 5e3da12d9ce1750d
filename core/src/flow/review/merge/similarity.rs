//! Scores how alike every two findings are, by their words, their location and their fix.
//! `clustering` groups the findings by these scores.

use std::collections::HashMap;

use super::Sourced;
use super::clustering::{NEVER, Scores};
use super::fixes::{ComparableFix, FixLikeness};
use super::words::{Bag, FindingWords, Vocabulary, WeightedText, WordId};
use crate::IsStopped;
use crate::parse::finding::Finding;

/// The exponent that turns a strictness, or the cosine of two titles, into a score: 0.65 becomes
/// 0.30.
const SCALE: f32 = 2.8;
/// Each text counts as if it had this many more words of its own, so that a word or two in common
/// is not enough to join two short texts.
const UNSHARED_WORDS: f32 = 3.0;
/// The same as [`UNSHARED_WORDS`], for a text without the words that name its location.
const UNSHARED_FAULT_WORDS: f32 = 5.0;
/// The greatest factor by which shared names of a location can raise a score.
const MAX_FACTOR_FROM_NAMES: f32 = 8.0;
/// Findings at most this many lines apart score higher.
const NEAR_LINES: u32 = 3;
/// Findings more than this many lines apart score much lower.
const FAR_LINES: u32 = 50;

/// Returns the lowest score at which two findings merge under this `strictness`.
pub fn lowest_score(strictness: f32) -> f32 {
    // Identical titles must pass at 1 despite rounding, and unrelated ones fail at 0.
    strictness.powf(SCALE).clamp(1e-4, 1.0 - 1e-4)
}

/// Scores every pair of `findings`. Returns None if the run is cancelled on the way.
///
/// Two findings of one reviewer can never merge. Two with the same fix score at least 1. Any
/// other pair scores by its words, scaled by how near its locations are.
pub fn scores(findings: &[Sourced<'_>], is_stopped: IsStopped) -> Option<Scores> {
    let mut vocabulary = Vocabulary::new();
    let words: Vec<FindingWords> =
        findings.iter().map(|(_, found)| vocabulary.read(found)).collect();
    let mut wholes = TextIndex::new(UNSHARED_WORDS);
    let mut faults = TextIndex::new(UNSHARED_FAULT_WORDS);
    let fixes: Vec<_> = findings.iter().map(|(_, finding)| ComparableFix::new(finding)).collect();

    let mut scores = Scores::new(findings.len());
    for (index, ((source, finding), ours)) in findings.iter().zip(&words).enumerate() {
        if is_stopped() {
            return None;
        }

        let wordings = wholes.push(&ours.whole).zip(faults.push(&ours.fault));
        for (other, (whole, fault)) in wordings.enumerate() {
            let (other_source, other_finding) = findings[other];
            let theirs = &words[other];
            let by_words = |factor: f32| {
                let has_lines = finding.line.is_some() && other_finding.line.is_some();
                factor * word_likeness([ours, theirs], whole, fault, has_lines)
            };
            let factor = location_factor(finding, other_finding);

            // A reviewer that lists two findings means two.
            if *source == other_source {
                scores.set(index, other, NEVER);
                continue;
            }
            let score = match fixes[index].likeness(&fixes[other]) {
                FixLikeness::Same => 1.0 + by_words(1.0),
                FixLikeness::Apart => factor.map_or(NEVER, |factor| by_words(factor / 2.0)),
                FixLikeness::Unknown => factor.map_or(NEVER, by_words),
            };
            scores.set(index, other, score);
        }
    }
    Some(scores)
}

/// Scores two findings by their words, from 0 to 1.
///
/// `whole` is the similarity of their full texts, and `fault` is the same without the words that
/// name a location. `has_lines` is true if both have a line number. Shared names of a location
/// alone are not enough, and a different kind of fault or a different subject lowers the score.
fn word_likeness([a, b]: [&FindingWords; 2], whole: f32, fault: f32, has_lines: bool) -> f32 {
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
        whole.min(fault * MAX_FACTOR_FROM_NAMES)
    };
    wording * kinds * if a.is_about_something_else_than(b) { 0.5 } else { 1.0 }
}

/// Compares each new finding's text with all those before it, by title and by all its words.
struct TextIndex {
    titles: CosineIndex,
    texts: CosineIndex,
}

impl TextIndex {
    /// Returns an empty index. Each full text counts as if it had `padding` more words of its own.
    fn new(padding: f32) -> Self {
        Self { titles: CosineIndex::new(0.0), texts: CosineIndex::new(padding) }
    }

    /// Adds `text`, and returns its similarity to each earlier text in order. That is the better of
    /// two scores: the titles' cosine raised to [`SCALE`], and the cosine of all the words.
    fn push(&mut self, text: &WeightedText) -> impl Iterator<Item = f32> + use<> {
        let cosines = self.titles.push(&text.title).into_iter().zip(self.texts.push(&text.all));
        // The power is slow, and only matters where it could beat the text's score.
        cosines
            .map(|(title, all)| if title * title > all { title.powf(SCALE).max(all) } else { all })
    }
}

/// Returns the factor by which two findings' locations raise or lower their score. Returns None if
/// their words alone must never merge them: they are in different files, or on two copies of one
/// line, each of which needs its own fix.
fn location_factor(a: &Finding, b: &Finding) -> Option<f32> {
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

/// An inverted index that gives each new text's cosine similarity with all those before it.
struct CosineIndex {
    /// This is added to each text's squared length, as if the text had more words of its own.
    padding: f32,
    /// How many texts have been added.
    texts: usize,
    /// For each word, the texts that have it, each with the word's normalized weight there.
    postings: HashMap<WordId, Vec<(usize, f32)>>,
}

impl CosineIndex {
    fn new(padding: f32) -> Self {
        Self { padding, texts: 0, postings: HashMap::new() }
    }

    /// Adds a text, given as a `bag` of weighted words, and returns its cosine with each earlier
    /// text in order.
    fn push(&mut self, bag: &Bag) -> Vec<f32> {
        let length =
            (bag.iter().map(|(_, weight)| weight * weight).sum::<f32>() + self.padding).sqrt();
        let mut cosines = vec![0.0; self.texts];
        for (word, weight) in bag {
            let weight = weight / length;
            let postings = self.postings.entry(*word).or_default();
            for (text, other_weight) in postings.iter() {
                cosines[*text] += weight * other_weight;
            }
            postings.push((self.texts, weight));
        }
        self.texts += 1;
        cosines
    }
}
