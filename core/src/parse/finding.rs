//! Defines a finding as one reviewer reported it, and parses it from loosely shaped JSON. Models
//! name their keys and write their line numbers in many ways, so the parser accepts the common
//! ones.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use super::edit::{Edit, Spot};
use crate::text;

/// The most bytes of a description that are used as a missing title.
const TITLE_BYTES: usize = 120;
/// The keys under which models give a finding's file.
pub const FILE_NAMES: &[&str] = &["file", "path", "filename", "file_path", "location"];

/// Ordered worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Critical,
    High,
    /// The reviewer's word is not on the scale, so it may mean either of the above.
    Ungraded,
    #[default]
    Medium,
    Low,
}

impl Severity {
    /// Parses a severity from a model's words, and returns `Ungraded` if they are unclear.
    ///
    /// A mild grade counts only if it is the whole text. A serious one may be among other words, as
    /// in `very **HIGH** (data loss)`, unless a milder grade or a negation contradicts it.
    pub fn read(text: &str) -> Self {
        let known = |word: &str| match word {
            "critical" | "blocker" | "blocking" | "fatal" | "p0" => Some(Self::Critical),
            "high" | "major" | "severe" | "error" | "p1" => Some(Self::High),
            "medium" | "moderate" | "warning" | "p2" | "nonblocking" => Some(Self::Medium),
            "low" | "minor" | "nit" | "nitpick" | "trivial" | "info" | "note" | "p3" => {
                Some(Self::Low)
            }
            "non" | "not" => Some(Self::Ungraded),
            _ => None,
        };

        let text = text.to_lowercase();
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
        if let Some(grade) = known(&words.concat()) {
            return grade;
        }

        let grades: Vec<Self> = words.into_iter().filter_map(known).collect();
        if grades.iter().all(|grade| grade.blocks()) {
            grades.into_iter().min().unwrap_or(Self::Ungraded)
        } else {
            Self::Ungraded
        }
    }

    /// Returns the worst grade that a JSON object states, or None if it states none. A `priority`
    /// or `level` may be on any scale, so beside a `severity` key it counts only if it is serious.
    pub fn stated_in(object: &Map<String, Value>) -> Option<Self> {
        let worst = |names: &[&str]| {
            let stated =
                object.iter().filter(|(key, value)| is_one_of(key, names) && !value.is_null());
            stated.map(|(_, value)| Self::read(&as_text(value))).min()
        };
        let severity = worst(&["severity"]);
        let priority = worst(&["priority", "level"])
            .filter(|priority| priority.blocks() || severity.is_none());
        // The worst grade sorts first.
        severity.into_iter().chain(priority).min()
    }

    /// Returns true if this grade is more serious than `other`. From the worst, the order is
    /// critical, high, ungraded, medium and low.
    pub fn is_worse_than(self, other: Self) -> bool {
        self < other
    }

    /// Returns true if this grade is less serious than `other`.
    pub fn is_milder_than(self, other: Self) -> bool {
        self > other
    }

    /// Returns true if this grade is `other` or a more serious one.
    pub fn is_at_least(self, other: Self) -> bool {
        self <= other
    }

    /// Returns true for critical and high, the grades that block under the default gate.
    pub fn blocks(self) -> bool {
        self.is_at_least(Self::High)
    }

    /// Returns true for medium and low.
    pub fn is_minor(self) -> bool {
        matches!(self, Self::Medium | Self::Low)
    }

    /// Maps the grade to compare-mcp's scale of high, medium and low. Critical becomes high, and
    /// ungraded becomes medium.
    pub fn at_most_high(self) -> Self {
        match self {
            Self::Critical | Self::High => Self::High,
            Self::Ungraded | Self::Medium => Self::Medium,
            Self::Low => Self::Low,
        }
    }

    /// Returns the grade in lower case, as JSON spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a finding points. Ordered by how much it counts against the change.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Place")]
pub enum Placement {
    /// At the change, or there is no diff to check it against.
    #[default]
    Inside,
    /// Perhaps at the change.
    Unknown,
    /// At a file that is not in the change.
    Outside,
}

impl Placement {
    /// Returns the words that reports use for this placement.
    pub fn label(self) -> &'static str {
        match self {
            Self::Inside => "in the change",
            Self::Unknown => "could not be placed",
            Self::Outside => "not in the change",
        }
    }
}

/// One fault as one reviewer reported it, before it is merged with other reviewers' reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub title: String,
    pub severity: Severity,
    pub category: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The last line, if the reviewer gave a range of lines.
    #[serde(skip)]
    pub last_line: Option<u32>,
    pub description: String,
    pub suggestion: String,
    /// The code that the finding is about, as the reviewer quoted it.
    pub evidence: String,
    /// Code to take the place of `evidence`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub replacement: String,
    /// A fix that needs more than `replacement`, such as edits in several places.
    #[serde(skip)]
    pub edits: Vec<Edit>,
    /// Whether the finding points at the change. A review sets this after parsing.
    #[serde(skip)]
    pub place: Placement,
    /// The actual line at `file` and `line`. A review sets this after parsing.
    #[serde(skip)]
    pub code: CodeLine,
}

/// The line of code that a finding was located on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeLine {
    pub text: String,
    /// The line's number in the old file, if the change removes the line.
    pub removed_from: Option<u32>,
}

impl CodeLine {
    pub fn is_removed(&self) -> bool {
        self.removed_from.is_some()
    }
}

/// A finding without its location, on compare-mcp's scale of three severities.
#[derive(Serialize)]
pub struct BriefFinding {
    title: String,
    description: String,
    severity: Severity,
}

impl Finding {
    /// Returns the finding's title, description and severity in the form that compare-mcp uses.
    pub fn brief(&self) -> BriefFinding {
        BriefFinding {
            title: self.title.clone(),
            description: self.description.clone(),
            severity: self.severity.at_most_high(),
        }
    }

    /// Parses a finding from a JSON object, or from a bare string, which becomes the title of an
    /// ungraded finding. Returns None if the value has neither a title nor a description.
    pub fn read(value: &Value) -> Option<Self> {
        let Some(object) = value.as_object() else {
            let title = value.as_str()?.trim().to_owned();
            let severity = Severity::Ungraded;
            return (!title.is_empty()).then(|| Self { title, severity, ..Self::default() });
        };

        let text = |names| field(object, names).map(as_text).unwrap_or_default();
        let mut description =
            text(&["description", "details", "detail", "explanation", "message", "body"]);
        let mut title = text(&["title", "summary", "finding", "issue", "problem", "name"]);
        // A reason alone makes no finding, since it does not say what it is about.
        if description.is_empty() && (!title.is_empty() || Severity::stated_in(object).is_some()) {
            description = text(&["reason"]);
        }
        if title.is_empty() {
            title = text::shorten(description.lines().next()?, TITLE_BYTES).into_owned();
        }

        let WrittenLocation { file, line, last_line } = WrittenLocation::read(object);
        let replacement = field(object, &["replacement"]).and_then(Value::as_str);
        Some(Self {
            title,
            severity: Severity::stated_in(object).unwrap_or(Severity::Ungraded),
            category: text(&["category", "type"]).to_lowercase(),
            file,
            line,
            last_line,
            description,
            suggestion: text(&["suggestion", "fix", "suggested_fix", "recommendation"]),
            evidence: text(&["evidence", "quote", "snippet", "code"]),
            replacement: replacement.unwrap_or_default().into(),
            edits: field(object, &["edits"]).map(Edit::read_all).unwrap_or_default(),
            ..Self::default()
        })
    }
}

/// The file and the lines that a reviewer gave for a finding.
struct WrittenLocation {
    file: Option<String>,
    line: Option<u32>,
    last_line: Option<u32>,
}

impl WrittenLocation {
    /// Parses the location from a finding's JSON object. Keys in a nested `location` object win
    /// over the finding's own, and a key for the line wins over a line in the path, as in
    /// `a.rs:12`.
    fn read(finding: &Map<String, Value>) -> Self {
        let nested = field(finding, &["location"]).and_then(Value::as_object);
        let text = |names| {
            let inner = nested.and_then(|location| field(location, names));
            inner.or(field(finding, names)).filter(|value| !value.is_object()).map(as_text)
        };

        let path = text(FILE_NAMES).unwrap_or_default();
        let (file, lines_in_path) = split_file_and_lines(&path);

        let lines =
            text(&["line", "lines", "line_number", "start_line", "line_start", "line_range"]);
        let lines = lines.as_deref().filter(|lines| first_number(lines).is_some());
        let lines = lines.unwrap_or(lines_in_path);

        let end_of_range = lines.split_once(['-', '–', '\n']).map(|(_, end)| end);
        let end_line = text(&["end_line", "line_end"]);
        let last_line = end_line.as_deref().or(end_of_range).and_then(first_number);
        Self { file: file.map(str::to_owned), line: first_number(lines), last_line }
    }
}

/// Returns true if `key` is one of `names`, ignoring letter case, hyphens and underscores.
pub fn is_one_of(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| text::same_name(key, name))
}

/// Returns the value of the first of `names` that `object` has and that is not null. Keys are
/// compared without regard to letter case, hyphens and underscores.
pub fn field<'a>(object: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| {
        let mut entries = object.iter().filter(|(_, value)| !value.is_null());
        entries.find(|(key, _)| text::same_name(key, name)).map(|(_, value)| value)
    })
}

/// Returns any JSON value as text: a string trimmed, an array with one item to a line, and anything
/// else as JSON.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Splits `src/a.rs:12-15`, `src/a.rs#L12` or `src/a.rs (line 12)` into the file and the text that
/// names the lines. The file is None if it is a placeholder such as `n/a`.
fn split_file_and_lines(location: &str) -> (Option<&str>, &str) {
    let location = location.trim_matches(['`', ' ']);
    let before_number = |mark: &str| {
        let mut starts = location.match_indices(mark).map(|(index, _)| index);
        starts
            .find(|index| location[index + mark.len()..].starts_with(|c: char| c.is_ascii_digit()))
    };
    let marks = [":", ":L", "#L", " (line ", " (lines ", ", line ", ", lines "];
    let end = marks.into_iter().filter_map(before_number).min();
    let (file, lines) = location.split_at(end.unwrap_or(location.len()));

    let is_absent = ["", "-", "n/a", "none", "null"].contains(&file.to_lowercase().as_str());
    ((!is_absent).then_some(file), lines)
}

/// Returns the first run of digits in `text` as a line number, capped at `u32::MAX`. Returns None
/// if there is none, if it is 0, or if the text starts with a minus sign.
pub(super) fn first_number(text: &str) -> Option<u32> {
    let digits = text.split(|c: char| !c.is_ascii_digit()).find(|run| !run.is_empty())?;
    Some(digits.parse().unwrap_or(u32::MAX)).filter(|line| *line > 0 && !text.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_place_is_read_however_it_is_written() {
        for place in [
            json!({"file": "src/a.rs", "line": 12}),
            json!({"File": "src/a.rs", "Lines": "L12-15"}),
            json!({"path": "`src/a.rs`", "lines": [12, 15]}),
            json!({"file": "src/a.rs:12:4", "line": null}),
            json!({"file": "src/a.rs#L12-L15"}),
            json!({"file": "src/a.rs (line 12)"}),
            json!({"location": {"path": "src/a.rs", "start_line": 12}}),
            json!({"file": "src/a.rs", "location": {"line": 12}}),
            json!({"filePath": "src/a.rs", "line": 12.0}),
        ] {
            let mut value = place.clone();
            value["title"] = "t".into();
            let finding = Finding::read(&value).unwrap();
            assert_eq!(
                (finding.file.as_deref(), finding.line),
                (Some("src/a.rs"), Some(12)),
                "{place}"
            );
        }
    }

    #[test]
    fn a_severity_is_mapped_or_ungraded_and_never_guessed() {
        let read = ["**HIGH** (data loss)", "Blocker", "nit", "non-blocking"].map(Severity::read);
        assert_eq!(read.map(Severity::name), ["high", "critical", "low", "medium"]);
        for text in ["purple", "", "9.8", "not low", "non-trivial", "medium-high", "low (RCE)"] {
            assert_eq!(Severity::read(text), Severity::Ungraded, "{text}");
        }
    }

    #[test]
    fn a_description_stands_in_for_a_missing_title() {
        assert_eq!(Finding::read(&json!({"description": "One.\nTwo."})).unwrap().title, "One.");
        assert_eq!(Finding::read(&json!({"severity": "high"})), None);
    }
}
