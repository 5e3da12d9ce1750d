//! A participant, which is one model of a provider that is ready to sit on a panel.

use std::sync::Arc;

use brainstorm_core::{Reply, SeatModel, TimeLimit};
use futures::future::join_all;

use super::Provider;
use crate::credentials::{self, IssueAttempt};
use crate::failure::Failure;

/// Runs the key commands of the panel's providers, so that all their keys are known and get masked
/// in every seat's prompt. Keep the result until the turns are over: a command that failed is then
/// not run again for each turn.
pub async fn learn_keys(panel: Vec<&Participant>) -> Vec<IssueAttempt> {
    let mut preparing = Vec::new();
    for Participant { provider, .. } in panel {
        if provider.problem.is_none()
            && let Some(issuer) = provider.issuer()
            && matches!(issuer.source, credentials::CredentialSource::Command(_))
        {
            preparing.push(issuer.prepare());
        }
    }
    join_all(preparing).await
}

/// A provider and one of its models, ready to be asked.
#[derive(Clone)]
pub struct Participant {
    /// Unique in its panel, such as `openai:gpt-4o` or `openai:gpt-4o#2`.
    pub id: String,
    /// The provider as the caller named it: `grok` in `grok@cursor-agent:grok-4`.
    pub vendor: String,
    pub provider: Arc<Provider>,
    /// None leaves the choice of model to the provider.
    pub model: Option<String>,
    /// What a saved run keeps in order to find this participant again.
    pub source: SeatModel,
}

impl Participant {
    /// Returns the participant for one of a provider's models. If `model` is None or `default`, the
    /// provider's default model applies, if it has one.
    pub fn new(provider: Arc<Provider>, model: Option<&str>) -> Self {
        let is_concrete = |model: &&str| !model.eq_ignore_ascii_case("default");
        let model =
            model.filter(is_concrete).or(provider.default_model.as_deref().filter(is_concrete));
        Self {
            id: format!("{}:{}", provider.name, model.unwrap_or("default")),
            vendor: provider.name.clone(),
            model: model.map(String::from),
            source: SeatModel { name: provider.name.clone(), ..SeatModel::default() },
            provider,
        }
    }

    /// Returns this participant with another id.
    pub fn with_id(self, id: &str) -> Self {
        Self { id: id.to_owned(), ..self }
    }

    /// Returns the reason that this participant's provider can't be called, such as a missing key.
    pub fn problem(&self) -> Option<&Failure> {
        self.provider.problem.as_ref()
    }

    /// Returns this participant with its timeout cut down to the time that `limit` leaves, if that
    /// is shorter. It also records which setting imposed the limit, for the message on a timeout.
    pub fn with_max_timeout(mut self, limit: &TimeLimit) -> Self {
        if limit.left < self.provider.timeout {
            let provider = Arc::make_mut(&mut self.provider);
            provider.timeout = limit.left;
            provider.timeout_set_by = Some(limit.set_by.to_string());
        }
        self
    }

    /// Returns a `Reply` that holds `answer`, with this participant's id, provider, harness and
    /// model filled in. What only a call can tell, such as the usage, is left empty.
    pub fn reply(&self, answer: Result<Arc<str>, Failure>) -> Reply {
        // A CLI that is given no model uses the one in its own settings.
        let users_model = match (&self.model, &self.provider.grant.process) {
            (None, Some(cli)) => cli.users_model(),
            _ => None,
        };
        Reply {
            users_model,
            provider: self.vendor.clone(),
            harness: self.provider.harness.clone(),
            requested_model: self.model.clone(),
            ..Reply::new(&self.id, answer)
        }
    }
}
