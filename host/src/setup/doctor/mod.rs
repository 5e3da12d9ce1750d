//! The checks of `brainstorm doctor`, which say what is wrong with the set-up and how to fix it.
//!
//! No model is called, and no setting is changed. This module must not know how checks are printed.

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

/// How a check came out, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    /// Something that the user has asked for will not work.
    Failure,
}

/// The result of one check.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The kind of thing that was checked, such as "provider" or "editor".
    pub area: &'static str,
    /// The name of the thing that was checked.
    pub name: String,
    pub status: CheckStatus,
    pub message: String,
    /// How to fix the problem. Every warning and failure has this.
    pub fix: Option<String>,
}

/// Runs all the checks. If `is_live`, each provider is also asked for its list of models, which
/// tests its key. `parse` is the command line's parser, with which editors' entries are checked.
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

/// The area and the name of the thing that is being checked. Its methods make the [`Check`]s on it.
#[derive(Clone, Copy)]
struct CheckSubject<'a>(&'static str, &'a str);

impl CheckSubject<'_> {
    /// Makes a check that passed.
    fn ok(self, message: impl Into<String>) -> Check {
        let Self(area, name) = self;
        Check {
            area,
            name: name.into(),
            status: CheckStatus::Ok,
            message: message.into(),
            fix: None,
        }
    }

    /// Makes a warning or a failure, with its fix.
    fn problem(
        self,
        status: CheckStatus,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Check {
        Check { status, fix: Some(fix.into()), ..self.ok(message) }
    }

    /// Makes a warning or a failure from one of our own error messages, which give the cause in
    /// their first sentence and the fix in the rest. A message of one sentence gets `default_fix`.
    fn explained(self, status: CheckStatus, message: &str, default_fix: &str) -> Check {
        // A sentence ends at a full stop that is followed by a space and a capital letter.
        let mut ends = message.match_indices(". ").map(|(stop, _)| stop + 1);
        match ends.find(|end| message[end + 1..].starts_with(char::is_uppercase)) {
            Some(end) => self.problem(status, &message[..end], &message[end + 1..]),
            None => self.problem(status, message, default_fix),
        }
    }
}
