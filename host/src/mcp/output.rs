//! What a handler returns, and its form on the wire.

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};

use crate::limits::{self, RESULT_BYTES};
use crate::report::{self, Format, Report};
use crate::secret::scrubbed;

#[derive(Clone)]
pub enum Output {
    /// In the format that the call's `format` argument asks for, and in pages if it is long.
    Report(Arc<dyn Report>),
    /// A JSON object: whole, as text and as `structuredContent`.
    Structured(String),
    /// Whole, as text only.
    Text(String),
    Error(String),
    /// A protocol-level reply, such as a request for the user's input.
    Raw(Box<CallToolResponse>),
}

/// An output that is ready to send.
pub(super) struct Rendered {
    kind: Kind,
    pub format: Format,
    pages: Vec<String>,
}

/// An [`Output`] without what its pages hold.
enum Kind {
    Report(Arc<dyn Report>),
    Structured,
    Text,
    Error,
    Raw(Box<CallToolResponse>),
}

impl Output {
    pub(super) fn of(result: anyhow::Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::Error(format!("{error:#}")))
    }

    pub(super) fn render(self, format: Format, session_id: &str) -> Rendered {
        let (pages, kind) = match self {
            Self::Report(report) => {
                (report::pages(report.as_ref(), format, session_id), Kind::Report(report))
            }
            Self::Structured(json) => (vec![scrubbed(json)], Kind::Structured),
            Self::Text(text) => (vec![scrubbed(text)], Kind::Text),
            Self::Error(text) => (vec![abridged(scrubbed(text))], Kind::Error),
            Self::Raw(response) => (vec![String::new()], Kind::Raw(response)),
        };
        Rendered { kind, format, pages }
    }
}

/// An error is long only where it repeats its input. The cause is at its start and the fix at its end.
fn abridged(error: String) -> String {
    const END_BYTES: usize = 2000;
    if error.len() <= RESULT_BYTES {
        return error;
    }
    let (from, to) =
        (error.floor_char_boundary(END_BYTES), error.floor_char_boundary(error.len() - END_BYTES));
    format!("{} [… {} left out …] {}", &error[..from], limits::size(to - from), &error[to..])
}

impl Rendered {
    pub fn is_refusal(&self) -> bool {
        matches!(self.kind, Kind::Error)
    }

    /// Roughly the memory that it holds: the pages, and what they were made from.
    pub fn bytes(&self) -> usize {
        2 * self.pages.iter().map(String::len).sum::<usize>()
    }

    /// None if it is in that format already, or has only one.
    pub fn in_format(&self, format: Format, session_id: &str) -> Option<Self> {
        let Kind::Report(report) = &self.kind else { return None };
        (format != self.format).then(|| Output::Report(report.clone()).render(format, session_id))
    }

    /// `number` counts from 1.
    pub fn page(&self, number: usize) -> anyhow::Result<CallToolResponse> {
        let pages = self.pages.len();
        let page = number.checked_sub(1).and_then(|index| self.pages.get(index));
        let page = page.with_context(|| {
            format!("`page` is {number}, and this result has pages 1 to {pages}.")
        })?;
        let (is_structured, is_error) = match &self.kind {
            Kind::Raw(response) => return Ok((**response).clone()),
            Kind::Report(report) => (self.format == Format::Json, report.is_error()),
            Kind::Structured => (true, false),
            Kind::Text => (false, false),
            Kind::Error => (false, true),
        };
        let content = vec![ContentBlock::text(page.clone())];
        let mut result = if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        result.structured_content =
            is_structured.then(|| serde_json::from_str(page)).transpose()?;
        Ok(result.into())
    }
}
