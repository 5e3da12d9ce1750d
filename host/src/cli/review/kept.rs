//! Stores reviews and finds them again, for `reply`, `fix`, `dismiss` and `--since` to go on from.
//! A review is kept either as a saved run, or as the JSON file that `--output` writes.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use brainstorm_core::flow::review::{Review, ReviewResult};
use brainstorm_project::Revisions;

use crate::app::App;
use crate::app::review::{ChangeClaims, StoredReview};
use crate::cli::output;
use crate::cli::present::Presentation;
use crate::engine::Session;
use crate::report::{Format, Report};
use crate::setup::settings_file;
use crate::text::decode;

// The `--review` flag, which says which earlier review a command works on.
#[derive(clap::Args)]
pub struct ReviewChoice {
    /// A saved run, or a file from --output [default: this branch's last saved review]
    #[arg(long, value_name = "RUN_OR_FILE")]
    pub review: Option<String>,
}

impl ReviewChoice {
    /// Loads the chosen review from its file or from the saved runs. The default is the last saved
    /// one.
    pub async fn open(&self, app: &App) -> anyhow::Result<StoredReview> {
        let name = self.review.as_deref().unwrap_or("last");
        if is_file(name) {
            let result = read(name, "--review", ReviewResult::from_json)?;
            return Ok(StoredReview { result, session: None, claims: ChangeClaims::default() });
        }
        app.stored_review(name, None, &Revisions::Working).await
    }

    /// Returns the path in `--review`, or None if the review is a saved run.
    pub fn file(&self) -> Option<&str> {
        self.review.as_deref().filter(|name| is_file(name))
    }
}

/// Returns true if `name` means a file and not a saved run: it exists, or ends in `.json`.
pub fn is_file(name: &str) -> bool {
    name != "last" && (Path::new(name).exists() || name.ends_with(".json"))
}

/// Reads the JSON file at `path` as a review's result, with `parse`. `flag` is the flag that named
/// the file, for the error message.
pub fn read<T>(
    path: &str,
    flag: &str,
    parse: fn(serde_json::Value) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let read = || parse(serde_json::from_str(&decode(&std::fs::read(path)?))?);
    read().with_context(|| {
        format!("{flag} needs a review's result, from `--output` or `--format json`, and {path} is not that")
    })
}

/// Fails if the `--output` file at `path` could not be written, or would be written through a
/// symlink. This is checked before any model is paid.
pub fn check_writable(path: &str) -> anyhow::Result<()> {
    let path = std::path::absolute(path)?;
    let name = path.display();
    ensure!(!path.is_dir(), "--output needs a file, and {name} is a folder.");

    // The branch under review may have brought a symlink, as the file or as a folder above it.
    let here = std::path::absolute(".")?;
    let below_here = path.ancestors().take_while(|step| step.starts_with(&here) && *step != here);
    if let Some(link) = below_here.chain([&*path]).find(|step| step.is_symlink()) {
        bail!("--output won't write through {}, which is a symlink.", link.display());
    }

    let is_read_only = path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
    ensure!(!is_read_only, "--output can't write {name}, which is read-only.");
    let existing_folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path);
    tempfile::tempfile_in(existing_folder)
        .with_context(|| format!("--output can't write {name}"))?;
    Ok(())
}

/// Writes the review's result as JSON to the file at `path`, in place of what was there.
pub fn write(path: &str, session: &Session) -> anyhow::Result<()> {
    let json = format!("{}\n", session.full_text(Format::Json));
    settings_file::replace(&std::path::absolute(path)?, &json)
}

/// Asks whether to save this project's reviews, if a finished review with findings would otherwise
/// be lost. On a yes, `session` is saved and replaced with the saved version. The answer is
/// remembered, so each project is asked once.
pub async fn offer_to_keep(
    app: &App,
    session: &mut Arc<Session>,
    presentation: &Presentation,
) -> anyhow::Result<()> {
    let folder = &app.config.paths.cwd;
    let has_findings = !session.flow::<Review>()?.decision.findings.is_empty();
    let would_be_lost = has_findings && session.is_done && session.saving.is_none();
    let may_ask = presentation.may_ask(app) && std::io::stdout().is_terminal();
    if !(may_ask && would_be_lost && app.may_offer_to_keep(folder)) {
        return Ok(());
    }

    output::eprint(&format!(
        "This review has findings. `reply`, `fix` and `--since` need it to be saved, with its \
         diff and answers, in {}.",
        app.store.path().display()
    ));
    let keeps = output::confirm("Save this project's reviews, starting with this one?")?;
    if keeps {
        *session = Arc::new(app.keep(session).await);
    }
    if let Err(error) = app.choose_to_keep(folder, keeps) {
        output::eprint(&format!("warning: {error:#}"));
    }
    Ok(())
}
