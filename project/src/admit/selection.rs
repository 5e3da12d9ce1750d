//! Which files of a repository the caller wants read: `paths` and `exclude`.

use std::path::PathBuf;

use anyhow::Context;
use brainstorm_core::change::Reason;
use globset::{ErrorKind, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::slashed;

/// Their file systems open `PRIVATE/plan.md` for `private/plan.md`.
const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Each pattern of `paths`, tidied, with what it matches. Empty for all files.
    paths: Vec<(String, GlobSet)>,
    exclude: GlobSet,
    /// Where the paths that it is asked about start, as a path from the top of the repository.
    pub folder: PathBuf,
}

impl Selection {
    /// Each is a file, a folder or a glob from the top of the repository. An exclusion holds at any depth.
    pub fn new(paths: &[String], exclude: &[String]) -> anyhow::Result<Self> {
        let is_given = |pattern: &&String| !pattern.trim().is_empty();
        let one = |pattern| anyhow::Ok((tidied(pattern), globs([pattern], &[""])?));
        Ok(Self {
            paths: paths
                .iter()
                .filter(is_given)
                .map(|it| one(it.as_str()))
                .collect::<Result<_, _>>()?,
            exclude: globs(exclude.iter().filter(is_given).map(String::as_str), &["", "**/"])?,
            folder: PathBuf::new(),
        })
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.exclude.is_match(slashed(&self.folder.join(path)))
    }

    /// Whether `paths` names this very file, and not just a folder or a glob that holds it.
    pub fn names(&self, path: &str) -> bool {
        self.paths.iter().any(|(pattern, _)| pattern == path)
    }

    /// Why the caller does not want a changed file read.
    pub fn leaves_out(&self, path: &str, old_path: Option<&str>) -> Option<Reason> {
        if self.excludes(path) {
            return Some(Reason::Exclude);
        }
        let is_match = |(_, globs): &(String, GlobSet)| {
            globs.is_match(path) || old_path.is_some_and(|it| globs.is_match(it))
        };
        (!self.paths.is_empty() && !self.paths.iter().any(is_match)).then_some(Reason::OutsidePaths)
    }

    /// The patterns of `paths` that match none of `files`.
    pub fn unmatched<'a>(&self, files: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let unmatched =
            self.paths.iter().filter(|(_, it)| !files.clone().any(|file| it.is_match(file)));
        unmatched.map(|(pattern, _)| pattern.as_str()).collect()
    }

    pub fn path_count(&self) -> usize {
        self.paths.len()
    }
}

/// A name such as `[user-id]` is no valid class of characters, since `r-i` runs backwards.
pub fn is_bracketed_name(error: &globset::Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidRange(..))
}

fn tidied(given: &str) -> String {
    let slashed = given.trim().replace('\\', "/");
    let pattern = slashed.trim_start_matches("./").trim_matches('/');
    if matches!(pattern, "" | ".") { "*" } else { pattern }.to_owned()
}

fn globs<'a>(
    patterns: impl IntoIterator<Item = &'a str>,
    leads: &[&str],
) -> anyhow::Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for given in patterns {
        let pattern = tidied(given);
        // Real names hold glob characters too, as in `pages/[id].tsx`.
        for spelling in [globset::escape(&pattern), pattern.replace('[', "[[]"), pattern] {
            for (lead, end) in leads.iter().flat_map(|lead| [(lead, ""), (lead, "/**")]) {
                let written = format!("{lead}{spelling}{end}");
                match GlobBuilder::new(&written).case_insensitive(IGNORES_CASE).build() {
                    Err(error) if is_bracketed_name(&error) => {}
                    glob => {
                        _ = set.add(glob.with_context(|| format!("`{given}` is not a valid glob"))?)
                    }
                }
            }
        }
    }
    Ok(set.build()?)
}
