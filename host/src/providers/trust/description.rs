//! Describes a proposal for the user who is asked to approve it: what it would be granted, and the
//! command that approves it.

use serde_json::json;

use super::display::visible_json;
use super::proposal::{self, Proposal};
use super::{shell_word, visible};
use crate::text::shorten;

impl Proposal {
    /// Describes all that this proposal would be granted, one line for each term. Each line is
    /// escaped, so that a stranger's text can't forge or hide another.
    pub fn describe(&self) -> String {
        let manifest = &self.preview.adapter.manifest;
        let mut lines = Vec::new();
        match self.plugin() {
            Some(file) => lines.extend([
                format!("Plugin: {}", file.path.display()),
                format!("SHA-256: {}", file.sha256),
            ]),
            None => lines.push(format!("Adapter: {} (built in)", manifest.name)),
        }
        lines.extend(self.terms().iter().map(ToString::to_string));
        if self.plugin().is_some() {
            let claims = [&manifest.name, &manifest.version, &manifest.description];
            let claims: Vec<_> =
                claims.into_iter().filter(|claim| !claim.is_empty()).cloned().collect();
            lines.push(format!(
                "Its own description (not verified): {:?}",
                shorten(&claims.join(", "), 200)
            ));
        }

        let mut text = format!("Provider {}", self.name());
        for line in &lines {
            text += &format!("\n  {}", visible(line));
        }
        text
    }

    /// Returns one line by which the user can recognise this proposal in the list of approvals.
    pub fn summary(&self) -> String {
        let provider = &self.preview;
        let mut parts = vec![format!("provider {}", self.name())];
        if let Some(plugin) = self.plugin() {
            parts.push(format!("plugin {}", plugin.path.display()));
        }
        if let Some(http) = &provider.grant.http {
            parts.push(format!("at {}", http.base_url));
        }
        if let Some(process) = &provider.grant.process {
            parts.push(format!("runs {}", process.template.program));
        }
        if let Some(variable) = &provider.key_variable {
            parts.push(format!("key {variable}"));
        }
        if let Some(issuer) = provider.issuer() {
            parts.push(format!("with {}", issuer.source.name()));
        }
        visible(&parts.join(", "))
    }

    /// Returns the terminal command that approves what `add_provider` was asked for, and nothing
    /// else.
    pub fn approval_command(&self) -> String {
        let entry = self.entry();
        let mut words = match self.plugin() {
            Some(file) => {
                let path = shell_word(&file.path.to_string_lossy());
                vec![format!("brainstorm plugin add {path} --sha256 {}", file.sha256)]
            }
            None => vec!["brainstorm approve".to_owned()],
        };

        let args = entry.args.as_ref().map(|args| visible_json(&json!(args)));
        let flags = [
            ("name", &Some(self.name().to_owned())),
            ("kind", &entry.kind),
            ("model", &entry.model),
            ("adapter", &entry.adapter),
            ("base-url", &entry.base_url),
            ("key-env", &entry.api_key_env),
            ("backend", &entry.backend),
            ("command", &entry.command),
            ("args", &args),
            ("prompt-via", &entry.prompt_via),
        ];
        for (flag, value) in flags {
            let Some(value) = value else { continue };
            // After a space, a value that starts with a hyphen would be read as a flag.
            let separator = if value.starts_with('-') { '=' } else { ' ' };
            words.push(format!("--{flag}{separator}{}", shell_word(value)));
        }
        words.join(" ")
    }

    /// Returns the name of the first setting whose text holds a control or reordering character,
    /// which [`Self::approval_command`] could not show on one visible line. The plugin's path
    /// counts as the setting `plugin`.
    pub fn setting_with_hidden_characters(&self) -> Option<String> {
        let has_hidden = |text: &str| text.contains(char::is_control) || text.contains(REORDERING);
        for (name, value) in proposal::settings(self.entry()) {
            if value.as_str().is_some_and(has_hidden) {
                return Some(name);
            }
        }
        let plugin_path = self.plugin()?.path.to_string_lossy();
        has_hidden(&plugin_path).then(|| "plugin".into())
    }
}

/// Unicode's bidirectional controls, which make a terminal show text in another order than a shell
/// reads it.
const REORDERING: [char; 9] = [
    '\u{202a}', '\u{202b}', '\u{202c}', '\u{202d}', '\u{202e}', '\u{2066}', '\u{2067}', '\u{2068}',
    '\u{2069}',
];
