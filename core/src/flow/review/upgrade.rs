//! Brings stored reviews from the first format up to today's types. Anything newer passes unchanged.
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
use crate::look::squeezed;
use crate::read::finding::Edit;
use crate::text::digest;

/// A review with a view always had this many rounds of lookups.
const FIRST_FORMAT_ROUNDS: usize = 3;

/// Upgrades a run's `spec`, whatever its flow.
pub fn upgrade_spec(spec: &mut Value) -> serde_json::Result<()> {
    let Some(review) = spec.get_mut("review").filter(|it| it["change"]["text"].is_string()) else {
        return Ok(());
    };
    // A listing was a mode of the review.
    if review["issue"].is_string() {
        *spec = json!({"listing": {"code": review["change"]["text"], "issue": review["issue"]}});
        return Ok(());
    }
    let mut change = FirstChange::deserialize(&review["change"])?.upgraded();
    if let Some(since) = review.get_mut("since").filter(|since| since.is_object()) {
        // The spec held what was sent, and `since` the whole. Now it is the other way round.
        let whole = Option::<FirstChange>::deserialize(&since["whole"])?;
        let new = whole.map(|whole| std::mem::replace(&mut change, whole.upgraded()));
        let mut carried = Vec::new();
        for pair in items(since, "carried") {
            finding(&mut pair[0]);
            carried.push(json!({"finding": pair[0], "may_be_fixed": pair[1]}));
        }
        items(since, "gone").for_each(finding);
        *since = json!({
            "new": new,
            "carried": {
                "findings": carried, "secrets": since["known"], "gone": since["gone"],
                "removed_files": since["removed_files"],
            },
            "refutations": since["refutations"],
        });
    }
    let may_look = review["question"]["view"].is_object();
    review["lookup_rounds"] = if may_look { FIRST_FORMAT_ROUNDS } else { 0 }.into();
    review["change"] = json!(change);
    review["has_first_format_ids"] = true.into();
    Ok(())
}

/// Upgrades a review's result.
pub(super) fn result(result: &mut Value) {
    if !result["coverage"].is_object() || result["coverage"]["files_by_fate"].is_object() {
        return;
    }
    findings(result);
    for fixed in items(result, "fixed") {
        finding(fixed);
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

/// Upgrades the `findings` of a result, or of a pull request's state.
pub(super) fn findings(holder: &mut Value) {
    items(holder, "findings").for_each(finding);
}

fn finding(finding: &mut Value) {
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

/// A fix was a `replacement` for the one line that the finding quotes.
fn edit_of(finding: &Value) -> Option<Edit> {
    let text = |key: &str| finding[key].as_str().filter(|text| !text.trim().is_empty());
    let code =
        text("code").filter(|code| text("evidence").map(squeezed) == Some(squeezed(code)))?;
    let new = fix::indented(text("replacement")?, code);
    let line = u32::try_from(finding["line"].as_u64()?).ok()?;
    Some(Edit::of_lines(text("file")?, line, &[code], &new)).filter(Edit::is_writable)
}

fn items<'a>(holder: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    holder.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The first format did not tell what was staged from what was on disk.
fn target(has_base: bool, has_head: bool) -> Target {
    match (has_base, has_head) {
        (false, _) => Target::Given,
        (true, false) => Target::Working,
        (true, true) => Target::Committed,
    }
}

#[derive(Deserialize)]
struct FirstChange {
    text: String,
    loose_files: Vec<FirstFile>,
    notes: Vec<String>,
    secrets: Vec<Secret>,
    left_out: Vec<String>,
    base: Option<String>,
    head: Option<String>,
}

#[derive(Deserialize)]
struct FirstFile {
    path: String,
    old_path: Option<String>,
    span: Range<usize>,
}

impl FirstChange {
    fn upgraded(self) -> Change {
        let mut files = Vec::new();
        let mut done = 0;
        let numbered = diff::parse(&self.text).into_iter().map(|file| {
            (FirstFile { path: file.path, old_path: file.old_path, span: file.span }, false)
        });
        let loose = self.loose_files.into_iter().map(|file| (file, true));
        let mut spans = Vec::from_iter(numbered.chain(loose));
        spans.sort_by_key(|(file, _)| file.span.start);
        for (file, is_loose) in spans {
            // Storing masks keys, so a stored span may no longer fit. Its text is then sent with no path.
            let lead = self.text.get(done..file.span.start);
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
            done = file.span.end;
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
            rest: Admitted::derived(&self.text[done..]),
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
            let change = FirstChange::deserialize(first).unwrap().upgraded();
            let files = Vec::from_iter(change.files.iter().map(|it| (&*it.path, it.is_loose)));
            assert_eq!(files, expected);
            assert_eq!(change.texts().collect::<String>(), text);
        }
    }
}
