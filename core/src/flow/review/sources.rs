//! Gathers the text of the files that findings are about, so that their lines and fixes can be
//! located exactly. The host reads a file whole where it can, and otherwise only the diff is known.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::IndexSet;

use super::Spec;
use super::paths::PathMatcher;
use super::spot::FileLines;
use crate::Step;
use crate::change::{ChangedFile, Target, hunks};
use crate::lookup::{Lookup, LookupAnswer};

/// The most files that the host reads whole. The others are known only as far as the diff shows
/// them.
const MAX_WHOLE_FILES: usize = 200;

/// The files that findings are about, keyed by the path as a reviewer gave it.
pub struct SourceFiles<'a>(HashMap<&'a str, SourceFile<'a>>);

/// What is known of one file: its whole text, its diff, or both.
pub struct SourceFile<'a> {
    /// The path as the project spells it.
    pub path: &'a str,
    /// The file's whole text after the change, if the host has read it.
    text: Option<&'a str>,
    /// The file's diff, which is empty if the file is not changed.
    diff: &'a str,
    /// A cache for [`Self::present`].
    present: OnceCell<FileLines<'a>>,
    /// A cache for [`Self::removed`].
    removed: OnceCell<FileLines<'a>>,
}

impl<'a> SourceFiles<'a> {
    /// Collects the `named` files, and asks the host through `step` to read them whole. A file that
    /// is neither in the diff nor readable is left out. The result is incomplete while `step` waits
    /// for the host.
    pub fn new(spec: &'a Spec, step: &mut Step<'a>, named: IndexSet<&'a str>) -> Self {
        let files: Vec<_> = spec.change.numbered_files().collect();
        let paths = PathMatcher::new(&files);
        let mut sources = HashMap::new();
        for (position, given) in named.into_iter().enumerate() {
            let changed = paths.exactly(given).map(|index| files[index]);
            let path = changed.map_or(given, |file| &file.path);

            // The working tree may be at another revision than a diff that was given as text, so
            // the files of such a diff are not read from it.
            let can_read = spec.question.view.is_some()
                && (spec.change.target != Target::Given || changed.is_none());
            let whole = if can_read && position < MAX_WHOLE_FILES {
                step.look_up(Lookup::Whole { path: path.into() })
            } else {
                None
            };
            if let Some(source) = SourceFile::new(changed, whole) {
                sources.insert(given, source);
            }
        }
        Self(sources)
    }

    pub fn get(&self, path: &str) -> Option<&SourceFile<'a>> {
        self.0.get(path)
    }
}

impl<'a> SourceFile<'a> {
    /// Combines a file's entry in the change with the host's answer to reading it whole. Returns
    /// None if the file is not changed and the host did not find it.
    fn new(changed: Option<&'a ChangedFile>, whole: Option<&'a LookupAnswer>) -> Option<Self> {
        let whole = whole.filter(|seen| !seen.files.is_empty());
        Some(Self {
            path: changed.map(|file| &file.path).or(whole.and_then(|seen| seen.files.first()))?,
            text: whole.map(|seen| &*seen.text),
            diff: changed.map_or("", |file| &file.diff),
            present: OnceCell::new(),
            removed: OnceCell::new(),
        })
    }

    /// Returns true if the whole file is known, and not only what its diff shows.
    pub fn is_whole(&self) -> bool {
        self.text.is_some()
    }

    /// Returns the file's lines after the change: all of them if the file was read whole, and
    /// otherwise those that its diff shows.
    pub fn present(&self) -> &FileLines<'a> {
        let shown = || {
            let kept = hunks::lines(self.diff).filter(|line| !line.is_removed());
            FileLines::new(kept.filter_map(|line| Some((line.new?, line.code))))
        };
        self.present.get_or_init(|| self.text.map_or_else(shown, FileLines::from_text))
    }

    /// Returns the lines that the change removes, with their old line numbers.
    pub fn removed(&self) -> &FileLines<'a> {
        self.removed.get_or_init(|| {
            let removed = hunks::lines(self.diff).filter(|line| line.is_removed());
            FileLines::new(removed.filter_map(|line| Some((line.old?, line.code))))
        })
    }
}
