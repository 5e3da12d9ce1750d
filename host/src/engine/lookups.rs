//! The lookups that a step waits for, made off the threads that serve requests.

use brainstorm_core::look::{Look, Seen, View};
use brainstorm_core::{Admitted, Entry};
use futures::{StreamExt, stream};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use brainstorm_project::{Tree, admit};

use crate::config::project_files;

/// For all runs together, since each may start git.
const AT_ONCE: usize = 8;
static SLOTS: Semaphore = Semaphore::const_new(AT_ONCE);

/// There is an entry for each, whatever goes wrong. `exclude` is what the config excludes now.
pub async fn answer(
    view: Option<View>,
    exclude: Vec<String>,
    looks: impl IntoIterator<Item = Look>,
) -> Vec<Entry> {
    let (cancel, looks) = (CancellationToken::new(), Vec::from_iter(looks));
    let Some(view) = view.filter(|_| !looks.is_empty()) else {
        return looks
            .into_iter()
            .map(|look| {
                Entry::Seen(
                    look,
                    Seen::saying(Admitted::literal("There is no project to look in.")),
                )
            })
            .collect();
    };
    let _on_drop = cancel.clone().drop_guard();
    let opened = spawn_blocking(move || open(view, exclude, &cancel))
        .await
        .unwrap_or_else(|panic| Err(panic.into()));
    let tree = std::sync::Arc::new(
        opened.map_err(|error| format!("The project can't be read: {error:#}")),
    );
    let one = move |look: Look| {
        let (tree, asked) = (tree.clone(), look.clone());
        async move {
            let slot = SLOTS.acquire().await;
            let seen = spawn_blocking(move || {
                let _slot = slot;
                tree.as_ref()
                    .as_ref()
                    .map_or_else(|why| Seen::saying(admit::words(why)), |tree| tree.answer(&asked))
            });
            Entry::Seen(
                look,
                seen.await
                    .unwrap_or_else(|_| Seen::saying(Admitted::literal("The lookup failed."))),
            )
        }
    };
    stream::iter(looks.into_iter().map(one).collect::<Vec<_>>()).buffered(AT_ONCE).collect().await
}

/// A run may be resumed or followed up long after it began, so later exclusions count too.
fn open(mut view: View, exclude: Vec<String>, cancel: &CancellationToken) -> anyhow::Result<Tree> {
    view.exclude.extend(exclude);
    view.exclude.extend(project_files::exclusions(&view.folder)?);
    Tree::open(view, cancel)
}
