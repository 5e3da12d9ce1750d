//! Matches paths against the caller's `paths` and `exclude`, which say which files of a repository
//! should be read.

use std::path::PathBuf;

use anyhow::Context;
use brainstorm_core::change::Reason;
use globset::{ErrorKind, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::slashed;

/// Patterns ignore case on macOS and Windows, which open `PRIVATE/plan.md` for `private/plan.md`.
const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

/// The compiled patterns of `paths` and `exclude`.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Each normalized pattern of `paths`, with its globs. If empty, all files are selected.
    paths: Vec<(String, GlobSet)>,
    exclude: GlobSet,
    /// The folder, from the top of the repository, that paths are relative to when they are matched
    /// against `exclude`.
    pub folder: PathBuf,
}

impl Selection {
    /// Compiles the patterns, each a file, a folder or a glob from the top of the repository. An
    /// exclusion matches at any depth. Blank patterns are ignored, and an invalid glob is an error.
    pub fn new(paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        let is_given = |pattern: &&String| !pattern.trim().is_empty();

        let mut compiled_paths = Vec::new();
        for pattern in paths.iter().filter(is_given) {
            compiled_paths.push((normalized(pattern), globs([pattern.as_str()], &[""])?));
        }
        let exclude = globs(exclude.iter().filter(is_given).map(String::as_str), &["", "**/"])?;
        Ok(Self { paths: compiled_paths, exclude, folder: PathBuf::new() })
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.exclude.is_match(slashed(&self.folder.join(path)))
    }

    /// Returns whether `paths` names this very file, and not just a folder or a glob that holds it.
    pub fn names_file(&self, path: &str) -> bool {
        self.paths.iter().any(|(pattern, _)| pattern == path)
    }

    /// Returns why a changed file is not selected: it is excluded, or neither its path nor its path
    /// before a rename is in `paths`. Returns None if it is selected.
    pub fn leaves_out(&self, path: &str, old_path: Option<&str>) -> Option<Reason> {
        if self.excludes(path) {
            return Some(Reason::Exclude);
        }
        let is_match = |(_, globs): &(String, GlobSet)| {
            globs.is_match(path) || old_path.is_some_and(|old_path| globs.is_match(old_path))
        };
        (!self.paths.is_empty() && !self.paths.iter().any(is_match)).then_some(Reason::OutsidePaths)
    }

    /// Returns the patterns of `paths` that match none of `files`.
    pub fn unmatched<'a>(&self, files: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let unmatched =
            self.paths.iter().filter(|(_, globs)| !files.clone().any(|file| globs.is_match(file)));
        unmatched.map(|(pattern, _)| pattern.as_str()).collect()
    }

    pub fn path_count(&self) -> usize {
        self.paths.len()
    }
}

/// Returns whether a glob failed only because of a bracketed file name. For example, `[user-id]` is
/// not a valid character class, since the range `r-i` runs backwards.
pub fn is_bracketed_name(error: &globset::Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidRange(..))
}

/// Normalizes a pattern to forward slashes, with no leading `./` and no slash at either end. A
/// pattern for the top folder becomes `*`.
fn normalized(given: &str) -> String {
    let slashed = given.trim().replace('\\', "/");
    let pattern = slashed.trim_start_matches("./").trim_matches('/');
    if matches!(pattern, "" | ".") { "*" } else { pattern }.to_owned()
}

/// Compiles `patterns` into one set, once after each prefix in `leads`. A pattern matches as a
/// literal path and as a glob, and also matches everything below a folder that it names.
fn globs<'a>(
    patterns: impl IntoIterator<Item = &'a str>,
    leads: &[&str],
) -> anyhow::Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for given in patterns {
        let pattern = normalized(given);
        // Real names hold glob characters too, as in `pages/[id].tsx`.
        for spelling in [globset::escape(&pattern), pattern.replace('[', "[[]"), pattern] {
            for (lead, end) in leads.iter().flat_map(|lead| [(lead, ""), (lead, "/**")]) {
                let written = format!("{lead}{spelling}{end}");
                let glob = GlobBuilder::new(&written).case_insensitive(IGNORES_CASE).build();
                if glob.as_ref().is_err_and(is_bracketed_name) {
                    continue;
                }
                set.add(glob.with_context(|| format!("`{given}` is not a valid glob"))?);
            }
        }
    }
    Ok(set.build()?)
}
