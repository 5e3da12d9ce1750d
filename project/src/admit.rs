//! The policy that decides which project text may be sent to a model.
//!
//! Diffs, named files, lookups, rule files and a caller's own text all become [`Admitted`] here and
//! nowhere else. A file is masked whole before any part is cut out of it, so a hunk cannot show
//! half of a secret that masking would no longer recognize.
//!
//! This module runs no git command and opens no file. Its callers supply the names, git attributes
//! and contents.

mod contents;
mod diffing;
mod lock_hosts;
mod masking;
mod names;
mod placeholders;
mod secrets;
mod selection;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::path::Path;

use brainstorm_core::Admitted;
use brainstorm_core::change::{Reason, Secret};
use brainstorm_core::text::json::edit_strings;
use serde_json::Value;

pub(crate) use self::contents::{Contents, HEAD_BYTES};
pub(crate) use self::diffing::Header;
pub use self::masking::mask;
pub(crate) use self::names::globs_at_any_depth;
pub use self::placeholders::Placeholders;
pub(crate) use self::selection::{Selection, is_bracketed_name};
use crate::blobs::Blob;
use crate::repository_top;
use crate::secret::scrubbed;

/// Admits text that belongs to no file, such as a question or a commit message. Key-shaped strings
/// are masked, and the user's own API keys are redacted.
pub fn masked_text(text: &str) -> Admitted {
    mark_admitted(masked(text))
}

/// Decodes `bytes` as text, without masking it. Returns None for mostly binary data.
pub fn as_text(bytes: &[u8]) -> Option<String> {
    contents::decoded(bytes)
}

/// Returns whether the path names a file that may hold secrets, such as `.env`.
pub fn is_secret(path: &str) -> bool {
    names::is_secret(path)
}

/// Masks key-shaped strings in every string of `value`. Returns whether anything was masked.
pub fn mask_json(value: &mut Value) -> bool {
    let was_masked = Cell::new(false);
    edit_strings(value, &|text| {
        let masked = mask(text);
        if masked != text {
            was_masked.set(true);
        }
        masked
    });
    was_masked.get()
}

/// Returns the media type of an image or PDF from its first bytes. Such files go to a model as
/// attachments. Returns None for any other file.
pub(crate) fn media_type(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}

/// Prepares a file for the project copy that an agent CLI works in, with a placeholder for each
/// secret. The caller must have screened the file's name.
///
/// Returns the bytes to write and whether anything was masked, or the reason to leave the file out.
/// Images and PDFs are copied unchanged.
pub(crate) fn for_copy(
    path: &str,
    blob: Blob,
    placeholders: &mut Placeholders,
) -> Result<(Vec<u8>, bool), Reason> {
    let contents = blob.contents(path);
    if let Some(reason) = contents.why_not_text() {
        let is_attachment = blob.is_whole() && media_type(&blob.bytes).is_some();
        return if is_attachment { Ok((blob.bytes, false)) } else { Err(reason) };
    }

    let Some(hidden) = placeholders.hide(path, contents.text()) else {
        return Ok((blob.bytes, false));
    };

    // The bytes must be the text itself, after at most a byte order mark. An edit of text in
    // another encoding could not be carried back byte for byte.
    let start = blob.bytes.strip_suffix(contents.text().as_bytes());
    let byte_order_mark = start.ok_or(Reason::Encoding)?;
    Ok(([byte_order_mark, hidden.as_bytes()].concat(), true))
}

/// Returns whether the path's extension is that of a binary format.
pub(crate) fn has_binary_name(path: &str) -> bool {
    names::is_binary(path)
}

/// Masks key-shaped strings, and then redacts the API keys that this process has read.
fn masked(text: &str) -> String {
    scrubbed(mask(text))
}

/// Marks `text` as safe to send. The caller must have masked it.
#[expect(clippy::disallowed_methods, reason = "this module is the policy that the ban protects")]
fn mark_admitted(text: String) -> Admitted {
    Admitted::unchecked(text)
}

/// Decides what is sent of each file. A value holds the user's `paths` and `exclude`; the other
/// rules are the same for everyone.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    selection: Selection,
    /// The selection as it was before the change under review edited the config. None if the change
    /// does not narrow it.
    before_change: Option<Selection>,
}

/// The facts about a changed file that are known before its contents are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Candidate {
    pub path: String,
    /// The path before a rename or copy.
    pub old_path: Option<String>,
    /// Git does not track the file, or will not once the change is made.
    pub is_outside_git: bool,
    /// The new side comes from the disk or a given diff, so no git filter has been applied to it.
    pub is_on_disk: bool,
    /// The git attributes of `path`.
    pub marks: Marks,
    /// The git attributes of `old_path`.
    pub old_marks: Marks,
}

/// The git attributes of a file that matter to the policy.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
    /// Whether the attributes call the file generated or vendored. If None, its name decides.
    pub is_generated: Option<bool>,
    pub filter: Option<GitFilter>,
}

/// The kind of clean filter through which git stores a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GitFilter {
    LargeFileStorage,
    /// Any filter but Git LFS. It may encrypt the file, as git-crypt does.
    Other,
}

impl GitFilter {
    /// Returns the reason to withhold the on-disk version of a file that has this filter.
    pub fn reason(self) -> Reason {
        match self {
            Self::LargeFileStorage => Reason::LargeFileStorage,
            Self::Other => Reason::Filtered,
        }
    }
}

/// The policy's decision on one changed file.
#[derive(Debug, Default)]
pub(crate) struct FileDecision {
    /// Why the file is not read in full. None if it is.
    pub reason: Option<Reason>,
    /// The masked diff to send, which is empty if nothing is sent.
    pub diff: Admitted,
    pub was_masked: bool,
}

/// How a whole file was requested, which decides whether lock files and generated files are sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asked {
    /// The file was named by itself, so it is sent even if it is a lock file or generated.
    ByName,
    /// The file is one of many in a folder, a glob or a search.
    InBulk,
}

impl Policy {
    /// Builds a policy from patterns, each a file, a folder or a glob. Empty `paths` select every
    /// file. Fails on an invalid glob.
    pub fn new(paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        Ok(Self { selection: Selection::new(paths, exclude)?, ..Self::default() })
    }

    /// Records what `paths` and `exclude` were before the change under review. A file that only the
    /// change's own config leaves out is still not sent, but counts as unread, so a change cannot
    /// exclude its way to an approval.
    pub fn before_change(self, paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        let mut before = Selection::new(paths, exclude)?;
        before.folder.clone_from(&self.selection.folder);
        Ok(Self { before_change: Some(before), ..self })
    }

    /// Returns this policy for paths that are relative to `folder`, which may lie below the top of
    /// its repository. Exclusions are still matched from the top.
    pub fn relative_to(&self, folder: &Path) -> Self {
        let top = repository_top(folder);
        let from_top = top.and_then(|top| folder.strip_prefix(top).ok()).unwrap_or(Path::new(""));

        let mut policy = self.clone();
        policy.selection.folder = from_top.into();
        if let Some(before_change) = &mut policy.before_change {
            before_change.folder = from_top.into();
        }
        policy
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Returns why no part of the file may ever be sent: it is excluded, or named like a file of
    /// secrets. Returns None if its path allows sending it.
    pub fn withholds(&self, path: &str) -> Option<Reason> {
        if self.selection.excludes(path) {
            return Some(Reason::Exclude);
        }
        names::is_secret(path).then_some(Reason::SecretName)
    }

    /// Returns whether a review would read a change to this file, judging by its path alone.
    pub(crate) fn would_read(&self, path: &str) -> bool {
        self.selection.leaves_out(path, None).is_none()
            && self.screen_name(path, Marks::default(), Asked::InBulk).is_none()
            && !names::is_binary(path)
    }

    /// Returns why a whole file is not sent, judging by its path and git attributes. Returns None
    /// if they allow sending it.
    pub(crate) fn screen_name(&self, path: &str, marks: Marks, asked: Asked) -> Option<Reason> {
        let by_filter = marks.filter.map(GitFilter::reason);
        let as_bulk = skip_reason(path, marks).filter(|_| asked == Asked::InBulk);
        self.withholds(path).or(by_filter).or(as_bulk)
    }

    /// Returns why a whole file is not sent, judging by `contents`, which may be only its start.
    /// Returns None if they allow sending it.
    pub(crate) fn screen_contents(contents: &Contents, asked: Asked) -> Option<Reason> {
        let is_generated = asked == Asked::InBulk && contents.says_generated();
        contents.why_not_text().or(is_generated.then_some(Reason::Generated))
    }

    /// Admits a whole file. Returns its masked text and whether anything was masked, or the reason
    /// why its path, attributes or contents keep it from being sent.
    pub(crate) fn whole_file(
        &self,
        path: &str,
        marks: Marks,
        contents: &Contents,
        asked: Asked,
    ) -> Result<(Admitted, bool), Reason> {
        if let Some(reason) = self.screen_name(path, marks, asked) {
            return Err(reason);
        }
        Self::whole_text(contents, asked)
    }

    /// Admits the contents of a file whose name the caller has already screened. Returns the masked
    /// text, with LF line endings, and whether anything was masked, or the reason not to send it.
    pub(crate) fn whole_text(
        contents: &Contents,
        asked: Asked,
    ) -> Result<(Admitted, bool), Reason> {
        if let Some(reason) = Self::screen_contents(contents, asked) {
            return Err(reason);
        }

        let text = contents.text().replace("\r\n", "\n");
        let clean = masked(&text);
        let was_masked = clean != text;
        Ok((mark_admitted(clean), was_masked))
    }

    /// Returns whether a renamed file is excluded or skipped under only one of its two names. The
    /// rename is then shown as a deletion and a new file, so that neither name decides for the
    /// other.
    pub(crate) fn splits_rename(&self, file: &Candidate) -> bool {
        let Some(old_path) = &file.old_path else { return false };
        let class =
            |path, marks| (self.selection.excludes(path), skip_reason(path, marks).is_some());
        class(old_path, file.old_marks) != class(&file.path, file.marks)
    }

    /// Returns why a changed file is not read, judging by its old and new paths and git attributes.
    /// Returns None if they allow reading it.
    pub(crate) fn screen(&self, file: &Candidate) -> Option<Reason> {
        let path = file.path.as_str();
        let old_path = file.old_path.as_deref();

        if let Some(reason) = self.selection.leaves_out(path, old_path) {
            let before = self.before_change.as_ref();
            let is_left_out_by_change =
                before.is_some_and(|before| before.leaves_out(path, old_path).is_none());
            return Some(if is_left_out_by_change { Reason::ExcludedByChange } else { reason });
        }

        if names::is_secret(path) || old_path.is_some_and(names::is_secret) {
            return Some(if file.is_outside_git {
                Reason::UntrackedCredentials
            } else {
                Reason::SecretName
            });
        }

        if let Some(filter) = file.marks.filter.or(file.old_marks.filter)
            && file.is_on_disk
        {
            return Some(filter.reason());
        }

        // A change can't hide a file by moving it to where files are skipped.
        let was_skipped = old_path.is_none_or(|old| skip_reason(old, file.old_marks).is_some());
        skip_reason(path, file.marks).filter(|_| was_skipped && !self.selection.names_file(path))
    }

    /// Returns why a changed file is not read, judging by its paths, its git attributes and the
    /// contents of both sides. Returns None if the file is read.
    fn decide(&self, file: &Candidate, old: &Contents, new: &Contents) -> Option<Reason> {
        if let Some(reason) = self.screen(file) {
            return Some(reason);
        }

        // A deleted file is judged by its old contents.
        let latest = if new.is_absent() { old } else { new };
        match latest.why_not_text() {
            Some(Reason::Binary) if file.marks.filter == Some(GitFilter::Other) => {
                Some(Reason::Encrypted)
            }
            // A change can't hide a text file by making it binary. `Encoding` counts as unread.
            Some(Reason::Binary | Reason::LargeFileStorage | Reason::Submodule)
                if old.has_text() =>
            {
                Some(Reason::Encoding)
            }
            Some(reason) => Some(reason),
            // A file that was decrypted in place is as private as it was before.
            None if matches!(old, Contents::TooLarge | Contents::Encrypted) => old.why_not_text(),
            None => {
                // A change can't hide a file by adding a "generated" comment, so the comment counts
                // only if the old side has it too.
                let is_marked = old.says_generated() && latest.says_generated();
                let is_wanted =
                    self.selection.names_file(&file.path) || file.marks.is_generated == Some(false);
                (is_marked && !is_wanted).then_some(Reason::Generated)
            }
        }
    }

    /// Decides on a changed file whose two sides are both known, and writes its masked diff if any
    /// of it is sent.
    pub(crate) fn changed_file(
        &self,
        file: &Candidate,
        header: &Header,
        old: &Contents,
        new: &Contents,
    ) -> FileDecision {
        let diff = || {
            let edits = diffing::edits(old.exact(), new.exact());
            let plain = diffing::unified(header, &edits, old.text(), new.text());
            let clean = diffing::unified(header, &edits, &mask(old.text()), &mask(new.text()));
            (plain, scrubbed(clean))
        };
        file_decision(self.decide(file, old, new), old.text(), diff)
    }

    /// Decides on one file of a diff that the caller gave as text. `diff` is that file's part, and
    /// `old` and `new` are as much of its two sides as the diff shows.
    pub(crate) fn given_file(
        &self,
        file: &Candidate,
        diff: &str,
        old: &Contents,
        new: &Contents,
    ) -> FileDecision {
        // A move into or out of an excluded path can't be split in two, as one from git can.
        let is_excluded = |path| self.selection.excludes(path);
        let crosses_exclusion =
            file.old_path.as_deref().is_some_and(|old| is_excluded(old) != is_excluded(&file.path));
        let reason = if crosses_exclusion {
            Some(Reason::PartlyExcluded)
        } else {
            self.decide(file, old, new)
        };
        file_decision(reason, old.text(), || (diff.to_owned(), masked(diff)))
    }
}

/// Builds the decision for a changed file that is left out for `reason`, or read if that is None.
///
/// `diff` returns the file's plain diff and its masked diff, and is called only if something may be
/// sent. A lock file is not read, except for the lines that name a host which is new to it.
fn file_decision(
    reason: Option<Reason>,
    old_text: &str,
    diff: impl FnOnce() -> (String, String),
) -> FileDecision {
    if !matches!(reason, None | Some(Reason::LockFile)) {
        return FileDecision { reason, ..FileDecision::default() };
    }

    let (plain, clean) = diff();
    if reason.is_none() {
        return FileDecision { reason, was_masked: plain != clean, diff: mark_admitted(clean) };
    }

    match lock_hosts::excerpt(&clean, &masked(old_text)) {
        Some(excerpt) => FileDecision {
            reason: Some(Reason::LockFileWithNewHost),
            was_masked: excerpt.contains(masking::MASK),
            diff: mark_admitted(excerpt),
        },
        None => FileDecision { reason, ..FileDecision::default() },
    }
}

/// Returns why a file is not worth a model's time: it is a lock file, or generated or vendored.
/// Returns None for any other file.
fn skip_reason(path: &str, marks: Marks) -> Option<Reason> {
    if names::is_lock_file(path) {
        return Some(Reason::LockFile);
    }
    let is_generated = marks.is_generated.unwrap_or_else(|| names::is_generated(path));
    is_generated.then_some(Reason::Generated)
}

/// Runs the secret check alone on two versions of a file that has no git filter. Returns None if
/// `new` adds no secret.
pub fn secrets_between(path: &str, old: &[u8], new: &[u8]) -> Option<Secret> {
    let file = Candidate { path: path.to_owned(), ..Candidate::default() };
    added_secrets(&file, &Contents::new(path, old), &Contents::new(path, new))
}

/// Returns the secrets that a change adds to a file, whether or not the file is sent. Returns None
/// if it adds none, or if the new side is absent, encrypted or can't be read.
pub(crate) fn added_secrets(file: &Candidate, old: &Contents, new: &Contents) -> Option<Secret> {
    let is_filtered = file.marks.filter.is_some();
    match new {
        Contents::Text(_) => secrets::in_file(&file.path, old.text(), new.text(), is_filtered),
        Contents::Binary | Contents::Garbled => secrets::in_binary(&file.path, is_filtered),
        _ => None,
    }
}

/// Returns the secrets that one file's part of a given diff adds, or None if it adds none. A file
/// whose text the diff does not show is judged by its name.
pub(crate) fn given_secrets(path: &str, diff: &str, new: &Contents) -> Option<Secret> {
    match new {
        Contents::Binary | Contents::NotShown => secrets::in_binary(path, false),
        _ => secrets::in_diff(path, diff, false),
    }
}
