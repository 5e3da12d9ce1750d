//! Presets whose URL is made from the user's region and project.

use std::sync::LazyLock;

use anyhow::ensure;
use regex_lite::Regex;
use serde::Deserialize;

use crate::config::{Auth, ProviderEntry};
use crate::credentials::{self, Machine};
use crate::failure::{Failure, FailureKind};
use crate::net::BaseUrl;

/// Any customer can have a host under amazonaws.com, but none of this form.
static BEDROCK_HOST: LazyLock<Regex> = LazyLock::new(|| {
    let service = r"(^|\.)bedrock-runtime(-fips)?\.[a-z]{2}(-[a-z]+)+-[0-9]+";
    Regex::new(&format!(r"{service}\.((vpce\.)?amazonaws\.com|api\.aws)$"))
        .expect("the pattern is a constant")
});
const PROJECT_VARIABLES: [&str; 2] = ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
const LOCATION_VARIABLES: [&str; 2] = ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"];
/// These choose a region or an endpoint, or the files that name a region or a project.
const OTHER_PLACE_VARIABLES: &str = "AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_CONFIG_FILE \
    AWS_SHARED_CREDENTIALS_FILE AWS_ENDPOINT_URL_BEDROCK_RUNTIME \
    GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG APPDATA";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cloud {
    Bedrock,
    /// With the publisher of its models.
    Vertex(String),
}

impl Cloud {
    /// A name alone must not send a cloud's credentials to a host that is not the cloud's.
    pub fn check_host(
        &self,
        host: &str,
        entry: &ProviderEntry,
        adapter: &str,
    ) -> anyhow::Result<()> {
        let ProviderEntry { adapter: named, api_key_env, region, project, profile, .. } = entry;
        let is_meant = [named, api_key_env, region, project, profile].iter().any(|it| it.is_some())
            || entry.auth.as_ref().is_some_and(Auth::is_login)
            || entry.api_key_command.is_some();
        let is_own = match self {
            Self::Bedrock => BEDROCK_HOST.is_match(host),
            Self::Vertex(_) => host.ends_with(".googleapis.com"),
        };
        ensure!(
            is_meant || is_own || entry.base_url.is_none(),
            "its name is a cloud's, so {host} would get that cloud's credentials. If it should, add \
             \"adapter\": \"{adapter}\". For a gateway, add \"adapter\": \"openai\""
        );
        Ok(())
    }

    /// `written` is the URL of the entry or of a variable. For Vertex it may be only the host's.
    pub fn base_url(
        &self,
        written: Option<&str>,
        entry: &ProviderEntry,
        machine: &Machine,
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

/// Whether a cloud's URL depends on this variable. None of them holds a secret.
pub fn is_place_variable(name: &str) -> bool {
    let named = PROJECT_VARIABLES.into_iter().chain(LOCATION_VARIABLES);
    named.chain(OTHER_PLACE_VARIABLES.split(' ')).any(|it| it == name)
}

/// An AWS host serves one region, so the one in its name comes before the variables'.
pub fn aws_region(
    url: Option<&BaseUrl>,
    entry: &ProviderEntry,
    machine: &Machine,
) -> Result<String, Failure> {
    let region = match entry.region.as_deref().or_else(|| region_in(url?.host())) {
        Some(region) => region.to_owned(),
        None => credentials::aws_region(entry.profile.as_deref(), machine)?,
    };
    checked(&region, "-", "AWS region", "us-east-1")
}

fn region_in(host: &str) -> Option<&str> {
    let own = host.strip_suffix(".amazonaws.com").or_else(|| host.strip_suffix(".api.aws"))?;
    let is_region = |label: &&str| {
        label.matches('-').count() >= 2 && label.ends_with(|c: char| c.is_ascii_digit())
    };
    own.rsplit('.').find(is_region)
}

fn vertex_url(
    publisher: &str,
    origin: Option<&str>,
    entry: &ProviderEntry,
    machine: &Machine,
) -> Result<String, Failure> {
    let set = |names: [&str; 2]| names.into_iter().find_map(|name| machine.env.setting(name));
    let location = entry.region.as_deref().or(set(LOCATION_VARIABLES)).unwrap_or("global");
    let location = checked(location, "-", "Google Cloud region", "us-east5")?;
    let project = entry.project.as_deref().or(set(PROJECT_VARIABLES)).map(String::from);
    let project = project.or_else(|| credentials::google_project(machine)).ok_or_else(|| {
        unfit("No Google Cloud project is set. Set GOOGLE_CLOUD_PROJECT, or the provider's `project`.")
    })?;
    let project = checked(&project, "-.:", "Google Cloud project", "my-project-123")?;
    let usual = match location.as_str() {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        _ => format!("https://{location}-aiplatform.googleapis.com"),
    };
    let origin = origin.unwrap_or(&usual).trim();
    let (origin, query) = origin.split_at(origin.find('?').unwrap_or(origin.len()));
    let origin = origin.trim_end_matches('/').trim_end_matches("/v1");
    Ok(format!("{origin}/v1/projects/{project}/locations/{location}/publishers/{publisher}{query}"))
}

/// The name goes into a URL, where other characters could lead to another host or path.
fn checked(name: &str, marks: &str, what: &str, example: &str) -> Result<String, Failure> {
    let name = name.trim().to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    {
        return Ok(name);
    }
    Err(unfit(&format!("The {what} is not valid. Write it like {example}.")))
}

fn unfit(message: &str) -> Failure {
    Failure::new(FailureKind::BadRequest, message)
}
