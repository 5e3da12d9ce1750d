//! Applies a repository's exclusions and git filters to the files of a diff that the caller gave as
//! text. The diff's paths may start at the top of the repository or at the caller's folder, so both
//! are considered.

use std::collections::HashMap;

use brainstorm_core::change::diff::FileSpan;

use crate::Repository;
use crate::admit::{Candidate, GitFilter, Marks, Policy};

/// The policies and git filters that apply to the files of one given diff.
pub struct GivenDiffRules<'a> {
    /// One policy for each folder at which the diff's paths may start. There is at least one.
    policies: Vec<Policy>,
    /// The paths with a git filter other than LFS, each with whether that filter is configured
    /// here.
    filtered: HashMap<&'a str, bool>,
}

impl<'a> GivenDiffRules<'a> {
    /// Looks up the rules for `files`, which are those of the diff `text`. With no `repository`,
    /// only `policy` applies.
    pub fn new(
        text: &str,
        files: impl Iterator<Item = &'a FileSpan> + Clone,
        policy: &Policy,
        repository: Option<&Repository>,
    ) -> anyhow::Result<Self> {
        let Some(repository) = repository else {
            return Ok(Self { policies: vec![policy.clone()], filtered: HashMap::new() });
        };

        // A deleted file is not on disk, so it can't show where the paths start.
        let is_in_place = |file: &&FileSpan| !text[file.span.clone()].contains("\n+++ /dev/null");
        let in_place: Vec<_> = files.clone().filter(is_in_place).map(|file| &*file.path).collect();
        let bases = repository.bases_of(&in_place);
        let names = files.flat_map(|file| [&file.path].into_iter().chain(&file.old_path));
        let names: Vec<_> = names.map(String::as_str).collect();
        Ok(Self {
            policies: bases.iter().map(|base| policy.relative_to(base)).collect(),
            filtered: repository.filtered(&bases, &names)?,
        })
    }

    /// Returns the policy to apply to `file`. If it is unclear at which folder the paths start, a
    /// policy that withholds the file is preferred.
    pub fn policy_for(&self, file: &Candidate) -> &Policy {
        let withholds = |policy: &&Policy| {
            let mut names = [&file.path].into_iter().chain(&file.old_path);
            names.any(|name| policy.withholds(name).is_some())
        };
        self.policies.iter().find(withholds).unwrap_or(&self.policies[0])
    }

    /// Returns the git attributes of `path`, of which only a filter is known for a given diff.
    pub fn marks(&self, path: &str) -> Marks {
        let filter = self.filtered.contains_key(path).then_some(GitFilter::Other);
        Marks { filter, ..Marks::default() }
    }

    /// Returns whether git would commit a filter's output for `path`, and not the plain text that
    /// the diff shows.
    pub fn commits_filtered(&self, path: &str) -> bool {
        self.filtered.get(path) == Some(&true)
    }
}
