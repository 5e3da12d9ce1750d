//! Parses the issues that a reviewer of a plan lists in the `consensus` flow. They come as lines of
//! `- [category] description`, or as lists in a JSON object.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use super::review::items_of;
use crate::text::same_name;

const CATEGORIES: [&str; 6] =
    ["security", "correctness", "scope", "ambiguity", "performance", "ops"];
/// The characters of Markdown emphasis and code spans.
const EMPHASIS: [char; 3] = ['*', '_', '`'];
/// The JSON keys under which models list issues.
const LIST_KEYS: [&str; 5] =
    ["issues", "critical_issues", "blockers", "conditions", "required_changes"];
/// Descriptions that only say that there is no issue.
const FILLERS: [&str; 7] =
    ["", "none", "n/a", "no blockers", "no concerns", "no issues", "no objections"];

/// One objection to a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct PlanIssue {
    pub category: &'static str,
    pub description: String,
}

/// Returns the one of the six known categories that `written` names, or `ambiguity` for any other.
pub fn category(written: &str) -> &'static str {
    let written = plain(written);
    CATEGORIES.into_iter().find(|known| *known == written).unwrap_or("ambiguity")
}

/// Returns the issues that `lines` list. An indented line continues the issue directly above it.
pub fn in_lines<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = PlanIssue> {
    let mut issues: Vec<PlanIssue> = Vec::new();
    let mut may_continue = false;
    for line in lines {
        match (in_line(line), issues.last_mut()) {
            (Some(issue), _) => {
                issues.push(issue);
                may_continue = true;
            }
            (None, Some(last)) if may_continue && line.starts_with([' ', '\t']) => {
                last.description.extend([" ", line.trim()]);
            }
            _ => may_continue = false,
        }
    }
    issues.into_iter()
}

/// Parses a line such as `- [security] Keys are logged`. The label must be a known category, unless
/// the line is a list item and the brackets are not a checkbox or a link. Returns None for any
/// other line.
fn in_line(line: &str) -> Option<PlanIssue> {
    let line = line.trim_start_matches(['>', ' ']).trim();
    let listed = unlisted(line);
    let item = listed.unwrap_or(line).trim_start_matches(EMPHASIS);
    let (label, rest) = item.strip_prefix('[')?.split_once(']')?;

    let is_checkbox = label.trim().len() <= 1;
    let is_link = rest.starts_with('(');
    let is_issue =
        (listed.is_some() && !is_checkbox && !is_link) || CATEGORIES.contains(&&*plain(label));

    let description = rest.trim_start_matches(EMPHASIS).trim_start_matches(':');
    let description = description.strip_prefix(" - ").unwrap_or(description).to_owned();
    is_issue.then(|| PlanIssue { category: category(label), description })
}

/// Returns the issues in a JSON object's lists, such as `issues` or `blockers`. An item may be a
/// string, or an object with a `description`. Any other item is described by its JSON.
pub fn in_object(object: &Value) -> impl Iterator<Item = PlanIssue> {
    let fields = object.as_object().into_iter().flatten();
    let lists = fields.filter(|(key, _)| LIST_KEYS.iter().any(|known| same_name(known, key)));
    lists.flat_map(|(_, list)| items(list)).map(|item| {
        let written = item["description"].as_str().or(item.as_str());
        PlanIssue {
            category: category(item["category"].as_str().unwrap_or_default()),
            description: written.map_or_else(|| item.to_string(), String::from),
        }
    })
}

/// Returns the items of a JSON array, or else the value itself, without nulls and empty strings.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    items_of(value).iter().filter(|item| !item.is_null() && *item != "")
}

/// Returns each issue once, trimmed, and drops those that only say that there is none.
pub fn distinct(issues: impl Iterator<Item = PlanIssue>) -> Vec<PlanIssue> {
    let mut seen = HashSet::new();
    issues
        .map(|issue| PlanIssue { description: issue.description.trim().to_owned(), ..issue })
        .filter(|issue| !FILLERS.contains(&plain(&issue.description).trim_end_matches('.')))
        .filter(|issue| seen.insert(issue.clone()))
        .collect()
}

/// Normalizes a line for comparison: lower case, single spaces, and no Markdown emphasis, heading
/// marker or list marker. Underscores become spaces.
pub fn plain(line: &str) -> String {
    let line = line.trim().trim_start_matches('#').trim_start();
    let line = unlisted(line).unwrap_or(line).replace('_', " ").replace(EMPHASIS, "");
    line.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Returns the text of a bulleted or numbered list item without its marker, or None if `line` is
/// not a list item.
pub fn unlisted(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if unnumbered.len() < line.len() { &['.', ')'] } else { &['-', '*', '+', '•'] };
    let text = unnumbered.strip_prefix(marks)?;
    text.starts_with([' ', '\t', '[']).then(|| text.trim_start())
}
