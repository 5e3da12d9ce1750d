//! The one policy on what may be sent.
//!
//! A diff, a named file, a lookup, a rule file and a caller's own words all become [`Admitted`]
//! here, and nowhere else. A file is masked whole before any part of it is cut out.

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
pub(crate) use self::names::anywhere;
pub use self::placeholders::Placeholders;
pub(crate) use self::selection::{Selection, is_bracketed_name};
use crate::blobs::Blob;
use crate::repository_top;
use crate::secret::scrubbed;

/// A caller's own words or code, with key-shaped strings masked.
pub fn words(text: &str) -> Admitted {
    vouch(masked(text))
}

/// `bytes` as text, unless they are mostly something else.
pub fn as_text(bytes: &[u8]) -> Option<String> {
    contents::decoded(bytes)
}

/// Whether a file of this name may hold secrets.
pub fn is_secret(path: &str) -> bool {
    names::is_secret(path)
}

/// Masks the key-shaped strings in each of `value`'s texts, and says whether there were any.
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

/// The kinds of file that go to a model as attachments, by how they start.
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

/// A file's bytes for the copy that a CLI reads, and whether anything in them was masked. The
/// file's name has been screened.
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
    match placeholders.hide(path, contents.text()) {
        None => Ok((blob.bytes, false)),
        Some(hidden) => {
            // An edit of text in another encoding could not be carried back byte for byte.
            let start = blob.bytes.strip_suffix(contents.text().as_bytes());
            let byte_order_mark = start.ok_or(Reason::Encoding)?;
            Ok(([byte_order_mark, hidden.as_bytes()].concat(), true))
        }
    }
}

/// Whether a file of this name is usually binary.
pub(crate) fn has_binary_name(path: &str) -> bool {
    names::is_binary(path)
}

fn masked(text: &str) -> String {
    scrubbed(mask(text))
}

#[expect(clippy::disallowed_methods, reason = "this module is the policy that the ban protects")]
fn vouch(text: String) -> Admitted {
    Admitted::unchecked(text)
}

/// What the user wants sent. The rest of the policy is the same for everyone.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    selection: Selection,
    /// The selection without what the change under review adds to it. None if it adds nothing.
    before_change: Option<Selection>,
}

/// A changed file, as far as it is known before its contents are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Candidate {
    pub path: String,
    /// The path before a rename or copy.
    pub old_path: Option<String>,
    /// Git does not track it, or will not once the change is made.
    pub is_outside_git: bool,
    /// Its new side comes from the disk or a given diff, so a git filter has not been applied.
    pub is_on_disk: bool,
    pub marks: Marks,
    /// The marks of `old_path`.
    pub old_marks: Marks,
}

/// What git's attributes say of a file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
    /// Whether it is generated or vendored. None leaves that to its name.
    pub is_generated: Option<bool>,
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    LargeFileStorage,
    /// Any other may be a cipher.
    Other,
}

impl Filter {
    /// Why a file on disk that has this filter is not sent.
    pub fn reason(self) -> Reason {
        match self {
            Self::LargeFileStorage => Reason::LargeFileStorage,
            Self::Other => Reason::Filtered,
        }
    }
}

/// What the policy makes of one changed file.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// None if the file is read.
    pub reason: Option<Reason>,
    /// Empty if nothing is sent.
    pub diff: Admitted,
    pub was_masked: bool,
}

/// How a whole file came to be asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asked {
    /// So it is sent even if it is a lock file or generated.
    ByName,
    /// As one of many, in a folder or a search.
    InBulk,
}

impl Policy {
    /// Each pattern is a file, a folder or a glob. With no `paths`, every file is wanted.
    pub fn new(paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        Ok(Self { selection: Selection::new(paths, exclude)?, ..Self::default() })
    }

    /// Says what `paths` and `exclude` would be without the change under review. A file that only
    /// the change keeps back stays unsent, and is unread.
    pub fn before_change(self, paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        let mut before = Selection::new(paths, exclude)?;
        before.folder.clone_from(&self.selection.folder);
        Ok(Self { before_change: Some(before), ..self })
    }

    /// The same policy for paths that start at `folder`, which may lie below the top of a repository.
    pub fn below(&self, folder: &Path) -> Self {
        let top = repository_top(folder);
        let from_top = top.and_then(|top| folder.strip_prefix(top).ok()).unwrap_or(Path::new(""));
        let mut policy = self.clone();
        for selection in [&mut policy.selection].into_iter().chain(&mut policy.before_change) {
            selection.folder = from_top.into();
        }
        policy
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Why no part of this file may ever be sent, as far as its name tells.
    pub fn withholds(&self, path: &str) -> Option<Reason> {
        if self.selection.excludes(path) {
            return Some(Reason::Exclude);
        }
        names::is_secret(path).then_some(Reason::SecretName)
    }

    /// Whether a review would read a change to this file, as far as its name tells.
    pub(crate) fn would_read(&self, path: &str) -> bool {
        self.selection.leaves_out(path, None).is_none()
            && self.screen_name(path, Marks::default(), Asked::InBulk).is_none()
            && !names::is_binary(path)
    }

    /// Why a whole file is not sent, as far as its name and its marks tell.
    pub(crate) fn screen_name(&self, path: &str, marks: Marks, asked: Asked) -> Option<Reason> {
        let by_filter = marks.filter.map(Filter::reason);
        let as_bulk = skipped(path, marks).filter(|_| asked == Asked::InBulk);
        self.withholds(path).or(by_filter).or(as_bulk)
    }

    /// Why a whole file is not sent, as far as `contents` tell. They may be only its start.
    pub(crate) fn screen_contents(contents: &Contents, asked: Asked) -> Option<Reason> {
        let is_generated = asked == Asked::InBulk && contents.says_generated();
        contents.why_not_text().or(is_generated.then_some(Reason::Generated))
    }

    /// A whole file's text, and whether anything in it was masked.
    pub(crate) fn whole_file(
        &self,
        path: &str,
        marks: Marks,
        contents: &Contents,
        asked: Asked,
    ) -> Result<(Admitted, bool), Reason> {
        self.screen_name(path, marks, asked).map_or_else(|| Self::whole_text(contents, asked), Err)
    }

    /// The same for a file whose name has been screened.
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
        Ok((vouch(clean), was_masked))
    }

    /// Whether a renamed file's two names have different fates. It is then shown as a deletion and
    /// a new file, so that neither name decides for the other.
    pub(crate) fn splits_rename(&self, file: &Candidate) -> bool {
        let Some(old_path) = &file.old_path else { return false };
        let class = |path, marks| (self.selection.excludes(path), skipped(path, marks).is_some());
        class(old_path, file.old_marks) != class(&file.path, file.marks)
    }

    /// Why a changed file is not read, as far as its names and its marks tell.
    pub(crate) fn screen(&self, file: &Candidate) -> Option<Reason> {
        let path = file.path.as_str();
        let old_path = file.old_path.as_deref();
        if let Some(reason) = self.selection.leaves_out(path, old_path) {
            let before = self.before_change.as_ref();
            let is_own_doing = before.is_some_and(|it| it.leaves_out(path, old_path).is_none());
            return Some(if is_own_doing { Reason::ExcludedByChange } else { reason });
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
        let was_skipped = old_path.is_none_or(|old| skipped(old, file.old_marks).is_some());
        skipped(path, file.marks).filter(|_| was_skipped && !self.selection.names(path))
    }

    /// The same, once both of its sides are known.
    fn decide(&self, file: &Candidate, old: &Contents, new: &Contents) -> Option<Reason> {
        if let Some(reason) = self.screen(file) {
            return Some(reason);
        }
        let last = if new.is_absent() { old } else { new };
        match last.why_not_text() {
            Some(Reason::Binary) if file.marks.filter == Some(Filter::Other) => {
                Some(Reason::Encrypted)
            }
            // Nor can it hide a file by making it binary.
            Some(Reason::Binary | Reason::LargeFileStorage | Reason::Submodule)
                if old.has_text() =>
            {
                Some(Reason::Encoding)
            }
            Some(reason) => Some(reason),
            // A file that was decrypted in place is as private as it was before.
            None if matches!(old, Contents::TooLarge | Contents::Encrypted) => old.why_not_text(),
            None => {
                // Nor by marking it, so the mark counts only if the base has it too.
                let is_marked = old.says_generated() && last.says_generated();
                let is_wanted =
                    self.selection.names(&file.path) || file.marks.is_generated == Some(false);
                (is_marked && !is_wanted).then_some(Reason::Generated)
            }
        }
    }

    /// A changed file of which both sides are at hand.
    pub(crate) fn changed_file(
        &self,
        file: &Candidate,
        header: &Header,
        old: &Contents,
        new: &Contents,
    ) -> Outcome {
        let diff = || {
            let edits = diffing::edits(old.exact(), new.exact());
            let plain = diffing::unified(header, &edits, old.text(), new.text());
            let clean = diffing::unified(header, &edits, &mask(old.text()), &mask(new.text()));
            (plain, scrubbed(clean))
        };
        outcome(self.decide(file, old, new), old.text(), diff)
    }

    /// A file in a diff that the caller gave. `old` and `new` are what `diff` shows of its sides.
    pub(crate) fn given_file(
        &self,
        file: &Candidate,
        diff: &str,
        old: &Contents,
        new: &Contents,
    ) -> Outcome {
        // Unlike git, a diff can't give one side of a move without the other.
        let is_excluded = |path| self.selection.excludes(path);
        let crosses =
            file.old_path.as_deref().is_some_and(|old| is_excluded(old) != is_excluded(&file.path));
        let reason =
            if crosses { Some(Reason::PartlyExcluded) } else { self.decide(file, old, new) };
        outcome(reason, old.text(), || (diff.to_owned(), masked(diff)))
    }
}

/// `diff` gives the file's diff as it is, and masked.
fn outcome(
    reason: Option<Reason>,
    old_text: &str,
    diff: impl FnOnce() -> (String, String),
) -> Outcome {
    if !matches!(reason, None | Some(Reason::LockFile)) {
        return Outcome { reason, ..Outcome::default() };
    }
    let (plain, clean) = diff();
    if reason.is_none() {
        return Outcome { reason, was_masked: plain != clean, diff: vouch(clean) };
    }
    match lock_hosts::excerpt(&clean, &masked(old_text)) {
        Some(excerpt) => Outcome {
            reason: Some(Reason::LockFileWithNewHost),
            was_masked: excerpt.contains(masking::MASK),
            diff: vouch(excerpt),
        },
        None => Outcome { reason, ..Outcome::default() },
    }
}

/// Why a file of this name and with these marks is not worth a model's time.
fn skipped(path: &str, marks: Marks) -> Option<Reason> {
    if names::is_lock_file(path) {
        return Some(Reason::LockFile);
    }
    marks.is_generated.unwrap_or_else(|| names::is_generated(path)).then_some(Reason::Generated)
}

/// The blocking check by itself, on two versions of a file that no git filter applies to.
pub fn secrets_between(path: &str, old: &[u8], new: &[u8]) -> Option<Secret> {
    let file = Candidate { path: path.to_owned(), ..Candidate::default() };
    added_secrets(&file, &Contents::new(path, old), &Contents::new(path, new))
}

/// The secrets that a change adds to a file, whatever its fate.
pub(crate) fn added_secrets(file: &Candidate, old: &Contents, new: &Contents) -> Option<Secret> {
    let is_filtered = file.marks.filter.is_some();
    match new {
        Contents::Text(_) => secrets::in_file(&file.path, old.text(), new.text(), is_filtered),
        Contents::Binary | Contents::Garbled => secrets::in_binary(&file.path, is_filtered),
        _ => None,
    }
}

/// The same for a file in a commit that the caller gave as text.
pub(crate) fn given_secrets(path: &str, diff: &str, new: &Contents) -> Option<Secret> {
    match new {
        Contents::Binary | Contents::NotShown => secrets::in_binary(path, false),
        _ => secrets::in_diff(path, diff, false),
    }
}
