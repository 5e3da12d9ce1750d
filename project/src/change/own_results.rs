//! Knows the results of our own reviews among untracked files. They are no part of any change: a
//! review of one would cost money, and could pass for an approval of the branch.

use std::path::Path;

use brainstorm_core::look::squeezed;
use brainstorm_core::text::decode;

use crate::Repository;
use crate::blobs::Peeked;

/// Every result has these at its start.
const KEYS: [&str; 4] =
    ["{\"status\":", ",\"session_id\":", ",\"independent_models\":", ",\"elapsed_ms\":"];

impl Repository {
    /// `path` must be that of an untracked file.
    pub(crate) fn is_own_result(&self, path: &str) -> bool {
        let file = path.ends_with(".json").then(|| Peeked::open(&self.dir, Path::new(path)));
        let Some(Ok(Some(file))) = file else { return false };
        let start = squeezed(&decode(&file.head));
        start.starts_with(KEYS[0]) && KEYS.iter().all(|key| start.contains(key))
    }
}
