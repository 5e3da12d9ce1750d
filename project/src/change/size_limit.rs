//! The limit on the size of a diff from git, and the error that tells the user how to get under it.

use std::fmt;

use brainstorm_core::change::ChangedFile;
use brainstorm_core::limits::{self, INPUT_BYTES, KB};

/// How many of the largest files the error names.
const LARGEST_NAMED: usize = 5;

/// The most bytes of diff that a review may send.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    bytes: usize,
    /// The name of the flag or argument with which the caller can raise the limit.
    argument: &'static str,
}

/// The error for a diff past the limit.
#[derive(Debug)]
pub struct TooLarge {
    /// The size of the diff, or of as much as had been gathered.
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
    /// The limit that applies unless the caller sets one.
    pub const DEFAULT_KB: usize = 150;

    /// Returns a limit of `kilobytes` or the default, capped at [`INPUT_BYTES`]. The error names
    /// `argument` as the way to raise it.
    pub fn new(kilobytes: Option<usize>, argument: &'static str) -> Self {
        let bytes = kilobytes.unwrap_or(Self::DEFAULT_KB).saturating_mul(KB);
        Self { bytes: bytes.min(INPUT_BYTES), argument }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    /// Fails if the diffs of `files` together are over the limit. The error names the largest
    /// files.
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
