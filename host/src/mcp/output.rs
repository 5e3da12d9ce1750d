//! The output of a tool's handler, and how it is rendered into the pages of an MCP result.

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};

use crate::limits::{self, RESULT_BYTES};
use crate::report::{self, Format, Report};
use crate::secret::scrubbed;

/// What a tool's handler returns.
#[derive(Clone)]
pub enum ToolOutput {
    /// A report, which is sent in the call's `format`, and in pages if it is long.
    Report(Arc<dyn Report>),
    /// A JSON object, which is sent whole, both as text and as `structuredContent`.
    Structured(String),
    /// Text, which is sent whole.
    Text(String),
    /// A message, which is sent with `isError` set.
    Error(String),
    /// A protocol-level reply, such as a request for the user's input.
    Raw(Box<CallToolResponse>),
}

/// An output that has been split into pages, with secrets masked, and is ready to send.
pub(super) struct Rendered {
    kind: OutputKind,
    pub format: Format,
    pages: Vec<String>,
}

/// The variant of [`Output`] that some pages were rendered from. A report is kept, so that it can
/// be rendered again in another format.
enum OutputKind {
    Report(Arc<dyn Report>),
    Structured,
    Text,
    Error,
    Raw(Box<CallToolResponse>),
}

impl ToolOutput {
    /// Unwraps a handler's result. An error becomes an [`Output::Error`] with all its causes.
    pub(super) fn from_result(result: anyhow::Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::Error(format!("{error:#}")))
    }

    /// Renders the output and masks its secrets. Only a report depends on `format` and may have
    /// several pages, which name `session_id` to tell the caller how to get the next one.
    pub(super) fn render(self, format: Format, session_id: &str) -> Rendered {
        let (pages, kind) = match self {
            Self::Report(report) => {
                (report::pages(report.as_ref(), format, session_id), OutputKind::Report(report))
            }
            Self::Structured(json) => (vec![scrubbed(json)], OutputKind::Structured),
            Self::Text(text) => (vec![scrubbed(text)], OutputKind::Text),
            Self::Error(text) => (vec![abridged(scrubbed(text))], OutputKind::Error),
            Self::Raw(response) => (vec![String::new()], OutputKind::Raw(response)),
        };
        Rendered { kind, format, pages }
    }
}

/// Cuts the middle out of an error that is too long for a tool result. An error is long only where
/// it repeats its input, with the cause at its start and the fix at its end.
fn abridged(error: String) -> String {
    const END_BYTES: usize = 2000;
    if error.len() <= RESULT_BYTES {
        return error;
    }
    let from = error.floor_char_boundary(END_BYTES);
    let to = error.floor_char_boundary(error.len() - END_BYTES);
    format!("{} [… {} left out …] {}", &error[..from], limits::size(to - from), &error[to..])
}

impl Rendered {
    /// Returns true if the call ended in an error message. A report of a failed run is not one.
    pub fn is_error_message(&self) -> bool {
        matches!(self.kind, OutputKind::Error)
    }

    /// Estimates the memory that this holds: the pages, and as much again for their source.
    pub fn bytes(&self) -> usize {
        2 * self.pages.iter().map(String::len).sum::<usize>()
    }

    /// Renders the report again in `format`. Returns None if it is in that format already, or if
    /// the output is no report and so has only one format.
    pub fn in_format(&self, format: Format, session_id: &str) -> Option<Self> {
        let OutputKind::Report(report) = &self.kind else { return None };
        (format != self.format)
            .then(|| ToolOutput::Report(report.clone()).render(format, session_id))
    }

    /// Returns page `number`, counted from 1, as an MCP response. Fails if there is no such page.
    pub fn page(&self, number: usize) -> anyhow::Result<CallToolResponse> {
        let pages = self.pages.len();
        let page = number.checked_sub(1).and_then(|index| self.pages.get(index));
        let page = page.with_context(|| {
            format!("`page` is {number}, and this result has pages 1 to {pages}.")
        })?;
        let (is_structured, is_error) = match &self.kind {
            OutputKind::Raw(response) => return Ok((**response).clone()),
            OutputKind::Report(report) => (self.format == Format::Json, report.is_error()),
            OutputKind::Structured => (true, false),
            OutputKind::Text => (false, false),
            OutputKind::Error => (false, true),
        };
        let content = vec![ContentBlock::text(page.clone())];
        let mut result = if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        if is_structured {
            result.structured_content = Some(serde_json::from_str(page)?);
        }
        Ok(result.into())
    }
}
