//! Parses a model's verdict on a plan, for the `consensus` flow.
//!
//! Only a plain statement approves: a last line that is the verdict and nothing else, or one JSON
//! object with known keys. The word lists here can only withhold an approval, never give one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::issues::{self, PlanIssue, plain, unlisted};
use super::signs;
use crate::text::{json, markdown, same_name};

const FOLLOW_UP: &str = include_str!("../flow/consensus/prompts/verdict_follow_up.md");
/// The keys that a JSON approval may fill, beside those that the prompt asked for.
const KEYS: [&str; 5] = ["verdict", "issues", "critical_issues", "rationale", "reasoning"];
/// Phrases that make an approval conditional. They are separated by commas, and each starts with a
/// space so that it matches only at the start of a word.
const CONDITIONS: &str = " as long as, conditional approval, conditional on, conditionally,\
    \x20contingent on, on condition, on the condition, only after, only if, only once,\
    \x20provided that, provided you, so long as, subject to";
/// The first halves of refusals. A refusal is one of these directly before one of [`REFUSED`].
const REFUSING: [&str; 6] = ["cannot", "can't", "can’t", "unable to", "i do not", "i won't"];
const REFUSED: [&str; 7] =
    [".", " approve", " assist", " help with", " read the plan", " review", " see the plan"];
/// The most characters in a line that is taken as only a refusal. A longer line may hold the words
/// in passing.
const MAX_REFUSAL_CHARS: usize = 60;

/// A model's verdict on a plan, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum PlanVerdict {
    Approve,
    RequestChanges,
    Reject,
}

/// The verdict and the issues that were parsed from one model's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParsedVerdict {
    /// The worst objection that the answer states, or else its plain approval. It is None if the
    /// answer has neither.
    pub verdict: Option<PlanVerdict>,
    pub issues: Vec<PlanIssue>,
    /// True if the answer looks like a rejection or a refusal. A follow-up can't take that back, so
    /// none is asked even if `verdict` is None.
    pub is_withheld: bool,
}

impl PlanVerdict {
    /// The verdicts as prompts and JSON spell them, from best to worst.
    pub const NAMES: [&str; 3] = ["APPROVE", "REQUEST_CHANGES", "REJECT"];

    /// Parses `text` as a verdict and nothing else, allowing for Markdown and closing punctuation.
    /// Returns None if it is no verdict, or says more.
    pub fn named(text: &str) -> Option<Self> {
        let text = plain(text);
        let (verdict, rest) = leading_verdict(&text)?;
        matches!(rest.trim_matches([']', '"', '✅', ' ']), "" | "." | "!").then_some(verdict)
    }
}

impl ParsedVerdict {
    /// Returns the follow-up question for a model whose answer might be an approval, but is not a
    /// plain one. Returns None if the answer has a verdict, or looks like a rejection or a refusal.
    pub fn follow_up(&self) -> Option<&'static str> {
        (self.verdict.is_none() && !self.is_withheld).then_some(FOLLOW_UP)
    }

    /// Combines this answer with `second`, the answer to [`Self::follow_up`]. The second answer
    /// gives the verdict and may add issues, but removes none. It is ignored if no follow-up was
    /// due.
    pub fn followed_by(mut self, second: Self) -> Self {
        if self.follow_up().is_some() {
            self.verdict = second.verdict;
            self.issues = issues::distinct(self.issues.into_iter().chain(second.issues));
        }
        self
    }
}

/// Parses the verdict and the issues from an answer whose prompt asked for no extra JSON keys.
pub fn parse(text: &str) -> ParsedVerdict {
    parse_with(text, &[])
}

/// Parses the verdict and the issues from an answer. `asked_keys` are the keys that the prompt
/// asked for in a JSON object, which an approval may therefore fill.
pub fn parse_with(text: &str, asked_keys: &[&str]) -> ParsedVerdict {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = Vec::new();
    for (line, is_code) in markdown::lines_and_code(text) {
        if !line.trim().is_empty() {
            let is_own = !is_code && !line.trim_start().starts_with('>');
            lines.push((line, is_own));
        }
    }
    let scan = LineScan::in_lines(&lines);
    let objects = objects(text);

    // If the model states no verdict in its own words, what it fenced or quoted may be its answer.
    let reads_quoted_text = !scan.approves && scan.objection.is_none();
    let objection = if reads_quoted_text {
        let worst = objects.iter().filter_map(verdict_of).max();
        worst.filter(|verdict| *verdict != PlanVerdict::Approve)
    } else {
        scan.objection
    };
    let is_plain_approval =
        !scan.has_doubt && (scan.ends_in_approval || is_plain_object(text, asked_keys));

    let issue_lines = lines.iter().filter(|(_, is_own)| *is_own || reads_quoted_text);
    let listed = issues::in_lines(issue_lines.map(|(line, _)| *line));
    ParsedVerdict {
        verdict: objection.or(is_plain_approval.then_some(PlanVerdict::Approve)),
        issues: issues::distinct(listed.chain(objects.iter().flat_map(issues::in_object))),
        is_withheld: scan.ends_against || scan.declines,
    }
}

/// Returns the JSON objects in `text` that have a `verdict` key, ignoring lines quoted with `>`.
pub fn objects(text: &str) -> Vec<Value> {
    let own: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('>')).collect();
    let own = own.join("\n");
    json::find(&own)
        .map(|found| found.value)
        .filter(|value| value.get("verdict").is_some())
        .collect()
}

/// Returns the verdict under a JSON object's `verdict` key, or None if that is not a plain verdict.
fn verdict_of(object: &Value) -> Option<PlanVerdict> {
    PlanVerdict::named(object["verdict"].as_str()?)
}

/// Returns true if `text` is only one JSON object, perhaps in a code fence, whose verdict is an
/// approval and whose unknown keys are all empty.
fn is_plain_object(text: &str, asked_keys: &[&str]) -> bool {
    let body = markdown::unfenced(text).trim();
    // A comment, or a key that is there twice, could hold a condition.
    let is_whole_body = |found: &json::FoundJson| {
        found.place.len() == body.len() && found.comments.is_empty() && !found.repeats_key
    };
    let object =
        json::find(body).next().filter(is_whole_body).map(|found| found.value).unwrap_or_default();

    let is_known = |key: &str| KEYS.iter().chain(asked_keys).any(|known| same_name(known, key));
    let mut fields = object.as_object().into_iter().flatten();
    verdict_of(&object) == Some(PlanVerdict::Approve)
        && fields.all(|(key, value)| is_known(key) || issues::items(value).next().is_none())
}

/// What the lines of an answer say about its verdict. The model's "own words" are the lines that
/// are not code or a quotation.
#[derive(Default)]
struct LineScan {
    /// The worst objection in the model's own words.
    objection: Option<PlanVerdict>,
    /// The model approves in its own words, whether plainly or not.
    approves: bool,
    /// The last line is a plain approval and nothing else.
    ends_in_approval: bool,
    /// Something speaks against an approval, even if only in a quotation.
    has_doubt: bool,
    /// Something like a rejection or a refusal follows the last approval, or there is such a thing
    /// and no approval.
    ends_against: bool,
    /// A short line says that the model could not review. No later approval undoes that.
    declines: bool,
}

impl LineScan {
    /// Scans the non-blank lines of an answer. Each line comes with whether it is in the model's
    /// own words, and not code or a quotation.
    fn in_lines(lines: &[(&str, bool)]) -> Self {
        let mut scan = Self::default();
        let mut is_under_heading = false;
        for &(line, is_own) in lines {
            let text = plain(line.trim_start_matches(['>', ' ']));
            // Collect whatever the line states as a verdict: the text after each `verdict:`, or the
            // whole line if it is a bare verdict or follows a "Verdict" heading.
            let mut statements: Vec<_> =
                text.split("verdict").skip(1).filter_map(value_after_label).collect();
            let is_heading = statements.pop_if(|last| last.is_empty()).is_some();
            let is_bare = unlisted(line.trim()).is_none() && PlanVerdict::named(&text).is_some();
            if is_bare || (is_under_heading && leading_verdict(&text).is_some()) {
                statements.push(&text);
            }

            // Look for refusals, objections in capitals and conditions.
            let may_decline = signs::refuses(&text);
            let declines = is_own && may_decline;
            scan.declines |= declines && text.chars().count() <= MAX_REFUSAL_CHARS;
            let refuses = declines || is_own && refuses(&text);
            let is_template = statements.iter().any(|statement| lists_the_choices(statement));
            scan.ends_against |= refuses || (is_own && !is_template && shouts_objection(line));
            let spaced = format!(" {text}");
            scan.has_doubt |= may_decline
                || refuses
                || CONDITIONS.split(',').any(|phrase| spaced.contains(phrase));

            for statement in
                statements.into_iter().filter(|statement| !lists_the_choices(statement))
            {
                scan.record(leading_verdict(statement).map(|(verdict, _)| verdict), is_own);
            }

            // A lone `approved` may be the end of a wrapped sentence.
            let may_stand_bare =
                is_under_heading || lines.len() == 1 || !line.starts_with(char::is_lowercase);
            let stated = labelled_verdict(&text).or((is_bare && may_stand_bare).then_some(&text));
            scan.ends_in_approval = is_own
                && !line.starts_with("    ")
                && stated.and_then(PlanVerdict::named) == Some(PlanVerdict::Approve);
            is_under_heading = is_heading;
        }
        scan
    }

    /// Records one stated verdict, where None is a verdict that can't be read. Anything but an
    /// approval raises doubt, even in a quotation. An approval or an objection counts only in the
    /// model's own words.
    fn record(&mut self, verdict: Option<PlanVerdict>, is_own: bool) {
        if verdict != Some(PlanVerdict::Approve) {
            self.has_doubt = true;
            self.ends_against = true;
            if is_own {
                self.objection = self.objection.max(verdict);
            }
        } else if is_own {
            self.approves = true;
            self.ends_against = false;
        }
    }
}

/// Returns the value that the word `verdict` labels, given `rest`, the text after that word. The
/// value is empty if the word is a heading, and None if no separator such as a colon follows.
fn value_after_label(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(['"', ' ']);
    let value = [":", "：", "=", "- ", "–", "—"].iter().find_map(|mark| rest.strip_prefix(mark));
    value.map(str::trim_start).or(rest.is_empty().then_some(rest))
}

/// Returns what follows `verdict:` or `final verdict:` at the start of a normalized line, or None
/// if the line has no such label.
fn labelled_verdict(line: &str) -> Option<&str> {
    let qualified = ["final ", "my ", "overall "].iter().find_map(|word| line.strip_prefix(word));
    value_after_label(qualified.unwrap_or(line).strip_prefix("verdict")?)
}

/// Returns the verdict that the normalized `text` starts with, and the text after it. Any symbols
/// may come before an objection, but only a few harmless ones before an approval, so that "❌
/// approve" does not approve.
fn leading_verdict(text: &str) -> Option<(PlanVerdict, &str)> {
    const SPELLINGS: [(&str, PlanVerdict); 7] = [
        ("approved", PlanVerdict::Approve),
        ("approve", PlanVerdict::Approve),
        ("request changes", PlanVerdict::RequestChanges),
        ("request-changes", PlanVerdict::RequestChanges),
        ("changes requested", PlanVerdict::RequestChanges),
        ("rejected", PlanVerdict::Reject),
        ("reject", PlanVerdict::Reject),
    ];
    let text = text.trim_start_matches(['[', '"', '✅', ' ']);
    let marked = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let token = |(word, verdict): (&str, _)| {
        let text = if verdict == PlanVerdict::Approve { text } else { marked };
        Some((verdict, text.strip_prefix(word)?))
    };
    SPELLINGS.into_iter().find_map(token).filter(|(_, rest)| !rest.starts_with(char::is_alphabetic))
}

/// Returns true if `statement` only repeats the prompt's `APPROVE | REQUEST_CHANGES | REJECT`.
fn lists_the_choices(statement: &str) -> bool {
    let choices = [PlanVerdict::Approve, PlanVerdict::RequestChanges, PlanVerdict::Reject];
    statement.split(['|', '/']).map(PlanVerdict::named).eq(choices.map(Some))
}

/// Returns true if the normalized `text` has a refusal such as "cannot approve".
fn refuses(text: &str) -> bool {
    let mut rests = REFUSING.iter().flat_map(|words| text.split(words).skip(1));
    rests.any(|rest| REFUSED.iter().any(|act| rest.starts_with(act)))
}

/// Returns true if `line` has `REQUEST_CHANGES` or `REJECT` in capitals, outside code spans.
fn shouts_objection(line: &str) -> bool {
    let prose = line.split('`').step_by(2);
    let mut words = prose.flat_map(|span| span.split(|c: char| !c.is_alphabetic() && c != '_'));
    words.any(|word| PlanVerdict::NAMES[1..].contains(&word))
}
