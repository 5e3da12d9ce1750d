//! Finds the certificates and credentials that a child's variables point to, so that the sandbox
//! lets the child read them.

use std::path::PathBuf;

use crate::config::Env;
use crate::process::folders::{expand, expand_first};

/// A variable with one of these in its name holds the path of a certificate or a credential.
const NAME_PARTS: &str = "CERT CA_BUNDLE CAFILE CA_FILE CA_PATH CREDENTIAL TOKEN_FILE KEY_FILE \
    KEY_PATH CLIENT_KEY AWS_CONFIG_FILE";

/// Files that a cloud's SDK reads without any variable naming them.
struct CloudLogin {
    /// Any of these variables says that the CLI uses this cloud.
    used_if: &'static [&'static str],
    /// Any of these gives it a credential, so that it needs no file.
    unless: &'static [&'static str],
    /// For each file or folder, its candidates. The first whose variable is set applies.
    files: &'static [&'static [&'static str]],
}

const CLOUD_LOGINS: [CloudLogin; 3] = [
    CloudLogin {
        used_if: &["CLAUDE_CODE_USE_BEDROCK", "AWS_PROFILE"],
        unless: &["AWS_BEARER_TOKEN_BEDROCK"],
        files: &[
            &["$AWS_CONFIG_FILE", "~/.aws/config"],
            &["$AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"],
            &["~/.aws/sso/cache"],
            &["~/.aws/login/cache"],
        ],
    },
    CloudLogin {
        used_if: &["CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_CLOUD_LOCATION"],
        unless: &["GOOGLE_APPLICATION_CREDENTIALS"],
        files: &[&[
            "$CLOUDSDK_CONFIG/application_default_credentials.json",
            "~/.config/gcloud/application_default_credentials.json",
        ]],
    },
    CloudLogin {
        used_if: &["CLAUDE_CODE_USE_FOUNDRY"],
        unless: &["ANTHROPIC_FOUNDRY_API_KEY"],
        files: &[&["$AZURE_CONFIG_DIR", "~/.azure"]],
    },
];

/// Returns the absolute paths of the certificates and credentials that the child's `variables`
/// name, and of the login files of each cloud that they turn on. The paths need not exist.
pub fn paths(variables: &Env) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (_, value) in variables.iter().filter(|(name, _)| names_a_login(name)) {
        // SSL_CERT_DIR is a list.
        let listed = std::env::split_paths(value);
        paths.extend(listed.filter_map(|path| expand(path.to_str()?, variables)));
    }

    let is_on =
        |name: &&str| variables.setting(name).is_some_and(|value| value != "0" && value != "false");
    for cloud in CLOUD_LOGINS {
        if cloud.used_if.iter().any(is_on) && !cloud.unless.iter().any(is_on) {
            paths.extend(cloud.files.iter().filter_map(|file| expand_first(file, variables)));
        }
    }

    paths.retain(|path| path.is_absolute());
    paths
}

/// Returns the socket of the D-Bus session bus, through which a Linux program reaches the keyring.
/// Returns None if the variables give no socket file.
pub fn keyring(variables: &Env) -> Option<PathBuf> {
    let Some(address) = variables.setting("DBUS_SESSION_BUS_ADDRESS") else {
        return expand("$XDG_RUNTIME_DIR/bus", variables);
    };
    let path = address.split([':', ',', ';']).find_map(|part| part.strip_prefix("path="));
    path.map(PathBuf::from)
}

/// Returns true if a variable's name suggests that it holds the path of a certificate or a
/// credential.
fn names_a_login(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    NAME_PARTS.split_whitespace().any(|part| name.contains(part))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn variables(assignments: &str) -> Env {
        let pairs =
            assignments.split(' ').chain(["HOME=/h"]).filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    #[test]
    fn variables_name_the_files_of_a_login() {
        let aws = "/h/.aws/config /h/.aws/credentials /h/.aws/sso/cache /h/.aws/login/cache";
        for (assignments, expected) in [
            ("NODE_EXTRA_CA_CERTS=/c/ca.pem", "/c/ca.pem"),
            ("SSL_CERT_DIR=/c/one:/c/two", "/c/one /c/two"),
            ("REQUESTS_CA_BUNDLE=~/ca.pem", "/h/ca.pem"),
            ("CODEX_CA_CERTIFICATE=/c/ca.pem", "/c/ca.pem"),
            ("AWS_WEB_IDENTITY_TOKEN_FILE=/run/token", "/run/token"),
            ("AWS_SHARED_CREDENTIALS_FILE=/c/aws", "/c/aws"),
            ("SSL_CERT_FILE=relative.pem", ""),
            ("NOTES=/h/notes XDG_CONFIG_HOME=/h/.config", ""),
            ("CLAUDE_CODE_USE_BEDROCK=1", aws),
            ("CLAUDE_CODE_USE_BEDROCK=0", ""),
            ("CLAUDE_CODE_USE_BEDROCK=1 AWS_BEARER_TOKEN_BEDROCK=made-up", ""),
            ("CLAUDE_CODE_USE_VERTEX=1", "/h/.config/gcloud/application_default_credentials.json"),
            ("CLAUDE_CODE_USE_VERTEX=1 GOOGLE_APPLICATION_CREDENTIALS=/c/g.json", "/c/g.json"),
            ("CLAUDE_CODE_USE_FOUNDRY=1", "/h/.azure"),
        ] {
            let expected: Vec<_> = expected.split_whitespace().map(PathBuf::from).collect();
            assert_eq!(paths(&variables(assignments)), expected, "{assignments}");
        }
    }

    #[test]
    fn the_keyring_is_behind_the_session_bus() {
        for (assignments, expected) in [
            ("DBUS_SESSION_BUS_ADDRESS=unix:path=/r/bus,guid=1", Some("/r/bus")),
            ("DBUS_SESSION_BUS_ADDRESS=unix:abstract=/r/bus", None),
            ("XDG_RUNTIME_DIR=/r", Some("/r/bus")),
            ("", None),
        ] {
            let expected = expected.map(PathBuf::from);
            assert_eq!(keyring(&variables(assignments)), expected, "{assignments}");
        }
    }
}
