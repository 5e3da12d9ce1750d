//! Makes and matches the ids by which people and later reviews name a finding, a secret or an
//! unread file.
//!
//! The `dismiss` command is given nothing but an id, so a finding's id encodes all that tells its
//! fault from another: see [`FaultId`]. People keep ids in their repositories, so they are a stored
//! format, and the same input must always give the same id. The "first format" is that of version
//! 0.1.0, whose ids name only a line of code.

#[cfg(test)]
mod tests;

use std::fmt;

use super::ReviewFinding;
use super::merge::TitleWords;
use crate::change::{ChangedFile, Secret};
use crate::lookup::without_whitespace;
use crate::parse::finding::{Severity, Spot};
use crate::text::{DIGEST_DIGITS, LONG_DIGEST_DIGITS, digest, long_digest};

/// What an id names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    Finding,
    /// The values that the secret check found in one file.
    Secret,
    /// One version of a file that no model could read.
    UnreadFile,
}

/// The prefix of a first-format id for a finding that quotes no code. None of the three prefixes is
/// a hex digit, so they can't be confused with the hash that follows.
const UNQUOTED_PREFIX: char = 'x';
/// The prefix of a secret's id.
const SECRET_PREFIX: char = 's';
/// The prefix of an unread file's id.
const UNREAD_PREFIX: char = 'u';

/// The letter that stands for each grade in an id.
const GRADE_LETTERS: [(Severity, char); 5] = [
    (Severity::Critical, 'c'),
    (Severity::High, 'h'),
    (Severity::Ungraded, 'u'),
    (Severity::Medium, 'm'),
    (Severity::Low, 'l'),
];
/// How many key words of its title an id holds.
const KEY_WORDS: usize = 4;
/// A reworded finding must have this many of the key words, or all of them if there are fewer.
const KEY_WORDS_NEEDED: usize = 3;

/// A small hash, written as two base-36 digits. Zero means that the tag is absent.
type Tag = u32;
const RADIX: u32 = 36;
const TAG_COUNT: u32 = RADIX * RADIX;

/// A finding's id: twelve hex digits for its anchor, a letter for its grade, and seven tags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultId {
    /// A hash of the file, the line's code and the category.
    anchor: String,
    grade: Severity,
    /// Which copy of the line the finding is on. The tag is odd if the file has no other copy.
    copy: Tag,
    /// A hash of the title's word stems.
    title: Tag,
    /// A hash of the fix's new code, or 0 if there is no fix.
    fix: Tag,
    /// A hash of each of the title's key words, sorted, with 0 for any that the title lacks.
    key_words: [Tag; KEY_WORDS],
}

/// Returns what kind of thing the id `text` names, in any format, or None if it is not an id.
pub fn kind_of(text: &str) -> Option<IdKind> {
    if FaultId::parse(text).is_some() {
        return Some(IdKind::Finding);
    }

    let (kind, rest) = match text.chars().next()? {
        UNQUOTED_PREFIX => (IdKind::Finding, &text[1..]),
        SECRET_PREFIX => (IdKind::Secret, &text[1..]),
        UNREAD_PREFIX => (IdKind::UnreadFile, &text[1..]),
        _ => (IdKind::Finding, text),
    };

    let (digits, number) = rest.split_once('-').unwrap_or((rest, "1"));
    let length = if kind == IdKind::UnreadFile { LONG_DIGEST_DIGITS } else { DIGEST_DIGITS };
    (is_hex(digits, length) && number.parse::<u32>().is_ok()).then_some(kind)
}

/// The fewest characters that are taken for the start of an id, so that a word such as "a" is not.
pub const SHORTEST_ID_PREFIX: usize = 4;
/// The same for a word of only letters or only numerals, such as `dead` or `5000`.
const SHORTEST_UNMIXED_PREFIX: usize = 8;

/// Returns true if `word` looks like the start of an id, and not like a word or a small number.
pub fn looks_like_short_id(word: &str) -> bool {
    let digits = word.strip_prefix([UNQUOTED_PREFIX, SECRET_PREFIX, UNREAD_PREFIX]).unwrap_or(word);
    // An id goes on with other characters after its first digest.
    if !digits.chars().take(DIGEST_DIGITS).all(|digit| digit.is_ascii_hexdigit()) {
        return false;
    }
    // The leading letter is no part of the mix, or `u128` and `x509` would pass for ids.
    let is_mixed = digits.contains(char::is_numeric) && digits.contains(char::is_alphabetic);
    let shortest = if is_mixed { SHORTEST_ID_PREFIX } else { SHORTEST_UNMIXED_PREFIX };
    word.len() >= shortest
}

/// Returns true if `text` is exactly `length` hex digits.
fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns true if a comment that was posted under `id` is about `finding`: the same fault, at a
/// grade no worse than it was then. An id in another format matches if the finding's id starts with
/// it.
pub fn is_about(id: &str, finding: &ReviewFinding) -> bool {
    match FaultId::parse(id) {
        Some(named) => named.grade.is_at_least(finding.severity) && named.is_fault_of(finding),
        None => finding.id.starts_with(id) && kind_of(id).is_some(),
    }
}

/// Returns the finding that has exactly this `id`, or else the first one that a comment posted
/// under `id` is about.
pub fn find<'a>(id: &str, findings: &'a [ReviewFinding]) -> Option<&'a ReviewFinding> {
    findings
        .iter()
        .find(|finding| finding.id == id)
        .or_else(|| findings.iter().find(|finding| is_about(id, finding)))
}

/// Returns the id of an unread file. `patches` are the change's entries for its path. The id
/// changes with the file's contents, so accepting one version does not accept a later one.
pub(super) fn of_unread(patches: &[&ChangedFile]) -> String {
    let versions = Vec::from_iter(patches.iter().map(|file| file.version.as_str()));
    format!("{UNREAD_PREFIX}{}", long_digest(&versions))
}

/// Returns the id of a file's secrets. It changes with their values, so dismissing a false alarm
/// lets no later key through. A secret that version 0.1.0 saved has no fingerprint, and gets the id
/// that it had then, which depends only on the path.
pub(super) fn of_secret(secret: &Secret) -> String {
    match &secret.fingerprint {
        Some(fingerprint) => format!("{SECRET_PREFIX}{fingerprint}"),
        None => {
            let hash = digest(&[&secret.path, "a secret is being committed", "0", "security"]);
            format!("{UNQUOTED_PREFIX}{hash}")
        }
    }
}

/// Returns the finding's id in the first format, without the suffix such as `-2` that all but the
/// worst finding on a line got. `copies_above` is how many lines identical to the finding's own are
/// above it in the file.
pub(super) fn in_first_format(finding: &ReviewFinding, copies_above: u32) -> String {
    let file = finding.file.as_deref().unwrap_or_default();
    let code = &finding.code;
    let about =
        if code.is_empty() { finding.title.to_lowercase() } else { without_whitespace(code) };
    let mut id = digest(&[file, &about, &copies_above.to_string(), &finding.category]);
    if code.is_empty() || finding.evidence.is_empty() {
        id.insert(0, UNQUOTED_PREFIX);
    }
    id
}

/// Hashes `parts` to a tag, which is never 0.
fn tag(parts: &[&str]) -> Tag {
    let number = u64::from_str_radix(&digest(parts), 16).unwrap_or_default();
    1 + (number % u64::from(TAG_COUNT - 1)) as Tag
}

impl FaultId {
    /// Computes the id of `finding`. `spot` says which copy of its line it is on.
    ///
    /// A finding with no line of code is tied to `surroundings`, a hash of the diff around it, so
    /// that its id lapses when that diff changes.
    pub(super) fn new(finding: &ReviewFinding, spot: Option<&Spot>, surroundings: &str) -> Self {
        let file = finding.file.as_deref().unwrap_or_default();
        let code = without_whitespace(&finding.code);
        let about = if code.is_empty() { surroundings } else { &code };

        let Spot { scope, index, count, is_only } = spot.cloned().unwrap_or_default();
        let copy = tag(&[&scope, &index.to_string(), &count.to_string()]);

        let wording = TitleWords::from_title(&finding.title, &finding.code);
        let mut key_words = [0; KEY_WORDS];
        for (slot, word) in key_words.iter_mut().zip(&wording.key_words) {
            *slot = tag(&[word]);
        }
        key_words.sort();

        let fix =
            Vec::from_iter(finding.fix.iter().map(|edit| without_whitespace(&edit.new))).join("\n");
        Self {
            anchor: digest(&[file, about, "0", &finding.category]),
            grade: finding.severity,
            // The lowest bit is replaced by whether the line is the only copy.
            copy: copy / 2 * 2 + Tag::from(is_only),
            title: tag(&[&wording.all.join(" ")]),
            fix: if finding.fix.is_empty() { 0 } else { tag(&[&fix]) },
            key_words,
        }
    }

    /// Parses an id in today's format. Returns None for an id of another kind or format.
    pub fn parse(text: &str) -> Option<Self> {
        let (anchor, rest) = text.split_at_checked(DIGEST_DIGITS)?;
        let (grade, _) = GRADE_LETTERS.into_iter().find(|(_, letter)| rest.starts_with(*letter))?;
        let digits: Vec<_> =
            rest.chars().skip(1).map(|digit| digit.to_digit(RADIX)).collect::<Option<_>>()?;
        let (pairs, []) = digits.as_chunks() else { return None };
        let tags = Vec::from_iter(pairs.iter().map(|[high, low]| high * RADIX + low));
        let (&[copy, title, fix], key_words) = tags.split_first_chunk()?;
        let key_words = key_words.try_into().ok()?;
        let id = Self { anchor: anchor.into(), grade, copy, title, fix, key_words };
        is_hex(anchor, DIGEST_DIGITS).then_some(id)
    }

    /// Returns the grade that the finding had when it got this id.
    pub fn grade(&self) -> Severity {
        self.grade
    }

    pub(super) fn with_grade(self, grade: Severity) -> Self {
        Self { grade, ..self }
    }

    /// Returns the id with its title's tag replaced by a hash of `text`. This separates two
    /// findings whose ids are otherwise the same.
    pub(super) fn told_apart_by(self, text: &str) -> Self {
        Self { title: tag(&[text]), ..self }
    }

    /// Returns true if `finding` reports this id's fault, whatever its grade.
    pub(super) fn is_fault_of(&self, finding: &ReviewFinding) -> bool {
        self.likeness(finding).is_some()
    }

    /// Scores how closely `finding` matches this id, where a greater number is a closer match.
    /// Returns None if it is another fault.
    ///
    /// The finding must have the same anchor and be on the same copy of the line. It must also have
    /// the same title, the same fix or this id's key words, which rank in that order.
    pub(super) fn likeness(&self, finding: &ReviewFinding) -> Option<usize> {
        let other = Self::parse(&finding.id)?;
        let is_only = |id: &Self| id.copy % 2 == 1;
        let is_same_copy = self.copy / 2 == other.copy / 2 || is_only(self) && is_only(&other);
        if self.anchor != other.anchor || !is_same_copy {
            return None;
        }

        let has_same_title = (self.title, self.key_words) == (other.title, other.key_words);
        let has_same_fix = self.fix != 0 && self.fix == other.fix;
        let has_key_words = self.has_key_words_in(finding);
        let likeness = 4 * usize::from(has_same_title)
            + 2 * usize::from(has_same_fix)
            + usize::from(has_key_words);
        (likeness > 0).then_some(likeness)
    }

    /// Returns true if any reviewer's version of `finding` has enough of this id's key words in its
    /// title and description, at least half of that number in the title.
    ///
    /// An id with a single key word never matches, since one word in common is too little. Words
    /// that only a description mentions are too little as well.
    fn has_key_words_in(&self, finding: &ReviewFinding) -> bool {
        let key_words =
            Vec::from_iter(self.key_words.into_iter().filter(|key_word| *key_word != 0));
        let hits = |text: &str| {
            let text_tags = Vec::from_iter(TitleWords::words(text).iter().map(|word| tag(&[word])));
            key_words.iter().filter(|word| text_tags.contains(word)).count()
        };

        let versions = finding.members.iter().map(|member| (&member.title, &member.description));
        let mut versions = versions.chain([(&finding.title, &finding.description)]);
        key_words.len() > 1
            && versions.any(|(title, description)| {
                let needed = key_words.len().min(KEY_WORDS_NEEDED);
                2 * hits(title) >= needed && hits(&format!("{title} {description}")) >= needed
            })
    }
}

impl fmt::Display for FaultId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = GRADE_LETTERS
            .into_iter()
            .filter(|(grade, _)| *grade == self.grade)
            .map(|(_, letter)| letter);
        let tags = [self.copy, self.title, self.fix].into_iter().chain(self.key_words);
        let digits = tags.flat_map(|tag| [tag / RADIX, tag % RADIX]);
        let rest = letter.chain(digits.filter_map(|digit| char::from_digit(digit, RADIX)));
        write!(f, "{}{}", self.anchor, String::from_iter(rest))
    }
}
