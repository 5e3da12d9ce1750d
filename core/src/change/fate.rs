//! Defines the fate of each path in a change (read, excluded, skipped or unread) and the reasons
//! for it. The `project` crate assigns most reasons while it collects the change, and the verdict
//! depends on the fates that follow from them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each fate caps the verdict. They are ordered from the one that allows the most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Enough models read it.
    Read,
    /// The user left it out. The change can still be approved.
    Excluded,
    /// It is not worth a model's time. The change can be approved with warnings.
    Skipped,
    /// Too few models saw it. The review is inconclusive until a person accepts the file.
    Unread,
}

/// Why a file is not simply read. Each reason belongs to one fate.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Exclude,
    OutsidePaths,

    LockFile,
    /// A lock file, of which the lines that name a new host are sent.
    LockFileWithNewHost,
    Generated,
    Binary,
    LargeFileStorage,
    Submodule,
    /// A file of credentials that git does not track, or no longer will.
    UntrackedCredentials,
    Ignored,
    /// A result in the first format does not say why a file was left out.
    Unrecorded,

    /// Its name is that of a file of secrets.
    SecretName,
    ExcludedByChange,
    /// A given diff moves it into or out of what is excluded.
    PartlyExcluded,
    Encrypted,
    Filtered,
    Encoding,
    NoContents,
    CutOff,
    CombinedDiff,
    TooLarge,
    Unreadable,
    TooFewModels,
}

impl Reason {
    /// Returns the fate that a file gets for this reason.
    pub fn fate(self) -> Fate {
        match self {
            Self::Exclude | Self::OutsidePaths => Fate::Excluded,
            Self::LockFile
            | Self::LockFileWithNewHost
            | Self::Generated
            | Self::Binary
            | Self::LargeFileStorage
            | Self::Submodule
            | Self::UntrackedCredentials
            | Self::Ignored
            | Self::Unrecorded => Fate::Skipped,
            Self::SecretName
            | Self::ExcludedByChange
            | Self::PartlyExcluded
            | Self::Encrypted
            | Self::Filtered
            | Self::Encoding
            | Self::NoContents
            | Self::CutOff
            | Self::CombinedDiff
            | Self::TooLarge
            | Self::Unreadable
            | Self::TooFewModels => Fate::Unread,
        }
    }
}

/// Writes the words that follow a fate, such as "as lock files" in "Skipped, as lock files".
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exclude => "by `exclude`",
            Self::OutsidePaths => "as outside `paths`",
            Self::LockFile => "as lock files",
            Self::LockFileWithNewHost => "as lock files, apart from lines that name a new host",
            Self::Generated => "as vendored, minified or generated files",
            Self::Binary => "as images or other binary files",
            Self::LargeFileStorage => "as Git LFS objects",
            Self::Submodule => "as changes inside submodules (review them there)",
            Self::UntrackedCredentials => "as untracked or deleted files that may hold secrets",
            Self::Ignored => "as ignored by git or as dependencies",
            Self::Unrecorded => "for a reason that the notes give",
            Self::SecretName => "as files that may hold secrets",
            Self::ExcludedByChange => "by an exclusion that this change itself adds",
            Self::PartlyExcluded => "as the diff moves them into or out of what is excluded",
            Self::Encrypted => "as encrypted files",
            Self::Filtered => "as files that git stores through a filter",
            Self::Encoding => "as text that is unreadable or has become binary",
            Self::NoContents => "as files of which the diff shows no lines",
            Self::CutOff => "as the diff is cut off inside them",
            Self::CombinedDiff => "as a merge's combined diff shows only some of their lines",
            Self::TooLarge => "as too large to compare",
            Self::Unreadable => "as links that lead outside, special files or unreadable ones",
            Self::TooFewModels => "as too few models gave a whole review of them",
        })
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "Read",
            Self::Excluded => "Excluded",
            Self::Skipped => "Skipped",
            Self::Unread => "Unread",
        })
    }
}
