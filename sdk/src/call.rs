//! Hands the host what must outlive an adapter call: token usage, progress and notes on the model.
//!
//! Each call runs in a new instance of the component, so an adapter can keep nothing by itself.

use crate::Usage;
use crate::imports::call as host;

/// Reports the tokens that one request used.
///
/// Call this for failed requests too. Don't call it if the provider gave no counts: the cost is
/// then unknown, not zero.
pub fn spent(usage: Usage) {
    host::spent(usage);
}

/// Reports how many bytes of answer and of reasoning have arrived so far in the current reply.
pub fn progress(answer_bytes: usize, reasoning_bytes: usize) {
    host::progress(answer_bytes as u64, reasoning_bytes as u64);
}

/// Sends the next piece of the answer to the host, for a terminal to show as it arrives.
///
/// With `replaces`, the host discards the earlier pieces. Returns false if nobody is watching, so
/// the adapter can skip further pieces. [`Draft`](crate::wire::Draft) calls this by itself.
pub fn text(piece: &str, replaces: bool) -> bool {
    host::text(piece, replaces)
}

/// Returns the note that an earlier call to this provider and model saved with [`remember`], or
/// `None` if there is none under `key`.
pub fn recall(key: &str) -> Option<String> {
    host::recall(key)
}

/// Saves a note for later calls to this provider and model. The host keeps the notes in memory
/// only, and no more than 1 KiB in all.
pub fn remember(key: &str, value: &str) {
    host::remember(key, value);
}
