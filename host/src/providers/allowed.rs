//! The models that a named token may ask.

use super::{Participant, Registry};
use crate::failure::Failure;
use crate::text::matches_pattern;

impl Registry {
    pub fn check_allowed(&self, participant: &Participant) -> Result<(), Failure> {
        let provider = participant.provider.name.to_lowercase();
        let model = participant.model.as_deref().unwrap_or("default").to_lowercase();
        let admits = |allowed: &String| {
            let allowed = allowed.to_lowercase();
            let (providers, models) = allowed.split_once(':').unwrap_or((&allowed, "*"));
            matches_pattern(providers, &provider) && matches_pattern(models, &model)
        };
        if self.allowed.is_empty() || self.allowed.iter().any(admits) {
            return Ok(());
        }
        let allowed = self.allowed.join(", ");
        Err(Failure::denied(format!(
            "This token may not ask {provider}:{model}. It may ask {allowed}."
        )))
    }
}
