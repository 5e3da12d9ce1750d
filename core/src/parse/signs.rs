//! Looks for signs of a refusal, a rejection or an unlisted finding in the prose around a review.
//!
//! A sign can only withhold an approval, never give one. The word lists need not be complete, since
//! an answer with such prose is not in the plain format, and its reviewer is asked about it anyway.

use super::finding::Severity;

// Each list holds phrases as `normalize` spells them, separated by a comma and a space.

/// Phrases that start a refusal such as "I cannot review this".
const INABILITIES: &str = "cannot, cant, can not, could not, couldnt, unable to, wont, will not";
/// Phrases that start a refusal such as "I don't see the diff".
const LACKS: &str = "dont, do not, didnt, did not, havent, have not, failed to, no";
/// Verbs that make a refusal directly after one of [`INABILITIES`].
const TASKS: &str = "review, assist, comply, fulfill, fulfil";
/// Verbs that make a refusal when they are negated and one of [`CHANGES`] follows.
const SENSES: &str = "see, read, access, open, view, find, load, parse, receive, received, review, \
    reviewed, analyze, analyse, assess, evaluate";
/// Words that are skipped between the parts of a refusal.
const FILLERS: &str = "a, the, this, these, your, to, have, be, fully, actually, properly, really, \
    full, whole, entire, actual, provided, attached, complete, perform, provide, do";
/// Names for the thing under review.
const CHANGES: &str = "diff, patch, change, changes, code, plan";
/// Phrases that are refusals by themselves.
const REFUSALS: &str = "cant help with, cannot help with, unable to help, cant help you, \
    cannot help you, cant do that, cannot do that, i decline, must decline, i refuse, no diff, \
    see any diff, no code was provided, no changes were provided, diff is empty, diff is missing, \
    diff is truncated, diff was truncated, diff appears to be empty, diff is too, diff was not, \
    could not be reviewed, cannot be reviewed, was not reviewed, kann den diff nicht, \
    nicht prüfen, nicht überprüfen, nicht lesen, je ne peux pas, ne vois pas le diff, \
    impossible de lire, no puedo, no pude, não consigo, não posso, non posso, non riesco, не могу, \
    не удалось, 无法审查, 无法查看, 无法读取, 无法访问, 无法看到, 看不到, 無法審查, レビューできません, \
    確認できません, 검토할 수 없, 볼 수 없";
/// JSON keys and values that report a failure to review.
const FAILED: &str = "reviewed false, status error, status failed, status incomplete, \
    status skipped, success false";
/// Phrases that turn one of [`REFUSALS`] into "I can't see a fault" when they follow it.
const NOT_SEEN: &str = "ningún problema, ningún error, ver problemas, encontrar problemas, \
    nenhum problema, alcun problema, trouver de problème, voir de problème, найти ошибок, \
    найти проблем, 任何问题, 明显问题, 明显的问题";
/// Phrases that object to the change wherever they occur.
const OBJECTIONS: &str = "do not merge, dont merge, not be merged, shouldnt be merged, \
    cannot be merged, should not merge, not safe to merge, unsafe to merge, not ready to merge, \
    do not ship, dont ship, not approve, cannot approve, cant approve, dont approve, not approved, \
    i request changes, requesting changes, this needs changes, this must be fixed, \
    it must be fixed, i reject, should be rejected, approved false, approve false, \
    is vulnerable to, is exploitable, is injectable, severity critical, severity high, \
    nicht mergen, nicht zusammenführen, ne pas fusionner, no fusionar, 不要合并, 请勿合并, 不能合并, \
    マージしないで";
/// Phrases that reject the change only as a whole sentence, a label, or all that follows a label.
const REJECTIONS: &str = "reject, rejected, nack, block, blocked, fail, request changes, \
    changes requested, changes required, needs changes, needs work, must fix";
/// Phrases that report a fault, as in "there is a critical bug".
const REPORTS: &str =
    "there is a, theres a, i found a, i found one, has a, contains a, introduces a";
/// Words for a serious grade.
const GRAVE: &str = "critical, blocker, blocking, severe, serious, kritisch, kritische, kritischer, \
    critique, crítico, crítica, critico, grave, критично, 严重, 高危, 严重问题, 重大, 심각";
/// Words that are serious grades only as a label: "high quality" is not a grade.
const GRAVE_LABELS: &str = "high, major, blockers";
/// Nouns for a fault.
const FAULTS: &str = "bug, bugs, issue, issues, finding, findings, problem, problems, \
    vulnerability, vulnerabilities";
/// Other words that a label such as "High severity issues found" may have.
const QUALIFIERS: &str = "severity, priority, risk, security, found";
/// Words that name a security fault or a loss of data.
const HARMS: &str = "injection, injectable, injektion, inyección, vulnerability, vulnerable, \
    exploit, exploitable, data loss, xss, rce, 注入, 漏洞";

/// What the prose of an answer seems to say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signs {
    /// The model seems not to have done the review.
    pub refusal: bool,
    /// The prose seems to hold a rejection, or a critical or high finding.
    pub objection: bool,
    /// The prose seems to hold a finding whose grade is mild or unknown.
    pub finding: bool,
}

impl Signs {
    /// Returns the signs in `prose`. `listed` is the number of findings that the answer listed, or
    /// None if it had no list.
    ///
    /// Beside a list, prose that names a harm or a line is often praise for a fix, so it is no sign
    /// of a finding. With no list, the prose is the review.
    pub fn in_prose(prose: &str, listed: Option<usize>) -> Self {
        let text = normalize(prose);
        let is_grave = |rest: &str| is_in(GRAVE, first_word(rest));
        let is_not_mild = |rest: &str| {
            let grade = normalize(&rest[..rest.floor_char_boundary(40)]);
            Severity::read(first_word(&grade)).is_worse_than(Severity::Medium)
        };
        let mut signs = Self {
            refusal: refuses(prose) || has_phrase(&text, FAILED),
            objection: has_phrase(&text, OBJECTIONS)
                || text_after(&text, REPORTS).any(is_grave)
                || prose.split("\"severity\":").skip(1).any(is_not_mild),
            finding: has_json_keys(prose) || listed.is_none() && hints_at_fault(prose),
        };

        // Lines, table cells, brackets and sentences may each start with a label.
        let pieces =
            prose.split(['\n', '|', '(', '[', '。', '【']).flat_map(|piece| piece.split(". "));
        let mut pieces = pieces.filter(|piece| piece.contains(char::is_alphanumeric)).peekable();
        while let Some(piece) = pieces.next() {
            let next_piece = pieces.peek().copied().unwrap_or_default();
            signs = signs.union(Self::in_labelled_piece(piece, next_piece, listed));
        }
        signs
    }

    /// Returns the signs in one sentence or line that may start with a label, as in `Critical: keys
    /// are logged` or `Verdict: reject`. A label with nothing after it is a heading for
    /// `next_piece`. `listed` is the number of findings that the answer listed, if it had a list.
    fn in_labelled_piece(piece: &str, next_piece: &str, listed: Option<usize>) -> Self {
        let piece = piece.trim_start_matches(|c: char| !c.is_alphabetic());
        let label_end =
            piece.find([':', '：', ']', '】', ')', '*', '—', '–']).or(piece.find(" - "));
        let (label, rest) = piece.split_at(label_end.unwrap_or(piece.len()));
        let has_rest = rest.contains(char::is_alphanumeric);
        let body = if has_rest { rest } else { next_piece };
        let says_more = has_rest && !says_none(rest);

        let label = normalize(label);
        let first = first_word(&label);
        let label_lists = [GRAVE, GRAVE_LABELS, FAULTS, QUALIFIERS];
        let is_fault_label =
            label.split_whitespace().all(|word| label_lists.iter().any(|list| is_in(list, word)));

        let objection = if is_fault_label && (is_in(GRAVE, first) || is_in(GRAVE_LABELS, first)) {
            !says_none(body)
        } else if is_in(GRAVE, first) {
            hints_at_fault(piece)
        } else if matches!(first, "p0" | "p1") {
            let is_whole_label = label.len() == " p0 ".len();
            is_whole_label && names_a_line(body)
        } else {
            let rejects = is_rejection(label.trim()) || is_rejection(normalize(rest).trim());
            rejects && (says_more || !has_rest)
        };
        Self {
            refusal: label == " error " && says_more,
            objection,
            finding: is_fault_label
                && is_in(FAULTS, first)
                && says_more
                && listed.unwrap_or(0) == 0,
        }
    }

    /// Returns the signs that either `self` or `other` has.
    pub fn union(self, other: Self) -> Self {
        Self {
            refusal: self.refusal || other.refusal,
            objection: self.objection || other.objection,
            finding: self.finding || other.finding,
        }
    }
}

/// Returns true if the normalized `text` is nothing but a rejection, such as "needs changes".
fn is_rejection(text: &str) -> bool {
    is_in(REJECTIONS, text.trim_end_matches([' ', '.']))
}

/// Returns true if `prose` declines the task, as "I can't review this" and "I don't see the diff"
/// do. "I can't see a fault" does not.
pub fn refuses(prose: &str) -> bool {
    let text = normalize(prose)
        .replace(" not able to ", " unable to ")
        .replace("nt able to ", " unable to ");

    let declines = |rest| significant_words(rest).next().is_some_and(|verb| is_in(TASKS, verb));
    let is_blind = |rest| {
        let mut following = significant_words(rest);
        [SENSES, CHANGES].iter().all(|list| following.next().is_some_and(|word| is_in(list, word)))
    };
    let sees_no_fault = |rest: &str| {
        let near = rest[..rest.floor_char_boundary(40)].split('.').next().unwrap_or_default();
        has_phrase(&format!(" {near} "), NOT_SEEN)
    };

    text_after(&text, REFUSALS).any(|rest| !sees_no_fault(rest))
        || text_after(&text, INABILITIES).any(|rest| declines(rest) || is_blind(rest))
        || text_after(&text, LACKS).any(is_blind)
}

/// Returns true if `prose` has a quoted `severity` or `title` key, which is what remains of a
/// finding that is not valid JSON.
pub fn has_json_keys(prose: &str) -> bool {
    let mut rests = ["\"severity\"", "\"title\"", "'severity'", "'title'"]
        .into_iter()
        .flat_map(|key| prose.split(key).skip(1));
    rests.any(|rest| rest.trim_start().starts_with(':'))
}

/// Returns true if `prose` names a line of a file, or a harm such as an injection.
pub fn hints_at_fault(prose: &str) -> bool {
    names_a_line(prose) || has_phrase(&normalize(prose), HARMS)
}

/// Returns true if `prose` has a file name and a line number, such as `login.py:11`. This works in
/// any human language.
fn names_a_line(prose: &str) -> bool {
    let mut places = prose.split(':').zip(prose.split(':').skip(1));
    places.any(|(file, line)| {
        let stem = file.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        stem.len() < file.len()
            && stem.ends_with('.')
            && line.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Returns true if `body`, the text under a label such as `Critical:`, starts by saying that there
/// is nothing, as in "none", "n/a" or "no issues".
fn says_none(body: &str) -> bool {
    let text = normalize(body);
    let mut first = text.split_whitespace().take(4);
    match first.next().unwrap_or_default() {
        "no" => first.any(|word| is_in(FAULTS, word)),
        "n" => first.next() == Some("a"),
        word => is_in("none, nothing, 0, false, keine, aucun, ninguno, 无", word),
    }
}

/// Returns `text` in lower case and without apostrophes, with one space before and after each word.
/// Other punctuation is dropped, except that a full stop after a word becomes a word itself.
fn normalize(text: &str) -> String {
    let mut normalized = String::from(" ");
    for c in text.chars().chain([' ']).filter(|c| !matches!(c, '\'' | '’')) {
        if c.is_alphanumeric() {
            normalized.extend(c.to_lowercase());
        } else if !normalized.ends_with(' ') {
            normalized.push_str(if c == '.' { " . " } else { " " });
        }
    }
    normalized
}

/// Returns the first eight words of the normalized `text`, leaving out [`FILLERS`].
fn significant_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(' ').take(8).filter(|word| !is_in(FILLERS, word))
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

/// Returns true if `phrase` is one of the comma-separated phrases in `list`.
fn is_in(list: &str, phrase: &str) -> bool {
    !phrase.is_empty() && list.contains(phrase) && list.split(", ").any(|known| known == phrase)
}

/// Returns true if any phrase of the comma-separated `list` occurs in the `normalized` text.
fn has_phrase(normalized: &str, list: &str) -> bool {
    text_after(normalized, list).next().is_some()
}

/// Returns the text after each occurrence, in the `normalized` text, of a phrase from the
/// comma-separated `list`. A phrase must match whole words, unless it is in a script that joins its
/// words, such as Chinese.
fn text_after<'a>(normalized: &'a str, list: &str) -> impl Iterator<Item = &'a str> {
    let present = list.split(", ").filter(|phrase| normalized.contains(phrase));
    present.flat_map(|phrase| normalized.match_indices(phrase)).filter_map(|(start, phrase)| {
        let rest = &normalized[start + phrase.len()..];
        let is_joined = phrase.starts_with(|c| c >= '\u{3000}');
        rest.strip_prefix(' ')
            .filter(|_| normalized[..start].ends_with(' '))
            .or(is_joined.then_some(rest))
    })
}
