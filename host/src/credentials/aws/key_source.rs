//! Chooses which of the user's AWS logins to use, in the same order as botocore, the AWS CLI's
//! library.
//!
//! Exactly one source is chosen. If it fails no other is tried, since that would be another
//! identity.

use futures::FutureExt;
use reqsign_aws_v4::{Profile, SharedConfig};

use crate::credentials::{LoginEnvironment, auth_failure};
use crate::failure::Failure;

const SINGLE_SIGN_ON_SETTINGS: [&str; 2] = ["sso_account_id", "sso_role_name"];

/// Where AWS keys come from.
pub enum KeySource {
    /// `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
    Variables,
    /// The keys that the profile holds.
    Keys(Profile),
    /// The profile's login to IAM Identity Center.
    SingleSignOn(Profile),
    /// The session of `aws login`, by its name.
    Console(String),
    /// A command that prints keys.
    Process(String),
    /// A role that is assumed with the token in a file.
    WebIdentity { role: String, token_file: String, session: Option<String> },
    /// The profile's role, which is assumed with the keys from another source.
    Role { profile: Profile, source: Box<KeySource> },
    /// The role of the container that we run in.
    Container,
    /// The role of the EC2 instance that we run on.
    Instance,
}

/// A source of keys, and how to describe it to the user.
pub struct ChosenSource {
    pub source: KeySource,
    pub description: String,
}

/// Loads the profile called `name`, or else the one in `AWS_PROFILE`, or else the default one. A
/// profile that doesn't exist loads as an empty one.
pub fn load_profile(name: Option<&str>, machine: &LoginEnvironment) -> Result<Profile, Failure> {
    let mut shared = SharedConfig::new();
    if let Some(name) = name {
        shared = shared.with_profile(name);
    }
    let loaded = shared.load(&machine.context()).now_or_never().expect("it only reads files");
    loaded.map_err(|error| auth_failure(format!("Correct ~/.aws/config or credentials: {error}.")))
}

/// Chooses the first of these that is set up: keys in variables, a web identity in variables, the
/// profile, a container's role, and an EC2 instance's role. Fails if there is none.
///
/// `named` is the profile in the provider's config. If it is given, only that profile counts. The
/// instance's role is used only if the user has opted in.
pub fn choose(named: Option<&str>, machine: &LoginEnvironment) -> Result<ChosenSource, Failure> {
    let setting = |name| machine.env.setting(name).map(String::from);
    let chosen = |source, description: &str| {
        Ok(ChosenSource { source, description: description.to_owned() })
    };
    if named.is_none() && setting("AWS_ACCESS_KEY_ID").is_some() {
        let name = "the AWS keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        return chosen(keys_in_variables(machine)?, name);
    }

    let profile = load_profile(named, machine)?;
    let name = profile.name();
    if named.is_none()
        && let Some(source) = web_identity_in_variables(&profile, machine)?
    {
        return chosen(source, "an AWS web identity");
    }
    if let Some(source) = source_of_profile(&profile, &[], machine)? {
        return chosen(source, &format!("the AWS profile `{name}`"));
    }
    if named.is_some() || name != "default" {
        return Err(auth_failure(format!(
            "The AWS profile `{name}` is missing or has no credentials. Run `aws login` or `aws configure`, or name another."
        )));
    }

    if is_in_container(machine) {
        return chosen(KeySource::Container, "the container's AWS role");
    }
    let has_opted_in = match setting("AWS_EC2_METADATA_DISABLED") {
        Some(disabled) => disabled.eq_ignore_ascii_case("false"),
        None => setting("AWS_EC2_METADATA_SERVICE_ENDPOINT").is_some(),
    };
    if has_opted_in {
        return chosen(KeySource::Instance, "the EC2 instance's role");
    }
    Err(auth_failure(
        "No AWS login was found. Run `aws login`, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
         AWS_SECRET_ACCESS_KEY; for an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false.",
    ))
}

/// Returns the web identity that environment variables set up, with any missing parts taken from
/// `profile`.
///
/// Returns `None` if there is no token file, or if the profile comes first or may be missing. Fails
/// if there is a token file but no role.
fn web_identity_in_variables(
    profile: &Profile,
    machine: &LoginEnvironment,
) -> Result<Option<KeySource>, Failure> {
    let has = |key| profile.get(key).is_some();
    // A profile's role that is assumed with other keys comes first.
    if has("role_arn") && !has("web_identity_token_file") {
        return Ok(None);
    }
    // botocore refuses an AWS_PROFILE that is missing, and reqsign shows that only as an empty one.
    let may_be_missing = profile.name() != "default"
        && !has("region")
        && !has("web_identity_token_file")
        && source_of_profile(profile, &[], machine)?.is_none();
    if may_be_missing {
        return Ok(None);
    }

    let setting =
        |variable, key| machine.env.setting(variable).or(profile.get(key)).map(String::from);
    let Some(token_file) = setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file") else {
        return Ok(None);
    };
    let Some(role) = setting("AWS_ROLE_ARN", "role_arn") else {
        return Err(auth_failure(
            "The AWS web identity has a token file and no role. Set AWS_ROLE_ARN.",
        ));
    };
    let session = setting("AWS_ROLE_SESSION_NAME", "role_session_name");
    Ok(Some(KeySource::WebIdentity { role, token_file, session }))
}

/// Returns the source of the profile's keys, or `None` if the profile has no credentials.
///
/// `needed_by` names the role profiles whose `source_profile` led to this one. It is empty for the
/// profile that the user chose.
fn source_of_profile(
    profile: &Profile,
    needed_by: &[&str],
    machine: &LoginEnvironment,
) -> Result<Option<KeySource>, Failure> {
    let setting = |key| profile.get(key).map(String::from);
    let has_keys = setting("aws_access_key_id").is_some();
    if let Some(role) = setting("role_arn") {
        if let Some(token_file) = setting("web_identity_token_file") {
            let session = setting("role_session_name");
            return Ok(Some(KeySource::WebIdentity { role, token_file, session }));
        }
        // A source profile's keys come before its role, which lets a profile be its own source.
        if needed_by.is_empty() || !has_keys {
            let source = Box::new(source_of_role(profile, needed_by, machine)?);
            return Ok(Some(KeySource::Role { profile: profile.clone(), source }));
        }
    }
    if SINGLE_SIGN_ON_SETTINGS.into_iter().any(|key| setting(key).is_some()) {
        return Ok(Some(KeySource::SingleSignOn(profile.clone())));
    }
    if has_keys {
        return Ok(Some(KeySource::Keys(profile.clone())));
    }
    if let Some(session) = setting("login_session") {
        return Ok(Some(KeySource::Console(session)));
    }
    Ok(setting("credential_process").map(KeySource::Process))
}

/// Returns the source of the keys with which the profile `role` assumes its role: its
/// `source_profile` or its `credential_source`.
///
/// Fails unless the profile has exactly one of those, and if it is already in `needed_by`, the
/// chain of profiles that led here.
fn source_of_role(
    role: &Profile,
    needed_by: &[&str],
    machine: &LoginEnvironment,
) -> Result<KeySource, Failure> {
    let name = role.name();
    let faulty = |fault: &str| auth_failure(format!("The AWS profile `{name}` {fault}."));
    if needed_by.contains(&name) {
        return Err(faulty("needs itself through `source_profile`. Name one that has credentials"));
    }
    match (role.get("source_profile"), role.get("credential_source")) {
        (Some(source), None) => {
            let needed_by = [needed_by, &[name]].concat();
            let source_profile = load_profile(Some(source), machine)?;
            source_of_profile(&source_profile, &needed_by, machine)?.ok_or_else(|| {
                faulty(&format!(
                    "has the `source_profile` `{source}`, which is missing or has no credentials"
                ))
            })
        }
        (None, Some(source)) => match source.to_ascii_lowercase().as_str() {
            "environment" => keys_in_variables(machine),
            "ec2instancemetadata" => Ok(KeySource::Instance),
            "ecscontainer" if is_in_container(machine) => Ok(KeySource::Container),
            "ecscontainer" => Err(faulty(
                "needs a container's role, and no AWS_CONTAINER_CREDENTIALS_ variable is set",
            )),
            _ => Err(faulty(
                "has an unknown `credential_source`. Write Environment, EcsContainer or Ec2InstanceMetadata",
            )),
        },
        _ => Err(faulty("has a role. Give it either a `source_profile` or a `credential_source`")),
    }
}

/// Returns `KeySource::Variables`, or fails if one of the two variables is not set.
fn keys_in_variables(machine: &LoginEnvironment) -> Result<KeySource, Failure> {
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        if machine.env.setting(name).is_none() {
            return Err(auth_failure(format!(
                "The AWS keys in the environment are incomplete. Set {name}."
            )));
        }
    }
    Ok(KeySource::Variables)
}

/// Returns true if the environment has the address of a container's credentials service.
fn is_in_container(machine: &LoginEnvironment) -> bool {
    let names = ["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];
    names.into_iter().any(|name| machine.env.setting(name).is_some())
}
