//! A test double for the host, so that an adapter can be tested with plain `cargo test`.
//!
//! Script what the provider does, call the adapter, then look at what it sent. The double checks
//! paths and headers with the host's own code. Like the host, it also refuses a redirect, a fifth
//! request and a second spawn, and keeps no more than 1 KiB of notes.
//!
//! ```
//! use brainstorm_sdk::testing::{Host, Reply};
//! use brainstorm_sdk::{FailureKind, http, json};
//!
//! let slow_down = Reply::json(429, &json!({"error": "Slow down"})).header("retry-after", "2");
//! let _host = Host::new().reply(slow_down);
//! let failure = http::get("/models")?.error_for_status().err().unwrap();
//! assert_eq!((failure.kind, failure.retry_after_ms), (FailureKind::RateLimit, Some(2000)));
//! # Ok::<(), brainstorm_sdk::Failure>(())
//! ```

pub(crate) mod imports;
mod script;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;

pub use script::{Reply, Run, Sent, Spawned};

use crate::http::REQUESTS_MADE;
use crate::manifest::{Defaults, Manifest};
use crate::{Adapter, Answer, Failure, Message, Request, Role, Usage, Value, json};

/// The script that a test has set up, and the record of what the adapter has done.
#[derive(Default)]
struct State {
    // The script. Replies and runs are used up in order.
    replies: VecDeque<Result<Reply, Failure>>,
    runs: VecDeque<Result<Run, Failure>>,
    probes: HashMap<String, Run>,

    // The record, which the methods of `Host` return.
    sent: Vec<Sent>,
    spawned: Vec<Spawned>,
    spent: Vec<Usage>,
    progress: (u64, u64),
    texts: Vec<(String, bool)>,

    /// The notes that `call::remember` has saved.
    notes: HashMap<String, String>,
    call: CallState,
}

/// The part of the state that is reset for each call of the adapter.
#[derive(Default)]
struct CallState {
    /// `None` if the test uses the imports directly, without calling an adapter.
    manifest: Option<Manifest>,
    spawns: usize,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

/// A handle to the test double that serves this thread's imports.
///
/// The double's state is thread-local, so creating a new `Host` resets it.
#[must_use]
pub struct Host(PhantomData<*const ()>);

impl Default for Host {
    fn default() -> Self {
        Self::new()
    }
}

impl Host {
    /// Creates a host with an empty script. An import that finds nothing left in the script panics.
    pub fn new() -> Self {
        STATE.take();
        REQUESTS_MADE.set(0);
        Self(PhantomData)
    }

    /// Queues the reply to the next HTTP request.
    pub fn reply(self, reply: Reply) -> Self {
        STATE.with_borrow_mut(|state| state.replies.push_back(Ok(reply)));
        self
    }

    /// Queues a failure for the next HTTP request, in place of a reply.
    pub fn fail_send(self, failure: Failure) -> Self {
        STATE.with_borrow_mut(|state| state.replies.push_back(Err(failure)));
        self
    }

    /// Queues what the next spawned command does.
    pub fn run(self, run: Run) -> Self {
        STATE.with_borrow_mut(|state| state.runs.push_back(Ok(run)));
        self
    }

    /// Makes the next command fail to start.
    pub fn fail_spawn(self, failure: Failure) -> Self {
        STATE.with_borrow_mut(|state| state.runs.push_back(Err(failure)));
        self
    }

    /// Sets what a probe prints. Other probes are denied.
    pub fn probe(self, name: &str, run: Run) -> Self {
        STATE.with_borrow_mut(|state| state.probes.insert(name.to_owned(), run));
        self
    }

    /// Calls [`Adapter::complete`] under the adapter's manifest. The manifest's defaults fill in
    /// the base URL and options that `request` lacks. Notes are kept from call to call.
    ///
    /// # Panics
    /// If the manifest is not valid.
    pub fn complete<A: Adapter>(&self, request: &Request) -> Result<Answer, Failure> {
        let defaults = begin_call::<A>();
        let mut options = defaults.options.filter(Value::is_object).unwrap_or_else(|| json!({}));
        for (key, value) in request.options().as_object().into_iter().flatten() {
            options[key] = value.clone();
        }
        let base_url = request.base_url.clone().or(defaults.base_url);
        A::complete(&Request { base_url, options: options.to_string(), ..request.clone() })
    }

    /// Calls [`Adapter::list_models`] under the adapter's manifest.
    pub fn list_models<A: Adapter>(
        &self,
        base_url: Option<&str>,
        options: &Value,
    ) -> Result<Vec<String>, Failure> {
        begin_call::<A>();
        A::list_models(base_url, options)
    }

    /// Returns every HTTP request that the adapter has sent.
    pub fn sent(&self) -> Vec<Sent> {
        STATE.with_borrow(|state| state.sent.clone())
    }

    /// Returns every command that the adapter has spawned.
    pub fn spawned(&self) -> Vec<Spawned> {
        STATE.with_borrow(|state| state.spawned.clone())
    }

    /// Returns every usage that the adapter has reported.
    pub fn spent(&self) -> Vec<Usage> {
        STATE.with_borrow(|state| state.spent.clone())
    }

    /// Returns each piece of live text that the adapter has sent, and whether it replaced the
    /// earlier pieces.
    pub fn texts(&self) -> Vec<(String, bool)> {
        STATE.with_borrow(|state| state.texts.clone())
    }

    /// Returns the last progress that the adapter reported: bytes of answer, and bytes of
    /// reasoning.
    pub fn progress(&self) -> (u64, u64) {
        STATE.with_borrow(|state| state.progress)
    }
}

/// Builds the request that the host would make for a conversation's next turn: the messages of
/// `request`, then its `answer` with that answer's memo, then `question`.
pub fn next_turn(request: &Request, answer: &Answer, question: &str) -> Request {
    let mut options = request.options();

    // The `memos` option has one item for each message.
    let mut memos = crate::wire::items(&options["memos"]).to_vec();
    memos.resize(request.messages.len(), Value::Null);
    memos.push(crate::parse_or_null(&answer.extra)["memo"].clone());
    memos.push(Value::Null);
    options["memos"] = memos.into();
    // Workarounds last for one turn only.
    options["workarounds"] = Value::Null;

    let mut next = Request { options: options.to_string(), ..request.clone() };
    next.messages.push(Message::new(Role::Assistant, &answer.text));
    next.messages.push(Message::new(Role::User, question));
    next
}

/// Builds the request with which the host would retry `request`, after a `failure` that asked for a
/// workaround with [`Failure::retry_with`].
///
/// # Panics
/// If the failure asked for no workaround.
pub fn next_try(request: &Request, failure: &Failure) -> Request {
    let workaround = crate::parse_or_null(&failure.extra)["workaround"].clone();
    assert!(workaround.is_string(), "no workaround was asked for: {failure:?}");

    let mut options = request.options();
    let mut workarounds = crate::wire::items(&options["workarounds"]).to_vec();
    workarounds.push(workaround);
    options["workarounds"] = workarounds.into();
    Request { options: options.to_string(), ..request.clone() }
}

/// Starts a new call of adapter `A`: resets the counts of requests and spawns, and puts the
/// adapter's manifest in force. Returns the manifest's defaults.
fn begin_call<A: Adapter>() -> Defaults {
    let manifest: Manifest =
        serde_json::from_str(&A::describe()).expect("the manifest is not valid");
    let defaults = manifest.defaults.clone();
    REQUESTS_MADE.set(0);
    let call = CallState { manifest: Some(manifest), spawns: 0 };
    STATE.with_borrow_mut(|state| state.call = call);
    defaults
}
