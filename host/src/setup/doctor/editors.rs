//! Checks the entry for our server in each editor's settings.

use clap::ValueEnum;

use super::{Check, CheckStatus, CheckSubject};
use crate::providers::Registry;
use crate::setup::client::EnvPassing;
use crate::setup::edit::ServerEntry;
use crate::setup::entry::{self, Launch, LaunchKind, ParseArguments};
use crate::setup::settings_file::SettingsFile;
use crate::setup::{Client, variables};

/// Checks every supported editor that has an entry for our server.
pub fn check(registry: &Registry, parse: ParseArguments) -> impl Iterator<Item = Check> {
    Client::value_variants().iter().flat_map(move |client| check_editor(*client, registry, parse))
}

/// Checks that one editor's entry starts a program that exists, with valid arguments and settings,
/// and with the keys that this terminal has.
///
/// Returns a check for each problem, or else one that is OK. Returns none if there is no entry.
fn check_editor(client: Client, registry: &Registry, parse: ParseArguments) -> Vec<Check> {
    let config = registry.config();
    let name = client.to_string();
    let subject = CheckSubject("editor", &name);
    let path = client.paths(config).file;
    let file = path.display();
    let entry = match SettingsFile::read(client, &path).map(|read| read.entry()) {
        Ok(Some(entry)) => entry,
        Ok(None) => return Vec::new(),
        Err(error) => {
            return vec![subject.explained(
                CheckStatus::Warning,
                &format!("{error:#}"),
                "Correct the file.",
            )];
        }
    };

    let launch = Launch::from_entry(&entry);
    let command = &launch.command;
    let reinstall = format!("Run `brainstorm install {client}`.");
    // `install` leaves a wrapper's entry alone, so that must be corrected by hand.
    let fix = if launch.kind == LaunchKind::Wrapper { "Correct the entry." } else { &reinstall };

    let mut checks = Vec::new();
    if launch.kind != LaunchKind::Remote && which::which(command).is_err() {
        let message = format!("{file} starts `{command}`, which is not there.");
        checks.push(subject.problem(CheckStatus::Failure, message, fix));
    }
    if let Err(why) = launch.toolsets(parse) {
        let message = format!("The `args` in {file} start no server: {why}.");
        checks.push(subject.problem(CheckStatus::Failure, message, fix));
    }

    // The errors that this terminal has too are reported with the config.
    let mut errors = Vec::new();
    entry::settings(&entry, client, config, &mut errors);
    for error in errors.iter().filter(|error| !config.errors.contains(error)) {
        checks.push(subject.explained(CheckStatus::Failure, &format!("{file}: {error}"), fix));
    }
    for hindrance in entry::hindrances(&entry, client, config) {
        checks.push(subject.problem(CheckStatus::Warning, hindrance.message, hindrance.fix));
    }

    // A wrapper is not warned of missing keys, since it is most often there to bring them.
    let keys = withheld_keys(client, &entry, registry).join(", ");
    if !keys.is_empty() && matches!(launch.kind, LaunchKind::Ours | LaunchKind::Other) {
        let by_hand = if client.passing() == EnvPassing::Never { client.advice() } else { None };
        let message = format!("{client} does not pass {keys} to the server.");
        checks.push(subject.problem(CheckStatus::Warning, message, by_hand.unwrap_or(reinstall)));
    }

    if checks.is_empty() {
        checks.push(subject.ok(match launch.kind {
            LaunchKind::Remote => format!("{file} names a server by URL."),
            _ => format!("{file} starts {command}"),
        }));
    }
    checks
}

/// Returns the names of the key variables that are set in this terminal, and that the editor's
/// entry would not pass to the server.
fn withheld_keys(client: Client, entry: &ServerEntry, registry: &Registry) -> Vec<String> {
    if client.passing() == EnvPassing::Inherited {
        return Vec::new();
    }
    variables::keys(registry).into_iter().filter(|name| !entry::passes(entry, name)).collect()
}
