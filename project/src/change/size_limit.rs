//! The limit on how much of a change from git is sent.

use std::fmt;

use brainstorm_core::change::ChangedFile;
use brainstorm_core::limits::{self, INPUT_BYTES, KB};

const LARGEST_NAMED: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    bytes: usize,
    /// What the caller knows the argument that raises it as.
    argument: &'static str,
}

/// The error for a diff past the limit.
#[derive(Debug)]
pub struct TooLarge {
    pub bytes: usize,
    message: String,
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for TooLarge {}

impl SizeLimit {
    /// Unless the caller raises it.
    pub const DEFAULT_KB: usize = 150;

    pub fn new(kilobytes: Option<usize>, argument: &'static str) -> Self {
        let bytes = kilobytes.unwrap_or(Self::DEFAULT_KB).saturating_mul(KB);
        Self { bytes: bytes.min(INPUT_BYTES), argument }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub fn check(self, files: &[ChangedFile]) -> Result<(), TooLarge> {
        let total: usize = files.iter().map(|file| file.diff.len()).sum();
        if total <= self.bytes {
            return Ok(());
        }
        let mut largest: Vec<_> = files.iter().filter(|file| file.is_sent()).collect();
        largest.sort_by_key(|file| std::cmp::Reverse(file.diff.len()));
        let sized = |file: &&ChangedFile| {
            format!("{} ({})", file.path.replace('\n', "\\n"), limits::size(file.diff.len()))
        };
        let largest = Vec::from_iter(largest.iter().take(LARGEST_NAMED).map(sized)).join(", ");
        let argument = self.argument;
        // Gathering stops once the highest limit is passed, so there may be more.
        let (at_least, way_out) = if total > INPUT_BYTES {
            ("at least ", format!("; {argument} goes no higher than {}", limits::size(INPUT_BYTES)))
        } else {
            ("", format!(", or raise {argument} to {}", total.div_ceil(KB)))
        };
        let message = format!(
            "The diff is {at_least}{} ({total} bytes), and the limit is {}. Its largest files: \
             {largest}. Review a smaller change, as with `paths` or `exclude`{way_out}.",
            limits::size(total),
            limits::size(self.bytes),
        );
        Err(TooLarge { bytes: total, message })
    }
}
