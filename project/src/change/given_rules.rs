//! What a repository's exclusions and filters say of the files in a given diff.

use std::collections::HashMap;

use brainstorm_core::change::diff::FileSpan;

use crate::Repository;
use crate::admit::{Candidate, Filter, Marks, Policy};

pub struct Rules<'a> {
    /// One for each folder at which the diff's paths may start. There is at least one.
    policies: Vec<Policy>,
    /// See [`Repository::filtered`].
    filtered: HashMap<&'a str, bool>,
}

impl<'a> Rules<'a> {
    /// `files` are those of the diff `text`.
    pub fn new(
        text: &str,
        files: impl Iterator<Item = &'a FileSpan> + Clone,
        policy: &Policy,
        repository: Option<&Repository>,
    ) -> anyhow::Result<Self> {
        let Some(repository) = repository else {
            return Ok(Self { policies: vec![policy.clone()], filtered: HashMap::new() });
        };
        let is_in_place = |file: &&FileSpan| !text[file.span.clone()].contains("\n+++ /dev/null");
        let in_place: Vec<_> = files.clone().filter(is_in_place).map(|it| &*it.path).collect();
        let bases = repository.bases_of(&in_place);
        let names = files.flat_map(|file| [&file.path].into_iter().chain(&file.old_path));
        let names: Vec<_> = names.map(String::as_str).collect();
        Ok(Self {
            policies: bases.iter().map(|base| policy.below(base)).collect(),
            filtered: repository.filtered(&bases, &names)?,
        })
    }

    /// Where it is unclear at which folder the paths start, the one that withholds the file counts.
    pub fn policy_for(&self, file: &Candidate) -> &Policy {
        let withholds = |policy: &&Policy| {
            let mut names = [&file.path].into_iter().chain(&file.old_path);
            names.any(|name| policy.withholds(name).is_some())
        };
        self.policies.iter().find(withholds).unwrap_or(&self.policies[0])
    }

    pub fn marks(&self, path: &str) -> Marks {
        let filter = self.filtered.contains_key(path).then_some(Filter::Other);
        Marks { filter, ..Marks::default() }
    }

    /// Whether git would commit a filter's output, and not the plain text that the diff shows.
    pub fn commits_filtered(&self, path: &str) -> bool {
        self.filtered.get(path) == Some(&true)
    }
}
