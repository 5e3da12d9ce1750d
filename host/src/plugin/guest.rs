//! The host's state for one running instance of an adapter (a guest), and the `call` import,
//! through which the guest reports usage, progress and notes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use brainstorm_core::chat::{Access, Usage};
use parking_lot::Mutex;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::bindings::{call, types};
use super::limiter::MemoryLimiter;
use crate::failure::{Failure, FailureKind};
use crate::secret::StreamScrubber;
use crate::{http, limits, process};

/// This much of a guest's stderr is enough to keep a panic's message.
const STDERR_BYTES: usize = 4096;
const MAX_RESOURCES: usize = 1024;
const MAX_RANDOM_BYTES: u64 = 64 * 1024;
/// The most usage reports in one call. That is more than an honest adapter makes.
const MAX_USAGE_REPORTS: usize = 64;

/// All that one provider's adapter may do. The default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct AdapterGrant {
    pub http: Option<http::HttpGrant>,
    pub process: Option<process::ProcessGrant>,
}

/// The notes that an adapter keeps between calls to one provider, such as which fields a model
/// rejects. They are held by model and then by key, in memory only. Clones share the same notes.
#[derive(Clone, Default)]
pub struct AdapterNotes(Arc<Mutex<HashMap<String, BTreeMap<String, String>>>>);

/// A callback that gets the bytes of answer and of reasoning that have been read so far.
pub type OnProgress = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A callback that gets each piece of the answer as it arrives, and whether it replaces the earlier
/// pieces.
pub type OnText = Arc<dyn Fn(&str, bool) + Send + Sync>;

/// The data in one call's Wasmtime store. All of the adapter's imports are implemented on this
/// type.
pub struct Guest {
    pub grant: Arc<AdapterGrant>,
    pub model: Option<String>,
    /// What a CLI that this call starts may do with the user's project.
    pub access: Access,
    pub notes: AdapterNotes,
    pub on_progress: Option<OnProgress>,
    pub on_text: Option<OnText>,
    /// Masks secrets in the live text, where a key may be split between two pieces.
    scrubber: StreamScrubber,
    /// The usage that the guest has reported.
    pub spent: Vec<Usage>,
    /// The number of HTTP requests that the guest has asked for, denied ones too.
    pub requests: u32,
    /// The total size of the guest's uploads that are not sent yet.
    pub upload_bytes: usize,
    /// The number of programs that the guest has asked to start, denied ones too.
    pub spawns: u32,
    /// What the latest program wrote to stderr. `None` until one has been started.
    pub program_stderr: Option<String>,
    /// The status and URL of the latest HTTP response.
    pub last_response: Option<(u16, String)>,
    /// The responses, uploads and child processes to which the guest has handles.
    pub table: ResourceTable,
    pub limiter: MemoryLimiter,
    /// The guest's own stderr, which is quoted if it crashes.
    pub stderr: MemoryOutputPipe,
    /// The WASI context. It is made on first use, since Rust guests never call WASI.
    wasi: Option<WasiCtx>,
}

impl Guest {
    pub fn new(grant: Arc<AdapterGrant>) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Self {
            grant,
            model: None,
            access: Access::default(),
            notes: AdapterNotes::default(),
            on_progress: None,
            on_text: None,
            scrubber: StreamScrubber::default(),
            spent: Vec::new(),
            requests: 0,
            upload_bytes: 0,
            spawns: 0,
            program_stderr: None,
            last_response: None,
            table,
            limiter: MemoryLimiter::default(),
            stderr: MemoryOutputPipe::new(STDERR_BYTES),
            wasi: None,
        }
    }

    /// Returns the key of this call's notes: the model's name, or `""` if there is none.
    fn model_key(&self) -> &str {
        self.model.as_deref().unwrap_or_default()
    }
}

/// Gives the guest a WASI with no files, sockets, variables or stdout. WASI is linked only so that
/// guests from other toolchains can load.
impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.get_or_insert_with(|| {
            WasiCtx::builder()
                .stderr(self.stderr.clone())
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false)
                .max_random_size(MAX_RANDOM_BYTES)
                .build()
        });
        WasiCtxView { ctx, table: &mut self.table }
    }
}

/// Fails with `TooLong` if an answer of this many bytes is over the limit.
pub fn check_answer_size(bytes: u64) -> Result<(), Failure> {
    if bytes <= limits::ANSWER_BYTES as u64 {
        return Ok(());
    }
    let limit = limits::size(limits::ANSWER_BYTES);
    // The SDK recognizes this failure by the message's ending.
    let message = format!("The answer passed the limit of {limit} of text, and was stopped.");
    Err(Failure::new(FailureKind::TooLong, message))
}

impl types::Host for Guest {}

// An `Err` from these functions traps, which ends the guest's call.
impl call::Host for Guest {
    /// Records the usage of one request. Stops a guest that reports far more often than it can
    /// send.
    async fn spent(&mut self, usage: types::Usage) -> wasmtime::Result<()> {
        if self.spent.len() == MAX_USAGE_REPORTS {
            let message = "The adapter reported usage for requests that it never made.";
            return Err(Failure::denied(message).into());
        }
        self.spent.push(usage.into());
        Ok(())
    }

    /// Passes the guest's progress to `on_progress`. Stops a guest whose answer is over the size
    /// limit.
    async fn progress(&mut self, answer_bytes: u64, reasoning_bytes: u64) -> wasmtime::Result<()> {
        check_answer_size(answer_bytes)?;
        if let Some(callback) = &self.on_progress {
            callback(answer_bytes, reasoning_bytes);
        }
        Ok(())
    }

    /// Passes a piece of live text to `on_text`, with secrets masked. Returns false if nobody is
    /// watching.
    async fn text(&mut self, piece: String, replaces: bool) -> wasmtime::Result<bool> {
        let Some(callback) = &self.on_text else { return Ok(false) };
        check_answer_size(piece.len() as u64)?;
        if replaces {
            self.scrubber = StreamScrubber::default();
        }
        let scrubbed = self.scrubber.push(piece.as_bytes());
        callback(&String::from_utf8_lossy(&scrubbed), replaces);
        Ok(true)
    }

    /// Returns the note under `key` for this call's model.
    async fn recall(&mut self, key: String) -> wasmtime::Result<Option<String>> {
        let notes = self.notes.0.lock();
        Ok(notes.get(self.model_key()).and_then(|notes| notes.get(&key)).cloned())
    }

    /// Replaces the note under `key` for this call's model. If the model's notes would then pass
    /// their
    /// size limit, the old note is removed and the new one is not kept.
    async fn remember(&mut self, key: String, value: String) -> wasmtime::Result<()> {
        let mut notes = self.notes.0.lock();
        let notes = notes.entry(self.model_key().to_owned()).or_default();
        notes.remove(&key);
        let used: usize = notes.iter().map(|(key, value)| key.len() + value.len()).sum();
        if used + key.len() + value.len() <= limits::GUEST_NOTES_BYTES {
            notes.insert(key, value);
        }
        Ok(())
    }
}
