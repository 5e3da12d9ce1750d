//! The context of one tool call. A handler uses it to read the project and to start its run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::RequestContext;

use super::{Privilege, Service, ToolOutput};
use crate::app::requests::CommonOptions;
use crate::app::{App, Plan, QuestionInputs};
use crate::engine::{Listener, Session};
use crate::report::Format;
use brainstorm_project::{GatheredFiles, Workspace};

/// The timeout for the client to list its roots.
const ROOTS_WAIT: Duration = Duration::from_secs(5);

/// One tool call, as its handler gets it.
pub struct Call {
    pub service: Arc<Service>,
    /// The MCP request. Its arguments have been moved out by the time the handler runs.
    pub request: CallToolRequestParams,
    pub context: RequestContext<RoleServer>,
    /// The call's `session_id` argument, or a new id.
    pub session_id: String,
    /// The call's `cwd` argument. It is set only for a `brainstorm*` tool.
    pub cwd: Option<String>,
    /// The format that the result will be rendered in.
    pub format: Format,
    /// Receives the run's events, which become progress notifications.
    pub listener: Listener,
}

impl Call {
    pub fn app(&self) -> &App {
        &self.service.app
    }

    /// Runs `plan` under this call's session id, until it is finished or waits for the editor.
    /// If the run goes on record, it is filed under the caller's project folder.
    pub async fn start(&self, mut plan: Plan) -> anyhow::Result<Arc<Session>> {
        if self.app().recording.records_spending(plan.asks_to_save()) {
            plan = plan.in_folder(self.folder().await);
        }
        self.app().start(&self.session_id, plan, &self.listener).await
    }

    /// Runs `plan` and returns its report. A dry run calls no model, and reports its forecast.
    pub async fn report(&self, plan: Plan) -> anyhow::Result<ToolOutput> {
        // Editors hide the server's stderr, so a warning that the project's config was ignored
        // goes into each result.
        let plan = plan.with_notes(self.app().registry.ignored_in_project.clone());
        if plan.is_dry_run() {
            let dry_run = tokio::task::block_in_place(|| self.app().dry_run(&plan, true));
            return Ok(ToolOutput::Report(Arc::new(dry_run)));
        }
        Ok(ToolOutput::Report(self.start(plan).await?))
    }

    /// Reads the files that the request names, and opens the workspace if `deep` lets models look
    /// things up in it. Also records the client's name in `common`.
    pub async fn material(&self, common: &mut CommonOptions) -> anyhow::Result<QuestionInputs> {
        common.client = Some(self.client_name());
        let workspace = if self.app().is_deep(common) {
            self.workspace().await
        } else {
            Err(anyhow::anyhow!("`deep` is off"))
        };
        let files = self.files(common.files.clone(), &[]).await?;
        Ok(QuestionInputs { files, workspace })
    }

    /// Returns the caller's project folder: the `cwd` argument if there is one, or else the
    /// client's first root. Returns None if `cwd` can't be used, or the client lists no root.
    pub async fn folder(&self) -> Option<PathBuf> {
        if self.cwd.is_some() {
            let project = self.workspace().await.ok()?.at(None).ok()?;
            return Some(project.path().to_owned());
        }
        self.client_roots().await?.into_iter().next()
    }

    /// Returns the MCP client's name in lower case, or "" if it gave none.
    pub fn client_name(&self) -> String {
        client_name(&self.context)
    }

    /// Returns the workspace, which is the set of folders that this call may read. Fails for an
    /// HTTP caller who may read no files.
    pub async fn workspace(&self) -> anyhow::Result<Workspace> {
        self.service.caller.require(Privilege::Files)?;
        let roots = self.client_roots().await.unwrap_or_default();
        Ok(self.app().workspace(roots).working_in(self.cwd.clone()))
    }

    /// Fails if the `cwd` argument can't be used. This is checked even for a call that reads no
    /// file, so that the argument is never silently ignored.
    pub(super) async fn check_cwd(&self) -> anyhow::Result<()> {
        if self.cwd.is_some() {
            self.workspace().await?.at(None)?;
        }
        Ok(())
    }

    /// Reads the project's files that match `patterns` and not `exclude`, on a blocking thread.
    pub async fn files(
        &self,
        patterns: Vec<String>,
        exclude: &[String],
    ) -> anyhow::Result<GatheredFiles> {
        if patterns.is_empty() {
            return Ok(GatheredFiles::default());
        }
        let workspace = self.workspace().await?.excluding(exclude);
        tokio::task::spawn_blocking(move || workspace.at(None)?.read(&patterns)).await?
    }

    /// Asks the client for its MCP roots, which are the folders that the editor has open. Returns
    /// None if the client can't be asked, or doesn't answer in time.
    #[expect(deprecated, reason = "the editors that send roots still rely on them")]
    async fn client_roots(&self) -> Option<Vec<PathBuf>> {
        // A remote client's roots are on its own machine, and the stateless revision has none.
        if self.service.caller.is_remote() || is_stateless(&self.context) {
            return None;
        }
        self.context.client_capabilities()?.roots?;
        let request = self.context.peer.list_roots();
        let listed = tokio::time::timeout(ROOTS_WAIT, request).await.ok()?.ok()?;
        let urls = listed.roots.iter().filter_map(|root| url::Url::parse(&root.uri).ok());
        Some(urls.filter_map(|url| url.to_file_path().ok()).collect())
    }
}

/// Returns the MCP client's name in lower case, or "" if it gave none.
pub(super) fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map(|client| client.name.to_lowercase()).unwrap_or_default()
}

/// Returns true if the client speaks a stateless revision of MCP, in which the server can't send
/// it requests.
pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|revision| revision >= ProtocolVersion::NO_INITIALIZE)
}
