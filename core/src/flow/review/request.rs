//! Records how a review was requested, so that a reply or a re-review can go on with the same
//! change, panel and settings. The host fills it in, and the result stores it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parse::finding::Severity;

// How a review was requested. The published schema calls this type `Request`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Request")]
pub struct RecordedRequest {
    /// What names the change on a command line.
    pub arguments: Vec<String>,
    /// The caller's own flags that decide what is sent, to whom, and what blocks, each with its value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<(String, String)>,
    /// The branch that the change is on. It is empty if it is on none.
    pub branch: Option<String>,
    /// The branch that the change was compared with, if it is a branch's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The commit whose rules and dismissals counted. Absent if they were the working tree's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted: Option<String>,
    /// Untracked files were part of the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub untracked: bool,
    /// The secret check began at this earlier base, since a secret was open there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_base: Option<String>,
    /// The review was posted to a pull request with a signed state, which the next review continues.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub signed: bool,
    /// The panel's seats, also where none of them had to be asked.
    pub models: Vec<String>,
    /// Those of them that the editor's subagents filled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosted: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_on: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_agreement: Option<usize>,
    /// Absent unless the caller or the config chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deep: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
}
