//! Asks git which files of a folder are private: those that it ignores, and those that it stores
//! through a filter, which may be a cipher.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use brainstorm_core::change::Reason;
use tokio_util::sync::CancellationToken;

use crate::attributes::{self, Source};
use crate::git::{Git, Silent};
use crate::slashed;

/// `folder` and `files` are absolute. A link is kept back for its own name or for its target.
pub fn by_git(folder: &Path, files: &[PathBuf]) -> anyhow::Result<HashMap<PathBuf, Reason>> {
    // A submodule has rules of its own, and git refuses to speak of its files from outside.
    let mut by_repository: HashMap<PathBuf, Vec<(String, &PathBuf)>> = HashMap::new();
    for file in files {
        let in_real_folder = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
        for name in [in_real_folder(), file.canonicalize().ok()].into_iter().flatten() {
            let Some(top) = name.ancestors().skip(1).find(|it| it.join(".git").exists()) else {
                continue;
            };
            let path = slashed(name.strip_prefix(top)?);
            by_repository.entry(top.to_owned()).or_default().push((path, file));
        }
    }

    let folder = folder.canonicalize()?;
    let mut kept_back = HashMap::new();
    for (top, files) in by_repository {
        let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
        let reasons = in_repository(&top, &folder, &paths)?;
        for (path, file) in &files {
            kept_back.extend(reasons.get(path).map(|reason| ((*file).clone(), *reason)));
        }
    }
    Ok(kept_back)
}

fn in_repository(
    top: &Path,
    folder: &Path,
    paths: &[&str],
) -> anyhow::Result<HashMap<String, Reason>> {
    let git = Git::new(top, &CancellationToken::new())?;
    let mut reasons = HashMap::new();
    for (path, now) in Source::working_tree(&git).of(paths.iter().copied())? {
        if attributes::marks(None, Some(&now), &git).filter.is_some() {
            reasons.insert(path, Reason::Filtered);
        }
    }
    // Someone who names an ignored folder wants what is in it.
    let named = folder.strip_prefix(top).ok().map(slashed).filter(|it| !it.is_empty());
    let is_wanted = named.is_some_and(|it| ignored(&git, &[&it]).is_ok_and(|it| !it.is_empty()));
    if !is_wanted {
        reasons.extend(ignored(&git, paths)?.into_iter().map(|path| (path, Reason::Ignored)));
    }
    Ok(reasons)
}

fn ignored(git: &Git, paths: &[&str]) -> anyhow::Result<Vec<String>> {
    // Without `./`, git would take a colon at the start of a name for a pattern's options.
    let input: String = paths.iter().flat_map(|path| ["./", path, "\0"]).collect();
    let output = match git.output(&["check-ignore", "-z", "--stdin"], input.as_bytes()) {
        Err(error) if error.is::<Silent>() => Vec::new(),
        output => output?,
    };
    let output = String::from_utf8_lossy(&output);
    Ok(output.split_terminator('\0').map(|path| path.trim_start_matches("./").into()).collect())
}
