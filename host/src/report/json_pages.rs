//! A long JSON result in pages that are each valid JSON.
//!
//! The first page has the result's own shape, with long strings and lists shortened. The others
//! hold `parts`: a `text` to append to the string at `path`, or a `value` to put at `path`.

use serde_json::{Value, json};

use super::Format;
use super::pages::{PAGE_BYTES, how_to_go_on};
use crate::limits::RESULT_BYTES;
use crate::secret::scrubbed;

/// Ends a string that goes on in a later page.
const CONTINUED: &str = "… [continued on a later page]";
/// What the reader needs first, and so is shortened last.
const LEADING: &[&str] = &["/synthesis", "/next", "/findings"];
/// Shortened first, since `participants` has everyone's last answer.
const HISTORY: &str = "/rounds";

/// The most bytes of a string and items of a list to keep.
type Allowance = (usize, usize);
const WHOLE: Allowance = (PAGE_BYTES, 1000);
const BRIEF: Allowance = (200, 33);
const BARE: Allowance = (40, 0);
/// For the leading fields, the others and the history, from generous to bare.
const ALLOWANCES: &[[Allowance; 3]] = &[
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
/// Escaping can make six bytes of one.
const TEXT_PART_BYTES: usize = PAGE_BYTES / 7;

pub fn pages(result: Value, session_id: &str) -> Vec<String> {
    let whole = scrubbed(result.to_string());
    if whole.len() <= RESULT_BYTES {
        return vec![whole];
    }
    // Keys are removed before any string is split.
    let result = serde_json::from_str(&whole).unwrap_or(result);
    let mut parts = Vec::new();
    let mut first = fit(&result, "", &mut parts);
    let mut batches: Vec<Vec<Value>> = Vec::new();
    let mut room = 0;
    for part in parts {
        let size = part.to_string().len() + 1;
        if size > room {
            batches.push(Vec::new());
            room = PAGE_BYTES + 500;
        }
        room = room.saturating_sub(size);
        batches.last_mut().into_iter().for_each(|batch| batch.push(part.clone()));
    }
    let last = batches.len() + 1;
    let numbered = |mut page: Value, number: usize| {
        page["page"] = json!(number);
        page["pages"] = json!(last);
        page["more"] =
            json!((number < last).then(|| how_to_go_on(session_id, Format::Json, number)));
        page.to_string()
    };
    first["truncated"] = json!(true);
    let rest = batches
        .into_iter()
        .map(|parts| json!({"status": result["status"], "session_id": session_id, "parts": parts}));
    [first].into_iter().chain(rest).zip(1..).map(|(page, number)| numbered(page, number)).collect()
}

/// As much of `value` as fits a page. The rest is added to `parts`.
fn fit(value: &Value, path: &str, parts: &mut Vec<Value>) -> Value {
    let shortened = |&allowance: &[Allowance; 3]| {
        let mut cuts = Vec::new();
        (shorten(value, path, allowance, &mut cuts), cuts)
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
                let mut inner = Vec::new();
                parts.push(json!({"path": path, "value": fit(item, &path, &mut inner)}));
                parts.append(&mut inner);
            }
        }
    }
    kept
}

enum Cut<'a> {
    Text(String, &'a str),
    Item(String, &'a Value),
}

fn shorten<'a>(
    value: &'a Value,
    path: &str,
    allowance: [Allowance; 3],
    cuts: &mut Vec<Cut<'a>>,
) -> Value {
    let [leading, other, history] = allowance;
    let (bytes, items) = match path {
        _ if LEADING.iter().any(|lead| path.starts_with(lead)) => leading,
        _ if path.starts_with(HISTORY) => history,
        _ => other,
    };
    match value {
        Value::String(text) if text.len() > bytes + 4 * CONTINUED.len() => {
            let (kept, rest) = text.split_at(text.floor_char_boundary(bytes));
            cuts.push(Cut::Text(path.to_owned(), rest));
            format!("{kept}{CONTINUED}").into()
        }
        Value::Array(list) => {
            let places =
                list.iter().enumerate().map(|(index, item)| (format!("{path}/{index}"), item));
            let kept = places
                .clone()
                .take(items)
                .map(|(path, item)| shorten(item, &path, allowance, cuts))
                .collect();
            cuts.extend(places.skip(items).map(|(path, item)| Cut::Item(path, item)));
            kept
        }
        Value::Object(fields) => {
            let kept = fields.iter().map(|(key, field)| {
                (key.clone(), shorten(field, &format!("{path}/{key}"), allowance, cuts))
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
