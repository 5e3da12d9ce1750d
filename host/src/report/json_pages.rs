//! Splits a long JSON result into pages that are each valid JSON, since editors cut long results.
//!
//! The first page has the result's own shape, with long strings and lists shortened. The others
//! hold `parts`: a `text` to append to the string at `path`, or a `value` to put at `path`. A path
//! is a JSON pointer, such as `/findings/3/title`.

use serde_json::{Value, json};

use super::Format;
use super::pages::{PAGE_BYTES, how_to_go_on};
use crate::limits::RESULT_BYTES;
use crate::secret::scrubbed;

/// The marker at the end of a string that goes on in a later page.
const CONTINUED: &str = "… [continued on a later page]";
/// The fields that the reader needs first, and which are therefore shortened last.
const LEADING: &[&str] = &["/synthesis", "/next", "/findings"];
/// The field that is shortened first, since `participants` has everyone's last answer.
const HISTORY: &str = "/rounds";

/// The most bytes of a string, and the most items of a list, that stay on a page.
type Allowance = (usize, usize);
/// The allowances for the [`LEADING`] fields, the other fields and the [`HISTORY`], in that order.
type Allowances = [Allowance; 3];

const WHOLE: Allowance = (PAGE_BYTES, 1000);
const BRIEF: Allowance = (200, 33);
const BARE: Allowance = (40, 0);
/// The allowances that are tried in turn, from generous to bare, until a value fits its page.
const ALLOWANCES: &[Allowances] = &[
    [WHOLE, (16_000, 1000), (16_000, 1000)],
    [WHOLE, (8000, 500), (8000, 500)],
    [WHOLE, (4000, 200), (4000, 200)],
    [WHOLE, (4000, 200), (1000, 64)],
    [WHOLE, (2000, 100), BRIEF],
    [WHOLE, (2000, 100), BARE],
    [WHOLE, (500, 40), BARE],
    [WHOLE, BRIEF, BARE],
    [(32_000, 200), BRIEF, BARE],
    [(16_000, 100), BRIEF, BARE],
    [(8000, 64), BRIEF, BARE],
    [(4000, 40), BRIEF, BARE],
    [(4000, 16), (40, 33), BARE],
    [(2000, 8), (40, 33), BARE],
    [(1000, 4), (40, 16), BARE],
    [(500, 1), (40, 1), BARE],
    [BARE; 3],
];
/// The most text in one part. It fits a page even if JSON's escapes make six bytes of each one.
const TEXT_PART_BYTES: usize = PAGE_BYTES / 7;

/// Serializes `result` into one or more pages, with secrets masked. A result that fits is returned
/// unchanged as the only page. Otherwise each page has its number, and says how to get the next.
pub fn pages(result: Value, session_id: &str) -> Vec<String> {
    let whole = scrubbed(result.to_string());
    if whole.len() <= RESULT_BYTES {
        return vec![whole];
    }
    // The masked text is parsed again, since a secret that was split in two could not be masked.
    let result = serde_json::from_str(&whole).unwrap_or(result);

    let mut parts = Vec::new();
    let mut first = fit_to_page(&result, "", &mut parts);
    first["truncated"] = json!(true);
    let mut pages = vec![first];
    for parts in batch_by_page(parts) {
        pages.push(json!({"status": result["status"], "session_id": session_id, "parts": parts}));
    }

    let last = pages.len();
    for (page, number) in pages.iter_mut().zip(1..) {
        page["page"] = json!(number);
        page["pages"] = json!(last);
        page["more"] =
            json!((number < last).then(|| how_to_go_on(session_id, Format::Json, number)));
    }
    pages.iter().map(Value::to_string).collect()
}

/// Groups `parts`, in order, into batches that each fit on one page.
fn batch_by_page(parts: Vec<Value>) -> Vec<Vec<Value>> {
    let mut batches: Vec<Vec<Value>> = Vec::new();
    let mut room = 0;
    for part in parts {
        let size = part.to_string().len() + 1;
        match batches.last_mut() {
            Some(batch) if size <= room => batch.push(part),
            _ => {
                batches.push(vec![part]);
                // A part may hold a value of `PAGE_BYTES`, and needs some more for its path.
                room = PAGE_BYTES + 500;
            }
        }
        room = room.saturating_sub(size);
    }
    batches
}

/// Returns `value`, which is at `path` in the result, shortened just enough to fit a page. All that
/// was cut from it is appended to `parts`, in pieces that each fit a page too.
fn fit_to_page(value: &Value, path: &str, parts: &mut Vec<Value>) -> Value {
    let shortened = |&allowances: &Allowances| {
        let mut cuts = Vec::new();
        let kept = shorten(value, path, allowances, &mut cuts);
        (kept, cuts)
    };
    let fitting =
        ALLOWANCES.iter().map(shortened).find(|(kept, _)| kept.to_string().len() <= PAGE_BYTES);
    let (kept, cuts) = fitting.unwrap_or_else(|| shortened(&[(0, 0); 3]));

    for cut in cuts {
        match cut {
            Cut::Text(path, mut text) => {
                while !text.is_empty() {
                    let (piece, rest) = text.split_at(text.floor_char_boundary(TEXT_PART_BYTES));
                    parts.push(json!({"path": path, "text": piece}));
                    text = rest;
                }
            }
            Cut::Item(path, item) => {
                // The item itself must come before the parts that continue it.
                let mut continuations = Vec::new();
                let item = fit_to_page(item, &path, &mut continuations);
                parts.push(json!({"path": path, "value": item}));
                parts.append(&mut continuations);
            }
        }
    }
    kept
}

/// Something that was cut from a value, with its path in the result.
enum Cut<'a> {
    /// The rest of a string.
    Text(String, &'a str),
    /// One item of a list.
    Item(String, &'a Value),
}

/// Copies `value`, which is at `path` in the result, with each string and list in it cut down to
/// the allowance for its field. What is cut off is appended to `cuts`. A string that is only a
/// little too long stays whole.
fn shorten<'a>(
    value: &'a Value,
    path: &str,
    allowances: Allowances,
    cuts: &mut Vec<Cut<'a>>,
) -> Value {
    let [leading, other, history] = allowances;
    let (most_bytes, most_items) = if LEADING.iter().any(|field| path.starts_with(field)) {
        leading
    } else if path.starts_with(HISTORY) {
        history
    } else {
        other
    };

    match value {
        Value::String(text) if text.len() > most_bytes + 4 * CONTINUED.len() => {
            let (kept, rest) = text.split_at(text.floor_char_boundary(most_bytes));
            cuts.push(Cut::Text(path.to_owned(), rest));
            format!("{kept}{CONTINUED}").into()
        }
        Value::Array(list) => {
            let mut kept = Vec::new();
            for (index, item) in list.iter().enumerate() {
                let path = format!("{path}/{index}");
                if index < most_items {
                    kept.push(shorten(item, &path, allowances, cuts));
                } else {
                    cuts.push(Cut::Item(path, item));
                }
            }
            Value::Array(kept)
        }
        Value::Object(fields) => {
            let kept = fields.iter().map(|(key, field)| {
                (key.clone(), shorten(field, &format!("{path}/{key}"), allowances, cuts))
            });
            Value::Object(kept.collect())
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_put_together_give_the_whole_result() {
        let findings: Vec<_> =
            (0..1500).map(|n| json!({"title": "é\"".repeat(n % 50), "n": n})).collect();
        let mut whole =
            json!({"status": "complete", "text": "\u{1}語".repeat(40_000), "findings": findings});
        whole["findings"][1400]["title"] = "long ".repeat(30_000).into();
        let pages = pages(whole.clone(), "id");
        assert!(pages.iter().all(|page| page.len() <= RESULT_BYTES));

        let mut pages = pages.iter().map(|page| serde_json::from_str::<Value>(page).unwrap());
        let mut joined = pages.next().unwrap();
        for part in pages.flat_map(|page| page["parts"].as_array().unwrap().clone()) {
            let path = part["path"].as_str().unwrap();
            if let Some(text) = part["text"].as_str() {
                let start =
                    joined.pointer(path).unwrap().as_str().unwrap().trim_end_matches(CONTINUED);
                *joined.pointer_mut(path).unwrap() = format!("{start}{text}").into();
            } else {
                let list = joined.pointer_mut(path.rsplit_once('/').unwrap().0).unwrap();
                list.as_array_mut().unwrap().push(part["value"].clone());
            }
        }
        assert!(joined["text"] == whole["text"] && joined["findings"] == whole["findings"]);
    }
}
