//! Upgrades stored reviews from the first format, which version 0.1.0 wrote, to today's types. It
//! edits the JSON before that is deserialized, and anything newer passes through unchanged.
//!
//! The first format knew no fates and no sources of findings. It kept a change as one text, and
//! wrote an ungraded finding as `medium` beside `"graded": false`.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};

use super::fix;
use crate::Admitted;
use crate::change::diff;
use crate::change::{Change, ChangedFile, Reason, Secret, Target};
use crate::lookup::without_whitespace;
use crate::parse::finding::Edit;
use crate::text::digest;

/// In the first format, a review that allowed lookups always had this many rounds of them.
const FIRST_FORMAT_ROUNDS: usize = 3;

/// Upgrades the JSON of a saved run's `spec`. The spec of any flow but a first-format review is
/// left alone. Fails if such a review's change is malformed.
pub fn upgrade_spec(spec: &mut Value) -> serde_json::Result<()> {
    let Some(review) = spec.get_mut("review").filter(|review| review["change"]["text"].is_string())
    else {
        return Ok(());
    };
    // The `listing` flow used to be a mode of the review.
    if review["issue"].is_string() {
        *spec = json!({"listing": {"code": review["change"]["text"], "issue": review["issue"]}});
        return Ok(());
    }

    let mut change = FirstFormatChange::deserialize(&review["change"])?.upgraded();
    if let Some(since) = review.get_mut("since").filter(|since| since.is_object()) {
        upgrade_since(since, &mut change)?;
    }

    let may_look = review["question"]["view"].is_object();
    review["lookup_rounds"] = if may_look { FIRST_FORMAT_ROUNDS } else { 0 }.into();
    review["change"] = json!(change);
    review["has_first_format_ids"] = true.into();
    Ok(())
}

/// Upgrades the `since` object of a first-format re-review, whose spec had `change`.
///
/// That format kept what was sent in the spec, and the whole change in `since`. Now it is the other
/// way round, so the two are swapped.
fn upgrade_since(since: &mut Value, change: &mut Change) -> serde_json::Result<()> {
    let whole = Option::<FirstFormatChange>::deserialize(&since["whole"])?;
    let new = whole.map(|whole| std::mem::replace(change, whole.upgraded()));

    let mut carried = Vec::new();
    for pair in items(since, "carried") {
        upgrade_finding(&mut pair[0]);
        carried.push(json!({"finding": pair[0], "may_be_fixed": pair[1]}));
    }
    for finding in items(since, "gone") {
        upgrade_finding(finding);
    }

    *since = json!({
        "new": new,
        "carried": {
            "findings": carried, "secrets": since["known"], "gone": since["gone"],
            "removed_files": since["removed_files"],
        },
        "refutations": since["refutations"],
    });
    Ok(())
}

/// Upgrades the JSON of a review's result, if it is in the first format.
pub(super) fn upgrade_result(result: &mut Value) {
    if !result["coverage"].is_object() || result["coverage"]["files_by_fate"].is_object() {
        return;
    }

    upgrade_findings(result);
    for fixed in items(result, "fixed") {
        upgrade_finding(fixed);
        fixed["change"] = "fixed".into();
    }

    let paths = |list: &Value| Vec::<String>::deserialize(list).unwrap_or_default();
    let unread = paths(&result["coverage"]["unread"]);
    let skipped = paths(&result["coverage"]["left_out"]);
    let mut read = paths(&result["subject"]["files"]);
    read.retain(|path| !unread.contains(path));
    let omitted = |paths: &[String], reason: Reason| {
        let one = |path| json!({"path": path, "fate": reason.fate(), "reason": reason});
        Vec::from_iter(paths.iter().map(one))
    };
    let omissions = [omitted(&skipped, Reason::Unrecorded), omitted(&unread, Reason::TooFewModels)];
    result["coverage"]["omissions"] = omissions.concat().into();
    result["coverage"]["files_by_fate"] =
        json!({"read": read, "excluded": [], "skipped": skipped, "unread": unread});

    if let Some(subject) = result.get_mut("subject").filter(|subject| subject.is_object()) {
        subject["target"] = json!(target(subject["base"].is_string(), subject["head"].is_string()));
    }
    result["obstacles"] = json!([]);
    result["outage"] = false.into();
    result["next_steps"] = json!([]);
}

/// Upgrades each item of the `findings` list in `holder`, which is a result or a pull request's
/// stored state.
pub(super) fn upgrade_findings(holder: &mut Value) {
    for finding in items(holder, "findings") {
        upgrade_finding(finding);
    }
}

/// Upgrades the JSON of one finding, unless it has a `source` and so is in today's format. It gets
/// a source, a placement and a list of edits, and the severity `ungraded` if it was marked so.
fn upgrade_finding(finding: &mut Value) {
    if !finding.is_object() || finding["source"].is_string() {
        return;
    }

    let is_secret = finding["models"] == json!([]);
    finding["source"] = if is_secret { "secret_check" } else { "model" }.into();
    finding["place"] = if finding["grounded"] == true { "inside" } else { "unknown" }.into();
    if let Some(edit) = edit_of(finding) {
        finding["fix"] = json!([edit]);
    }
    if finding["graded"] == false {
        finding["severity"] = "ungraded".into();
        // Members had no such mark. Only the one that gave the finding its title is known to be ungraded.
        let title = finding["title"].clone();
        let is_lead =
            |member: &&mut Value| member["title"] == title && member["severity"] == "medium";
        if let Some(lead) = items(finding, "members").find(is_lead) {
            lead["severity"] = "ungraded".into();
        }
    }
}

/// Turns a first-format finding's `replacement` into an edit. Returns None unless the finding
/// quotes exactly its own line, and the edit is safe to write.
fn edit_of(finding: &Value) -> Option<Edit> {
    let text = |key: &str| finding[key].as_str().filter(|text| !text.trim().is_empty());
    let code = text("code").filter(|code| {
        text("evidence").map(without_whitespace) == Some(without_whitespace(code))
    })?;
    let new = fix::indented(text("replacement")?, code);
    let line = u32::try_from(finding["line"].as_u64()?).ok()?;
    Some(Edit::from_lines(text("file")?, line, &[code], &new)).filter(Edit::is_writable)
}

/// Returns the items of the array under `key` in `holder`, or nothing if there is no such array.
fn items<'a>(holder: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    holder.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Infers a change's target from which revisions it has. The first format did not tell staged
/// changes from those on disk, so both become `Working`.
fn target(has_base: bool, has_head: bool) -> Target {
    match (has_base, has_head) {
        (false, _) => Target::Given,
        (true, false) => Target::Working,
        (true, true) => Target::Committed,
    }
}

/// A change as the first format stored it.
#[derive(Deserialize)]
struct FirstFormatChange {
    /// All that was sent, as one text.
    text: String,
    /// The files in `text` whose diffs have no line numbers.
    loose_files: Vec<FirstFormatFile>,
    notes: Vec<String>,
    secrets: Vec<Secret>,
    /// The paths of the files that were not sent.
    left_out: Vec<String>,
    base: Option<String>,
    head: Option<String>,
}

/// A file in a first-format change.
#[derive(Deserialize)]
struct FirstFormatFile {
    path: String,
    old_path: Option<String>,
    /// The byte range of the file's diff in the change's text.
    span: Range<usize>,
}

impl FirstFormatChange {
    /// Splits the one text into today's list of files, and adds the files that were left out.
    fn upgraded(self) -> Change {
        let mut files = Vec::new();
        let mut consumed = 0;
        let numbered = diff::parse(&self.text).into_iter().map(|file| {
            (FirstFormatFile { path: file.path, old_path: file.old_path, span: file.span }, false)
        });
        let loose = self.loose_files.into_iter().map(|file| (file, true));
        let mut spans = Vec::from_iter(numbered.chain(loose));
        spans.sort_by_key(|(file, _)| file.span.start);

        for (file, is_loose) in spans {
            // Keys are masked when a run is stored, so a stored span may no longer fit the text.
            // The file's text is then sent with no path.
            let lead = self.text.get(consumed..file.span.start);
            let Some((lead, text)) = lead.zip(self.text.get(file.span.clone())) else { continue };
            files.push(ChangedFile {
                lead: Admitted::derived(lead),
                diff: Admitted::derived(text),
                is_loose,
                version: digest(&[text]),
                path: file.path,
                old_path: file.old_path,
                ..ChangedFile::default()
            });
            consumed = file.span.end;
        }

        let left_out =
            |path| ChangedFile { path, reason: Some(Reason::Unrecorded), ..ChangedFile::default() };
        files.extend(self.left_out.into_iter().map(left_out));
        Change {
            has_secret_check: true,
            target: target(self.base.is_some(), self.head.is_some()),
            base: self.base,
            head: self.head,
            files,
            rest: Admitted::derived(&self.text[consumed..]),
            secrets: self.secrets,
            notes: self.notes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_no_line_numbers_keeps_its_path_and_no_text_is_lost() {
        let numbered = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n";
        let text = format!("{numbered}*** b.py\n--- b.py\n***************\n! new\n");
        for (end, expected) in [
            (text.len(), &[("a.py", false), ("b.py", true)][..]),
            (text.len() + 1, &[("a.py", false)]),
        ] {
            let loose = json!({"path": "b.py", "span": {"start": numbered.len(), "end": end}});
            let first = json!({
                "text": text, "loose_files": [loose], "notes": [], "secrets": [], "left_out": [],
            });
            let change = FirstFormatChange::deserialize(first).unwrap().upgraded();
            let files =
                Vec::from_iter(change.files.iter().map(|file| (&*file.path, file.is_loose)));
            assert_eq!(files, expected);
            assert_eq!(change.texts().collect::<String>(), text);
        }
    }

    #[test]
    fn an_old_finding_gets_its_source_its_placement_and_its_true_grade() {
        let replacing = |evidence: &str| {
            json!({
                "file": "a.py", "line": 3, "code": "  old()", "evidence": evidence,
                "replacement": "new()",
            })
        };
        let edits = json!([{"file": "a.py", "line": 3, "old": "  old()\n", "new": "  new()\n"}]);
        for (mut finding, key, expected) in [
            (json!({"models": []}), "source", json!("secret_check")),
            (json!({"models": ["a"]}), "source", json!("model")),
            (json!({"source": "earlier_review"}), "source", json!("earlier_review")),
            (json!({"grounded": true}), "place", json!("inside")),
            (json!({"grounded": false}), "place", json!("unknown")),
            (json!({"severity": "medium", "graded": false}), "severity", json!("ungraded")),
            (replacing("old()"), "fix", edits),
            (replacing("old"), "fix", Value::Null),
        ] {
            upgrade_finding(&mut finding);
            assert_eq!(finding[key], expected, "{finding}");
        }
    }
}
