//! Adding a provider while the server runs. The caller is a model that may have read hostile text.

mod consent;

use anyhow::{anyhow, bail, ensure};
use serde::Deserialize;

use self::consent::Consent;
use crate::config::AddProvider;
use crate::mcp::{Call, Effects, Output, Pace, Privilege, Tool};
use crate::providers::trust::{Proposal, Request, visible};
use crate::providers::{Factory, Provider};
use crate::text::markdown::{fenced, inline};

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
    request: Request,
}

async fn add(call: Call, Args { name, mut request }: Args) -> anyhow::Result<Output> {
    let app = call.app();
    call.service.caller.require(Privilege::AddProvider)?;
    let (registry, policy) = (&app.registry, app.config.settings.add_provider);
    ensure!(
        policy != AddProvider::Deny,
        "add_provider is turned off by BRAINSTORM_ADD_PROVIDER=deny. The user can list the provider in {}.",
        app.config.paths.config_file.display()
    );
    registry.check()?;
    if request.plugin.as_ref().is_some_and(|path| !path.trim().is_empty()) {
        call.service.caller.require(Privilege::Plugins)?;
    }
    let name = name.trim();
    if !registry.is_installed(name) {
        registry.check_free(name)?;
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

    // The approving command installs a plugin, so after a restart a retry finds it in place.
    let installed = factory.plugins().get(name).ok().flatten().filter(|it| it.covers(&proposal));
    if let Some(provider) =
        installed.filter(|_| registry.is_installed(name)).and_then(|_| registry.get(name))
    {
        return Ok(added(&provider, "It was installed already, and keeps its settings."));
    }
    registry.check_free(name)?;

    if policy == AddProvider::Ask
        && !proposal.grants_nothing_new()
        && !proposal.is_approved(factory)
    {
        match consent::ask(&call, &proposal).await? {
            Consent::Given => factory.approvals().record(&proposal.approval())?,
            Consent::Pending(question) => return Ok(Output::Raw(question)),
            Consent::Refused => bail!(refusal("The user did not approve it.", &proposal)),
            Consent::CannotAsk => bail!(refusal(why_unapproved(&proposal, factory), &proposal)),
        }
    }
    let provider = registry.add(&proposal)?;
    Ok(added(&provider, "It lasts until the server exits, and joins a panel only when named."))
}

fn why_unapproved(proposal: &Proposal, factory: &Factory) -> &'static str {
    match proposal.has_changed(factory) {
        true => {
            "The plugin has changed since it was approved, and needs the user's approval again."
        }
        false => "It needs the user's approval.",
    }
}

fn refusal(why: &str, proposal: &Proposal) -> String {
    format!(
        "`{}` was not added. {why} It asks for:\n\n{}\n\nShow this to the user, and don't run the \
         command for them. To approve, they run this in a terminal; then call add_provider again.\n\n{}",
        proposal.name(),
        fenced(&proposal.describe()),
        fenced(&proposal.approval_command())
    )
}

fn added(provider: &Provider, standing: &str) -> Output {
    let name = &provider.name;
    let model = provider.default_model.as_deref().unwrap_or("default").replace('`', "");
    let mut facts = vec![format!("Name it as `{name}:{model}`.")];
    if let Some(http) = &provider.grant.http {
        facts.push(format!("URL: {}", http.base_url));
        facts.push(format!(
            "API key: {}",
            provider
                .key_variable
                .clone()
                .or(http.issuer().map(|it| it.source.name()))
                .unwrap_or("none".into())
        ));
    }
    facts.extend(provider.facts());
    facts.extend(provider.problem.iter().map(|problem| format!("Not ready: {}", problem.message)));
    let facts: String = facts.iter().map(|fact| format!("\n- {}", inline(fact))).collect();
    Output::Text(format!("Provider **{name}** added. {standing}\n{facts}"))
}
