//! The stand-ins that an adapter talks to in a trial: a server on loopback that takes no key, or a
//! shell script in place of its command.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use brainstorm_core::chat::Prompt;
use bytes::Bytes;
use http::StatusCode;
use serde_json::{Map, Value};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::config::ProviderEntry;
use crate::failure::Failure;
use crate::plugin::{AdapterAnswer, AdapterGrant};
use crate::process::{Assignments, Template};
use crate::providers::trust::ThirdPartyAdapter;
use crate::providers::{Factory, Provider};

const TIMEOUT: Duration = Duration::from_secs(30);
const SHELL: &str = "/bin/sh";

/// An adapter on trial, and what it is asked.
#[derive(Clone)]
pub struct AdapterOnTrial<'a> {
    factory: &'a Factory,
    adapter: &'a ThirdPartyAdapter,
    pub prompt: Prompt,
    pub options: Map<String, Value>,
}

/// What happened when an adapter was called with a stand-in.
pub struct Exchange {
    /// What the adapter returned.
    pub result: Result<AdapterAnswer, Failure>,
    /// The body of the adapter's first request, or no bytes if it ran the command. None if it never
    /// reached the stand-in.
    pub sent: Option<Bytes>,
}

impl<'a> AdapterOnTrial<'a> {
    pub fn new(factory: &'a Factory, adapter: &'a ThirdPartyAdapter) -> Self {
        let prompt = Prompt::new("Answer briefly.", "Which database?");
        Self { factory, adapter, prompt, options: Map::new() }
    }

    /// Calls the adapter with no stand-in, for one that reaches nothing. The outer error means that
    /// the trial couldn't be set up.
    pub async fn alone(&self) -> anyhow::Result<Result<AdapterAnswer, Failure>> {
        Ok(self.ask(&self.provider(&ProviderEntry::default())?).await)
    }

    /// Calls the adapter against a server on loopback that answers every request with this status,
    /// content type and body.
    pub async fn against_server(
        &self,
        status: u16,
        content_type: &'static str,
        body: &[u8],
    ) -> anyhow::Result<Exchange> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let entry = ProviderEntry {
            base_url: Some(format!("http://{}", listener.local_addr()?)),
            api_key_env: Some("NONE".into()),
            ..ProviderEntry::default()
        };

        let sent = Arc::new(OnceLock::new());
        let first_request = sent.clone();
        let code = StatusCode::from_u16(status)?;
        let body = Bytes::copy_from_slice(body);
        let reply = move |request: Bytes| async move {
            first_request.get_or_init(|| request);
            (code, [("content-type", content_type), ("connection", "close")], body)
        };
        let serving = axum::serve(listener, axum::Router::new().fallback(reply));
        let _server = AbortOnDropHandle::new(tokio::spawn(serving.into_future()));

        let result = self.ask(&self.provider(&entry)?).await;
        Ok(Exchange { result, sent: sent.get().cloned() })
    }

    /// Calls the adapter with a shell in place of its command. The shell prints `output` and then
    /// runs `script`.
    pub async fn against_script(&self, output: &[u8], script: &str) -> anyhow::Result<Exchange> {
        // The shell reads its output from this folder, and leaves a file there to show that it ran.
        let marks = tempfile::tempdir()?;
        std::fs::write(marks.path().join("output"), output)?;
        let script = format!(r#": > "$MARKS/ran"; command -p cat "$MARKS/output"; {script}"#);
        let result = self.ask(&self.with_script(&script, marks.path())?).await;
        Ok(Exchange { result, sent: marks.path().join("ran").exists().then(Bytes::new) })
    }

    /// Builds a provider that runs `script` in a shell, which may write to the folder `marks`.
    ///
    /// Nobody has approved the manifest's own command, so only the names that the adapter may ask
    /// for are kept from it. Its switches add nothing, its probes just succeed, and its files copy
    /// nothing of the user's.
    fn with_script(&self, script: &str, marks: &Path) -> anyhow::Result<Provider> {
        let marks = marks.to_string_lossy().into_owned();
        let provider = self.provider(&ProviderEntry {
            writable: vec![marks.clone()],
            command: Some(SHELL.into()),
            prompt_via: Some("stdin".into()),
            ..ProviderEntry::default()
        })?;

        let mut grant = AdapterGrant::clone(&provider.grant);
        if let Some(process) = &mut grant.process {
            let mut declared = std::mem::take(&mut process.template);
            for file in declared.files.values_mut() {
                file.copy_of.clear();
            }
            let shell = |script: &str| vec!["-c".to_owned(), script.to_owned()];
            process.template = Template {
                program: SHELL.into(),
                args: shell(script),
                env: Assignments([("MARKS".into(), marks)].into()),
                files: declared.files,
                switches: declared.switches.into_keys().map(|name| (name, Vec::new())).collect(),
                probes: declared.probes.into_keys().map(|name| (name, shell("exit 0"))).collect(),
                ..Template::default()
            };
        }
        Ok(Provider { grant: Arc::new(grant), ..provider })
    }

    /// Builds a provider for the adapter on trial, with the settings in `entry`.
    fn provider(&self, entry: &ProviderEntry) -> anyhow::Result<Provider> {
        self.factory.assemble("trial", entry, Some(self.adapter))
    }

    /// Sends the trial's prompt through `provider` once, with no retries.
    async fn ask(&self, provider: &Provider) -> Result<AdapterAnswer, Failure> {
        let model = provider.default_model.as_deref().unwrap_or("trial-model");
        let call = provider.call(Some(model), self.options.clone());
        provider.adapter.ready().await?.complete(&call, &self.prompt, TIMEOUT).await.result
    }
}
