//! `brainstorm setup --ci`.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::cli::output::{print, tell};
use crate::comments::state::SECRET_VARIABLE;
use crate::setup::ci::{self, Forge, Panel};

use crate::text::decode;

const GITLAB_MAIN_FILE: &str = ".gitlab-ci.yml";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Write this repository's workflow for reviewing pull requests, and change nothing else
    /// [default: the forge that the remote is on]
    #[arg(long, num_args = 0..=1, value_name = "FORGE", ignore_case = true, conflicts_with_all = ["history", "deep", "install"])]
    pub ci: Option<Option<Forge>>,
    /// The GitHub repository whose releases the workflow downloads [default: this build's]
    #[arg(long, requires = "ci", value_name = "OWNER/NAME", value_parser = repository_name)]
    releases: Option<String>,
    /// Replace a workflow that is already there
    #[arg(long, requires = "ci")]
    force: bool,
}

fn repository_name(text: &str) -> Result<String, &'static str> {
    let is_name = |it: &str| {
        !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_valid =
        text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    is_valid.then(|| text.to_owned()).ok_or("write it as OWNER/NAME")
}

pub fn run(args: &Args, models: &[String], app: &App) -> anyhow::Result<()> {
    let top = crate::cli::review::repository(&app.config)?;
    let forge = match args.ci.flatten() {
        Some(forge) => forge,
        None => {
            let project = app.workspace([top.clone()]).at(None)?;
            Forge::detect(&project.repository(&CancellationToken::new())?.remotes(), &top)?
        }
    };
    let panel = Panel::of(&app.registry.panel(&app.models_for_a_job(models)?)?);
    for sentence in &panel.left_out {
        tell(&format!("warning: {sentence}"));
    }
    ensure!(
        !panel.models.is_empty(),
        "A job could ask nobody on your panel. Name models that take an API key, as in \
         `brainstorm setup --ci --models anthropic,gemini,openai`. You need not have the keys here."
    );

    let releases = args.releases.as_deref().or(ci::PUBLISHED_AT);
    let cap_usd = app.registry.choices.defaults.max_cost_usd.unwrap_or(ci::USUAL_CAP_USD);
    let workflow = forge.workflow(&panel, cap_usd, releases.unwrap_or(ci::UNKNOWN_REPOSITORY));
    let file = forge.file();
    let present = std::fs::read(top.join(file)).ok();
    ensure!(
        args.force || present.is_none_or(|bytes| decode(&bytes).lines().eq(workflow.lines())),
        "{file} is already there, and differs. Nothing was changed. --force replaces it."
    );
    write(&top, file, &workflow)?;
    print(&format!(
        "Wrote {file}, with {} and a cap of ${cap_usd} for each job.",
        panel.models.join(", ")
    ))?;

    let mut steps = Vec::new();
    if releases.is_none() {
        steps.push(
            "In that file, replace OWNER with the account on GitHub that publishes brainstorm."
                .to_owned(),
        );
    }
    if forge == Forge::Gitlab {
        steps.extend(include_on_gitlab(&top, file)?);
        steps.push("Check that any job with `rules` or `only` runs in merge request pipelines. The others now do.".into());
    }
    steps.push(secrets_step(forge, &panel));
    steps.push(match forge {
        Forge::Gitlab => "Commit the files, and turn on \"Pipelines must succeed\" to hold merges for the review.".into(),
        Forge::Github | Forge::Gitea | Forge::Forgejo => {
            "Merge the file into the default branch. Then require the status check \"brainstorm\" to hold merges for the review.".into()
        }
    });
    print("\nNext:")?;
    for (step, number) in steps.iter().zip(1..) {
        print(&format!("{number}. {step}"))?;
    }
    Ok(())
}

fn write(top: &Path, file: &str, text: &str) -> anyhow::Result<()> {
    let path = &top.join(file);
    if let Some(link) = path.ancestors().take_while(|it| *it != top).find(|it| it.is_symlink()) {
        bail!("{} is a link, and may lead out of the repository. Remove it first.", link.display());
    }
    let written = path
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, text));
    written.with_context(|| format!("Can't write {}", path.display()))
}

fn secrets_step(forge: Forge, panel: &Panel) -> String {
    let mut secrets = panel.secrets();
    secrets.extend(forge.token());
    secrets.insert(SECRET_VARIABLE, "random text, as from `openssl rand -hex 32`");
    let width = secrets.keys().map(|name| name.len()).max().unwrap_or_default();
    let rows = secrets.iter().map(|(name, what)| format!("\n     {name:width$}  {what}"));
    format!("Add these secrets under {}:{}", forge.settings_page(), String::from_iter(rows))
}

/// A project's own pipeline is not ours to edit, so for that it returns a step for the user.
fn include_on_gitlab(top: &Path, file: &str) -> anyhow::Result<Option<String>> {
    let path = top.join(GITLAB_MAIN_FILE);
    if !path.exists() {
        write(top, GITLAB_MAIN_FILE, &format!("include:\n  - local: {file}\n"))?;
        print(&format!("Wrote {GITLAB_MAIN_FILE}, which includes it."))?;
    }
    let is_included = decode(&std::fs::read(path)?).contains(file);
    Ok((!is_included)
        .then(|| format!("Add `- local: {file}` under `include:` in {GITLAB_MAIN_FILE}.")))
}
