//! Finds the exclusions that a change makes for itself, by editing a config file in the repository.

use brainstorm_project::{Repository, Sides, slashed};

use crate::config::{Config, Defaults, ProviderFile};

/// A review's `paths` and `exclude`.
#[derive(Clone, PartialEq)]
pub struct Patterns {
    pub paths: Vec<String>,
    pub exclude: Vec<String>,
}

/// What `in_force` would be if the config files were as the base has them. None if it would be
/// the same. `own` are the caller's arguments, which no change can touch.
pub fn without_change(
    own: &Patterns,
    in_force: &Patterns,
    config: &Config,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<Patterns>> {
    let files = [&config.project, &config.user].into_iter().flatten();
    let mut versions = Vec::new();
    for file in files {
        let now = &file.choices.defaults;
        let has_patterns = !now.paths.is_empty() || !now.exclude.is_empty();
        let then = if has_patterns { at_base(file, repository, sides)? } else { None };
        versions.push((now, then.unwrap_or_else(|| now.clone())));
    }
    let mut before = in_force.clone();
    let was_excluded =
        |pattern: &String| versions.iter().any(|(_, then)| then.exclude.contains(pattern));
    before.exclude.retain(|pattern| own.exclude.contains(pattern) || was_excluded(pattern));
    let is_new = |(now, then): &(&Defaults, Defaults)| {
        now.paths == in_force.paths && then.paths != now.paths
    };
    if own.paths.is_empty() && versions.iter().any(is_new) {
        let earlier = versions.into_iter().map(|(_, then)| then.paths).find(|it| !it.is_empty());
        before.paths = earlier.unwrap_or_default();
    }
    Ok(Some(before).filter(|before| before != in_force))
}

/// The file's `defaults` before the change. None if the file is not part of the change.
fn at_base(
    file: &ProviderFile,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<Defaults>> {
    // The change may edit the file itself, or the one that it links to.
    let in_folder = file
        .path
        .parent()
        .and_then(|it| Some(it.canonicalize().ok()?.join(file.path.file_name()?)));
    for path in in_folder.into_iter().chain(file.path.canonicalize()) {
        let Ok(path) = path.strip_prefix(&repository.folder).map(slashed) else { continue };
        if repository.is_changed(sides, &path)? {
            let bytes = repository.settings_at(&sides.old, &path);
            // A version that is missing or can't be read excluded nothing.
            let old = bytes
                .and_then(|bytes| ProviderFile::parse(&file.path, &bytes, &mut Vec::new()).ok());
            return Ok(Some(old.map(|old| old.choices.defaults).unwrap_or_default()));
        }
    }
    Ok(None)
}
