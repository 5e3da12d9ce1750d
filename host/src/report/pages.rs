//! A report in pages that no editor cuts.

use serde_json::json;

use super::{Document, Format, Report, json_pages};
use crate::limits::RESULT_BYTES;
use crate::secret::scrubbed;
use crate::text::in_pieces;

/// Leaves room for the lines that name the page.
pub(super) const PAGE_BYTES: usize = RESULT_BYTES - 1000;

/// At least one page. Together they hold the whole report.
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
    let page = |(piece, number): (&str, usize)| match number == last {
        true => format!("{piece}\n\n**Page {last} of {last}.**"),
        false => {
            format!(
                "{piece}\n\n**Page {number} of {last}.** {}",
                how_to_go_on(session_id, format, number)
            )
        }
    };
    pieces.into_iter().zip(1..).map(page).collect()
}

/// It names the format, since a saved run is rendered anew for each page.
pub(super) fn how_to_go_on(session_id: &str, format: Format, page: usize) -> String {
    format!(
        "For the rest, call `brainstorm_result` with session_id: \"{session_id}\", format: {}, page: {}.",
        json!(format),
        page + 1
    )
}
