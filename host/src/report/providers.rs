//! The report that lists the providers and whether each is ready, for `brainstorm providers` and
//! the `list_providers` tool.

use std::sync::Arc;

use serde_json::{Value, json};

use super::common::note_lines;
use super::{Document, Report};
use crate::failure::FailureKind;
use crate::providers::{Provider, Registry};
use crate::text::markdown::inline;

/// The providers of a registry, as a report.
pub struct ProviderList<'a>(pub &'a Registry);

impl ProviderList<'_> {
    /// Returns the registry's providers, and any others that the user's chosen panel names. A local
    /// server can be on the panel without being in the config.
    fn providers(&self) -> Vec<Arc<Provider>> {
        let mut all = self.0.all();
        let Ok(Some(panel)) = self.0.chosen_panel() else { return all };
        for member in panel {
            if all.iter().all(|known| known.name != member.provider.name) {
                all.push(member.provider);
            }
        }
        all
    }
}

impl Report for ProviderList<'_> {
    /// Lists the providers and the default panel, or else the error in a broken config.
    fn markdown(&self) -> Document {
        let registry = self.0;
        let mut body = Vec::new();
        if let Err(broken) = registry.check_settings() {
            body.push(format!("> **ERROR:** {}", inline(&broken.to_string())));
        } else {
            let items: Vec<_> =
                self.providers().iter().map(|provider| list_item(provider)).collect();
            body.push(items.join("\n"));
            body.push(default_panel_line(registry));
        }
        body.extend(note_lines(&registry.warnings));
        Document { head: vec!["## Configured Providers".into()], body, ..Document::default() }
    }

    /// Returns the providers, the warnings and the errors. A broken config lists no providers.
    fn json(&self) -> Value {
        let mut warnings = self.0.warnings.clone();
        let default_panel = self.0.default_panel_names().unwrap_or_else(|error| {
            warnings.push(error.to_string());
            Vec::new()
        });

        let usable = if self.is_error() { Vec::new() } else { self.providers() };
        let providers = usable.into_iter().map(|provider| {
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
                "remarks": provider.remarks_with_sandbox(),
            })
        });
        json!({"providers": providers.collect::<Value>(), "warnings": warnings, "errors": self.0.errors})
    }

    fn is_error(&self) -> bool {
        !self.0.errors.is_empty()
    }
}

/// Returns a line that names the default panel, or says why there is none.
fn default_panel_line(registry: &Registry) -> String {
    match registry.default_panel_names() {
        Err(error) => format!("Default panel: none. {}", inline(&error.to_string())),
        Ok(names) if names.is_empty() => format!(
            "No provider is ready. In an editor, its own subagents take the seats. {}",
            inline(&registry.how_to_add_one())
        ),
        Ok(names) => format!(
            "Default panel: {}. Name a model as `provider:model` or `provider:default`.",
            names.join(", ")
        ),
    }
}

/// Returns where the provider's login or key command would get its credential, which is known
/// without running or asking anything. Returns None if it uses neither, or no login was found.
fn login(provider: &Provider) -> Option<&str> {
    provider.issuer()?.origin.as_deref().ok()
}

/// Renders a provider as a list item with its default model, and a nested item for each fact about
/// it.
fn list_item(provider: &Provider) -> String {
    let mut facts = vec![readiness(provider), format!("Harness: {}", provider.harness)];
    if let Some(http) = &provider.grant.http {
        facts.push(format!("URL: {}", http.base_url));
    }
    if let Some(problem) = &provider.problem {
        facts.push(problem.message.clone());
    }
    if !provider.joins_unasked {
        facts.push("Joins a panel only when named".into());
    }
    facts.extend(provider.remarks_with_sandbox());

    let facts: String = facts.iter().map(|fact| format!("\n  - {}", inline(fact))).collect();
    let kind = if provider.is_cli() { "CLI" } else { "API" };
    let model = if provider.lacks_model() {
        "none".to_owned()
    } else {
        let name = provider.default_model.as_deref().unwrap_or("default").replace('`', "");
        inline(&format!("`{name}`"))
    };
    format!("- **{}** ({kind}) → default model: {model}{facts}", provider.name)
}

/// Says whether the provider has what it needs: its program for a CLI, or else its login or API
/// key.
fn readiness(provider: &Provider) -> String {
    if provider.is_cli() {
        let problem = provider.problem.as_ref();
        let is_missing = problem.is_some_and(|problem| problem.kind == FailureKind::NotInstalled);
        return if is_missing { "NOT FOUND on PATH" } else { "found on PATH" }.into();
    }
    if provider.issuer().is_some() {
        return format!("Login: {}", login(provider).unwrap_or("MISSING"));
    }
    if provider.grant.http.as_ref().is_some_and(|http| http.credential.is_some()) {
        return "API key: configured".into();
    }
    match &provider.key_variable {
        Some(variable) => format!("API key: MISSING ({variable})"),
        None => "API key: none needed".into(),
    }
}
