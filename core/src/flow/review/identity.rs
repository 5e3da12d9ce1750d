//! The ids by which people and later reviews name a finding or an unread file.
//!
//! `dismiss` has nothing but the id, so a finding's id holds all that tells its fault from another:
//! see [`FaultId`].

#[cfg(test)]
mod tests;

use std::fmt;

use super::ReviewFinding;
use super::merge::Wording;
use crate::change::{ChangedFile, Secret};
use crate::look::squeezed;
use crate::read::finding::{Severity, Spot};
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

/// In the first format, a finding that quotes no code. No hex digit is one of these letters.
const UNQUOTED: char = 'x';
const SECRET: char = 's';
const UNREAD: char = 'u';

const GRADES: [(Severity, char); 5] = [
    (Severity::Critical, 'c'),
    (Severity::High, 'h'),
    (Severity::Ungraded, 'u'),
    (Severity::Medium, 'm'),
    (Severity::Low, 'l'),
];
const KEY_WORDS: usize = 4;
/// A rewording must have so many of the key words, or all of them if there are fewer.
const KEY_WORDS_NEEDED: usize = 3;

/// A digest in two letters or digits. Zero stands for nothing.
type Tag = u32;
const RADIX: u32 = 36;
const TAGS: u32 = RADIX * RADIX;

/// A finding's id: twelve hex digits, a letter for its grade, and seven tags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultId {
    /// A digest of the file, the line's code and the category.
    anchor: String,
    grade: Severity,
    /// Which copy of the line it is. The tag is odd if the file has no other.
    copy: Tag,
    title: Tag,
    fix: Tag,
    key_words: [Tag; KEY_WORDS],
}

/// None if `text` is no id.
pub fn kind_of(text: &str) -> Option<IdKind> {
    if FaultId::parse(text).is_some() {
        return Some(IdKind::Finding);
    }
    let (kind, rest) = match text.chars().next()? {
        UNQUOTED => (IdKind::Finding, &text[1..]),
        SECRET => (IdKind::Secret, &text[1..]),
        UNREAD => (IdKind::UnreadFile, &text[1..]),
        _ => (IdKind::Finding, text),
    };
    let (digits, number) = rest.split_once('-').unwrap_or((rest, "1"));
    let length = if kind == IdKind::UnreadFile { LONG_DIGEST_DIGITS } else { DIGEST_DIGITS };
    (is_hex(digits, length) && number.parse::<u32>().is_ok()).then_some(kind)
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Whether a comment that was posted under `id` is about `finding`, at its present grade.
pub fn is_about(id: &str, finding: &ReviewFinding) -> bool {
    match FaultId::parse(id) {
        Some(named) => named.grade <= finding.severity && named.is_fault_of(finding),
        None => finding.id.starts_with(id) && kind_of(id).is_some(),
    }
}

/// The one of `findings` that has this `id`, or else one that a comment under it is about.
pub fn find<'a>(id: &str, findings: &'a [ReviewFinding]) -> Option<&'a ReviewFinding> {
    findings.iter().find(|it| it.id == id).or_else(|| findings.iter().find(|it| is_about(id, it)))
}

/// It changes with the file's contents, so accepting one version accepts no later one. `patches`
/// are the change's entries for one path.
pub(super) fn of_unread(patches: &[&ChangedFile]) -> String {
    let versions = Vec::from_iter(patches.iter().map(|file| file.version.as_str()));
    format!("{UNREAD}{}", long_digest(&versions))
}

/// It changes with the values, so dismissing a false alarm lets no later key through.
pub(super) fn of_secret(secret: &Secret) -> String {
    let of_path = || digest(&[&secret.path, "a secret is being committed", "0", "security"]);
    secret
        .fingerprint
        .as_ref()
        .map_or_else(|| format!("{UNQUOTED}{}", of_path()), |it| format!("{SECRET}{it}"))
}

/// The id of the first format, without the `-2` that it gave all but the worst finding on a line.
/// `twins` is how many lines identical to the finding's own stand above it.
pub(super) fn in_first_format(finding: &ReviewFinding, twins: u32) -> String {
    let file = finding.file.as_deref().unwrap_or_default();
    let code = &finding.code;
    let about = if code.is_empty() { finding.title.to_lowercase() } else { squeezed(code) };
    let mut id = digest(&[file, &about, &twins.to_string(), &finding.category]);
    if code.is_empty() || finding.evidence.is_empty() {
        id.insert(0, UNQUOTED);
    }
    id
}

fn tag(parts: &[&str]) -> Tag {
    let number = u64::from_str_radix(&digest(parts), 16).unwrap_or_default();
    1 + (number % u64::from(TAGS - 1)) as Tag
}

impl FaultId {
    /// A finding with no line is tied to `surroundings`, so that its id lapses when they change.
    pub(super) fn new(finding: &ReviewFinding, spot: Option<&Spot>, surroundings: &str) -> Self {
        let file = finding.file.as_deref().unwrap_or_default();
        let code = squeezed(&finding.code);
        let about = if code.is_empty() { surroundings } else { &code };
        let Spot { scope, index, count, is_only } = spot.cloned().unwrap_or_default();
        let copy = tag(&[&scope, &index.to_string(), &count.to_string()]);
        let wording = Wording::of_title(&finding.title, &finding.code);
        let mut key_words = [0; KEY_WORDS];
        for (place, word) in key_words.iter_mut().zip(&wording.key_words) {
            *place = tag(&[word]);
        }
        key_words.sort();
        let fix = Vec::from_iter(finding.fix.iter().map(|edit| squeezed(&edit.new))).join("\n");
        Self {
            anchor: digest(&[file, about, "0", &finding.category]),
            grade: finding.severity,
            copy: copy / 2 * 2 + Tag::from(is_only),
            title: tag(&[&wording.all.join(" ")]),
            fix: if finding.fix.is_empty() { 0 } else { tag(&[&fix]) },
            key_words,
        }
    }

    /// None for an id of another kind or format.
    pub fn parse(text: &str) -> Option<Self> {
        let (anchor, rest) = text.split_at_checked(DIGEST_DIGITS)?;
        let (grade, _) = GRADES.into_iter().find(|(_, letter)| rest.starts_with(*letter))?;
        let digits: Vec<_> =
            rest.chars().skip(1).map(|it| it.to_digit(RADIX)).collect::<Option<_>>()?;
        let (pairs, []) = digits.as_chunks() else { return None };
        let tags = Vec::from_iter(pairs.iter().map(|[high, low]| high * RADIX + low));
        let (&[copy, title, fix], key_words) = tags.split_first_chunk()?;
        let key_words = key_words.try_into().ok()?;
        let id = Self { anchor: anchor.into(), grade, copy, title, fix, key_words };
        is_hex(anchor, DIGEST_DIGITS).then_some(id)
    }

    pub fn grade(&self) -> Severity {
        self.grade
    }

    pub(super) fn with_grade(self, grade: Severity) -> Self {
        Self { grade, ..self }
    }

    /// For one of two findings whose ids are otherwise the same.
    pub(super) fn told_apart_by(self, text: &str) -> Self {
        Self { title: tag(&[text]), ..self }
    }

    /// Whether `finding` reports this id's fault, whatever its grade.
    pub(super) fn is_fault_of(&self, finding: &ReviewFinding) -> bool {
        self.likeness(finding).is_some()
    }

    /// None for another fault. Otherwise a greater number for a closer match.
    pub(super) fn likeness(&self, finding: &ReviewFinding) -> Option<usize> {
        let other = Self::parse(&finding.id)?;
        let is_only = |id: &Self| id.copy % 2 == 1;
        let is_same_copy = self.copy / 2 == other.copy / 2 || is_only(self) && is_only(&other);
        if self.anchor != other.anchor || !is_same_copy {
            return None;
        }
        let has_same_title = (self.title, self.key_words) == (other.title, other.key_words);
        let has_same_fix = self.fix != 0 && self.fix == other.fix;
        let signs = [has_same_title, has_same_fix, self.has_key_words_in(finding)];
        let likeness = signs.into_iter().fold(0, |sum, sign| 2 * sum + usize::from(sign));
        (likeness > 0).then_some(likeness)
    }

    /// One word in common is too little, and so are words that a description only mentions.
    fn has_key_words_in(&self, finding: &ReviewFinding) -> bool {
        let key_words = Vec::from_iter(self.key_words.into_iter().filter(|it| *it != 0));
        let hits = |text: &str| {
            let said = Vec::from_iter(Wording::words(text).iter().map(|word| tag(&[word])));
            key_words.iter().filter(|word| said.contains(word)).count()
        };
        let versions = finding.members.iter().map(|it| (&it.title, &it.description));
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
        let letter = GRADES.into_iter().filter(|it| it.0 == self.grade).map(|it| it.1);
        let tags = [self.copy, self.title, self.fix].into_iter().chain(self.key_words);
        let digits = tags.flat_map(|tag| [tag / RADIX, tag % RADIX]);
        let rest = letter.chain(digits.filter_map(|digit| char::from_digit(digit, RADIX)));
        write!(f, "{}{}", self.anchor, String::from_iter(rest))
    }
}
