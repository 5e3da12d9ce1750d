//! `brainstorm approve`, with which the user allows a project's config file, or a provider that the
//! `add_provider` tool was refused. It also lists and revokes approvals.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};

use super::confirm::Confirmation;
use crate::cli::output;
use crate::config::{ConfigFile, PROJECT_FILE};
use crate::providers::Factory;
use crate::providers::trust::{ConfigReview, Proposal, ProviderRequest, visible};

#[derive(clap::Args)]
pub struct Args {
    /// A config file or its folder [default: the project's file]
    #[arg(conflicts_with_all = ["name", "list", "revoke"])]
    file: Option<PathBuf>,
    /// List the approvals
    #[arg(long, conflicts_with_all = ["name", "revoke"])]
    list: bool,
    /// Take back an approval, by its id in the list
    #[arg(long, value_name = "ID", conflicts_with = "name")]
    revoke: Option<String>,
    #[command(flatten)]
    confirmation: Confirmation,
    /// The provider's name
    #[arg(long, help_heading = PROVIDER)]
    name: Option<String>,
    /// Its built-in adapter
    #[arg(long, requires = "name", help_heading = PROVIDER)]
    adapter: Option<String>,
    #[command(flatten, next_help_heading = PROVIDER)]
    request: ProviderRequest,
}

/// The heading in `--help` for the flags that describe a provider.
const PROVIDER: &str = "For a provider that add_provider was refused";

/// Runs `brainstorm approve`. It lists the approvals, revokes one, approves the provider that the
/// flags describe, or by default approves a config file.
pub fn run(args: Args, factory: &Factory) -> anyhow::Result<ExitCode> {
    let approvals = factory.approvals();
    let message = if args.list {
        let lines: Vec<_> = approvals
            .all()
            .iter()
            .map(|approval| visible(&format!("{}  {}", approval.short_id(), approval.what)))
            .collect();
        if lines.is_empty() { "There are no approvals.".into() } else { lines.join("\n") }
    } else if let Some(id) = &args.revoke {
        let what = visible(&approvals.revoke(id)?.what);
        format!("Revoked: {what}. A server that has loaded it keeps it until it exits.")
    } else if let Some(name) = &args.name {
        let proposal =
            ProviderRequest { adapter: args.adapter, ..args.request }.propose(factory, name)?;
        args.confirmation.ask(&proposal.describe())?;
        approvals.record(&proposal.approval())?;
        "Approved. add_provider now accepts this provider.".into()
    } else {
        anyhow::ensure!(
            args.request == ProviderRequest::default(),
            "Give the provider's --name too."
        );
        let file = args.file.unwrap_or_else(|| factory.config.paths.project_file());
        approve_file(&file, &args.confirmation, factory)?
    };
    output::print(&message)?;
    Ok(ExitCode::SUCCESS)
}

/// Shows what a config file asks for, and records its approval if the user agrees. `named` is the
/// file or its folder. Returns the message to print.
fn approve_file(
    named: &Path,
    confirmation: &Confirmation,
    factory: &Factory,
) -> anyhow::Result<String> {
    let users_config = &factory.config.paths.config_file;
    let named = if named.is_dir() { named.join(PROJECT_FILE) } else { named.to_owned() };
    let missing = || {
        visible(&format!("{} does not exist. Name a config file, or its folder.", named.display()))
    };
    let real = named.canonicalize().ok().with_context(missing)?;
    let is_users_own = Some(real) == users_config.canonicalize().ok();

    // The approval must name the path that a server will see. A server knows its working directory
    // by its real path, so symlinks in the folder are resolved, but not in the file's own name.
    let absolute = std::path::absolute(&named)?;
    let folder = absolute.parent().with_context(missing)?;
    let folder = if cfg!(windows) { folder.to_owned() } else { folder.canonicalize()? };
    let path = if is_users_own {
        users_config.clone()
    } else {
        folder.join(named.file_name().unwrap_or_default())
    };

    let shown = visible(&path.to_string_lossy());
    let file = ConfigFile::read(&path, &mut Vec::new())
        .map_err(|error| anyhow!(visible(&format!("{error:#}"))))?
        .with_context(missing)?;
    let review = ConfigReview::new(factory, &file, is_users_own)?;
    let choices = if is_users_own { Vec::new() } else { file.choices.describe() };
    if review.proposals.is_empty() && choices.is_empty() {
        return Ok(format!("{shown} holds nothing that needs approval."));
    }

    let mut grant = vec![format!("{shown} asks for:")];
    grant.extend(review.proposals.iter().map(Proposal::describe));
    grant.extend(choices.iter().map(|choice| visible(&format!("- {choice}"))));
    if !is_users_own && !review.proposals.is_empty() {
        grant.push(format!(
            "That is {}. Each joins the default panel unless it sets defaultPanel to false, and takes \
             the place of a detected provider with its name.",
            crate::text::count(review.proposals.len(), "provider")
        ));
    }
    confirmation.ask(&grant.join("\n"))?;
    review.approve(factory)?;
    Ok("Approved, until the file or one of its plugins changes. If an editor or a server is \
         running brainstorm, restart it."
        .into())
}
