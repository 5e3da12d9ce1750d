//! Asks git which files on disk are private: those that it ignores, and those that it stores
//! through a filter, which may be a cipher. [`crate::screen`] withholds them. No file's contents
//! are read here.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use brainstorm_core::change::Reason;
use tokio_util::sync::CancellationToken;

use crate::admit::GitFilter;
use crate::attributes::AttributeSource;
use crate::git::{Git, SilentFailure};
use crate::workspace::display_path;
use crate::{in_real_folder, repository_tops, slashed};

/// Where several reasons apply to a file, the last of these is given.
const WEAKEST_FIRST: [Reason; 3] = [Reason::Ignored, Reason::Unreadable, Reason::Filtered];

/// For each repository's top folder, and each path to ask it about, the files that the answer
/// applies to.
type Questions<'a> = BTreeMap<PathBuf, HashMap<String, Vec<&'a PathBuf>>>;

/// Groups absolute `files` by the repositories that have a say in them. A symlink is asked about
/// under its own name and under its target's.
fn questions(files: &[PathBuf]) -> Questions<'_> {
    let mut questions = Questions::new();
    for file in files {
        let mut names = Vec::from_iter(in_real_folder(file).into_iter().chain(file.canonicalize()));
        names.dedup();
        for name in &names {
            // A repository around the file's own can speak only of that one as a whole.
            let mut subject = name.as_path();
            for top in repository_tops(name.parent().unwrap_or(name)).filter(|top| has_git(top)) {
                let path = slashed(subject.strip_prefix(top).unwrap_or(subject));
                questions.entry(top.to_owned()).or_default().entry(path).or_default().push(file);
                subject = top;
            }
        }
    }
    questions
}

/// Returns the reason to withhold each of the absolute `files` that git ignores or filters. The
/// others have no entry. A symlink is withheld for its own name or for its target.
///
/// `chosen` are the folders that the user chose. If git ignores one as a whole, they still want
/// what is in it. If git can't answer, any file could be private: this fails if that repository
/// holds a chosen folder, and otherwise calls its files unreadable.
pub fn by_git(files: &[PathBuf], chosen: &[PathBuf]) -> anyhow::Result<HashMap<PathBuf, Reason>> {
    let questions = questions(files);
    let chosen: Vec<_> = chosen.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let strength = |reason: &Reason| WEAKEST_FIRST.iter().position(|known| known == reason);
    let mut kept_back = HashMap::new();
    for (top, files) in questions {
        let paths: Vec<_> = files.keys().map(String::as_str).collect();
        let holds_chosen = chosen.iter().any(|folder| folder.starts_with(&top));
        let reasons = match ask(&top, &chosen, &paths) {
            Ok(reasons) => reasons,
            // A broken repository inside the folder, such as a stale worktree, costs only its own
            // files.
            Err(_) if !holds_chosen => {
                paths.iter().map(|path| (path.to_string(), Reason::Unreadable)).collect()
            }
            Err(error) => {
                let top = display_path(&top);
                return Err(error.context(format!(
                    "No file was sent, as git could not say which in {top} it encrypts or ignores"
                )));
            }
        };

        for (path, reason) in reasons {
            for file in files.get(&path).into_iter().flatten() {
                let held = kept_back.entry((*file).clone()).or_insert(reason);
                *held = std::cmp::max_by_key(*held, reason, strength);
            }
        }
    }
    Ok(kept_back)
}

/// Returns whether `top` has a real repository. Some tools leave a `.git` folder that is none, only
/// to mark the top of a project.
pub fn has_git(top: &Path) -> bool {
    top.join(".git").is_file() || top.join(".git/objects").is_dir()
}

/// Asks the repository at `top` which of `paths` it filters or ignores, and returns those with
/// their reasons. An ignored path is let through if it holds a `chosen` folder, or is in a chosen
/// one that is ignored as a whole.
fn ask(top: &Path, chosen: &[PathBuf], paths: &[&str]) -> anyhow::Result<Vec<(String, Reason)>> {
    let git = Git::for_repository_at(top, &CancellationToken::new())?;
    let mut reasons = Vec::new();
    for (path, attributes) in
        AttributeSource::working_tree(&git).attributes_of(paths.iter().copied())?
    {
        // Git LFS is no cipher, and its file on disk is the real one.
        if attributes.filter() == Some(GitFilter::Other) {
            reasons.push((path, Reason::Filtered));
        }
    }

    let chosen = chosen.iter().filter_map(|folder| folder.strip_prefix(top).ok()).map(slashed);
    let chosen: Vec<_> = chosen.filter(|folder| !folder.is_empty()).collect();
    let is_ignored =
        |folder: &&String| ignored(&git, &[folder]).is_ok_and(|ignored| !ignored.is_empty());
    let ignored_but_chosen: Vec<_> = chosen.iter().filter(is_ignored).collect();
    for path in ignored(&git, paths)? {
        // Such a path is a nested repository, as a project is in a home that git tracks.
        let holds_chosen = chosen.iter().any(|folder| Path::new(folder).starts_with(&path));
        let is_in_chosen =
            ignored_but_chosen.iter().any(|folder| Path::new(&path).starts_with(folder));
        if !holds_chosen && !is_in_chosen {
            reasons.push((path, Reason::Ignored));
        }
    }
    Ok(reasons)
}

/// Returns those of `paths` that git ignores.
fn ignored(git: &Git, paths: &[&str]) -> anyhow::Result<Vec<String>> {
    // Without `./`, git would take a colon at the start of a name for a pattern's options.
    let input: String = paths.iter().flat_map(|path| ["./", path, "\0"]).collect();
    let output = match git.output(&["check-ignore", "-z", "--stdin"], input.as_bytes()) {
        // `git check-ignore` fails without a message if no path is ignored.
        Err(error) if error.is::<SilentFailure>() => Vec::new(),
        output => output?,
    };
    let output = String::from_utf8_lossy(&output);
    Ok(output.split_terminator('\0').map(|path| path.trim_start_matches("./").into()).collect())
}
