//! The `add_provider` tool, which adds a provider while the server runs.
//!
//! Its caller is a model that may have read hostile text. So by default, a provider that would get
//! any new access needs the user's approval.

mod consent;

use anyhow::{anyhow, bail, ensure};
use serde::Deserialize;

use self::consent::Consent;
use crate::config::AddProvider;
use crate::mcp::{Call, Effects, Pace, Privilege, Tool, ToolOutput};
use crate::providers::trust::{Proposal, ProviderRequest, visible};
use crate::providers::{Factory, Provider};
use crate::text::markdown::{fenced, inline};

/// Defines the `add_provider` tool.
pub fn tool() -> Tool {
    let description = "Add a provider until the server exits. The user may have to approve it.";
    let effects = Effects { open_world: true, ..Effects::WRITES_LOCALLY };
    Tool::new("add_provider", description, Pace::Instant, add).with_effects(effects)
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(extend("required" = ["name", "defaultModel"]))]
struct Args {
    /// As in provider:model
    name: String,
    #[serde(flatten)]
    request: ProviderRequest,
}

/// Handles `add_provider`: checks that the caller may add providers, builds the proposed one, gets
/// the user's approval where the policy requires it, and registers the provider.
async fn add(call: Call, Args { name, mut request }: Args) -> anyhow::Result<ToolOutput> {
    let app = call.app();
    call.service.caller.require(Privilege::AddProvider)?;
    let registry = &app.registry;
    let policy = app.config.settings.add_provider;
    ensure!(
        policy != AddProvider::Deny,
        "add_provider is turned off by BRAINSTORM_ADD_PROVIDER=deny. The user can list the provider in {}.",
        app.config.paths.config_file.display()
    );
    registry.check_settings()?;
    if request.plugin.as_ref().is_some_and(|path| !path.trim().is_empty()) {
        call.service.caller.require(Privilege::Plugins)?;
    }
    let name = name.trim();
    if !registry.is_installed(name) {
        registry.check_name_is_free(name)?;
    }

    request.default_to_no_key();
    let factory = &registry.factory;
    let proposal = if policy == AddProvider::Ask {
        request.propose_untrusted(factory, name)
    } else {
        request.propose(factory, name)
    };
    let proposal = proposal.map_err(|error| {
        anyhow!("The provider can't be added: {}", visible(&format!("{error:#}")))
    })?;

    // The command that approves a plugin also installs it, so a retry after a restart finds it
    // here.
    let installed = factory.plugins().get(name).ok().flatten();
    if installed.is_some_and(|installed| installed.covers(&proposal))
        && registry.is_installed(name)
        && let Some(provider) = registry.get(name)
    {
        return Ok(confirmation(&provider, "It was installed already, and keeps its settings."));
    }
    registry.check_name_is_free(name)?;

    if policy == AddProvider::Ask
        && !proposal.grants_nothing_new()
        && !proposal.is_approved(factory)
    {
        match consent::ask(&call, &proposal).await? {
            Consent::Given => factory.approvals().record(&proposal.approval())?,
            Consent::Pending(question) => return Ok(ToolOutput::Raw(question)),
            Consent::Refused => bail!(refusal("The user did not approve it.", &proposal)),
            Consent::CannotAsk => bail!(refusal(why_unapproved(&proposal, factory), &proposal)),
        }
    }
    let provider = registry.add(&proposal)?;
    let lifetime = "It lasts until the server exits, and joins a panel only when named.";
    Ok(confirmation(&provider, lifetime))
}

/// Returns a sentence on why `proposal` needs approval: it never had any, or its plugin changed.
fn why_unapproved(proposal: &Proposal, factory: &Factory) -> &'static str {
    if proposal.has_changed(factory) {
        "The plugin has changed since it was approved, and needs the user's approval again."
    } else {
        "It needs the user's approval."
    }
}

/// Returns the error message for a provider that was not approved: `why`, what the provider asks
/// for, and the command with which the user can approve it.
fn refusal(why: &str, proposal: &Proposal) -> String {
    format!(
        "`{}` was not added. {why} It asks for:\n\n{}\n\nShow this to the user, and don't run the \
         command for them. To approve, they run this in a terminal; then call add_provider again.\n\n{}",
        proposal.name(),
        fenced(&proposal.describe()),
        fenced(&proposal.approval_command())
    )
}

/// Returns the reply for a provider that is now available: `remark`, and a list of its name for
/// panels, its URL, its key's source and any problem.
fn confirmation(provider: &Provider, remark: &str) -> ToolOutput {
    let name = &provider.name;
    let model = provider.default_model.as_deref().unwrap_or("default").replace('`', "");
    let mut facts = vec![format!("Name it as `{name}:{model}`.")];
    if let Some(http) = &provider.grant.http {
        let login = http.issuer().map(|issuer| issuer.source.name());
        let key_source = provider.key_variable.clone().or(login).unwrap_or("none".into());
        facts.push(format!("URL: {}", http.base_url));
        facts.push(format!("API key: {key_source}"));
    }
    facts.extend(provider.remarks_with_sandbox());
    if let Some(problem) = &provider.problem {
        facts.push(format!("Not ready: {}", problem.message));
    }

    let facts: String = facts.iter().map(|fact| format!("\n- {}", inline(fact))).collect();
    ToolOutput::Text(format!("Provider **{name}** added. {remark}\n{facts}"))
}
