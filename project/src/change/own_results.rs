//! Recognizes brainstorm's own saved results among untracked files. They are left out of every
//! change: a review of one would cost money, and could pass for an approval of the branch.

use std::path::Path;

use brainstorm_core::lookup::without_whitespace;
use brainstorm_core::text::decode;

use crate::Repository;
use crate::blobs::PeekedFile;

/// The JSON keys that every result has near its start.
const KEYS: [&str; 4] =
    ["{\"status\":", ",\"session_id\":", ",\"independent_models\":", ",\"elapsed_ms\":"];

impl Repository {
    /// Returns whether the untracked file at `path` is one of brainstorm's JSON results. A file
    /// that can't be read is not.
    pub(crate) fn is_own_result(&self, path: &str) -> bool {
        let Ok(Some(file)) = PeekedFile::open(&self.dir, Path::new(path)) else { return false };
        let start = without_whitespace(&decode(&file.head));
        // A script could start like a result, and go on with code.
        let is_json =
            |bytes: Vec<u8>| serde_json::from_str::<serde_json::Value>(&decode(&bytes)).is_ok();
        start.starts_with(KEYS[0])
            && KEYS.iter().all(|key| start.contains(key))
            && file.read().is_ok_and(is_json)
    }
}
