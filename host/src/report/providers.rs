//! The providers, and whether each is ready.

use std::sync::Arc;

use serde_json::{Value, json};

use super::common::note_lines;
use super::{Document, Report};
use crate::failure::FailureKind;
use crate::providers::{Provider, Registry};
use crate::text::markdown::inline;

pub struct ProviderList<'a>(pub &'a Registry);

impl ProviderList<'_> {
    /// A local server on the panel need not be in the config.
    fn providers(&self) -> Vec<Arc<Provider>> {
        let mut all = self.0.all();
        for member in self.0.chosen_panel().into_iter().flatten().flatten() {
            if all.iter().all(|known| known.name != member.provider.name) {
                all.push(member.provider);
            }
        }
        all
    }
}

impl Report for ProviderList<'_> {
    fn markdown(&self) -> Document {
        let registry = self.0;
        let mut body = Vec::new();
        if let Err(broken) = registry.check() {
            body.push(format!("> **ERROR:** {}", inline(&broken.to_string())));
        } else {
            body.push(
                self.providers()
                    .iter()
                    .map(|provider| entry(provider))
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
            body.push(match registry.default_panel_names() {
                Err(error) => format!("Default panel: none. {}", inline(&error.to_string())),
                Ok(none) if none.is_empty() => format!(
                    "No provider is ready. In an editor, its own subagents take the seats. {}",
                    inline(&registry.how_to_add_one())
                ),
                Ok(names) => format!(
                    "Default panel: {}. Name a model as `provider:model` or `provider:default`.",
                    names.join(", ")
                ),
            });
        }
        body.extend(note_lines(&registry.warnings));
        Document { head: vec!["## Configured Providers".into()], body, ..Document::default() }
    }

    fn json(&self) -> Value {
        let mut warnings = self.0.warnings.clone();
        let default_panel = self
            .0
            .default_panel_names()
            .inspect_err(|it| warnings.push(it.to_string()))
            .unwrap_or_default();
        let usable = self.providers().into_iter().filter(|_| !self.is_error());
        let providers = usable.map(|provider| {
            json!({
                "name": provider.name,
                "kind": if provider.is_cli() { "cli" } else { "api" },
                "ready": provider.problem.is_none(),
                "in_default_panel": default_panel.iter().any(|name| name.split([':', '@']).next() == Some(&provider.name)),
                "default_model": provider.default_model,
                "harness": provider.harness,
                "adapter": provider.adapter.manifest.name,
                "base_url": provider.grant.http.as_ref().map(|http| http.base_url.to_string()),
                "key_variable": provider.key_variable,
                "login": login(&provider),
                "problem": provider.problem.as_ref().map(|problem| &problem.message),
                "remarks": provider.facts(),
            })
        });
        json!({"providers": providers.collect::<Value>(), "warnings": warnings, "errors": self.0.errors})
    }

    fn is_error(&self) -> bool {
        !self.0.errors.is_empty()
    }
}

/// Where its credential would come from, which is known without running or asking anything.
fn login(provider: &Provider) -> Option<&str> {
    provider.issuer()?.origin.as_deref().ok()
}

fn entry(provider: &Provider) -> String {
    let kind = if provider.is_cli() { "CLI" } else { "API" };
    let model = provider.default_model.as_deref().unwrap_or("default").replace('`', "");
    let problem = provider.problem.as_ref();
    let has_key = provider.grant.http.as_ref().is_some_and(|http| http.credential.is_some());
    let state = match &provider.key_variable {
        _ if provider.is_cli()
            && problem.is_some_and(|problem| problem.kind == FailureKind::NotInstalled) =>
        {
            "NOT FOUND on PATH".into()
        }
        _ if provider.is_cli() => "found on PATH".into(),
        _ if provider.issuer().is_some() => {
            format!("Login: {}", login(provider).unwrap_or("MISSING"))
        }
        _ if has_key => "API key: configured".into(),
        Some(variable) => format!("API key: MISSING ({variable})"),
        None => "API key: none needed".into(),
    };
    let mut facts = vec![state, format!("Harness: {}", provider.harness)];
    facts.extend(provider.grant.http.as_ref().map(|http| format!("URL: {}", http.base_url)));
    facts.extend(problem.map(|problem| problem.message.clone()));
    facts.extend((!provider.joins_unasked).then(|| "Joins a panel only when named".into()));
    facts.extend(provider.facts());
    let facts: String = facts.iter().map(|fact| format!("\n  - {}", inline(fact))).collect();
    format!(
        "- **{}** ({kind}) → default model: {}{facts}",
        provider.name,
        inline(&format!("`{model}`"))
    )
}
