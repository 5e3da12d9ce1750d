//! Reads the rule files that apply to a change, and the files that they import.
//!
//! Files are read in rounds, one for each hop of imports. The number of git processes thus depends
//! on the depth of the imports, which is limited, and not on the number of files.

use std::collections::{BTreeSet, HashMap, HashSet};

use brainstorm_core::Admitted;
use brainstorm_core::change::Reason;
use indexmap::IndexMap;

use super::imports::{self, MOST_HOPS};
use super::listing::{Node, PathIndex};
use super::places::{self, Rank, RuleKind, RuleLocation};
use super::unsent::{Unsent, UnsentReason};
use super::{front_matter, scope};
use crate::Tree;
use crate::admit::Asked;
use crate::tree::{FileText, TreeEntry, TreeListing};

/// A rule file that applies to the change.
pub struct ApplicableRule<'a> {
    /// The path of the file itself, and not of a link to it.
    pub path: String,
    pub text: Admitted,
    /// The changed files that it governs.
    pub files: BTreeSet<&'a str>,
    /// The best rank among the ways in which the file applies.
    rank: Rank,
}

/// One way in which a file applies to some changed files: by its location, or by being imported.
struct Claim<'a> {
    path: String,
    /// The changed files that it governs in this way.
    files: BTreeSet<&'a str>,
    rank: Rank,
    /// `@path` mentions in the file are followed.
    has_imports: bool,
    /// The file that imports this one. None if it applies by its location.
    importer: Option<String>,
}

/// The state of one search for rule files.
struct RuleSearch<'a, 't> {
    tree: &'t Tree,
    listing: PathIndex,
    /// The revision's files that have not been read yet, by path.
    unread: HashMap<String, TreeEntry>,
    /// The files that have been read, each with its masked text or the reason why it is not sent.
    texts: HashMap<String, FileText>,
    applicable: IndexMap<String, ApplicableRule<'a>>,
    /// The changed files for which each file's imports have been followed. This ends a cycle.
    followed: HashMap<String, BTreeSet<&'a str>>,
    unsent: Unsent,
}

/// Returns the rule files that apply to the `changed` files, best rank first, and those that can't
/// be sent.
pub fn gather<'a>(
    tree: &Tree,
    changed: &[&'a str],
) -> anyhow::Result<(Vec<ApplicableRule<'a>>, Unsent)> {
    let mut search = RuleSearch::new(tree)?;
    let mut claims = search.claims_of_locations(changed)?;
    while !claims.is_empty() {
        search.read(claims.iter().map(|claim| &claim.path))?;
        claims = claims.into_iter().flat_map(|claim| search.accept_claim(claim)).collect();
    }

    let RuleSearch { applicable, mut unsent, .. } = search;
    for path in applicable.keys() {
        unsent.remove(path);
    }
    let mut applicable = Vec::from_iter(applicable.into_values());
    applicable.sort_by_key(|file| file.rank);
    Ok((applicable, unsent))
}

impl<'a, 't> RuleSearch<'a, 't> {
    fn new(tree: &'t Tree) -> anyhow::Result<Self> {
        // An import or a link may lead anywhere, so the whole revision is listed.
        let TreeListing { files: entries, links, withheld } = tree.listed(&[""])?;
        let links = tree.targets(links)?.into_iter().map(|(path, to)| (path, Node::Link(to)));
        let withheld = withheld.into_iter().map(|(path, reason)| (path, Node::Withheld(reason)));
        let files = entries.iter().map(|entry| (entry.path.clone(), Node::File));
        Ok(Self {
            tree,
            listing: PathIndex(files.chain(links).chain(withheld).collect()),
            unread: entries.into_iter().map(|entry| (entry.path.clone(), entry)).collect(),
            texts: HashMap::new(),
            applicable: IndexMap::new(),
            followed: HashMap::new(),
            unsent: Unsent::default(),
        })
    }

    /// Reads those of `paths` that have not been read yet into `self.texts`, in one batch.
    fn read<'p>(&mut self, paths: impl Iterator<Item = &'p String>) -> anyhow::Result<()> {
        let entries = Vec::from_iter(paths.filter_map(|path| self.unread.remove(path)));
        self.tree.read(&entries, Asked::ByName, |path, text| {
            self.texts.insert(path.to_owned(), text());
        })
    }

    /// Returns the masked text of a file that has been read. If the policy refuses it, this records
    /// the reason and returns None.
    fn text(&mut self, path: &str, importer: Option<&str>) -> Option<Admitted> {
        let text = self.texts.get(path).cloned().unwrap_or(Err(Reason::Unreadable));
        match text {
            Ok(text) => Some(text),
            Err(reason) => {
                self.unsent.add(UnsentReason::Policy(reason), path, importer);
                None
            }
        }
    }

    /// Returns the rule locations that hold a file, each with that file's path after symlinks. A
    /// location that is withheld or has a bad link is recorded as unsent.
    fn filled_locations(&mut self, changed: &[&'a str]) -> Vec<(RuleLocation<'a>, String)> {
        let mut filled = Vec::new();
        for location in places::on_the_way_to(changed, &self.listing) {
            match self.listing.file(&location.path) {
                Ok(path) => filled.push((location, path)),
                Err(UnsentReason::Missing) => {}
                Err(reason) => self.unsent.add(reason, &location.path, None),
            }
        }
        filled
    }

    /// Reads the files at the rule locations, and returns a claim for each that governs a changed
    /// file. A file that is overridden, or that its own tool would not apply, is recorded as
    /// unsent.
    fn claims_of_locations(&mut self, changed: &[&'a str]) -> anyhow::Result<Vec<Claim<'a>>> {
        let filled = self.filled_locations(changed);
        self.read(filled.iter().map(|(_, path)| path))?;

        let mut claims = Vec::new();
        // A folder's override comes before its AGENTS.md among the places.
        let mut overridden = HashSet::new();
        for (location, path) in filled {
            let Some(text) = self.text(&path, None).filter(|text| !is_blank(text)) else {
                continue;
            };
            if location.kind == RuleKind::AgentsOverride {
                overridden.insert(location.folder);
            }
            let is_overridden =
                location.kind == RuleKind::Agents && overridden.contains(location.folder);
            let governed = if is_overridden {
                Err(UnsentReason::Overridden)
            } else {
                scope::governed(&location, &text)
            };
            match governed {
                Ok(files) if files.is_empty() => {}
                Ok(files) => {
                    let (rank, has_imports) = (location.rank(), location.kind.has_imports());
                    claims.push(Claim { path, files, rank, has_imports, importer: None });
                }
                Err(reason) => self.unsent.add(reason, &path, None),
            }
        }
        Ok(claims)
    }

    /// Records that a claimed file applies, unless it is blank or may not be sent. Returns the
    /// claims of its imports.
    fn accept_claim(&mut self, claim: Claim<'a>) -> Vec<Claim<'a>> {
        let text = self.text(&claim.path, claim.importer.as_deref());
        let Some(text) = text.filter(|text| !is_blank(text)) else { return Vec::new() };
        let imported =
            if claim.has_imports { self.follow_imports(&claim, &text) } else { Vec::new() };

        let Claim { path, files, rank, .. } = claim;
        let first = ApplicableRule { path: path.clone(), text, files: BTreeSet::new(), rank };
        let applicable = self.applicable.entry(path).or_insert(first);
        applicable.files.extend(files);
        applicable.rank = applicable.rank.min(rank);
        imported
    }

    /// Returns a claim for each file that `text` imports, which governs the same changed files as
    /// its importer. Returns none if the imports were already followed for those files. An import
    /// that can't be followed is recorded as unsent.
    fn follow_imports(&mut self, claim: &Claim<'a>, text: &str) -> Vec<Claim<'a>> {
        let followed = self.followed.entry(claim.path.clone()).or_default();
        if claim.files.is_subset(followed) {
            return Vec::new();
        }
        followed.extend(&claim.files);

        let importer = Some(claim.path.as_str());
        let mut claims = Vec::new();
        for import in imports::find(&claim.path, text, &self.listing) {
            match import.file {
                Err(reason) => self.unsent.add(reason, &import.named, importer),
                Ok(path) if claim.rank.hops == MOST_HOPS => {
                    self.unsent.add(UnsentReason::TooDeep, &path, importer);
                }
                Ok(path) => claims.push(Claim {
                    path,
                    files: claim.files.clone(),
                    rank: claim.rank.for_import(),
                    has_imports: true,
                    importer: importer.map(String::from),
                }),
            }
        }
        claims
    }
}

/// Returns whether a file holds nothing, or only front matter.
fn is_blank(text: &str) -> bool {
    let (_, body) = front_matter::split(text);
    body.trim().is_empty()
}
