//! The error of deliberation-mcp's tools, which has a code that callers may match on.

use std::fmt::Display;

use serde::Serialize;

/// A failure, as a tool's result gives it.
#[derive(Debug, Serialize)]
pub struct ToolError {
    /// The code, such as `session-not-found`.
    pub error: &'static str,
    pub detail: String,
    /// The members that could have been asked instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<Vec<String>>,
}

/// The code of a failure that has none of its own.
pub const FAILED: &str = "failed";

impl ToolError {
    pub fn new(error: &'static str, detail: impl Display) -> Self {
        Self { error, detail: format!("{detail:#}"), panel: None }
    }
}

impl<E: Into<anyhow::Error>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(FAILED, error.into())
    }
}

/// Converts any error to a [`ToolError`] with a given code.
pub trait Coded<T> {
    fn coded(self, code: &'static str) -> Result<T, ToolError>;
}

impl<T, E: Display> Coded<T> for Result<T, E> {
    fn coded(self, code: &'static str) -> Result<T, ToolError> {
        self.map_err(|error| ToolError::new(code, error))
    }
}
