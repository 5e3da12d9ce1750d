//! Checks a participant against the models that the caller's HTTP token may ask.

use super::{Participant, Registry};
use crate::failure::Failure;
use crate::text::matches_pattern;

impl Registry {
    /// Fails if the caller's token may not ask this participant.
    ///
    /// The token lists patterns of the form `provider` or `provider:model`, which may hold `*` and
    /// are matched in any case. An empty list allows everything.
    pub fn check_allowed(&self, participant: &Participant) -> Result<(), Failure> {
        let provider = participant.provider.name.to_lowercase();
        let model = participant.model.as_deref().unwrap_or("default").to_lowercase();
        let matches = |pattern: &String| {
            let pattern = pattern.to_lowercase();
            let (provider_pattern, model_pattern) =
                pattern.split_once(':').unwrap_or((&pattern, "*"));
            matches_pattern(provider_pattern, &provider) && matches_pattern(model_pattern, &model)
        };
        if self.allowed.is_empty() || self.allowed.iter().any(matches) {
            return Ok(());
        }

        let allowed = self.allowed.join(", ");
        Err(Failure::denied(format!(
            "This token may not ask {provider}:{model}. It may ask {allowed}."
        )))
    }
}
