//! Turns a reviewer's answers into its findings and remark, decides whether the answer counts, and
//! words the one follow-up question that may be asked.
//!
//! An unclear answer must never pass for a clean review, and a follow-up can clarify a finding but
//! never take it back.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::json;

use super::grounding::{FindingLocator, locate_beyond_diff};
use super::{Examine, Gate, Spec};
use crate::Step;
use crate::parse::Parsed;
use crate::parse::finding::{Finding, Placement, Severity};
use crate::parse::review::{self, AnswerForm, ParsedReview, ShownText};
use crate::text::{self, json, markdown, quote};

// The reasons why an answer does not count. Each is a clause in a message or a follow-up.
const DECLINED: &str = "it says that it could not do the review";
const OBJECTS: &str = "it holds what looks like a finding or a rejection that is not in its list";
const NOT_PLAIN: &str = "it is not just the one JSON object that was asked for";
const UNCONFIRMED: &str = "asked again, it did not say `\"reviewed\": true`";
/// The most findings that a follow-up names in one question. It asks for all of them again anyway.
const MAX_NAMED: usize = 20;
/// The most quotes of one answer that are looked for beyond the diff.
const MAX_CHECKED_QUOTES: usize = 20;

/// What one reviewer reported in one conversation.
#[derive(Clone, Debug, Default)]
pub struct ReviewContent {
    /// The findings. If there is a change, each has been located in it as far as possible.
    pub findings: Vec<Finding>,
    /// Unused code that the model lists. Only the flows that list findings ask for this.
    pub dead_code: Vec<String>,
    /// General suggestions. Only the flows that list findings ask for these.
    pub suggestions: Vec<String>,
    /// The words of both answers that are not part of the answer format.
    pub remark: String,
    /// True if the remark may hold a finding that could not be parsed, so other models must clear
    /// it.
    pub needs_ruling: bool,
    /// True if the remark holds what looks like a finding or a rejection.
    objects: bool,
}

impl ReviewContent {
    /// Adds the findings of an abandoned try, such as a draft or an answer that broke off. A
    /// finding is skipped if this answer repeats its title, at least as seriously and as well
    /// located. An objection in the abandoned try's prose is kept too, unless a new finding
    /// accounts for it.
    pub fn add(&mut self, abandoned: Self) {
        let mut unmatched = self.findings.clone();
        for old in abandoned.findings {
            let repeats = |new: &Finding| {
                let is_as_serious =
                    new.severity.is_at_least(old.severity) || old.severity == Severity::Ungraded;
                // Placements are ordered inside, unknown, outside.
                new.title == old.title
                    && is_as_serious
                    && new.place <= old.place
                    && (old.file.is_none() || new.file == old.file)
            };
            match unmatched.iter().position(repeats) {
                Some(index) => _ = unmatched.swap_remove(index),
                None => self.findings.push(old),
            }
        }

        // A finding that is new in the list accounts for what only looked like one.
        if abandoned.objects && unmatched.is_empty() {
            self.objects = true;
            self.remark = format!("{}\n\n{}", abandoned.remark, self.remark).trim().to_owned();
            self.needs_ruling = true;
        }
    }
}

/// Parses reviewers' answers, and knows what they were asked and shown.
pub struct ReviewParser<'a> {
    /// The text that the reviewers were shown, which an answer may be quoting.
    shown_text: ShownText<'a>,
    /// Locates findings in the change. It is None in the flows that only list findings and give no
    /// verdict.
    locator: Option<FindingLocator<'a>>,
    /// The keys that the prompt asked for beside `reviewed` and `findings`.
    other_keys: &'static [&'static str],
    gate: Gate,
    /// True if a blocking finding is sure to stop the change: nothing can refute, dismiss or
    /// outvote it.
    blocker_is_final: bool,
    /// True if the host can look for a quote in files beyond the diff.
    can_check_quotes: bool,
}

impl<'a> ReviewParser<'a> {
    /// Returns the parser for the code review that `spec` describes.
    pub fn review(spec: &'a Spec) -> Self {
        let Spec { title, description, question, gate, dismissals, .. } = spec;
        let words = [title, description].into_iter().flatten().map(|text| &**text);
        Self {
            shown_text: ShownText::new(&Vec::from_iter(words.chain(spec.texts()))),
            locator: Some(FindingLocator::new(spec.sent(), &spec.change)),
            other_keys: &[],
            gate: *gate,
            blocker_is_final: matches!(gate.examine, Examine::None | Examine::Unplaced)
                && gate.min_agreement <= 1
                && dismissals.is_empty(),
            can_check_quotes: question.view.is_some(),
        }
    }

    /// Returns the parser for the flows that list findings in `code` and give no verdict.
    pub fn listing(code: &'a str) -> Self {
        Self {
            shown_text: ShownText::new(&[code]),
            locator: None,
            other_keys: &["dead_code", "suggestions"],
            gate: Gate::default(),
            blocker_is_final: true,
            can_check_quotes: false,
        }
    }

    /// Parses a reviewer's `first` answer, together with `second`, its answer to the follow-up if
    /// one was asked. No quote is looked for beyond the diff.
    pub fn read(&self, first: &str, second: Option<&str>) -> Parsed<ReviewContent> {
        self.judge(first, second, |_| {})
    }

    /// Parses the answers as [`Self::read`] does, and also asks the host, through `step`, to look
    /// for the quotes of findings that are not in the diff. Returns None while the host has yet to
    /// look.
    pub fn read_checking_quotes(
        &self,
        step: &mut Step,
        first: &str,
        second: Option<&str>,
    ) -> Option<Parsed<ReviewContent>> {
        let mut is_checked = true;
        let parsed = self.judge(first, second, |findings| {
            let beyond = findings
                .iter_mut()
                .filter(|finding| self.can_check_quotes && finding.place != Placement::Inside);
            for finding in beyond.take(MAX_CHECKED_QUOTES) {
                is_checked &= locate_beyond_diff(step, finding).is_some();
            }
        });
        is_checked.then_some(parsed)
    }

    /// Parses and joins the answers, and decides whether they count and what to ask next. `locate`
    /// gets each answer's findings once they have been located in the diff, and may locate more of
    /// them.
    fn judge(
        &self,
        first: &str,
        second: Option<&str>,
        mut locate: impl FnMut(&mut [Finding]),
    ) -> Parsed<ReviewContent> {
        let mut parse = |answer: &str| {
            let mut parsed = review::read(answer, self.other_keys, &self.shown_text);
            if let Some(locator) = &self.locator {
                locator.locate_all(&mut parsed.findings);
            }
            locate(&mut parsed.findings);
            parsed
        };
        let mut parsed = parse(first);
        if let Some(second) = second {
            // A bare `{"reviewed": true}` is enough to confirm a list that could be read.
            let confirms = !matches!(parsed.form, AnswerForm::Broken(_))
                && json::parse(markdown::unfenced(second))
                    .is_ok_and(|value| value == json!({"reviewed": true}));
            let second = if confirms { r#"{"reviewed": true, "findings": []}"# } else { second };
            parsed = join_answers(parsed, parse(second));
        }

        let is_first = second.is_none();
        let (flaw, objects) = self.assess(&parsed, is_first);
        let ParsedReview { findings, dead_code, suggestions, form, reviewed, prose, .. } = parsed;

        let follow_up = if is_first && reviewed != Some(false) {
            follow_up_question(flaw, &findings, &self.gate)
        } else {
            None
        };
        let needs_ruling = objects || form != AnswerForm::Plain && !prose.is_empty();
        let remark = if objects && prose.is_empty() {
            [first, second.unwrap_or_default()].join("\n").trim().into()
        } else {
            prose
        };
        let content =
            ReviewContent { findings, dead_code, suggestions, remark, needs_ruling, objects };
        Parsed { content, flaw, follow_up }
    }

    /// Returns why a parsed answer does not count, or None if it does, and whether it seems to hold
    /// a finding or a rejection that is not in its list. `is_first` is true before any follow-up.
    fn assess(&self, parsed: &ParsedReview, is_first: bool) -> (Option<&'static str>, bool) {
        let ParsedReview { findings, form, reviewed, signs, .. } = parsed;

        // An answer that is sure to block the change can't pass for a clean one, so it need not be
        // in the plain format.
        let rejects = findings.iter().any(|finding| {
            self.locator.is_none()
                || self.gate.stops(finding.severity) && finding.place == Placement::Inside
        });
        let is_sure_to_block = rejects && self.blocker_is_final;

        // A listed fault accounts for words of rejection, but not for what looks like another fault.
        let is_explained = rejects
            || findings
                .iter()
                .any(|finding| finding.severity.blocks() && finding.place == Placement::Inside);
        let objects = !is_sure_to_block && (signs.objection && !is_explained || signs.finding);

        let flaw = match *form {
            _ if *reviewed == Some(false) => Some(DECLINED),
            AnswerForm::Broken(why) => Some(why),
            _ if is_sure_to_block => None,
            _ if objects => Some(OBJECTS),
            _ if signs.refusal => Some(DECLINED),
            AnswerForm::Plain if is_first => None,
            AnswerForm::Plain | AnswerForm::InProse if !is_first => {
                reviewed.is_none().then_some(UNCONFIRMED)
            }
            _ => Some(NOT_PLAIN),
        };
        (flaw, objects)
    }
}

/// Words the follow-up to a first answer. It asks about the answer's `flaw`, about findings with no
/// grade, and about serious findings that could not be located. Returns None if there is nothing to
/// ask.
fn follow_up_question(flaw: Option<&str>, findings: &[Finding], gate: &Gate) -> Option<String> {
    let mut questions = Vec::new();
    if let Some(flaw) = flaw {
        questions.push(format!(
            "Your answer is not clear: {flaw}. Was any of it a finding, or a failure to review? \
             A fault counts only if it is in \"findings\"."
        ));
    }

    let mut ask = |is_meant: fn(&Finding) -> bool, question: &str| {
        let named = findings
            .iter()
            .filter(|finding| gate.doubts(finding) && is_meant(finding))
            .take(MAX_NAMED);
        let titles: Vec<_> = named.map(|finding| text::shorten(&finding.title, 200)).collect();
        if !titles.is_empty() {
            questions
                .push(format!("{question}\n{}", quote::material("titles", &titles.join("\n"))));
        }
    };
    ask(
        |finding| finding.severity == Severity::Ungraded,
        "These findings have no \"severity\" on the scale. Grade each with one of the words that you were given.",
    );
    ask(
        |finding| finding.place == Placement::Unknown,
        "These findings could not be placed in the change. Give each its \"file\" as the diff spells it, \
         the \"line\" number that stands before its code, and that code as \"evidence\".",
    );

    if questions.is_empty() {
        return None;
    }
    let template = include_str!("prompts/follow_up.txt");
    Some(text::fill(template, &[("questions", &questions.join("\n\n"))]))
}

/// Returns the `second` answer, plus everything in the `first` that a follow-up may not take back.
/// The second answer may grade, locate or restate a finding under the same title. It may not drop
/// the finding, make it milder or move it out of the change.
fn join_answers(mut first: ParsedReview, mut second: ParsedReview) -> ParsedReview {
    let title = |finding: &Finding| finding.title.trim_end_matches('.').to_lowercase();
    let mut restated: HashMap<_, Vec<_>> = HashMap::new();
    for finding in second.findings.iter().rev() {
        restated.entry(title(finding)).or_default().push(finding);
    }

    // Each finding of the second answer can replace one of the first that has its title.
    first.findings.retain(|old| {
        let Some(new) = restated.get_mut(&title(old)).and_then(Vec::pop) else { return true };
        let is_as_serious =
            new.severity.is_at_least(old.severity) || old.severity == Severity::Ungraded;
        // Placements are ordered inside, unknown, outside.
        let is_as_well_located =
            new.place < old.place || new.place == old.place && new.file == old.file;
        !(is_as_serious && is_as_well_located)
    });

    // What only looked like a finding is accounted for by one that is new in the list.
    first.signs.finding &= restated.values().all(Vec::is_empty);
    first.signs.refusal |= first.reviewed == Some(false);
    second.signs = second.signs.union(first.signs);

    second.findings.extend(first.findings);
    if first.prose != second.prose {
        second.prose = format!("{}\n\n{}", first.prose, second.prose).trim().to_owned();
    }
    second.dead_code = concat_distinct(first.dead_code, second.dead_code);
    second.suggestions = concat_distinct(first.suggestions, second.suggestions);
    second
}

/// Returns the items of `first` and then of `second`, each once.
fn concat_distinct(first: Vec<String>, second: Vec<String>) -> Vec<String> {
    let distinct: IndexSet<String> = first.into_iter().chain(second).collect();
    distinct.into_iter().collect()
}
