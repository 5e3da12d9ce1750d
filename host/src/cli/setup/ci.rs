//! `brainstorm setup --ci`, which writes a workflow that reviews the repository's pull requests.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::cli::output::{eprint, print};
use crate::comments::state::SECRET_VARIABLE;
use crate::setup::ci::{self, CiForge, CiPanel};
use crate::text::decode;

const GITLAB_MAIN_FILE: &str = ".gitlab-ci.yml";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Write this repository's workflow for reviewing pull requests, and change nothing else
    /// [default: the forge that the remote is on]
    #[arg(long, num_args = 0..=1, value_name = "FORGE", ignore_case = true, conflicts_with_all = ["history", "deep", "install"])]
    pub ci: Option<Option<CiForge>>,
    /// The GitHub repository whose releases the workflow downloads [default: this build's]
    #[arg(long, requires = "ci", value_name = "OWNER/NAME", value_parser = parse_repository_name)]
    releases: Option<String>,
    /// Replace a workflow that is already there
    #[arg(long, requires = "ci")]
    force: bool,
}

/// Checks that the value of `--releases` has the form `OWNER/NAME`, with only safe characters.
fn parse_repository_name(text: &str) -> Result<String, &'static str> {
    let is_name = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_valid =
        text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    if is_valid { Ok(text.to_owned()) } else { Err("write it as OWNER/NAME") }
}

/// Writes the forge's workflow file for `models`, or for the user's panel if that is empty, and
/// prints the steps that are left to the user.
///
/// Fails if a CI job could ask none of the models, or if a different workflow exists without
/// `--force`.
pub fn run(args: &Args, models: &[String], app: &App) -> anyhow::Result<()> {
    let top = crate::cli::review::repository(&app.config)?;
    let forge = match args.ci.flatten() {
        Some(forge) => forge,
        None => {
            let project = app.workspace([top.clone()]).at(None)?;
            CiForge::detect(&project.repository(&CancellationToken::new())?.remotes(), &top)?
        }
    };

    let panel = CiPanel::for_members(&app.registry.panel(&app.models_for_a_job(models)?)?);
    for sentence in &panel.left_out {
        eprint(&format!("warning: {sentence}"));
    }
    ensure!(
        !panel.models.is_empty(),
        "None of your panel's models can be used in CI. Name models that take an API key, as in \
         `brainstorm setup --ci --models anthropic,gemini,openai`. You need not have the keys here."
    );

    let releases = args.releases.as_deref().or(ci::PUBLISHED_AT);
    let cap_usd = app.registry.choices.defaults.max_cost_usd.unwrap_or(ci::USUAL_CAP_USD);
    let workflow = forge.workflow(&panel, cap_usd, releases.unwrap_or(ci::UNKNOWN_REPOSITORY));
    let file = forge.file();
    let existing = std::fs::read(top.join(file)).ok();
    ensure!(
        args.force || existing.is_none_or(|bytes| decode(&bytes).lines().eq(workflow.lines())),
        "{file} is already there, and differs. Nothing was changed. --force replaces it."
    );
    write(&top, file, &workflow)?;
    print(&format!(
        "Wrote {file}, with {} and a cap of ${cap_usd} for each job.",
        panel.models.join(", ")
    ))?;

    let steps = remaining_steps(forge, &panel, &top, releases.is_some())?;
    print("\nNext:")?;
    for (step, number) in steps.iter().zip(1..) {
        print(&format!("{number}. {step}"))?;
    }
    Ok(())
}

/// Returns what the user must still do for the workflow to run, in order. On GitLab, this also
/// writes the main pipeline file if there is none.
fn remaining_steps(
    forge: CiForge,
    panel: &CiPanel,
    top: &Path,
    knows_releases: bool,
) -> anyhow::Result<Vec<String>> {
    let mut steps = Vec::new();
    if !knows_releases {
        steps.push(
            "In that file, replace OWNER with the account on GitHub that publishes brainstorm."
                .to_owned(),
        );
    }
    if forge == CiForge::Gitlab {
        steps.extend(include_on_gitlab(top, forge.file())?);
        steps.push(
            "Check that any job with `rules` or `only` runs in merge request pipelines. Jobs \
             without them now run there by themselves."
                .into(),
        );
    }
    steps.push(secrets_step(forge, panel));
    steps.push(match forge {
        CiForge::Gitlab => "Commit the files, and turn on \"Pipelines must succeed\" to hold merges for the review.".into(),
        CiForge::Github | CiForge::Gitea | CiForge::Forgejo => {
            "Merge the file into the default branch. Then require the status check \"brainstorm\" to hold merges for the review.".into()
        }
    });
    Ok(steps)
}

/// Writes `text` to `file` under the repository's `top` folder, creating folders as needed. It
/// refuses to write through a symlink, which could lead out of the repository.
fn write(top: &Path, file: &str, text: &str) -> anyhow::Result<()> {
    let path = &top.join(file);
    let mut below_top = path.ancestors().take_while(|step| *step != top);
    if let Some(link) = below_top.find(|step| step.is_symlink()) {
        bail!(
            "{} is a symlink, and may lead out of the repository. Remove it first.",
            link.display()
        );
    }

    let cannot_write = || format!("Can't write {}", path.display());
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).with_context(cannot_write)?;
    }
    std::fs::write(path, text).with_context(cannot_write)
}

/// Returns the step that lists the secrets to add on the forge: the panel's keys, the forge's token
/// and the secret that signs our state.
fn secrets_step(forge: CiForge, panel: &CiPanel) -> String {
    let mut secrets = panel.secrets();
    secrets.extend(forge.token());
    secrets.insert(SECRET_VARIABLE, "random text, as from `openssl rand -hex 32`");
    let width = secrets.keys().map(|name| name.len()).max().unwrap_or_default();
    let rows = secrets.iter().map(|(name, what)| format!("\n     {name:width$}  {what}"));
    format!("Add these secrets under {}:{}", forge.settings_page(), String::from_iter(rows))
}

/// Has GitLab's main pipeline file include our workflow `file`, by creating it if there is none.
///
/// An existing pipeline is not ours to edit. If it lacks the include, this returns the step that
/// tells the user to add it.
fn include_on_gitlab(top: &Path, file: &str) -> anyhow::Result<Option<String>> {
    let path = top.join(GITLAB_MAIN_FILE);
    if !path.exists() {
        write(top, GITLAB_MAIN_FILE, &format!("include:\n  - local: {file}\n"))?;
        print(&format!("Wrote {GITLAB_MAIN_FILE}, which includes it."))?;
    }

    if decode(&std::fs::read(path)?).contains(file) {
        return Ok(None);
    }
    Ok(Some(format!("Add `- local: {file}` under `include:` in {GITLAB_MAIN_FILE}.")))
}
