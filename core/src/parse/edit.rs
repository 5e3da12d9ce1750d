//! Defines an edit, which replaces some lines of a file, and parses edits from a reviewer's JSON. A
//! finding's fix is a list of edits. `flow::review::fix` checks them against the project's files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::{FILE_NAMES, as_text, field, first_number};
use super::review::items_of;

/// Each line of `old` and `new` ends in a line feed, whatever the file uses.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Edit {
    pub file: String,
    /// The number of the first line of `old`.
    pub line: u32,
    pub old: String,
    pub new: String,
    /// Which copy of `old` is meant. It is absent if code did not see the whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spot: Option<Spot>,
}

/// Tells some lines from identical ones in their file, wherever they move.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Spot {
    /// A digest of the headings of the blocks around them.
    pub scope: String,
    /// How many copies in that scope stand above them.
    pub index: u32,
    /// How many copies that scope has.
    pub count: u32,
    /// The file has no other copy.
    pub is_only: bool,
}

impl Spot {
    /// Returns true if both spots name the same copy of some lines: either each is the only copy in
    /// its file, or they have the same position among as many copies in the same scope.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.is_only && other.is_only
            || (&self.scope, self.index, self.count) == (&other.scope, other.index, other.count)
    }
}

impl Edit {
    /// Parses a list of edits as a reviewer wrote them. An item that can't be parsed becomes an
    /// edit with an empty `old`, which fits no file, so that the whole fix is later rejected.
    pub(super) fn read_all(list: &Value) -> Vec<Self> {
        let read = |item: &Value| {
            let object = item.as_object()?;
            let code = |name| field(object, &[name])?.as_str().map(String::from);
            Some(Self {
                file: field(object, FILE_NAMES).map(as_text).unwrap_or_default(),
                line: field(object, &["line"])
                    .and_then(|line| first_number(&as_text(line)))
                    .unwrap_or(0),
                old: code("old")?,
                new: code("new")?,
                spot: None,
            })
        };
        let items = items_of(list).iter().filter(|item| **item != "");
        items.map(|item| read(item).unwrap_or_default()).collect()
    }
}
