//! Parses an OCI reference, the part of a plugin's address after `oci://`, and knows Docker Hub's
//! special names.

use std::fmt;

use anyhow::Context;
use regex_lite::Regex;

/// A reference to an artifact in a registry: `HOST/REPOSITORY[:TAG][@sha256:HEX]`.
pub struct RegistryReference {
    /// The registry's host as the user wrote it, in lowercase and with any port.
    pub host: String,
    repository: String,
    tag: Option<String>,
    /// The digest that pins the manifest. If there is also a tag, the digest wins.
    pub sha256: Option<String>,
}

const DOCKER_HUB_SERVER: &str = "registry-1.docker.io";
/// The names under which a Docker Hub login is saved: by docker, and by podman. A credential helper
/// finds a login only by its exact name.
const DOCKER_HUB_LOGINS: [&str; 2] = ["https://index.docker.io/v1/", "docker.io"];

const GRAMMAR: &str = concat!(
    r"^(?<host>(?:[\w.-]+|\[[0-9A-Fa-f:]+\])(?::\d+)?)",
    r"/(?<repository>[a-z0-9]+(?:[._/-]_?-*[a-z0-9]+)*)",
    r"(?::(?<tag>\w[\w.-]{0,127}))?",
    r"(?:@sha256:(?<sha256>[0-9A-Fa-f]{64}))?$",
);

impl RegistryReference {
    /// Parses the text after `oci://`. The error shows the valid forms, and doesn't repeat `text`.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let parts = Regex::new(GRAMMAR)?.captures(text).context(
            "The plugin's address is not valid. Write oci://HOST/NAME:TAG or \
             oci://HOST/NAME@sha256:HEX, with NAME in lower case.",
        )?;
        Ok(Self {
            host: parts["host"].to_lowercase(),
            repository: parts["repository"].to_owned(),
            tag: parts.name("tag").map(|tag| tag.as_str().to_owned()),
            sha256: parts.name("sha256").map(|digest| digest.as_str().to_lowercase()),
        })
    }

    /// Returns the host to send requests to, which for Docker Hub is not the one in the reference.
    pub fn server(&self) -> &str {
        if self.is_docker_hub() { DOCKER_HUB_SERVER } else { &self.host }
    }

    /// Returns the repository's name as the server knows it. Docker Hub keeps repositories with no
    /// owner under `library`.
    pub fn path(&self) -> String {
        if self.is_docker_hub() && !self.repository.contains('/') {
            return format!("library/{}", self.repository);
        }
        self.repository.clone()
    }

    /// Returns the names under which a login for the registry may be saved, with docker's own
    /// first.
    pub fn login_keys(&self) -> Vec<String> {
        if self.is_docker_hub() {
            return DOCKER_HUB_LOGINS.map(String::from).into();
        }
        vec![self.host.clone()]
    }

    fn is_docker_hub(&self) -> bool {
        ["docker.io", "index.docker.io", DOCKER_HUB_SERVER].contains(&self.host.as_str())
    }

    /// Returns the name by which to ask for the manifest: its digest, or else its tag, or else
    /// `latest`.
    pub fn version(&self) -> String {
        match &self.sha256 {
            Some(sha256) => format!("sha256:{sha256}"),
            None => self.tag.clone().unwrap_or("latest".into()),
        }
    }
}

impl fmt::Display for RegistryReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(sha256) = &self.sha256 {
            write!(f, "@sha256:{sha256}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_hub_has_its_own_server_library_and_login() {
        let hub_login = "https://index.docker.io/v1/";
        for (written, server, path, login) in [
            ("docker.io/acme/plugin:1", "registry-1.docker.io", "acme/plugin", hub_login),
            ("docker.io/plugin", "registry-1.docker.io", "library/plugin", hub_login),
            ("Docker.IO/library/plugin", "registry-1.docker.io", "library/plugin", hub_login),
            ("index.docker.io/plugin:1", "registry-1.docker.io", "library/plugin", hub_login),
            ("registry-1.docker.io/acme/plugin", "registry-1.docker.io", "acme/plugin", hub_login),
            ("docker.io.example/plugin", "docker.io.example", "plugin", "docker.io.example"),
            ("localhost:5000/plugin", "localhost:5000", "plugin", "localhost:5000"),
        ] {
            let reference = RegistryReference::parse(written).unwrap();
            assert_eq!(reference.server(), server, "{written}");
            assert_eq!(reference.path(), path, "{written}");
            assert_eq!(reference.login_keys()[0], login, "{written}");
            assert_eq!(reference.to_string(), written.to_lowercase());
        }
    }
}
