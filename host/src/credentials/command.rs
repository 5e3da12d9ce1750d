//! Gets a key from the `apiKeyCommand` setting: a program of the user's that prints one.

use super::{IssuedCredential, LoginEnvironment, auth_failure};
use crate::failure::Failure;
use crate::limits::{self, KEY_BYTES};
use crate::text;

/// Describes for the user where the key would come from, without running `command`, which is a
/// program and its arguments. Fails if the program is not found.
pub(super) fn origin(command: &[String], machine: &LoginEnvironment) -> Result<String, Failure> {
    Ok(format!("the output of {}", machine.locate(&command[0])?.display()))
}

/// Runs `command` and returns its trimmed stdout as a key with no expiry. Fails unless that is one
/// line of a plausible length. No failure repeats the output, which may hold the key.
pub(super) async fn issue(
    command: &[String],
    machine: &LoginEnvironment,
) -> Result<IssuedCredential, Failure> {
    let output = machine.output_of(&command[0], &command[1..]).await?;
    let key = text::decode(&output);
    let key = key.trim();
    if key.is_empty() {
        return Err(auth_failure("It printed nothing. Have it print the key on stdout."));
    }
    if key.len() > KEY_BYTES {
        let limit = limits::size(KEY_BYTES);
        return Err(auth_failure(format!("It printed over {limit}. Have it print only the key.")));
    }
    if key.contains(char::is_control) {
        let fix = "Have it print only the key.";
        return Err(auth_failure(format!(
            "It printed several lines, or a control character. {fix}"
        )));
    }
    Ok(IssuedCredential::token(key, None))
}
