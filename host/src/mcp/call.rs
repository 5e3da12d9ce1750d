//! One tool call, as its handler sees it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::RequestContext;

use super::{Output, Privilege, Service};
use crate::app::requests::Common;
use crate::app::{App, Material, Plan};
use crate::engine::{Listener, Session};
use crate::report::Format;
use brainstorm_project::{Gathered, Workspace};

const ROOTS_WAIT: Duration = Duration::from_secs(5);

pub struct Call {
    pub service: Arc<Service>,
    pub request: CallToolRequestParams,
    pub context: RequestContext<RoleServer>,
    /// The call's `session_id` argument, or a new id.
    pub session_id: String,
    /// Its `cwd` argument, in a `brainstorm*` tool.
    pub cwd: Option<String>,
    pub format: Format,
    pub listener: Listener,
}

impl Call {
    pub fn app(&self) -> &App {
        &self.service.app
    }

    pub async fn start(&self, mut plan: Plan) -> anyhow::Result<Arc<Session>> {
        if self.app().recording.keeps_records(plan.asks_to_save()) {
            plan = plan.in_folder(self.folder().await);
        }
        self.app().start(&self.session_id, plan, &self.listener).await
    }

    /// The report of the run, or of its rehearsal.
    pub async fn report(&self, plan: Plan) -> anyhow::Result<Output> {
        // An editor shows nobody the server's warnings, so each result has this one.
        let plan = plan.with_notes(self.app().registry.ignored_in_project.clone());
        if plan.is_dry_run() {
            return Ok(Output::Report(Arc::new(tokio::task::block_in_place(|| {
                self.app().rehearse(&plan, true)
            }))));
        }
        Ok(Output::Report(self.start(plan).await?))
    }

    /// The files that `common` names, and the project if it may be looked into. It also tells
    /// `common` who the editor is.
    pub async fn material(&self, common: &mut Common) -> anyhow::Result<Material> {
        common.client = Some(self.client_name());
        let workspace = match self.app().is_deep(common) {
            true => self.workspace().await,
            false => Err(anyhow::anyhow!("`deep` is off")),
        };
        Ok(Material { files: self.files(common.files.clone(), &[]).await?, workspace })
    }

    /// The folder that the call names, or else the project that the editor has open, where it says so.
    pub async fn folder(&self) -> Option<PathBuf> {
        if self.cwd.is_some() {
            return Some(self.workspace().await.ok()?.at(None).ok()?.path().to_owned());
        }
        self.client_roots().await?.into_iter().next()
    }

    /// In lower case, and empty if the client gave none.
    pub fn client_name(&self) -> String {
        client_name(&self.context)
    }

    /// The folders that this caller may have read.
    pub async fn workspace(&self) -> anyhow::Result<Workspace> {
        self.service.caller.require(Privilege::Files)?;
        let roots = self.client_roots().await.unwrap_or_default();
        Ok(self.app().workspace(roots).working_in(self.cwd.clone()))
    }

    /// A `cwd` that can't be used is an error even where no file is read, so it is never ignored.
    pub(super) async fn check_cwd(&self) -> anyhow::Result<()> {
        if self.cwd.is_some() {
            self.workspace().await?.at(None)?;
        }
        Ok(())
    }

    /// The project files that a `files` argument names.
    pub async fn files(
        &self,
        patterns: Vec<String>,
        exclude: &[String],
    ) -> anyhow::Result<Gathered> {
        if patterns.is_empty() {
            return Ok(Gathered::default());
        }
        let workspace = self.workspace().await?.excluding(exclude);
        tokio::task::spawn_blocking(move || workspace.at(None)?.read(&patterns)).await?
    }

    #[expect(deprecated, reason = "the editors that send roots still rely on them")]
    async fn client_roots(&self) -> Option<Vec<PathBuf>> {
        // A remote client's roots are on its own machine, and the stateless revision has none.
        if self.service.caller.is_remote() || is_stateless(&self.context) {
            return None;
        }
        self.context.client_capabilities()?.roots?;
        let listed =
            tokio::time::timeout(ROOTS_WAIT, self.context.peer.list_roots()).await.ok()?.ok()?;
        Some(
            listed
                .roots
                .iter()
                .filter_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok())
                .collect(),
        )
    }
}

pub(super) fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map(|client| client.name.to_lowercase()).unwrap_or_default()
}

/// From this revision on, the server can send the client no request.
pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|revision| revision >= ProtocolVersion::NO_INITIALIZE)
}
