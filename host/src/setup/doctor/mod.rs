//! What is wrong with the set-up, and how to mend it. No model is called.

mod editors;
mod interpreter;
mod machine;
mod models;
mod providers;
mod reads;
mod settings;

use serde::Serialize;

use super::entry::ParseArguments;
use crate::providers::Registry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    /// Something that the user has asked for will not work.
    Failure,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub area: &'static str,
    pub name: String,
    pub status: Status,
    pub message: String,
    /// Every warning and failure has one.
    pub fix: Option<String>,
}

/// `is_live` also asks each provider for its list of models.
pub async fn examine(registry: &Registry, is_live: bool, parse: ParseArguments) -> Vec<Check> {
    let config = registry.config();
    let mut checks = settings::check(registry);
    checks.extend(providers::check(registry, is_live).await);
    checks.extend(reads::check(registry));
    checks.extend(models::check(registry));
    checks.extend([machine::sandbox(registry), machine::cache(config)]);
    checks.extend(editors::check(registry, parse));
    checks
}

/// The thing that is being checked: its area and its name.
#[derive(Clone, Copy)]
struct Subject<'a>(&'static str, &'a str);

impl Subject<'_> {
    fn ok(self, message: impl Into<String>) -> Check {
        let Self(area, name) = self;
        Check { area, name: name.into(), status: Status::Ok, message: message.into(), fix: None }
    }

    fn problem(self, status: Status, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check { status, fix: Some(fix.into()), ..self.ok(message) }
    }

    /// For our own messages, which give the cause in their first sentence and the fix after it.
    fn explained(self, status: Status, message: &str, otherwise: &str) -> Check {
        let mut ends = message.match_indices(". ").map(|(place, _)| place + 1);
        match ends.find(|end| message[end + 1..].starts_with(char::is_uppercase)) {
            Some(end) => self.problem(status, &message[..end], &message[end + 1..]),
            None => self.problem(status, message, otherwise),
        }
    }
}
