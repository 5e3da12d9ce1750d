//! Answers the lookups of one run from the project's files, off the threads that serve requests.

use std::sync::Arc;

use brainstorm_core::lookup::{Lookup, LookupAnswer, LookupScope};
use brainstorm_core::{Admitted, LogEntry};
use brainstorm_project::{Tree, admit};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::config::project_files;

/// Limits how many runs may look things up at once, since each starts git.
static SLOTS: Semaphore = Semaphore::const_new(8);

/// Answers one run's lookups. Dropping it stops those that are under way.
pub struct Lookups {
    /// None if the run has no project to look in.
    tree: Option<Arc<SharedTree>>,
    _cancels_on_drop: DropGuard,
}

/// A run's one [`Tree`], opened on first use. It stays open between rounds, so that all seats share
/// its list of files and its git attributes.
struct SharedTree {
    scope: LookupScope,
    cancel: CancellationToken,
    opened: Mutex<Option<OpenTree>>,
}

/// An open tree, with what is needed to tell whether it is out of date.
struct OpenTree {
    tree: Tree,
    /// What the project's own config files excluded when the tree was opened.
    excluded: Vec<String>,
}

impl Lookups {
    /// Prepares lookups within `scope`, or none if that is `None`. `exclude` has the paths that the
    /// config excludes now, which are added to those that the run began with.
    pub fn new(scope: Option<LookupScope>, exclude: &[String]) -> Self {
        let cancel = CancellationToken::new();
        let tree = scope.map(|mut scope| {
            scope.exclude.extend_from_slice(exclude);
            Arc::new(SharedTree { scope, cancel: cancel.clone(), opened: Mutex::default() })
        });
        Self { tree, _cancels_on_drop: cancel.drop_guard() }
    }

    /// Returns a log entry with the answer to each of `lookups`. If anything goes wrong, each
    /// answer is a message that tells the model so.
    pub async fn answer(&self, lookups: Vec<Lookup>) -> Vec<LogEntry> {
        let Some(tree) = self.tree.clone() else {
            return answer_all_with(lookups, &Admitted::literal("There is no project to look in."));
        };

        let slot = SLOTS.acquire().await;
        let asked = lookups.clone();
        let answered = spawn_blocking(move || {
            let _slot = slot;
            tree.answer(&asked)
        });
        match answered.await {
            Ok(Ok(answers)) => lookups
                .into_iter()
                .zip(answers)
                .map(|(lookup, answer)| LogEntry::Seen(lookup, answer))
                .collect(),
            Ok(Err(error)) => answer_all_with(
                lookups,
                &admit::masked_text(&format!("The project can't be read: {error:#}")),
            ),
            Err(_panic) => answer_all_with(lookups, &Admitted::literal("The lookup failed.")),
        }
    }
}

impl SharedTree {
    /// Answers `lookups` in order, with blocking I/O. The tree is opened again if the project's
    /// exclusions have changed.
    fn answer(&self, lookups: &[Lookup]) -> anyhow::Result<Vec<LookupAnswer>> {
        // A run may go on long after it began, so later exclusions count too.
        let excluded = project_files::exclusions(&self.scope.folder)?;
        let mut cached = self.opened.lock();
        let opened = match cached.take() {
            Some(opened) if opened.excluded == excluded => opened,
            _ => self.open(excluded)?,
        };
        Ok(cached.insert(opened).tree.answer(lookups))
    }

    /// Opens the tree, with the project's own `excluded` paths added to the run's.
    fn open(&self, excluded: Vec<String>) -> anyhow::Result<OpenTree> {
        let mut scope = self.scope.clone();
        scope.exclude.extend_from_slice(&excluded);
        Ok(OpenTree { tree: Tree::open(scope, &self.cancel)?, excluded })
    }
}

/// Answers each of `lookups` with the same message.
fn answer_all_with(lookups: Vec<Lookup>, text: &Admitted) -> Vec<LogEntry> {
    lookups
        .into_iter()
        .map(|lookup| LogEntry::Seen(lookup, LookupAnswer::message(text.clone())))
        .collect()
}
