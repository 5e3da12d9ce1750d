//! `brainstorm plugin add`, `update` and `remove`, which manage the installed third-party adapters.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::confirm::Confirmation;
use crate::cli::output;
use crate::download::is_address;
use crate::providers::trust::{
    EndpointPolicy, InstalledPlugin, PluginFile, Proposal, ProviderRequest, ThirdPartyAdapter,
    reviewable, visible,
};
use crate::providers::{Factory, Registry};
use crate::text::count;

const RESTART: &str = "To use it in a running server, call add_provider or restart the server.";

#[derive(clap::Args)]
pub struct AddArgs {
    /// The adapter's .wasm file, or its https:// or oci:// address
    source: PathBuf,
    /// The provider's name. The default comes from the adapter, as it does for the settings below
    /// unless a plugin of that name is installed with others
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    confirmation: Confirmation,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The installed plugin [default: all]
    name: Option<String>,
    /// Take it from this file or address, now and from now on
    #[arg(long, value_name = "SOURCE", requires = "name")]
    from: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    confirmation: Confirmation,
}

// The flags that `add` and `update` share.
#[derive(clap::Args, Default, PartialEq)]
struct Settings {
    /// Refuse a file with any other SHA-256
    #[arg(long, value_name = "HEX", value_parser = super::digest::parse)]
    sha256: Option<String>,
    /// Add it to the default panel
    #[arg(long)]
    default_panel: bool,
    /// Use it only when it is named
    #[arg(long, conflicts_with = "default_panel")]
    no_default_panel: bool,
    /// Drop the settings that it is installed with
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    request: ProviderRequest,
}

/// Runs `brainstorm plugin add`: fetches the plugin, shows what it asks for, and installs it if the
/// user approves. It replaces an installed plugin of the same name, and keeps that one's settings.
pub async fn add(args: &AddArgs, registry: &Registry) -> anyhow::Result<ExitCode> {
    let factory = &registry.factory;
    let settings = &args.settings;
    let (file, adapter) = settings.fetch(&args.source, factory).await?;
    let name = args.name.clone().unwrap_or_else(|| adapter.plugin.manifest.name.clone());
    let earlier = match factory.plugins().get(&name) {
        Err(_) if settings.reset => None,
        read => read.context("The installed settings would be lost. To drop them, pass --reset")?,
    };

    // A file must not pass itself off as a vendor by its own choice of name.
    let is_free = match args.name {
        Some(_) => registry.check_name_is_free(&name).is_ok(),
        None => !registry.is_reserved(&name),
    };
    ensure!(
        is_free || earlier.is_some(),
        "The name `{name}` is taken. Choose another with --name."
    );

    let pending =
        settings.prepare(factory, &name, file, adapter, earlier, EndpointPolicy::MayMove)?;
    args.confirmation.ask(&pending.describe(factory))?;
    pending.install(factory)?;
    output::print(&format!("Installed {name}. Name it as {name}:MODEL. {RESTART}"))?;
    Ok(ExitCode::SUCCESS)
}

/// Runs `brainstorm plugin update` on the named plugin, or else on all. When one of several fails,
/// the others are still updated, and the command fails at the end.
pub async fn update(args: &UpdateArgs, factory: &Factory) -> anyhow::Result<ExitCode> {
    if let Some(name) = &args.name {
        update_one(factory.plugins().named(name)?, args, factory).await?;
        return Ok(ExitCode::SUCCESS);
    }

    ensure!(args.settings == Settings::default(), "Name the plugin that these flags are for.");
    let all: Vec<_> = factory.plugins().all().collect();
    if all.is_empty() {
        output::print("No plugin is installed.")?;
    }
    let mut failed = 0;
    for installed in all {
        let updated = match installed {
            Ok(installed) => update_one(installed, args, factory).await,
            Err(error) => Err(error),
        };
        if let Err(error) = updated {
            output::eprint(&visible(&format!("error: {error:#}")));
            failed += 1;
        }
    }
    ensure!(failed == 0, "{} could not be updated.", count(failed, "plugin"));
    Ok(ExitCode::SUCCESS)
}

/// Fetches an installed plugin again and reinstalls it. The user is asked only if it has changed.
///
/// If its source file is gone, that is an error only when the user named this plugin.
async fn update_one(
    earlier: InstalledPlugin,
    args: &UpdateArgs,
    factory: &Factory,
) -> anyhow::Result<()> {
    let name = earlier.name.clone();
    let settings = &args.settings;
    let source = args.from.clone().unwrap_or_else(|| earlier.source.clone());
    if args.from.is_none() && !is_address(&source.to_string_lossy()) && !source.exists() {
        let gone = format!(
            "{name} stays as it was: {} is gone. Run `brainstorm plugin update {name} --from SOURCE`.",
            earlier.source_for_display()
        );
        ensure!(args.name.is_none(), gone);
        return Ok(output::print(&gone)?);
    }

    let attempt = async {
        let (file, adapter) = settings.fetch(&source, factory).await?;
        let pending = settings.prepare(
            factory,
            &name,
            file,
            adapter,
            Some(earlier),
            EndpointPolicy::Stays,
        )?;
        let has_changed = !pending.changes.is_empty();
        if has_changed {
            args.confirmation.ask(&pending.describe(factory))?;
        }
        // An unchanged file is written too, which mends a damaged copy and records a new source.
        pending.install(factory)?;
        anyhow::Ok(if has_changed {
            format!("Updated {name}. {RESTART}")
        } else {
            format!("{name} is up to date with {}.", visible(&pending.file.path.to_string_lossy()))
        })
    };
    let message = attempt.await.with_context(|| format!("{name} stays as it was"))?;
    Ok(output::print(&message)?)
}

/// Runs `brainstorm plugin remove`, which uninstalls the plugin and takes back its approval.
pub fn remove(name: &str, factory: &Factory) -> anyhow::Result<ExitCode> {
    factory.plugins().remove(name)?;
    output::print(&format!(
        "Removed {name}. A server that has loaded it keeps it until it exits."
    ))?;
    Ok(ExitCode::SUCCESS)
}

impl Settings {
    /// Reads or downloads the plugin at `source`, and compiles it.
    ///
    /// `--sha256` must match the file, or its manifest in an OCI registry. A file with another hash
    /// is refused before it is compiled.
    async fn fetch(
        &self,
        source: &Path,
        factory: &Factory,
    ) -> anyhow::Result<(PluginFile, ThirdPartyAdapter)> {
        let file = PluginFile::fetch(source, &factory.config).await?;
        let matches = |given: &String| *given == file.sha256 || self.sha256 == file.manifest_sha256;
        ensure!(
            self.sha256.as_ref().is_none_or(matches),
            "{} has changed: its SHA-256 is {}, not the one given. Nothing was installed.",
            visible(&file.path.to_string_lossy()),
            file.sha256
        );
        let adapter = file.load(&factory.adapters.runtime)?;
        Ok((file, adapter))
    }

    /// Works out the provider that installing `adapter` as `name` would give, without writing it.
    ///
    /// The flags override the settings of the `earlier` install, which `--reset` drops. `endpoint`
    /// says whether a URL and key that came from the old manifest may follow the new one.
    fn prepare(
        &self,
        factory: &Factory,
        name: &str,
        file: PluginFile,
        adapter: ThirdPartyAdapter,
        earlier: Option<InstalledPlugin>,
        endpoint: EndpointPolicy,
    ) -> anyhow::Result<PendingInstall> {
        let given = self.request.entry(factory);
        let kept = if self.reset { None } else { earlier.as_ref() };
        let keeps_settings = kept.is_some();
        let endpoint_from_manifest = given.base_url.is_none()
            && given.api_key_env.is_none()
            && kept.is_none_or(|kept| kept.endpoint_from_manifest || kept.entry.base_url.is_none());

        let mut entry = match kept {
            Some(installed) => installed.carry_over(&given, &adapter, endpoint)?,
            None => given,
        };
        if self.default_panel {
            entry.default_panel = Some(true);
        } else if self.no_default_panel {
            entry.default_panel = None;
        }

        let proposal = Proposal::new(factory, name, &entry, Some(adapter)).and_then(reviewable);
        let proposal = proposal.with_context(|| {
            format!("{} can't be installed", visible(&file.path.to_string_lossy()))
        })?;
        let changes = match earlier.as_ref().map(|installed| installed.approved(factory)) {
            Some(Ok(approved)) => proposal.changes_since(&approved),
            Some(Err(error)) => vec![visible(&format!("The two can't be compared: {error:#}"))],
            None => Vec::new(),
        };
        Ok(PendingInstall {
            file,
            proposal,
            earlier,
            changes,
            keeps_settings,
            endpoint_from_manifest,
        })
    }
}

/// A plugin that is ready to install once the user approves it.
struct PendingInstall {
    file: PluginFile,
    /// The provider that it would become, with what that may do.
    proposal: Proposal,
    /// The installed plugin that it would replace.
    earlier: Option<InstalledPlugin>,
    /// A line for each difference from `earlier`.
    changes: Vec<String>,
    /// True if the settings of `earlier` are carried over.
    keeps_settings: bool,
    /// True if the URL and the key's variable come from the manifest, and not from the user.
    endpoint_from_manifest: bool,
}

impl PendingInstall {
    /// Returns the text that the user approves: what the plugin may do, and either how it differs
    /// from the one that it replaces, or which installed plugins came from the same source.
    fn describe(&self, factory: &Factory) -> String {
        let warnings = self.proposal.misspellings();
        let mut lines: Vec<_> =
            warnings.iter().map(|warning| format!("warning: {warning}")).collect();
        lines.push(self.proposal.describe());
        if let Some(sha256) = &self.file.manifest_sha256 {
            lines.push(format!("  Digest in the registry: sha256:{sha256}"));
        }

        if let Some(earlier) = &self.earlier {
            lines.push(format!(
                "Replaces the plugin installed from {}",
                earlier.source_for_display()
            ));
            lines.extend(self.changes.iter().map(|change| format!("  {change}")));
        } else {
            for InstalledPlugin { name, source, .. } in factory.plugins().all().flatten() {
                if source == self.file.source {
                    lines.push(format!(
                        "This is a second provider beside {name}, without its settings. To upgrade \
                         that one, run `brainstorm plugin update {name}`."
                    ));
                }
            }
        }

        if self.keeps_settings {
            lines.push("Your settings are kept. A flag changes one, and --reset drops all.".into());
        }
        lines.join("\n")
    }

    /// Adds the plugin to the installed ones, which also approves it.
    fn install(&self, factory: &Factory) -> anyhow::Result<()> {
        factory.plugins().install(&self.file, &self.proposal, self.endpoint_from_manifest)
    }
}
