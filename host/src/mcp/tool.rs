//! The definition of an MCP tool. Its listing, the checks on its arguments and its handler all come
//! from one [`Tool`] value.

use std::sync::{Arc, OnceLock};

use anyhow::anyhow;
use futures::future::BoxFuture;
use futures::{FutureExt, future};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Call, ToolOutput, schemas};

/// A tool's handler with the type of its arguments erased.
type Handler = Arc<dyn Fn(Call) -> BoxFuture<'static, anyhow::Result<ToolOutput>> + Send + Sync>;

/// One MCP tool.
pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    effects: Effects,
    pub pace: Pace,
    /// True if the tool hands in answers that subagents may be filing too. The job that serves
    /// their tickets is then paused before the handler runs.
    pub(super) takes_over_from_tickets: bool,
    /// Derives the schema from the type of the handler's arguments.
    derive_schema: fn() -> JsonObject,
    /// Schemas of arguments that add to the derived ones, or replace them.
    extra_arguments: Vec<(&'static str, Value)>,
    /// The whole input schema, which is built on first use.
    schema: OnceLock<Value>,
    pub(super) handler: Handler,
}

// The arguments of a tool that takes none.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

/// A tool's side effects, which its MCP annotations declare to the client.
#[derive(Clone, Copy, Debug)]
pub struct Effects {
    pub read_only: bool,
    pub destructive: bool,
    /// True if the tool reaches beyond this machine.
    pub open_world: bool,
}

/// How long a tool's call takes, which decides whether it runs as a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The tool calls no model, and runs within the request.
    Instant,
    /// The tool runs as a job. A long call returns `running`, and `brainstorm_result` collects it.
    Background,
    /// The tool runs as a job, but feeds other tools and scripts. So its call waits to the end,
    /// unless `BRAINSTORM_WAIT_MS` is set.
    WaitToEnd,
}

impl Effects {
    pub const ASKS_MODELS: Self = Self { read_only: true, destructive: false, open_world: true };
    pub const READS_LOCALLY: Self = Self { open_world: false, ..Self::ASKS_MODELS };
    pub const WRITES_LOCALLY: Self = Self { read_only: false, ..Self::READS_LOCALLY };
}

impl Tool {
    /// Defines a tool whose `handler` takes arguments of type `A`, which also gives the schema.
    ///
    /// The tool is declared read-only, and as reaching other machines unless `pace` is instant.
    pub fn new<A, F>(
        name: &'static str,
        description: &'static str,
        pace: Pace,
        handler: impl Fn(Call, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: JsonSchema + DeserializeOwned,
        F: Future<Output = anyhow::Result<ToolOutput>> + Send + 'static,
    {
        Self::fallible(name, description, pace, move |call, arguments: anyhow::Result<A>| {
            // An `async` block here would store the handler's large future several times over.
            match arguments {
                Ok(arguments) => handler(call, arguments).left_future(),
                Err(error) => future::err(error).right_future(),
            }
        })
    }

    /// Like [`Tool::new`], but `handler` also gets the error for arguments that fit the schema and
    /// still can't be deserialized, so that it can word the reply itself.
    pub fn fallible<A, F>(
        name: &'static str,
        description: &'static str,
        pace: Pace,
        handler: impl Fn(Call, anyhow::Result<A>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: JsonSchema + DeserializeOwned,
        F: Future<Output = anyhow::Result<ToolOutput>> + Send + 'static,
    {
        let handler = move |mut call: Call| {
            // The arguments are moved out, so that a large context is not held twice.
            let given = Value::Object(call.request.arguments.take().unwrap_or_default());
            let arguments = serde_path_to_error::deserialize(given)
                .map_err(|error| anyhow!("`{}`: {}.", error.path(), error.inner()));
            handler(call, arguments).boxed()
        };
        Self {
            name,
            description,
            effects: if pace == Pace::Instant {
                Effects::READS_LOCALLY
            } else {
                Effects::ASKS_MODELS
            },
            pace,
            takes_over_from_tickets: false,
            derive_schema: schemas::derive::<A>,
            extra_arguments: Vec::new(),
            schema: OnceLock::new(),
            handler: Arc::new(handler),
        }
    }

    /// Adds the argument `name` to the tool's schema, or replaces its derived schema.
    pub fn with_argument(mut self, name: &'static str, schema: Value) -> Self {
        self.extra_arguments.push((name, schema));
        self
    }

    /// Adds a `format` argument that takes `markdown` or `json`.
    pub fn with_format(self) -> Self {
        self.with_formats(&["markdown", "json"], "Default markdown")
    }

    /// Adds a `format` argument that takes one of `names`.
    pub fn with_formats(self, names: &[&str], description: &str) -> Self {
        let schema = json!({"type": "string", "enum": names, "description": description});
        self.with_argument("format", schema)
    }

    /// Adds a `cwd` argument, which names the project folder that the call is about.
    pub fn with_cwd(self) -> Self {
        let description = "A worktree or repository";
        self.with_argument("cwd", json!({"type": "string", "description": description}))
    }

    /// Makes each call pause the job that serves the session's tickets before its handler runs.
    pub fn taking_over_from_tickets(self) -> Self {
        Self { takes_over_from_tickets: true, ..self }
    }

    /// Returns true for a `brainstorm*` tool, which refuses unknown arguments. The other tools come
    /// from older servers, and accept whatever arguments those did.
    pub(super) fn is_brainstorm_tool(&self) -> bool {
        self.name.starts_with("brainstorm")
    }

    /// Returns the tool's input schema: the derived one, with the extra arguments set in it.
    pub(super) fn schema(&self) -> &Value {
        self.schema.get_or_init(|| {
            let mut schema = Value::Object((self.derive_schema)());
            for (name, argument) in &self.extra_arguments {
                schema["properties"][name] = argument.clone();
            }
            schema
        })
    }

    /// Declares other side effects than those that the tool gets by default from its pace.
    pub fn with_effects(self, effects: Effects) -> Self {
        Self { effects, ..self }
    }

    /// Returns the tool's entry in `tools/list`, with only the arguments that `is_allowed` accepts.
    pub fn listing(&self, is_allowed: impl Fn(&str) -> bool) -> rmcp::model::Tool {
        let Effects { read_only, destructive, open_world } = self.effects;
        // A hint that equals the protocol's default is left out, since every byte is sent to the
        // model.
        let mut annotations = ToolAnnotations::new().read_only(read_only).destructive(destructive);
        annotations.open_world_hint = if open_world { None } else { Some(false) };

        let mut schema = self.schema().as_object().expect("a schema is an object").clone();
        if let Value::Object(arguments) = &mut schema["properties"] {
            arguments.retain(|name, _| is_allowed(name));
        }
        rmcp::model::Tool::new(self.name, self.description, schema).with_annotations(annotations)
    }
}
