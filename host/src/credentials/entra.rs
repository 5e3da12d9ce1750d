//! Gets Microsoft Entra tokens: for an application, a managed identity, or the user of the `az`
//! CLI.

use std::path::Path;

use http::Request;

use super::oauth::{Token, parse_json, request_json};
use super::{IssuedCredential, LoginEnvironment, auth_failure};
use crate::failure::Failure;
use crate::net::BaseUrl;
use crate::net::body::{FORM_TYPE, form};
use crate::text;

const DEFAULT_AUTHORITY: &str = "https://login.microsoftonline.com";
const METADATA_SERVICE: &str = "http://169.254.169.254";
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// The kinds of Entra login, each with the settings that it needs.
enum EntraLogin<'a> {
    /// A registered application.
    Application { tenant: &'a str, client: &'a str, proof: ClientProof<'a> },
    /// The managed identity of App Service, Functions or Container Apps.
    Platform { endpoint: &'a str, header: &'a str },
    /// The managed identity of an Azure VM, from its metadata service.
    VirtualMachine,
    /// The user who ran `az login`.
    Cli,
}

/// How an application proves its identity.
enum ClientProof<'a> {
    Secret(&'a str),
    /// The path of a file with a token that another identity provider keeps fresh.
    Federated(&'a str),
}

/// Returns the first login that is set up, in the order of `EntraLogin`'s variants. A VM's identity
/// is used only if the user has opted in. Fails if there is no login.
fn find_login(machine: &LoginEnvironment) -> Result<EntraLogin<'_>, Failure> {
    let setting = |name| machine.env.setting(name);
    let federated = setting("AZURE_FEDERATED_TOKEN_FILE").map(ClientProof::Federated);
    if let Some(proof) = setting("AZURE_CLIENT_SECRET").map(ClientProof::Secret).or(federated) {
        let Some((tenant, client)) = setting("AZURE_TENANT_ID").zip(setting("AZURE_CLIENT_ID"))
        else {
            let fix = "Set both AZURE_TENANT_ID and AZURE_CLIENT_ID.";
            return Err(auth_failure(format!("The Entra application is not fully named. {fix}")));
        };
        return Ok(EntraLogin::Application { tenant, client, proof });
    }
    if let Some((endpoint, header)) = setting("IDENTITY_ENDPOINT").zip(setting("IDENTITY_HEADER")) {
        return Ok(EntraLogin::Platform { endpoint, header });
    }
    let chosen = setting("AZURE_TOKEN_CREDENTIALS").unwrap_or_default();
    if chosen.eq_ignore_ascii_case("ManagedIdentityCredential") {
        return Ok(EntraLogin::VirtualMachine);
    }
    if machine.locate("az").is_ok() {
        return Ok(EntraLogin::Cli);
    }
    Err(auth_failure(
        "No Entra login was found. Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and \
         AZURE_CLIENT_SECRET; on an Azure VM, set AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential.",
    ))
}

/// Describes for the user where the token would come from, without fetching it. Fails if there is
/// no usable login.
pub(super) fn origin(machine: &LoginEnvironment) -> Result<String, Failure> {
    Ok(match find_login(machine)? {
        EntraLogin::Application { .. } => "the Entra application in AZURE_CLIENT_ID".into(),
        EntraLogin::Platform { .. } | EntraLogin::VirtualMachine => {
            "an Azure managed identity".into()
        }
        EntraLogin::Cli => "the Entra login of `az`".into(),
    })
}

/// Fetches an access token for `scope` with the user's Entra login.
pub(super) async fn issue(
    scope: &str,
    machine: &LoginEnvironment,
) -> Result<IssuedCredential, Failure> {
    let setting = |name| machine.env.setting(name);
    let reply = match find_login(machine)? {
        EntraLogin::Application { tenant, client, proof } => {
            let fields =
                [("grant_type", "client_credentials"), ("client_id", client), ("scope", scope)];
            let body = format!("{}&{}", form(fields), proof.as_form(machine)?);
            let request = Request::post(token_url(setting("AZURE_AUTHORITY_HOST"), tenant)?);
            request_json(request.header("content-type", FORM_TYPE), body).await?
        }
        EntraLogin::Platform { endpoint, header } => {
            let request = managed_identity_request(endpoint, "2019-08-01", scope, machine);
            request_json(request.header("x-identity-header", header), String::new()).await?
        }
        EntraLogin::VirtualMachine => {
            let service = setting("AZURE_POD_IDENTITY_AUTHORITY_HOST").unwrap_or(METADATA_SERVICE);
            let endpoint =
                format!("{}/metadata/identity/oauth2/token", service.trim_end_matches('/'));
            let request = managed_identity_request(&endpoint, "2018-02-01", scope, machine);
            request_json(request.header("metadata", "true"), String::new()).await?
        }
        EntraLogin::Cli => {
            let mut args =
                vec!["account", "get-access-token", "--output", "json", "--scope", scope];
            if let Some(tenant) = setting("AZURE_TENANT_ID") {
                args.extend(["--tenant", tenant]);
            }
            let args: Vec<_> = args.into_iter().map(String::from).collect();
            parse_json(&machine.output_of("az", &args).await?)
        }
    };
    let token = Token::from_reply(&reply)?;
    Ok(IssuedCredential::token(&token.text, token.expires))
}

/// Starts the request for a managed identity's token. Its endpoint takes a resource, which is
/// `scope` without `/.default`. `AZURE_CLIENT_ID` picks among several identities.
fn managed_identity_request(
    endpoint: &str,
    api_version: &str,
    scope: &str,
    machine: &LoginEnvironment,
) -> http::request::Builder {
    let resource = scope.strip_suffix("/.default").unwrap_or(scope);
    let mut query = vec![("api-version", api_version), ("resource", resource)];
    if let Some(client) = machine.env.setting("AZURE_CLIENT_ID") {
        query.push(("client_id", client));
    }
    Request::get(format!("{endpoint}?{}", form(query)))
}

impl ClientProof<'_> {
    /// Encodes the proof as the form fields of a token request. A federated token is read from its
    /// file each time.
    fn as_form(&self, machine: &LoginEnvironment) -> Result<String, Failure> {
        Ok(match self {
            Self::Secret(secret) => form([("client_secret", *secret)]),
            Self::Federated(path) => {
                let token = machine.read(Path::new(path))?;
                let token = text::decode(&token);
                form([("client_assertion_type", JWT_ASSERTION), ("client_assertion", token.trim())])
            }
        })
    }
}

/// Returns the tenant's token endpoint at `authority`, which defaults to Microsoft's public cloud.
/// Fails unless the authority uses HTTPS or is on this machine, and the tenant is a plain id or
/// domain.
fn token_url(authority: Option<&str>, tenant: &str) -> Result<String, Failure> {
    let authority = BaseUrl::parse(authority.unwrap_or(DEFAULT_AUTHORITY)).ok();
    let authority = authority.filter(|url| url.is_https() || url.is_loopback());
    let authority =
        authority.ok_or_else(|| auth_failure("Set AZURE_AUTHORITY_HOST to an HTTPS URL."))?;
    if !tenant.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) {
        return Err(auth_failure("Set AZURE_TENANT_ID to the tenant's id or domain."));
    }
    Ok(format!("{authority}/{tenant}/oauth2/v2.0/token"))
}
