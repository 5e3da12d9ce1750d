//! Splits a report into pages for an MCP tool's result, since editors cut off long results.

use serde_json::json;

use super::{Document, Format, Report, json_pages};
use crate::limits::RESULT_BYTES;
use crate::secret::scrubbed;
use crate::text::in_pieces;

/// The most content on one page. It leaves room for the lines that number the page.
pub(super) const PAGE_BYTES: usize = RESULT_BYTES - 1000;

/// Renders `report` in `format` as one or more pages, with secrets masked.
///
/// Markdown leaves out the raw answers that its body already covers. If it needs several pages, its
/// conclusion moves to the first, and each page ends by saying how to get the next.
pub fn pages(report: &dyn Report, format: Format, session_id: &str) -> Vec<String> {
    if format == Format::Json {
        return json_pages::pages(report.json(), session_id);
    }
    let document = Document { raw: Vec::new(), ..report.document(format) };
    let whole = scrubbed(document.in_order());
    if whole.len() <= RESULT_BYTES {
        return vec![whole];
    }

    let whole = scrubbed(document.conclusion_first());
    let pieces = in_pieces(&whole, PAGE_BYTES);
    let last = pieces.len();
    let mut pages = Vec::new();
    for (piece, number) in pieces.into_iter().zip(1..) {
        let mut page = format!("{piece}\n\n**Page {number} of {last}.**");
        if number < last {
            page += &format!(" {}", how_to_go_on(session_id, format, number));
        }
        pages.push(page);
    }
    pages
}

/// Returns the sentence that says how to get the page after `page`. It names the format, since a
/// saved run is rendered anew for each page.
pub(super) fn how_to_go_on(session_id: &str, format: Format, page: usize) -> String {
    format!(
        "For the rest, call `brainstorm_result` with session_id: \"{session_id}\", format: {}, page: {}.",
        json!(format),
        page + 1
    )
}
