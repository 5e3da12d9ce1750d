//! Stops a change from hiding files from its own review by editing a config file in the repository.
//! It works out which `paths` and `exclude` applied before the change.

use std::path::Path;

use brainstorm_core::change::{Change, ChangedFile};
use brainstorm_project::{Repository, Sides, in_real_folder};

use crate::config::{Config, ConfigFile, Defaults, PROJECT_FILE, project_files};

/// A review's `paths` and `exclude`.
#[derive(Clone, Default, PartialEq)]
pub struct PathPatterns {
    pub paths: Vec<String>,
    pub exclude: Vec<String>,
}

/// Returns what the project's config files exclude at the base of a range. A branch can't lift an
/// exclusion, whether it removes one or is older than it. The list is empty if the change is not a
/// range.
pub fn excluded_at_base(repository: &Repository, sides: &Sides) -> Vec<String> {
    let Some(base) = &sides.trusted else { return Vec::new() };
    let read = |folder: &Path| {
        let path = folder.join(PROJECT_FILE);
        let bytes = repository.bytes_at(base, &repository.path_for_git(&path)?)?;
        ConfigFile::parse(&path, &bytes, &mut Vec::new()).ok()
    };
    let files = repository.start.ancestors().filter_map(read);
    files.flat_map(|file| file.choices.defaults.exclude).collect()
}

/// Returns what the patterns `in_force` would be if the config files were as the base has them.
/// None if they would be the same. `trusted` holds the patterns that the change can't have edited,
/// such as the caller's arguments.
pub fn patterns_before_change(
    trusted: &PathPatterns,
    in_force: &PathPatterns,
    config: &Config,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<PathPatterns>> {
    let in_project = project_files::read(&repository.start)?;
    let files = [&config.project, &config.user].into_iter().flatten().chain(&in_project);
    // Each config file's defaults, as they are now and as they were before the change.
    let mut versions = Vec::new();
    for file in files {
        let now = &file.choices.defaults;
        let has_patterns = !now.paths.is_empty() || !now.exclude.is_empty();
        let then = if has_patterns { defaults_at_base(file, repository, sides)? } else { None };
        versions.push((now, then.unwrap_or_else(|| now.clone())));
    }

    let mut before = in_force.clone();
    let was_excluded =
        |pattern: &String| versions.iter().any(|(_, then)| then.exclude.contains(pattern));
    before.exclude.retain(|pattern| trusted.exclude.contains(pattern) || was_excluded(pattern));

    let is_new = |(now, then): &(&Defaults, Defaults)| {
        now.paths == in_force.paths && then.paths != now.paths
    };
    if trusted.paths.is_empty() && versions.iter().any(is_new) {
        let earlier =
            versions.into_iter().map(|(_, then)| then.paths).find(|paths| !paths.is_empty());
        before.paths = earlier.unwrap_or_default();
    }
    Ok(Some(before).filter(|before| before != in_force))
}

/// Returns the patterns that a given diff can't have caused. None if it edits no project's config
/// file.
///
/// A diff shows only a part of each file. So if it edits such a file, any exclusion may be its
/// doing, apart from the `trusted` ones and those of the user's own config.
pub fn patterns_before_given_diff(
    trusted: &PathPatterns,
    in_force: &PathPatterns,
    config: &Config,
    change: &Change,
) -> Option<PathPatterns> {
    let mut names = change.files.iter().flat_map(ChangedFile::names);
    if !names.any(|path| path.rsplit('/').next() == Some(PROJECT_FILE)) {
        return None;
    }
    let users = config.user.iter().flat_map(|file| &file.choices.defaults.exclude);
    let exclude = trusted.exclude.iter().chain(users).cloned().collect();
    Some(PathPatterns { exclude, ..in_force.clone() })
}

/// Returns a config file's `defaults` before the change. None if the file is not part of the
/// change.
fn defaults_at_base(
    file: &ConfigFile,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<Defaults>> {
    // The change may edit the file itself, or the one that it links to.
    for path in in_real_folder(&file.path).into_iter().chain(file.path.canonicalize()) {
        let Some(path) = repository.path_for_git(&path) else { continue };
        if repository.is_changed(sides, &path)? {
            let bytes = repository.bytes_at(&sides.old, &path);
            // A version that is missing or can't be read excluded nothing.
            let old =
                bytes.and_then(|bytes| ConfigFile::parse(&file.path, &bytes, &mut Vec::new()).ok());
            return Ok(Some(old.map(|old| old.choices.defaults).unwrap_or_default()));
        }
    }
    Ok(None)
}
