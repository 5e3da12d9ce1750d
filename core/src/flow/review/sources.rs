//! The files that findings are about, for code to place their lines and their fixes in.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::IndexSet;

use super::Spec;
use super::paths::Paths;
use super::spot::FileLines;
use crate::Step;
use crate::change::{ChangedFile, Target, hunks};
use crate::look::{Look, Seen};

/// The host reads so many files whole. The others are known only as far as the diff shows them.
const MOST_WHOLE_FILES: usize = 200;

/// By the path that a reviewer gave.
pub struct Sources<'a>(HashMap<&'a str, Source<'a>>);

pub struct Source<'a> {
    /// As the project spells it.
    pub path: &'a str,
    text: Option<&'a str>,
    diff: &'a str,
    present: OnceCell<FileLines<'a>>,
    removed: OnceCell<FileLines<'a>>,
}

impl<'a> Sources<'a> {
    /// The answers are incomplete while `step` waits for the host.
    pub fn new(spec: &'a Spec, step: &mut Step<'a>, named: IndexSet<&'a str>) -> Self {
        let files: Vec<_> = spec.change.numbered_files().collect();
        let paths = Paths::new(&files);
        let mut sources = HashMap::new();
        for (place, given) in named.into_iter().enumerate() {
            let changed = paths.exactly(given).map(|index| files[index]);
            // The working tree may be another revision than a given diff is of.
            let has_view = spec.question.view.is_some()
                && (spec.change.target != Target::Given || changed.is_none());
            let path = changed.map_or(given, |file| &file.path);
            let whole = (has_view && place < MOST_WHOLE_FILES)
                .then(|| step.look(Look::Whole { path: path.into() }));
            sources.extend(Source::new(changed, whole.flatten()).map(|source| (given, source)));
        }
        Self(sources)
    }

    pub fn get(&self, path: &str) -> Option<&Source<'a>> {
        self.0.get(path)
    }
}

impl<'a> Source<'a> {
    fn new(changed: Option<&'a ChangedFile>, whole: Option<&'a Seen>) -> Option<Self> {
        let whole = whole.filter(|seen| !seen.files.is_empty());
        Some(Self {
            path: changed.map(|file| &file.path).or(whole.and_then(|seen| seen.files.first()))?,
            text: whole.map(|seen| &*seen.text),
            diff: changed.map_or("", |file| &file.diff),
            present: OnceCell::new(),
            removed: OnceCell::new(),
        })
    }

    pub fn is_whole(&self) -> bool {
        self.text.is_some()
    }

    /// The file's lines after the change.
    pub fn present(&self) -> &FileLines<'a> {
        let shown = || {
            let kept = hunks::lines(self.diff).filter(|line| !line.is_removed());
            FileLines::new(kept.filter_map(|line| Some((line.new?, line.code))))
        };
        self.present.get_or_init(|| self.text.map_or_else(shown, FileLines::of_text))
    }

    /// The lines that the change takes out, by their old numbers.
    pub fn removed(&self) -> &FileLines<'a> {
        self.removed.get_or_init(|| {
            let removed = hunks::lines(self.diff).filter(|line| line.is_removed());
            FileLines::new(removed.filter_map(|line| Some((line.old?, line.code))))
        })
    }
}
