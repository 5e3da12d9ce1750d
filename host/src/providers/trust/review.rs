//! A proposal as the user reviews it: what it would be granted, and the command that approves it.

use serde_json::{Value, json};

use super::display::visible_json;
use super::proposal::{self, Proposal};
use super::{shell_word, visible};
use crate::text::shorten;

impl Proposal {
    /// All that it would be granted. No line can be forged or hidden by what a stranger wrote.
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
            let own = [&manifest.name, &manifest.version, &manifest.description];
            let words: Vec<_> = own.into_iter().filter(|it| !it.is_empty()).cloned().collect();
            lines.push(format!("Says of itself, unchecked: {:?}", shorten(&words.join(", "), 200)));
        }
        let lines = lines.iter().map(|line| format!("\n  {}", visible(line)));
        format!("Provider {}{}", self.name(), lines.collect::<String>())
    }

    /// One line to recognise it by.
    pub fn summary(&self) -> String {
        let (provider, grant) = (&self.preview, &self.preview.grant);
        let mut parts = vec![format!("provider {}", self.name())];
        parts.extend(self.plugin().map(|file| format!("plugin {}", file.path.display())));
        parts.extend(grant.http.iter().map(|http| format!("at {}", http.base_url)));
        parts.extend(grant.process.iter().map(|it| format!("runs {}", it.template.program)));
        parts.extend(provider.key_variable.iter().map(|variable| format!("key {variable}")));
        parts.extend(provider.issuer().map(|issuer| format!("with {}", issuer.source.name())));
        visible(&parts.join(", "))
    }

    /// The terminal command that approves what `add_provider` was asked for, and nothing else.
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
        words.extend(flags.into_iter().filter_map(|(flag, value)| {
            // After a space, a value that starts with a hyphen would be read as a flag.
            let value = value.as_deref()?;
            let joint = if value.starts_with('-') { '=' } else { ' ' };
            Some(format!("--{flag}{joint}{}", shell_word(value)))
        }));
        words.join(" ")
    }

    /// The setting, if any, that [`Self::approval_command`] could not spell on one visible line.
    pub fn unspellable(&self) -> Option<String> {
        let path = self.plugin().map(|it| ("plugin".into(), json!(it.path.to_string_lossy())));
        let mut all = proposal::settings(self.entry()).into_iter().chain(path);
        let is_hidden = |value: &Value| {
            value
                .as_str()
                .is_some_and(|it| it.contains(char::is_control) || it.contains(REORDERING))
        };
        all.find(|(_, value)| is_hidden(value)).map(|(name, _)| name)
    }
}

/// They make a terminal show text in another order than a shell reads it.
const REORDERING: [char; 9] = [
    '\u{202a}', '\u{202b}', '\u{202c}', '\u{202d}', '\u{202e}', '\u{2066}', '\u{2067}', '\u{2068}',
    '\u{2069}',
];
