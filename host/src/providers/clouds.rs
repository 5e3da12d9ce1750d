//! Builds the base URLs of AWS Bedrock and Google Vertex AI, which depend on the user's region and
//! project. It also keeps those clouds' credentials from going to another host by accident.

use std::sync::LazyLock;

use anyhow::ensure;
use regex_lite::Regex;
use serde::Deserialize;

use crate::config::{Auth, ProviderEntry};
use crate::credentials::{self, LoginEnvironment};
use crate::failure::{Failure, FailureKind};
use crate::net::BaseUrl;

/// Matches Bedrock's own hosts. Any customer can have a host under amazonaws.com, but none of this
/// form.
static BEDROCK_HOST: LazyLock<Regex> = LazyLock::new(|| {
    let service = r"(^|\.)bedrock-runtime(-fips)?\.[a-z]{2}(-[a-z]+)+-[0-9]+";
    Regex::new(&format!(r"{service}\.((vpce\.)?amazonaws\.com|api\.aws)$"))
        .expect("the pattern is a constant")
});
const PROJECT_VARIABLES: [&str; 2] = ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
const LOCATION_VARIABLES: [&str; 2] = ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"];
/// These choose a region or an endpoint, or the files that name a region or a project.
const OTHER_URL_VARIABLES: &str = "AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_CONFIG_FILE \
    AWS_SHARED_CREDENTIALS_FILE AWS_ENDPOINT_URL_BEDROCK_RUNTIME \
    GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG APPDATA";

/// The cloud that serves a preset's models.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cloud {
    Bedrock,
    /// Holds the publisher of the models, such as `google`.
    Vertex(String),
}

impl Cloud {
    /// Fails if an entry would send this cloud's credentials to a foreign `host` merely because it
    /// is named after the cloud. A foreign host is accepted if the entry shows that it is meant, by
    /// naming an adapter, a credential, a region or a project. `adapter` is only for the message.
    pub fn check_host(
        &self,
        host: &str,
        entry: &ProviderEntry,
        adapter: &str,
    ) -> anyhow::Result<()> {
        let is_meant = entry.adapter.is_some()
            || entry.api_key_env.is_some()
            || entry.api_key_command.is_some()
            || entry.auth.as_ref().is_some_and(Auth::is_login)
            || entry.region.is_some()
            || entry.project.is_some()
            || entry.profile.is_some();
        let is_clouds_host = match self {
            Self::Bedrock => BEDROCK_HOST.is_match(host),
            Self::Vertex(_) => host.ends_with(".googleapis.com"),
        };
        ensure!(
            is_meant || is_clouds_host || entry.base_url.is_none(),
            "its name is a cloud's, so {host} would get that cloud's credentials. If it should, add \
             \"adapter\": \"{adapter}\". For a gateway, add \"adapter\": \"openai\""
        );
        Ok(())
    }

    /// Returns the base URL for this cloud. `written` is a URL from the entry or a variable, which
    /// is used as it is, except that one for Vertex gets the project's path appended if it lacks
    /// it. Fails if a region or project that is needed is missing or invalid.
    pub fn base_url(
        &self,
        written: Option<&str>,
        entry: &ProviderEntry,
        machine: &LoginEnvironment,
    ) -> Result<String, Failure> {
        match (self, written) {
            (Self::Bedrock, Some(url)) => Ok(url.to_owned()),
            (Self::Bedrock, None) => {
                let region = aws_region(None, entry, machine)?;
                Ok(format!("https://bedrock-runtime.{region}.amazonaws.com"))
            }
            (Self::Vertex(_), Some(url)) if url.contains("/publishers/") => Ok(url.to_owned()),
            (Self::Vertex(publisher), _) => vertex_url(publisher, written, entry, machine),
        }
    }
}

/// Returns true if a cloud's URL depends on the variable `name`. None of these variables holds a
/// secret.
pub fn is_location_variable(name: &str) -> bool {
    PROJECT_VARIABLES.contains(&name)
        || LOCATION_VARIABLES.contains(&name)
        || OTHER_URL_VARIABLES.split(' ').any(|variable| variable == name)
}

/// Returns the AWS region: the entry's, or else the one in the host name of `url`, or else the one
/// in the user's AWS variables and files. The host comes before the variables since it serves only
/// one region. Fails if there is no valid region.
pub fn aws_region(
    url: Option<&BaseUrl>,
    entry: &ProviderEntry,
    machine: &LoginEnvironment,
) -> Result<String, Failure> {
    let region = match entry.region.as_deref().or_else(|| region_in(url?.host())) {
        Some(region) => region.to_owned(),
        None => credentials::aws_region(entry.profile.as_deref(), machine)?,
    };
    valid_url_part(&region, "-", "AWS region", "us-east-1")
}

/// Returns the region in the name of an AWS host, such as `us-east-1`. Returns None for any other
/// host.
fn region_in(host: &str) -> Option<&str> {
    let subdomains =
        host.strip_suffix(".amazonaws.com").or_else(|| host.strip_suffix(".api.aws"))?;
    let is_region = |label: &&str| {
        label.matches('-').count() >= 2 && label.ends_with(|c: char| c.is_ascii_digit())
    };
    subdomains.rsplit('.').find(is_region)
}

/// Builds the URL of a publisher's models on Vertex AI. The location and the project come from the
/// entry, or else from the user's variables. The project may also come from their Google login.
/// `origin` replaces Google's own host, and any query on it is kept.
fn vertex_url(
    publisher: &str,
    origin: Option<&str>,
    entry: &ProviderEntry,
    machine: &LoginEnvironment,
) -> Result<String, Failure> {
    let first_set = |names: [&str; 2]| names.into_iter().find_map(|name| machine.env.setting(name));
    let location = entry.region.as_deref().or(first_set(LOCATION_VARIABLES)).unwrap_or("global");
    let location = valid_url_part(location, "-", "Google Cloud region", "us-east5")?;

    let project = entry.project.as_deref().or(first_set(PROJECT_VARIABLES)).map(String::from);
    let project = project.or_else(|| credentials::google_project(machine)).ok_or_else(|| {
        bad_request("No Google Cloud project is set. Set GOOGLE_CLOUD_PROJECT, or the provider's `project`.")
    })?;
    let project = valid_url_part(&project, "-.:", "Google Cloud project", "my-project-123")?;

    let googles_origin = match location.as_str() {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        _ => format!("https://{location}-aiplatform.googleapis.com"),
    };
    let origin = origin.unwrap_or(&googles_origin).trim();
    let (origin, query) = origin.split_at(origin.find('?').unwrap_or(origin.len()));
    let origin = origin.trim_end_matches('/').trim_end_matches("/v1");
    Ok(format!("{origin}/v1/projects/{project}/locations/{location}/publishers/{publisher}{query}"))
}

/// Returns a region's or project's `name`, trimmed and in lowercase. Fails unless it starts with a
/// letter or digit and holds only those and `punctuation`, since it goes into a URL where other
/// characters could lead to another host or path. `what` and `example` are for the message.
fn valid_url_part(
    name: &str,
    punctuation: &str,
    what: &str,
    example: &str,
) -> Result<String, Failure> {
    let name = name.trim().to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    {
        return Ok(name);
    }
    Err(bad_request(&format!("The {what} is not valid. Write it like {example}.")))
}

fn bad_request(message: &str) -> Failure {
    Failure::new(FailureKind::BadRequest, message)
}
