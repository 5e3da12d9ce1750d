//! The reviews that commands go on from, and the files that hold them.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use brainstorm_core::flow::review::{Review, ReviewResult};
use brainstorm_project::Revisions;

use crate::app::App;
use crate::app::review::{Claims, Kept};
use crate::cli::output;
use crate::cli::present::{Ended, Presentation};
use crate::report::{Format, Report};
use crate::setup::settings_file;
use crate::text::decode;

#[derive(clap::Args)]
pub struct Which {
    /// A saved run, or a file from --output [default: this branch's last saved review]
    #[arg(long, value_name = "RUN_OR_FILE")]
    pub review: Option<String>,
}

impl Which {
    pub async fn open(&self, app: &App) -> anyhow::Result<Kept> {
        let name = self.review.as_deref().unwrap_or("last");
        if is_file(name) {
            let result = read(name, "--review", ReviewResult::from_json)?;
            return Ok(Kept { result, session: None, claims: Claims::default() });
        }
        app.kept_review(name, None, &Revisions::Working).await
    }

    pub fn file(&self) -> Option<&str> {
        self.review.as_deref().filter(|name| is_file(name))
    }
}

/// Whether `name` means a file, and not a saved run.
pub fn is_file(name: &str) -> bool {
    name != "last" && (Path::new(name).exists() || name.ends_with(".json"))
}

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

/// Fails before any model is paid, where the result could not be written.
pub fn check_writable(path: &str) -> anyhow::Result<()> {
    let path = std::path::absolute(path)?;
    let name = path.display();
    ensure!(!path.is_dir(), "--output needs a file, and {name} is a folder.");
    // The branch under review may have brought a link, as the file or as a folder on the way to it.
    let here = std::path::absolute(".")?;
    let folders = path.ancestors().take_while(|it| it.starts_with(&here) && *it != here);
    if let Some(link) = folders.chain([&*path]).find(|it| it.is_symlink()) {
        bail!("--output won't write through {}, which is a link.", link.display());
    }
    let is_read_only = path.metadata().is_ok_and(|it| it.permissions().readonly());
    ensure!(!is_read_only, "--output can't write {name}, which is read-only.");
    let folder = path.ancestors().find(|it| it.is_dir()).unwrap_or(&path);
    tempfile::tempfile_in(folder).with_context(|| format!("--output can't write {name}"))?;
    Ok(())
}

pub fn write(path: &str, Ended(session, _): &Ended) -> anyhow::Result<()> {
    settings_file::replace(
        &std::path::absolute(path)?,
        &format!("{}\n", session.whole(Format::Json)),
    )
}

/// Asks, once for each project, whether to keep a review that would otherwise be lost.
pub async fn offer_to_keep(
    app: &App,
    ended: &mut Ended,
    presentation: &Presentation,
) -> anyhow::Result<()> {
    let Ended(session, _) = ended;
    let folder = &app.config.paths.cwd;
    let has_findings = !session.flow::<Review>()?.decision.findings.is_empty();
    let may_ask = presentation.may_ask(app) && std::io::stdout().is_terminal();
    if !(may_ask
        && has_findings
        && session.is_done
        && session.saving.is_none()
        && app.may_offer_to_keep(folder))
    {
        return Ok(());
    }
    output::tell(&format!(
        "This review has findings. `reply`, `fix` and `--since` need it to be kept, with its diff and \
         answers, in {}.",
        app.store.path().display()
    ));
    let keeps = output::confirm("Keep this project's reviews, starting with this one?")?;
    if keeps {
        *session = Arc::new(app.keep(session).await);
    }
    if let Err(error) = app.choose_to_keep(folder, keeps) {
        output::tell(&format!("warning: {error:#}"));
    }
    Ok(())
}
