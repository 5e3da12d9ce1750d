//! `brainstorm plugin check`, which shows what an adapter asks for and tries it against fake
//! replies. It installs and approves nothing.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::output;
use crate::providers::Factory;
use crate::providers::trust::{
    PluginFile, Proposal, ProviderRequest, Sample, ThirdPartyAdapter, TrialGrade, run_trials,
    visible,
};
use crate::text::{count, shorten};

#[derive(clap::Args)]
pub struct Args {
    /// The adapter's .wasm file, or its https:// or oci:// address
    source: PathBuf,
    /// The body of a real, whole reply. It is cut short, to see that the adapter notices
    #[arg(long, value_name = "FILE")]
    sample: Option<PathBuf>,
}

/// Runs `brainstorm plugin check`: prints the adapter's description and a line for each trial. The
/// exit code is 1 if any trial failed.
pub async fn run(args: &Args, factory: &Factory) -> anyhow::Result<ExitCode> {
    let sample = args.sample.as_deref().map(Sample::read).transpose()?;
    let file = PluginFile::fetch(&args.source, &factory.config).await?;
    let (adapter, imports) = file.examine(&factory.adapters.runtime)?;
    let proposal = propose_with_placeholders(&adapter, factory)?;
    output::print(&describe(&adapter, &imports, &proposal))?;

    let trials = run_trials(factory, &adapter, sample.as_ref()).await?;
    for trial in &trials {
        let mark = match trial.grade {
            TrialGrade::Passed => "ok",
            TrialGrade::Doubtful => "warning",
            TrialGrade::Failed => "FAILED",
        };
        let outcome = visible(&shorten(&trial.outcome, 300));
        output::print(&format!("{mark:8}{}: {outcome}", trial.name))?;
    }

    let failed = trials.iter().filter(|trial| trial.grade == TrialGrade::Failed).count();
    output::print(&match (trials.len(), failed) {
        (0, _) => "Its behaviour was not tried: the stand-in for its command needs /bin/sh.".into(),
        (all, 0) => format!("\nIt passed {}.", count(all, "trial")),
        (all, failed) => format!("\nIt failed {failed} of {}.", count(all, "trial")),
    })?;
    if sample.is_none() && trials.len() > 1 {
        output::print(
            "Whether it notices a reply that ends early was not tried. Pass --sample FILE.",
        )?;
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Builds the provider that `adapter` would become, with placeholders for a URL or a command that
/// its manifest leaves for the user to give.
fn propose_with_placeholders(
    adapter: &ThirdPartyAdapter,
    factory: &Factory,
) -> anyhow::Result<Proposal> {
    let manifest = &adapter.plugin.manifest;
    let needs_url = manifest.http.is_some() && manifest.defaults.base_url.is_none();
    let needs_command = adapter.needs_command();
    let request = ProviderRequest {
        base_url: needs_url.then(|| "https://your-base-url.invalid".into()),
        command: needs_command.then(|| "YOUR-COMMAND".into()),
        prompt_via: needs_command.then(|| "stdin".into()),
        ..ProviderRequest::default()
    };
    request.propose_with(factory, &manifest.name, adapter.clone())
}

/// Describes an adapter for its author: its WIT version, its imports, any misspellings in its
/// manifest, what it asks for, and whether `add_provider` would need approval for it.
fn describe(adapter: &ThirdPartyAdapter, imports: &[String], proposal: &Proposal) -> String {
    let warnings = proposal.misspellings();
    let soundness = if warnings.is_empty() {
        "valid".into()
    } else {
        let lines: String =
            warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect();
        format!("with {}{lines}", count(warnings.len(), "warning"))
    };
    let approval = if proposal.grants_nothing_new() {
        "needs no approval for this"
    } else {
        "needs approval for this"
    };
    format!(
        "WIT version: {}\nImports: {}\nManifest: version {}, {soundness}\n\n{}\n\nadd_provider {approval}.\n",
        visible(&adapter.wit_version),
        describe_imports(imports),
        adapter.plugin.manifest.manifest_version,
        proposal.describe(),
    )
}

/// Lists a component's imports in one line. WASI's interfaces are only counted.
fn describe_imports(imports: &[String]) -> String {
    let (wasi, others): (Vec<_>, Vec<_>) =
        imports.iter().partition(|name| name.starts_with("wasi:"));
    let mut listed: Vec<_> = others.into_iter().map(|name| visible(name)).collect();
    if !wasi.is_empty() {
        let interfaces = count(wasi.len(), "WASI interface");
        listed.push(format!("{interfaces}, which lead to no files, sockets or variables"));
    }
    listed.join(", ")
}
