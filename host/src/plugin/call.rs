//! Calls an adapter's exports. Each call gets a new instance in a store of its own, under limits of
//! time, CPU and memory. Dropping the future ends the call.

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::chat::{Message, Prompt, Role, Usage};
use wasmtime::{Store, Trap, UpdateDeadline};

use super::bindings::{Adapter, AdapterPre, types};
use super::cpu::Ticker;
use super::guest::{Guest, OnProgress, OnText, check_answer_size};
use super::{AdapterAnswer, AdapterGrant, AdapterNotes};
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, MIB};
use crate::secret::{scrub, scrubbed};
use crate::text::{decode, shorten};

/// The most bytes that a guest may pass to the host at once. That is enough for the largest
/// request, with its escapes.
pub(super) const HANDOVER_BYTES: usize = 64 * MIB;
const MAX_HANDLES: usize = 1024;
/// The timeout for `describe`. The CPU budget is not enough, since a guest can sleep through WASI.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);

/// A compiled and linked adapter, which can be called any number of times.
#[derive(Clone)]
pub struct CompiledAdapter {
    pub(super) pre: AdapterPre<Guest>,
    pub(super) ticker: Arc<Ticker>,
}

/// What a call of an adapter needs besides the prompt: its provider's grant and options, the model,
/// and where to report progress.
#[derive(Clone, Default)]
pub struct CallContext {
    pub grant: Arc<AdapterGrant>,
    /// `None` lets a CLI use the model that it is configured with.
    pub model: Option<String>,
    /// The provider's options, as the text of a JSON object.
    pub options: String,
    pub notes: AdapterNotes,
    pub on_progress: Option<OnProgress>,
    pub on_text: Option<OnText>,
}

/// The result of one call of an adapter, with what it may have cost.
pub struct CallOutcome<T> {
    pub result: Result<T, Failure>,
    /// One entry for each request that reported usage, failed ones too.
    pub spent: Vec<Usage>,
    /// True if the provider answered the last request with a 2xx status, and so may bill it even if
    /// the
    /// call failed.
    pub was_accepted: bool,
}

impl CompiledAdapter {
    /// Asks the adapter for its manifest's JSON. The call has an empty grant, so it can reach
    /// nothing.
    pub async fn describe(&self) -> Result<String, Failure> {
        let describe = async |adapter: Adapter, store: &mut Store<Guest>| {
            adapter.call_describe(store).await.map(Ok)
        };
        self.run(Guest::new(Arc::default()), DESCRIBE_TIMEOUT, describe).await.result
    }

    /// Asks the adapter for the provider's model ids. An empty list means that the adapter cannot
    /// tell.
    pub async fn list_models(
        &self,
        call: &CallContext,
        timeout: Duration,
    ) -> Result<Vec<String>, Failure> {
        let base_url = call.base_url();
        let list = async |adapter: Adapter, store: &mut Store<Guest>| {
            adapter.call_list_models(store, base_url.as_deref(), &call.options).await
        };
        let models = self.run(call.guest(), timeout, list).await.result?;
        Ok(models.into_iter().map(scrubbed).collect())
    }

    /// Asks the model for one answer to `prompt`. This makes one call of the adapter, and doesn't
    /// retry.
    pub async fn complete(
        &self,
        call: &CallContext,
        prompt: &Prompt,
        timeout: Duration,
    ) -> CallOutcome<AdapterAnswer> {
        let base_url = call.base_url();
        // The WIT's messages borrow their lists of attachments, so those are built first.
        let attachments: Vec<_> = prompt.messages.iter().map(wit_attachments).collect();
        let messages: Vec<_> = (prompt.messages.iter().zip(&attachments))
            .map(|(message, attachments)| wit_message(message, attachments))
            .collect();
        let request = types::Request {
            model: call.model.as_deref(),
            base_url: base_url.as_deref(),
            system: &prompt.system,
            messages: &messages,
            max_output_tokens: prompt.max_output_tokens,
            temperature: prompt.temperature,
            effort: prompt.effort.as_deref(),
            answer_schema: prompt.answer_schema.as_deref(),
            options: &call.options,
        };

        let mut guest = call.guest();
        guest.access = prompt.access.clone();
        let complete = async |adapter: Adapter, store: &mut Store<Guest>| {
            adapter.call_complete(store, request).await
        };
        let CallOutcome { result, spent, was_accepted } = self.run(guest, timeout, complete).await;

        let result = result.and_then(|answer| {
            check_answer_size(answer.text.len() as u64)?;
            Ok(answer.into())
        });
        CallOutcome { result, spent, was_accepted }
    }

    /// Instantiates the adapter with the state `guest`, and runs `export` on it. A timeout, an
    /// exceeded
    /// limit, a crash and the adapter's own failure all become the outcome's failure.
    async fn run<T>(
        &self,
        guest: Guest,
        timeout: Duration,
        export: impl AsyncFnOnce(
            Adapter,
            &mut Store<Guest>,
        ) -> wasmtime::Result<Result<T, types::Failure>>,
    ) -> CallOutcome<T> {
        let mut store = self.limited_store(guest);
        let running = async {
            let adapter = self.pre.instantiate_async(&mut store).await?;
            export(adapter, &mut store).await
        };
        let ended = tokio::time::timeout(timeout, self.ticker.with_cpu_budget(running)).await;

        let guest = store.data_mut();
        let result = match ended {
            Err(_) => Err(Failure::new(FailureKind::Timeout, "The adapter timed out.")),
            Ok(Err(over_budget)) => Err(over_budget),
            Ok(Ok(Err(trap))) => Err(explain_trap(trap, guest)),
            Ok(Ok(Ok(Err(reported)))) => {
                let failure = with_url(reported.into(), guest);
                Err(guest.explain_denial(failure))
            }
            Ok(Ok(Ok(Ok(value)))) => Ok(value),
        };
        let was_accepted = matches!(guest.last_response, Some((200..300, _)));
        CallOutcome { result, spent: std::mem::take(&mut guest.spent), was_accepted }
    }

    /// Creates the store for one call, with its limits on memory and handles. The guest is made to
    /// yield at each tick of the `Ticker`.
    fn limited_store(&self, guest: Guest) -> Store<Guest> {
        let mut store = Store::new(self.pre.engine(), guest);
        store.limiter(|guest| &mut guest.limiter);
        store.set_hostcall_fuel(HANDOVER_BYTES);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_epoch_deadline(1);
        // Tokio's own yield lets sockets and timers run before a busy guest goes on.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}

impl CallContext {
    /// Returns the base URL as an adapter may see it: without its query, and with secrets masked.
    /// Returns `None` if the provider has no HTTP grant.
    fn base_url(&self) -> Option<String> {
        self.grant.http.as_ref().map(|http| scrubbed(http.base_url.to_string()))
    }

    /// Creates the state for a new instance of the adapter.
    fn guest(&self) -> Guest {
        let mut guest = Guest::new(self.grant.clone());
        guest.model = self.model.clone();
        guest.notes = self.notes.clone();
        guest.on_progress = self.on_progress.clone();
        guest.on_text = self.on_text.clone();
        guest
    }
}

/// Borrows a message's attachments as the WIT's type.
fn wit_attachments(message: &Message) -> Vec<types::Attachment<'_>> {
    let files = message.attachments.iter();
    files
        .map(|file| types::Attachment {
            name: &file.name,
            media_type: &file.media_type,
            data: &file.data,
        })
        .collect()
}

/// Borrows a message as the WIT's type, with its already converted `attachments`.
fn wit_message<'a>(
    message: &'a Message,
    attachments: &'a [types::Attachment<'a>],
) -> types::Message<'a> {
    let role = match message.role {
        Role::User => types::Role::User,
        Role::Assistant => types::Role::Assistant,
    };
    types::Message { role, text: &message.text, attachments }
}

/// Adds the URL that was tried to the failure's message, if the last response was a 404 or 405.
/// That is as often a wrong base URL as a wrong model.
fn with_url(mut failure: Failure, guest: &Guest) -> Failure {
    if let Some((404 | 405, url)) = &guest.last_response {
        failure.message = format!("{} (URL tried: {})", failure.message, scrub(url));
    }
    failure
}

/// Converts the error that stopped a guest to a failure for the user. If the host stopped it with a
/// failure, as at a limit, that failure is returned. For a crash, the message quotes the guest's
/// stderr.
fn explain_trap(error: wasmtime::Error, guest: &Guest) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }

    let cause = error.root_cause().to_string();
    let message = match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => {
            "The adapter overflowed its call stack, and was stopped.".into()
        }
        // The guest used up the "hostcall fuel", which is `HANDOVER_BYTES`. Wasmtime has no type
        // for this
        // error.
        None if cause.contains("fuel") => format!(
            "The adapter handed over more than the limit of {} at once, and was stopped.",
            limits::size(HANDOVER_BYTES)
        ),
        _ => {
            let stderr = guest.stderr.contents();
            format!(
                "The adapter crashed ({cause}). {}",
                shorten(&scrub(decode(&stderr).trim()), 1000)
            )
        }
    };
    Failure::new(FailureKind::Other, message.trim_end())
}
