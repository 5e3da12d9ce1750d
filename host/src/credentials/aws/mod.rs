//! Gets AWS credentials from where the AWS tools get them, and signs requests with SigV4.
//!
//! This module doesn't cache keys, and knows no AWS service but those that issue them.

mod console;
mod dpop;
mod key_source;
mod signature;

use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider,
    ProcessCredentialProvider, Profile, ProfileCredentialProvider, SSOCredentialProvider,
    StaticCredentialProvider,
};
use reqsign_core::Signer;

use self::key_source::{KeySource, load_profile};
pub use self::signature::sign;
use super::{CredentialValue, IssuedCredential, LoginEnvironment, auth_failure, mask_secret};
use crate::failure::Failure;

/// The name under which a role's use appears in CloudTrail, unless the profile gives one.
const SESSION_NAME: &str = "brainstorm";

/// Describes for the user where the keys would come from, without fetching them. Fails if there is
/// no usable login. `profile` is the one in the provider's config, if any.
pub(super) fn origin(profile: Option<&str>, machine: &LoginEnvironment) -> Result<String, Failure> {
    Ok(key_source::choose(profile, machine)?.description)
}

/// Fetches the keys of the user's AWS login. `region` is the provider's, and is required: roles are
/// assumed there, as in the AWS tools.
pub(super) async fn issue(
    profile: Option<&str>,
    region: Option<&str>,
    machine: &LoginEnvironment,
) -> Result<IssuedCredential, Failure> {
    let region = region.ok_or_else(no_region)?;
    let source = key_source::choose(profile, machine)?.source;
    // reqsign looks for the endpoint of STS only in the profile that this variable names.
    let machine = match profile {
        Some(name) => &machine.with_variable("AWS_PROFILE", name),
        None => machine,
    };
    let mut keys = fetch_keys(source, region, machine).await?;
    // Take the expiry out of the keys, or the signer would judge it again by a margin of its own.
    let expires = keys.expires_in.take().map(|time| time.as_system_time());
    Ok(IssuedCredential { secret: CredentialValue::Aws(keys), expires })
}

/// Fetches the keys from `source`. For a role, it first fetches the keys that may assume the role.
async fn fetch_keys(
    source: KeySource,
    region: &str,
    machine: &LoginEnvironment,
) -> Result<Credential, Failure> {
    match source {
        KeySource::Variables => machine.credential_from(EnvCredentialProvider::new()).await,
        KeySource::Keys(profile) => {
            machine
                .credential_from(ProfileCredentialProvider::new().with_profile(profile.name()))
                .await
        }
        KeySource::SingleSignOn(profile) => {
            let mut portal = SSOCredentialProvider::new().with_profile(profile.name());
            if let Some(url) = configured_endpoint("SSO", machine)? {
                portal = portal.with_endpoint(format!("{url}/federation/credentials"));
            }
            machine.credential_from(portal).await
        }
        KeySource::Console(session) => console::keys(&session, region, machine).await,
        KeySource::Process(command) => {
            machine.credential_from(ProcessCredentialProvider::new().with_command(command)).await
        }
        KeySource::WebIdentity { role, token_file, session } => {
            let mut exchange =
                AssumeRoleWithWebIdentityCredentialProvider::with_config(role, token_file.into())
                    .with_region(region.to_owned())
                    .with_regional_sts_endpoint();
            if let Some(session) = session {
                exchange = exchange.with_role_session_name(session);
            }
            machine.credential_from(exchange).await
        }
        KeySource::Role { profile, source } => {
            let keys = Box::pin(fetch_keys(*source, region, machine)).await?;
            assume_role(&profile, &keys, region, machine).await
        }
        KeySource::Container => machine.credential_from(ECSCredentialProvider::new()).await,
        KeySource::Instance => machine.credential_from(IMDSv2CredentialProvider::new()).await,
    }
}

/// Uses `keys` to assume the role that `profile` names, and returns the role's temporary keys.
async fn assume_role(
    profile: &Profile,
    keys: &Credential,
    region: &str,
    machine: &LoginEnvironment,
) -> Result<Credential, Failure> {
    let mut source = StaticCredentialProvider::new(&keys.access_key_id, &keys.secret_access_key);
    if let Some(token) = &keys.session_token {
        source = source.with_session_token(token);
    }
    let signer = Signer::new(machine.context(), source, signature::signer("sts", region));

    let arn = profile.get("role_arn").unwrap_or_default();
    let session = profile.get("role_session_name").unwrap_or(SESSION_NAME);
    let mut role = AssumeRoleCredentialProvider::new(arn.to_owned(), signer)
        .with_role_session_name(session.to_owned())
        .with_region(region.to_owned())
        .with_regional_sts_endpoint();
    if let Some(id) = profile.get("external_id") {
        role = role.with_external_id(id.to_owned());
    }
    if let Some(seconds) = profile.get("duration_seconds").and_then(|text| text.parse().ok()) {
        role = role.with_duration_seconds(seconds);
    }

    machine.credential_from(role).await.map_err(|mut failure| {
        failure.message = format!("The role of `{}`: {}", profile.name(), failure.message);
        if profile.get("mfa_serial").is_some() {
            failure.message += " No MFA code can be asked for here. Use a `credential_process` \
                that has one, or the keys from `aws configure export-credentials`.";
        }
        mask_secret(failure, keys.session_token.as_deref().unwrap_or_default())
    })
}

/// Returns the URL that the user has set for an AWS service, or `None` if there is none or the user
/// told the AWS tools to ignore such URLs. `service` is spelled as in `AWS_ENDPOINT_URL_SSO`.
fn configured_endpoint(
    service: &str,
    machine: &LoginEnvironment,
) -> Result<Option<String>, Failure> {
    let profile = load_profile(None, machine)?;
    let ignore = machine.env.setting("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
    let ignore = ignore.or(profile.get("ignore_configured_endpoint_urls"));
    if ignore.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    let for_service = machine.env.setting(&format!("AWS_ENDPOINT_URL_{service}"));
    Ok(for_service.or(profile.endpoint_url()).map(|url| url.trim_end_matches('/').to_owned()))
}

/// Returns the AWS region from the environment, or else from the profile. Fails if neither has one.
pub fn region(profile: Option<&str>, machine: &LoginEnvironment) -> Result<String, Failure> {
    for variable in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        if let Some(region) = machine.env.setting(variable) {
            return Ok(region.to_owned());
        }
    }
    load_profile(profile, machine)?.region().map(String::from).ok_or_else(no_region)
}

fn no_region() -> Failure {
    auth_failure("No AWS region is set. Set AWS_REGION, or the provider's `region`.")
}
