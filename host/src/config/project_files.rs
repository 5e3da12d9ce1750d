//! Finds and reads the config files that come with a repository. A repository may have one in each
//! folder.

use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_project::folders_up_to_top;

use super::{ConfigFile, PROJECT_FILE};

/// Returns the paths of the project files from `folder` up to the top of its repository, nearest
/// first. A file above `folder` counts only if it has the same owner as `folder`.
pub fn paths(folder: &Path) -> Vec<PathBuf> {
    let files = folders_up_to_top(folder)
        .map(|above| above.join(PROJECT_FILE))
        .filter(|file| file.exists());
    // Anyone can leave a `.git` and a config in a shared folder such as /tmp.
    files.filter(|file| file.parent() == Some(folder) || same_owner(file, folder)).collect()
}

/// Reads the project files from `folder` up to the top of its repository, as they are now, nearest
/// first. Fails if one can't be read, since its exclusions would be lost.
pub fn read(folder: &Path) -> anyhow::Result<Vec<ConfigFile>> {
    let read = |path: PathBuf| ConfigFile::read(&path, &mut Vec::new()).transpose();
    let files: anyhow::Result<_> = paths(folder).into_iter().filter_map(read).collect();
    files.context("No file was sent, because the project's list of excluded files can't be read")
}

/// Returns the `defaults.exclude` patterns of all the project files for `folder`. An exclusion
/// needs no approval, so it is read for each call, and from whichever project the call reads.
pub fn exclusions(folder: &Path) -> anyhow::Result<Vec<String>> {
    Ok(read(folder)?.into_iter().flat_map(|file| file.choices.defaults.exclude).collect())
}

/// Returns true if the same user owns both paths. A symlink's own owner counts, not its target's.
#[cfg(unix)]
fn same_owner(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let owner = |path: &Path| path.symlink_metadata().ok().map(|metadata| metadata.uid());
    owner(a) == owner(b)
}

#[cfg(not(unix))]
fn same_owner(_: &Path, _: &Path) -> bool {
    true
}
