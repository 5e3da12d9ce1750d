//! `brainstorm dismiss`.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use brainstorm_core::flow::review::Dismissal;
use brainstorm_core::flow::review::identity::{self, IdKind};
use brainstorm_project::admit;
use serde_json::json;

use super::change::repository;
use crate::cli::output;
use crate::config::Config;
use crate::dismissals::{self, PATH};
use crate::setup::json_file;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or of an unread file, from a review
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Why it need not block, for the team to read
    #[arg(long, short, allow_hyphen_values = true)]
    reason: String,
    /// Cover it even if it is critical
    #[arg(long)]
    critical: bool,
}

pub fn run(Args { ids, reason, critical }: Args, config: &Config) -> anyhow::Result<ExitCode> {
    let ids: Vec<_> = ids.iter().map(|id| id.trim().to_lowercase()).collect();
    let kinds = ids.iter().map(|id| dismissible(id)).collect::<anyhow::Result<Vec<_>>>()?;
    ensure!(!reason.trim().is_empty(), "--reason is empty. Say why it need not block.");
    for (id, kind) in ids.into_iter().zip(kinds) {
        let reason = admit::words(reason.trim()).to_string();
        let dismissal = Dismissal { id, reason, critical, by: None };
        output::print(&match kind {
            IdKind::Finding => dismiss(&dismissal, config)?,
            IdKind::Secret => accept(&dismissal, "those values in that file", config)?,
            IdKind::UnreadFile => accept(&dismissal, "that file until it changes", config)?,
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn dismissible(id: &str) -> anyhow::Result<IdKind> {
    identity::kind_of(id)
        .context("That is no finding's id. A review shows one for each, such as 3fa85f6457b2.")
}

/// Returns what to tell the user.
fn dismiss(dismissal: &Dismissal, config: &Config) -> anyhow::Result<String> {
    let id = &dismissal.id;
    if !add_to_project(dismissal, &repository(config)?)? {
        return Ok(format!("{PATH} already dismisses {id}."));
    }
    let limit =
        if dismissal.critical { "" } else { " If the finding is critical, that takes --critical." };
    Ok(format!(
        "Dismissed {id} in {PATH}.{limit} For a range or a pull request, it counts once it is on the base branch."
    ))
}

/// A diff can be reviewed outside any repository, so accepting something in it needs none.
fn accept(acceptance: &Dismissal, what: &str, config: &Config) -> anyhow::Result<String> {
    let mut for_others = String::new();
    if let Ok(top) = repository(config) {
        add_to_project(acceptance, &top)?;
        for_others = format!(" For others, it counts once {PATH} is on the base branch.");
    }
    dismissals::accept(&config.paths, acceptance)?;
    let id = &acceptance.id;
    Ok(format!("Accepted {id}. Your reviews pass over {what}.{for_others}"))
}

/// Returns false if the project has it already.
fn add_to_project(new: &Dismissal, top: &std::path::Path) -> anyhow::Result<bool> {
    let old = dismissals::on_disk(top, &mut Vec::new()).context("Nothing was dismissed")?;
    if old.iter().any(|it| it.id == new.id && (it.critical || !new.critical)) {
        return Ok(false);
    }
    json_file::append(&top.join(PATH), "dismissed", &json!(new))?;
    Ok(true)
}
