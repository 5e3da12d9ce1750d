//! From a reviewer's answers so far to what it said, and to the one follow-up that is due.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::json;

use super::grounding::{Ground, place_beyond};
use super::{Examine, Gate, Spec};
use crate::Step;
use crate::read::Judged;
use crate::read::finding::{Finding, Place, Severity};
use crate::read::review::{self as reading, Form, Material, Reading};
use crate::text::{self, json, markdown, quote};

const DECLINED: &str = "it says that it could not do the review";
const OBJECTS: &str = "it holds what looks like a finding or a rejection that is not in its list";
const NOT_PLAIN: &str = "it is not just the one JSON object that was asked for";
const UNCONFIRMED: &str = "asked again, it did not say `\"reviewed\": true`";
/// How many findings a follow-up names. It asks for all of them again.
const MOST_NAMED: usize = 20;
/// How many quotes of one answer are looked for beyond the diff.
const MOST_CHECKED: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Said {
    /// Placed, where there is a change to place them in.
    pub findings: Vec<Finding>,
    pub dead_code: Vec<String>,
    pub suggestions: Vec<String>,
    /// The words of both answers that are no part of the form.
    pub remark: String,
    /// The remark may hold a finding that code could not read, so other models must clear it.
    pub needs_ruling: bool,
    /// The remark holds what looks like a finding or a rejection.
    objects: bool,
}

impl Said {
    /// Adds what a try that was given up said, unless it has been said again.
    pub fn add(&mut self, given_up: Self) {
        let mut unmatched = self.findings.clone();
        for old in given_up.findings {
            let repeats = |new: &Finding| {
                new.title == old.title
                    && (new.severity <= old.severity || old.severity == Severity::Ungraded)
                    && new.place <= old.place
                    && (old.file.is_none() || new.file == old.file)
            };
            match unmatched.iter().position(repeats) {
                Some(place) => _ = unmatched.swap_remove(place),
                None => self.findings.push(old),
            }
        }
        // A finding that is new in the list accounts for what only looked like one.
        if given_up.objects && unmatched.is_empty() {
            self.objects = true;
            self.remark = format!("{}\n\n{}", given_up.remark, self.remark).trim().to_owned();
            self.needs_ruling = true;
        }
    }
}

/// What the reviewers were asked to do.
pub struct Task<'a> {
    material: Material<'a>,
    /// Only a review has one, and a verdict.
    ground: Option<Ground<'a>>,
    other_keys: &'static [&'static str],
    gate: Gate,
    /// A blocking finding is sure to stop the change: nothing can refute, dismiss or outvote it.
    is_final: bool,
    /// The host can look for a quote in files beyond the diff.
    can_check_quotes: bool,
}

impl<'a> Task<'a> {
    pub fn review(spec: &'a Spec) -> Self {
        let Spec { title, description, question, gate, dismissals, .. } = spec;
        let words = [title, description].into_iter().flatten().map(|text| &**text);
        Self {
            material: Material::new(&Vec::from_iter(words.chain(spec.texts()))),
            ground: Some(Ground::new(spec.sent(), &spec.change)),
            other_keys: &[],
            gate: *gate,
            is_final: matches!(gate.examine, Examine::None | Examine::Unplaced)
                && gate.min_agreement <= 1
                && dismissals.is_empty(),
            can_check_quotes: question.view.is_some(),
        }
    }

    /// For the flows that list findings and give no verdict.
    pub fn listing(code: &'a str) -> Self {
        let (material, other_keys) = (Material::new(&[code]), &["dead_code", "suggestions"]);
        Self {
            material,
            ground: None,
            other_keys,
            gate: Gate::default(),
            is_final: true,
            can_check_quotes: false,
        }
    }

    /// `second` is the answer to the follow-up that `first` alone gives.
    pub fn read(&self, first: &str, second: Option<&str>) -> Judged<Said> {
        self.judge(first, second, |_| {})
    }

    /// As [`Task::read`], with the quotes from beyond the diff checked. None while the host has yet to look.
    pub fn read_in(
        &self,
        step: &mut Step,
        first: &str,
        second: Option<&str>,
    ) -> Option<Judged<Said>> {
        let mut is_checked = true;
        let judged = self.judge(first, second, |findings| {
            let beyond =
                findings.iter_mut().filter(|it| self.can_check_quotes && it.place != Place::Inside);
            for finding in beyond.take(MOST_CHECKED) {
                is_checked &= place_beyond(step, finding).is_some();
            }
        });
        is_checked.then_some(judged)
    }

    fn judge(
        &self,
        first: &str,
        second: Option<&str>,
        mut place: impl FnMut(&mut [Finding]),
    ) -> Judged<Said> {
        let mut read_one = |answer: &str| {
            let mut reading = reading::read(answer, self.other_keys, &self.material);
            self.ground.iter().for_each(|ground| ground.place_all(&mut reading.findings));
            place(&mut reading.findings);
            reading
        };
        let is_first = second.is_none();
        let answers = [first, second.unwrap_or_default()];
        let mut reading = read_one(first);
        if let Some(second) = second {
            // This alone confirms a list that could be read.
            let confirms = !matches!(reading.form, Form::Broken(_))
                && json::parse(markdown::unfenced(second))
                    .is_ok_and(|it| it == json!({"reviewed": true}));
            let second = if confirms { r#"{"reviewed": true, "findings": []}"# } else { second };
            reading = joined(reading, read_one(second));
        }
        let Reading { findings, dead_code, suggestions, form, reviewed, signs, prose } = reading;
        // An answer that can't pass for a clean one need not be plain.
        let rejects = findings.iter().any(|finding| {
            self.ground.is_none()
                || self.gate.stops(finding.severity) && finding.place == Place::Inside
        });
        let finds_fault = rejects && self.is_final;
        // A listed fault accounts for words of rejection, but not for what looks like another fault.
        let is_explained =
            rejects || findings.iter().any(|it| it.severity.blocks() && it.place == Place::Inside);
        let objects = !finds_fault && (signs.objection && !is_explained || signs.finding);
        let flaw = match form {
            _ if reviewed == Some(false) => Some(DECLINED),
            Form::Broken(why) => Some(why),
            _ if finds_fault => None,
            _ if objects => Some(OBJECTS),
            _ if signs.refusal => Some(DECLINED),
            Form::Plain if is_first => None,
            Form::Plain | Form::InProse if !is_first => reviewed.is_none().then_some(UNCONFIRMED),
            _ => Some(NOT_PLAIN),
        };
        let may_ask = is_first && reviewed != Some(false);
        let follow_up = may_ask.then(|| question(flaw, &findings, &self.gate)).flatten();
        let needs_ruling = objects || form != Form::Plain && !prose.is_empty();
        let remark =
            if objects && prose.is_empty() { answers.join("\n").trim().into() } else { prose };
        let content = Said { findings, dead_code, suggestions, remark, needs_ruling, objects };
        Judged { content, flaw, follow_up }
    }
}

fn question(flaw: Option<&str>, findings: &[Finding], gate: &Gate) -> Option<String> {
    let mut questions = Vec::from_iter(flaw.map(|flaw| {
        format!(
            "Your answer is not clear: {flaw}. Was any of it a finding, or a failure to review? \
             A fault counts only if it is in \"findings\"."
        )
    }));
    let mut ask = |about: fn(&Finding) -> bool, question: &str| {
        let named = findings.iter().filter(|it| gate.doubts(it) && about(it)).take(MOST_NAMED);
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
        |finding| finding.place == Place::Unknown,
        "These findings could not be placed in the change. Give each its \"file\" as the diff spells it, \
         the \"line\" number that stands before its code, and that code as \"evidence\".",
    );
    let template = include_str!("prompts/follow_up.txt");
    (!questions.is_empty()).then(|| text::fill(template, &[("questions", &questions.join("\n\n"))]))
}

/// The second answer, with all that it may not take back. It may grade, place or restate a finding
/// under the same title, but not drop it, make light of it or move it out of the change.
fn joined(mut first: Reading, mut second: Reading) -> Reading {
    let title = |finding: &Finding| finding.title.trim_end_matches('.').to_lowercase();
    let mut restated: HashMap<_, Vec<_>> = HashMap::new();
    for finding in second.findings.iter().rev() {
        restated.entry(title(finding)).or_default().push(finding);
    }
    first.findings.retain(|old| {
        !restated.get_mut(&title(old)).and_then(Vec::pop).is_some_and(|new| {
            (new.severity <= old.severity || old.severity == Severity::Ungraded)
                && (new.place < old.place || (new.place, &new.file) == (old.place, &old.file))
        })
    });
    // What only looked like a finding is accounted for by one that is new in the list.
    first.signs.finding &= restated.values().all(Vec::is_empty);
    first.signs.refusal |= first.reviewed == Some(false);
    second.signs = second.signs.and(first.signs);
    second.findings.extend(first.findings);
    if first.prose != second.prose {
        second.prose = format!("{}\n\n{}", first.prose, second.prose).trim().to_owned();
    }
    for (kept, earlier) in
        [(&mut second.dead_code, first.dead_code), (&mut second.suggestions, first.suggestions)]
    {
        *kept = IndexSet::<_>::from_iter(earlier.into_iter().chain(kept.drain(..)))
            .into_iter()
            .collect();
    }
    second
}
