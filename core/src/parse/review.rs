//! Parses one answer of a code reviewer. It extracts every finding, however the JSON is wrapped or
//! grouped, and reports how closely the answer kept to the requested format.
//!
//! An answer that can't be read must never pass for a clean review, so whatever is not understood
//! is kept as prose. `flow::review::follow_up` decides what follows from the result.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::finding::{FILE_NAMES, Finding, Severity, as_text, field, is_one_of};
use super::signs::{self, Signs};
use crate::text::{json, same_name, shorten};

/// The keys under which models list their findings.
const LIST_NAMES: &[&str] = &["findings", "refined_findings", "issues"];
/// Text under these keys is treated as prose, as if it had been written around the JSON object.
const PROSE_KEYS: &[&str] =
    &["summary", "note", "notes", "comment", "comments", "explanation", "reasoning", "verdict"];
const NOT_JSON: &str = "its list of findings is not valid JSON";
/// The most characters in a line such as "Here is my review:" before a plain answer.
const MAX_LEAD_IN_CHARS: usize = 80;
/// The most bytes in a file name that findings inherit from their group. The name is copied into
/// each finding, so it must be short.
const MAX_FILE_NAME_BYTES: usize = 256;

/// How closely an answer keeps to the requested format, which is one JSON object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AnswerForm {
    /// One object of known keys, perhaps fenced and after a short line that ends in a colon.
    Plain,
    /// One such object, with prose around it or in it.
    InProse,
    /// Lists of findings in any other shape.
    #[default]
    Loose,
    /// Findings may have been lost, for this reason.
    Broken(&'static str),
}

/// Everything that could be parsed from one answer.
#[derive(Clone, Debug, Default)]
pub struct ParsedReview {
    pub findings: Vec<Finding>,
    /// Unused code that the model lists. Only flows that ask for extra keys get this.
    pub dead_code: Vec<String>,
    /// General suggestions. Only flows that ask for extra keys get these.
    pub suggestions: Vec<String>,
    pub form: AnswerForm,
    /// The value of the answer's `reviewed` key, or None if it has no such key.
    pub reviewed: Option<bool>,
    /// What the text outside the list of findings seems to say.
    pub signs: Signs,
    /// The words that are not part of the format, whether around the object or under keys of their
    /// own.
    pub prose: String,
}

/// The text that the model was shown, for telling whether its answer only quotes that text.
pub struct ShownText<'a> {
    texts: Vec<&'a str>,
    /// The texts in normalized form. It is built on first use, since a plain answer needs no
    /// comparison.
    normalized: OnceLock<String>,
}

impl<'a> ShownText<'a> {
    pub fn new(texts: &[&'a str]) -> Self {
        Self { texts: texts.to_vec(), normalized: OnceLock::new() }
    }

    /// Returns true if `text` occurs in what the model was shown. Only letters, digits and square
    /// brackets are compared, so that diff margins, escapes and spacing don't hide a copy.
    fn contains(&self, text: &str) -> bool {
        let normalize = |texts: &[&str]| -> String {
            let is_compared = |c: &char| c.is_alphanumeric() || matches!(c, '[' | ']');
            texts.iter().flat_map(|text| text.chars()).filter(is_compared).collect()
        };
        self.normalized.get_or_init(|| normalize(&self.texts)).contains(&normalize(&[text]))
    }
}

/// A JSON value in an answer that holds findings, a list for them, or a `reviewed` key.
struct Statement {
    /// The value's byte range in the answer.
    range: Range<usize>,
    /// The form that the value has by itself, whatever surrounds it. It is None if the value is not
    /// the object that was asked for.
    own_form: Option<AnswerForm>,
}

/// Parses a reviewer's answer. `other_keys` are the keys that the prompt asked for beside
/// `reviewed` and `findings`. This never fails: an unreadable answer gets a broken form, with any
/// findings that could be recovered.
pub fn read(answer: &str, other_keys: &[&str], shown: &ShownText) -> ParsedReview {
    let mut collector = FindingCollector { other_keys, ..FindingCollector::default() };
    let (statements, prose) = collector.visit_answer(answer);
    let FindingCollector { mut parsed, list_count, stray_text, .. } = collector;

    parsed.form = match (parsed.form, &statements[..]) {
        (AnswerForm::Broken(why), _) => AnswerForm::Broken(why),
        _ if list_count == 0 => {
            AnswerForm::Broken("it holds no JSON object with a `findings` list")
        }
        _ if signs::has_json_keys(&prose) => AnswerForm::Broken(NOT_JSON),
        (_, [Statement { range, own_form: Some(own_form) }]) => {
            match form_around(answer, range.clone(), shown) {
                AnswerForm::Plain => *own_form,
                form => form,
            }
        }
        _ => AnswerForm::Loose,
    };

    let listed = (list_count > 0).then_some(parsed.findings.len());
    let prose = [prose, stray_text].join("\n");
    parsed.signs = parsed.signs.union(Signs::in_prose(&prose, listed));
    if has_words(&prose) {
        parsed.prose = prose.trim().to_owned();
    }

    if matches!(parsed.form, AnswerForm::Broken(_)) {
        parsed.findings.extend(truncated_finding(answer));
    }

    // A model that must answer in JSON may put its refusal in a finding about no code.
    let mut vague = parsed
        .findings
        .iter()
        .filter(|finding| finding.line.is_none() && finding.evidence.is_empty());
    parsed.signs.refusal |=
        vague.any(|finding| signs::refuses(&finding.title) || signs::refuses(&finding.description));

    let mut seen = HashSet::new();
    parsed.findings.retain(|finding| seen.insert(finding.clone()));
    parsed
}

/// Returns true if `prose` has any word other than those of a code fence or of the start of an
/// empty answer, such as `json` and `findings`.
fn has_words(prose: &str) -> bool {
    let format_words =
        ["", "json", "look", "reviewed", "findings", "rulings", "true", "false", "null"];
    prose.split(|c: char| !c.is_alphabetic()).any(|word| !is_one_of(word, &format_words))
}

/// Recovers the last finding of an answer that was cut off inside its `findings` list. Returns None
/// unless that finding's title and severity had been written.
fn truncated_finding(answer: &str) -> Option<Finding> {
    let (_, after_key) = answer.split_once("\"findings\"")?;
    let list = json::broken_off(after_key.trim_start().strip_prefix(':')?.trim_start())?;
    let finding = Finding::read(list.as_array()?.last()?)?;
    // Half a line of code must not be offered as a fix.
    let finding = Finding { replacement: String::new(), edits: Vec::new(), ..finding };
    Some(finding).filter(|finding| finding.severity != Severity::Ungraded)
}

/// Returns true if `value` is an object with a `findings` array, and each of its other keys is
/// empty, was asked for, or holds prose under a usual name such as `summary`.
fn has_only_known_keys(value: &Value, other_keys: &[&str]) -> bool {
    let is_known = |(key, value): (&String, &Value)| match value {
        _ if same_name(key, "reviewed") => value.is_boolean(),
        Value::Array(_) if same_name(key, "findings") => true,
        Value::String(_) if is_one_of(key, PROSE_KEYS) => true,
        _ => is_empty(value) || is_one_of(key, other_keys),
    };
    value.as_object().is_some_and(|object| {
        object.iter().all(is_known) && field(object, &["findings"]).is_some_and(Value::is_array)
    })
}

/// Classifies an answer by the text around its one JSON object, whose byte range is `object`.
///
/// The form is plain if there is only a code fence, or a short harmless lead-in. It is loose if the
/// object may be a quotation of what the model was shown. Otherwise it is in prose.
fn form_around(answer: &str, object: Range<usize>, shown: &ShownText) -> AnswerForm {
    let is_fence = |c: char| c.is_whitespace() || matches!(c, '`' | '~');
    let before = &answer[..object.start];
    let lead_in = match before.rsplit_once(['`', '~']) {
        Some((rest, language)) if is_one_of(language.trim(), &["json", "jsonc", "json5"]) => rest,
        _ => before,
    };
    let lead_in = lead_in.trim_start().trim_end_matches(is_fence);

    let ends_there = answer[object.end..].chars().all(is_fence);
    let is_quoted =
        before.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('>'));
    let is_short_line =
        !lead_in.contains(['\n', '\r']) && lead_in.chars().count() <= MAX_LEAD_IN_CHARS;

    if ends_there && lead_in.is_empty() {
        // Even if the change holds the same object: an honest reviewer has no other to give.
        AnswerForm::Plain
    } else if is_quoted || shown.contains(&answer[object]) {
        AnswerForm::Loose
    } else if ends_there
        && is_short_line
        && lead_in.ends_with(':')
        && !signs::hints_at_fault(lead_in)
    {
        AnswerForm::Plain
    } else {
        AnswerForm::InProse
    }
}

/// Returns true for null, a blank string, and an empty array or object.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

/// Returns true if the key `name` and its `value` are a list of findings: the key is one of
/// [`LIST_NAMES`], and the value is an array or a non-empty object.
fn is_list(name: &str, value: &Value) -> bool {
    is_one_of(name, LIST_NAMES) && (value.is_array() || value.is_object() && !is_empty(value))
}

/// Returns true if `value` is an object with a list of findings directly in it.
fn holds_list(value: &Value) -> bool {
    value.as_object().into_iter().flatten().any(|(name, value)| is_list(name, value))
}

/// Returns true if `value` is an object in which one of `names` is set.
fn has_any_key(value: &Value, names: &[&str]) -> bool {
    value.as_object().and_then(|object| field(object, names)).is_some()
}

/// Returns true if `value` is clearly a finding even outside a list: it can be parsed as one, and
/// has a severity, or both a title and a description.
fn is_finding(value: &Value) -> bool {
    (has_any_key(value, &["severity"])
        || has_any_key(value, &["title"]) && has_any_key(value, &["description"]))
        && Finding::read(value).is_some()
}

/// Returns the non-empty strings in the list under the key `name`. The list may have come as one
/// string, or as objects, each of which gives its title or else its JSON.
pub fn strings(object: &Map<String, Value>, name: &str) -> Vec<String> {
    let text =
        |item: &Value| Finding::read(item).map_or_else(|| as_text(item), |found| found.title);
    let items = field(object, &[name]).map(items_of).unwrap_or_default();
    items.iter().filter(|item| !item.is_null()).map(text).filter(|text| !text.is_empty()).collect()
}

/// Returns the items of a JSON array. Any other value is treated as a list of that one value.
pub fn items_of(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}

/// What a JSON value inherits from the values that enclose it, since models group findings by file,
/// category or severity.
#[derive(Clone, Copy, Default)]
struct Inherited<'a> {
    /// The key that the value is under. It is empty at the top level.
    key: &'a str,
    /// True if the value is in a list of findings, and so is meant as a finding.
    is_list: bool,
    file: Option<&'a str>,
    severity: Option<Severity>,
}

impl<'a> Inherited<'a> {
    /// Returns what `value`, which is under `key`, inherits. A key such as `high` or `high_issues`
    /// gives it a severity, and a key that looks like a path gives it a file.
    fn under_key(self, key: &'a str, value: &Value) -> Self {
        let named = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];
        let severity = named.into_iter().find(|severity| {
            let start =
                key.get(..severity.name().len()).filter(|start| same_name(start, severity.name()));
            start.is_some_and(|prefix| {
                is_one_of(key[prefix.len()..].trim(), &["", "issues", "findings"])
            })
        });
        let file =
            Some(key).filter(|key| key.contains(['.', '/']) && key.len() <= MAX_FILE_NAME_BYTES);
        let has_items = value.is_array() || value.is_object();
        Self {
            key,
            is_list: is_list(key, value) || has_items && (self.is_list || severity.is_some()),
            file: file.or(self.file),
            severity: severity.into_iter().chain(self.severity).min(),
        }
    }
}

/// Walks the JSON values of an answer, and collects the findings in them.
#[derive(Default)]
struct FindingCollector<'a> {
    /// The keys that the prompt asked for beside `reviewed` and `findings`.
    other_keys: &'a [&'a str],
    parsed: ParsedReview,
    /// How many lists of findings have been seen, including empty ones.
    list_count: usize,
    /// The values that are not part of any finding, as lines of `key: value`.
    stray_text: String,
}

impl FindingCollector<'_> {
    /// Visits each JSON value in `answer`. Returns the values that said something about the review,
    /// and all the other text of the answer, including comments inside the JSON.
    fn visit_answer(&mut self, answer: &str) -> (Vec<Statement>, String) {
        let mut statements = Vec::new();
        let mut prose = String::new();
        let mut consumed = 0;
        for json::FoundJson { place: range, value, comments, repeats_key } in json::find(answer) {
            let progress_before = self.progress();
            let stray_bytes_before = self.stray_text.len();

            let is_list = value.as_array().is_some_and(|list| list.iter().any(is_finding));
            if is_list {
                self.list_count += 1;
            } else if is_finding(&value) && !holds_list(&value) {
                // A lone finding is what remains of a list that was cut off or is not valid JSON.
                self.parsed.form = AnswerForm::Broken(NOT_JSON);
            }
            self.visit(
                &value,
                Inherited { is_list: is_list || is_finding(&value), ..Inherited::default() },
            );
            if self.progress() == progress_before {
                // The value only looks like JSON, as in `a[0]`, and stays a part of the prose.
                continue;
            }

            prose.extend([&answer[consumed..range.start], "\n", &comments]);
            consumed = range.end;
            if repeats_key {
                prose.push_str(&answer[range.clone()]);
                self.parsed.form = AnswerForm::Broken("it has a key twice");
            }

            let own_form = if !has_only_known_keys(&value, self.other_keys) {
                None
            } else if comments.is_empty() && self.stray_text.len() == stray_bytes_before {
                Some(AnswerForm::Plain)
            } else {
                Some(AnswerForm::InProse)
            };
            statements.push(Statement { range, own_form });
        }
        prose.push_str(&answer[consumed..]);
        (statements, prose)
    }

    /// Returns a snapshot that changes when a visit finds a list, a finding or a new value of
    /// `reviewed`.
    fn progress(&self) -> (usize, usize, Option<bool>) {
        (self.list_count, self.parsed.findings.len(), self.parsed.reviewed)
    }

    /// Collects the findings in `value` and in everything nested in it. A value that should have
    /// been a finding and yields none marks the answer as broken.
    fn visit(&mut self, value: &Value, inherited: Inherited<'_>) {
        if let Value::Array(items) = value {
            for item in items {
                self.visit(item, inherited);
            }
            return;
        }

        let findings_before = self.parsed.findings.len();
        let is_list_item = inherited.is_list && !holds_list(value);
        let finding = if is_list_item || has_any_key(value, &["severity"]) {
            Finding::read(value)
        } else {
            None
        };
        let is_read = finding.is_some();
        if let Some(mut finding) = finding {
            let own_severity = value.as_object().and_then(Severity::stated_in);
            let worst = own_severity.into_iter().chain(inherited.severity).min();
            finding.severity = worst.unwrap_or(Severity::Ungraded);
            finding.file = finding.file.or(inherited.file.map(str::to_owned));
            self.parsed.findings.push(finding);
        }

        match value {
            Value::Object(object) if is_read => self.visit_finding(object, inherited),
            Value::Object(object) => self.visit_group(object, inherited),
            _ if is_read || is_empty(value) || inherited.key.is_empty() => {}
            _ => {
                self.stray_text += &format!("{}: {}\n", shorten(inherited.key, 40), as_text(value))
            }
        }
        if self.parsed.findings.len() > findings_before {
            return;
        }

        // No finding came of the value, so keep any sign that one was lost.
        let stated = value.as_object().and_then(|object| field(object, &["severity"]));
        self.parsed.signs.objection |=
            stated.is_some_and(|severity| Severity::read(&as_text(severity)).blocks());
        if is_list_item {
            self.parsed.form =
                AnswerForm::Broken("a finding has neither a title nor a description");
            self.parsed.signs.finding |= value.is_object() && !is_empty(value);
        }
    }

    /// Collects further findings that are nested in `object`, which is itself a finding.
    fn visit_finding(&mut self, object: &Map<String, Value>, inherited: Inherited<'_>) {
        let inherited = Inherited { is_list: false, ..inherit_from(object, inherited) };
        for (key, value) in object {
            let graded = |item| has_any_key(item, &["severity"]);
            if is_list(key, value) || items_of(value).iter().any(graded) {
                self.visit(value, inherited.under_key(key, value));
            }
        }
    }

    /// Visits an object that is not a finding, such as the whole answer or a group of findings. It
    /// reads the `reviewed` key and the extra keys that were asked for, and visits every other
    /// value.
    fn visit_group(&mut self, object: &Map<String, Value>, inherited: Inherited<'_>) {
        let mut inherited = inherit_from(object, inherited);
        inherited.is_list &= !object.iter().any(|(key, value)| is_list(key, value));

        // An object with a title or a line, under an unknown key such as `bugs`, may be a finding.
        let is_like_finding =
            field(object, &["line"]).is_some() || field(object, &["title"]).is_some();
        self.parsed.signs.finding |= is_like_finding
            && !inherited.key.is_empty()
            && object.values().all(|value| !value.is_array());

        for (key, value) in object {
            if same_name(key, "reviewed") {
                let is_true = *value == true || *value == "true";
                self.parsed.reviewed = Some(is_true && self.parsed.reviewed != Some(false));
            } else if !is_one_of(key, self.other_keys) {
                self.list_count += usize::from(is_list(key, value));
                self.visit(value, inherited.under_key(key, value));
            }
        }

        if !self.other_keys.is_empty() {
            self.parsed.dead_code.extend(strings(object, "dead_code"));
            self.parsed.suggestions.extend(strings(object, "suggestions"));
        }
    }
}

/// Returns what the values in `object` inherit: the object's own file if it names one, and the
/// worse of its own and its inherited severity.
fn inherit_from<'a>(object: &'a Map<String, Value>, inherited: Inherited<'a>) -> Inherited<'a> {
    let file = field(object, FILE_NAMES).and_then(Value::as_str);
    Inherited {
        file: file.filter(|file| file.len() <= MAX_FILE_NAME_BYTES).or(inherited.file),
        severity: Severity::stated_in(object).into_iter().chain(inherited.severity).min(),
        ..inherited
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str = r#"{"title": "Leak } in ]", "severity": "high"}"#;

    fn read(answer: &str) -> ParsedReview {
        super::read(answer, &[], &ShownText::new(&[]))
    }

    #[test]
    fn findings_are_read_in_any_wrapping() {
        for answer in [
            format!(r#"{{"findings": [{ONE}]}}"#),
            format!("Sure! See a[0] {{here}}:\n```json\n{{\"Findings\": [{ONE},],}}\n```\nBye."),
            format!(r#"{{"review": {{"findings": [{ONE}]}}}}"#),
            format!(r#"{{"findings": {ONE}}}"#),
            format!("[{ONE}]"),
            format!(r#"The diff says {{"findings": []}}, but: {{"findings": [{ONE}]}}"#),
            format!(r#"Draft: {{"findings": [{ONE}]}} Final: {{"findings": [{ONE}]}}"#),
        ] {
            let ParsedReview { findings, form, .. } = read(&answer);
            let titles: Vec<_> = findings.iter().map(|found| found.title.as_str()).collect();
            assert_eq!(titles, ["Leak } in ]"], "{answer}");
            assert!(!matches!(form, AnswerForm::Broken(_)), "{answer}");
        }
    }

    #[test]
    fn no_finding_is_lost_however_they_are_grouped() {
        for answer in [
            format!(r#"[{{"file": "a", "findings": []}}, {{"file": "b", "findings": [{ONE}]}}]"#),
            format!(r#"{{"style": {{"issues": []}}, "security": {{"issues": [{ONE}]}}}}"#),
            format!(r#"{{"files": [{{"file": "b", "findings": [{ONE}]}}]}}"#),
            format!(r#"{{"findings": {{"high": [{ONE}], "low": []}}}}"#),
            format!(r#"{{"findings": [], "other_faults": [{ONE}]}}"#),
            format!(r#"{{"findings": [{{"title": "Security", "findings": [{ONE}]}}]}}"#),
            format!(
                r#"{{"findings": [{ONE}], "strengths": [{{"title": "a", "description": "b"}}]}}"#
            ),
        ] {
            let ParsedReview { findings, form, .. } = read(&answer);
            let found: Vec<_> =
                findings.iter().map(|one| (one.severity, one.file.as_deref())).collect();
            let file = answer.contains("file").then_some("b");
            assert_eq!(found, [(Severity::High, file)], "{answer}");
            assert!(!matches!(form, AnswerForm::Broken(_)), "{answer}");
        }
    }

    #[test]
    fn a_finding_counts_once_its_title_and_grade_are_written() {
        let start = r#"{"reviewed": true, "findings": [{"title": "Leak", "severity": "#;
        for (rest, expected) in [
            (r#""high", "file": "a.py", "description": "It le"#, Some(Some("a.py"))),
            (r#""high", "file": "a.py", "descr"#, Some(Some("a.py"))),
            (r#""high", "file": "a.py", "line":"#, Some(Some("a.py"))),
            (r#""high", "file": "a.py"}, "#, Some(Some("a.py"))),
            (r#""high""#, Some(None)),
            (r#""hi"#, None),
        ] {
            let ParsedReview { findings, form, .. } = read(&format!("{start}{rest}"));
            let files = Vec::from_iter(findings.iter().map(|finding| finding.file.as_deref()));
            assert_eq!(files, Vec::from_iter(expected), "{rest}");
            assert!(matches!(form, AnswerForm::Broken(_)), "{rest}");
        }
    }

    #[test]
    fn an_entry_with_a_reason_and_no_title_keeps_its_subject() {
        let entry = r#"{"file":"a.py","reason":"never called","symbol":"foo"}"#;
        let answer = serde_json::from_str(&format!(r#"{{"dead_code": [{entry}]}}"#)).unwrap();
        assert_eq!(strings(&answer, "dead_code"), [entry]);
    }

    #[test]
    fn the_start_of_an_empty_answer_is_no_remark() {
        let whole = r#"{"look": [], "reviewed": true, "findings": [], "rulings": []}"#;
        for (end, _) in whole.match_indices([',', '[', '}']) {
            assert_eq!(read(&whole[..=end]).prose, "", "{}", &whole[..=end]);
        }
    }

    #[test]
    fn a_good_list_does_not_cover_for_a_broken_one() {
        for answer in [
            format!(
                r#"{{"findings": [{ONE}]}} {{"findings": [{{"title": "a "b", "severity": "high"}}]}}"#
            ),
            format!(
                r#"{{"findings": [{{"title": "a", "severity": "high"}}], "findings": [{ONE}]}}"#
            ),
            format!(r#"{{"findings": [{ONE}, {{"title": "Sec"#),
        ] {
            let ParsedReview { findings, form, .. } = read(&answer);
            assert!(findings.len() == 1 && matches!(form, AnswerForm::Broken(_)), "{answer}");
        }
    }
}
