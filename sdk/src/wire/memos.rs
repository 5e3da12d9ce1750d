//! Tracks a call's memos: the data that a provider wants back with its earlier answers, such as
//! their signed reasoning.
//!
//! The host keeps each memo as a string that it never reads. Here that string holds JSON. If the
//! provider rejects a request that has memos, they are withdrawn and the request is sent without
//! them.

use super::{has_workaround, items, text};
use crate::{Answer, Failure, FailureKind, Message, Value};

/// The workaround that leaves the memos out of the host's next call.
pub const WITHOUT_MEMOS: &str = "without-memos";
/// The ending of the host's message for a reply that passed a size limit.
const HOST_STOPPED: &str = "and was stopped.";
const WITHDRAWN_NOTE: &str = "The provider didn't take its earlier reasoning back, so this answer had only \
                       the text of the earlier ones.";

/// The memos of a conversation's earlier answers, and whether the next request includes them.
pub struct Memos {
    /// One memo for each message, or null where it has none. Empty if memos are turned off.
    earlier: Vec<Value>,
    /// False if the `keep_reasoning` option turns memos off.
    is_enabled: bool,
    state: MemoState,
}

#[derive(PartialEq)]
enum MemoState {
    /// The memos are sent, as they are at first.
    Sent,
    /// The memos are left out, after a failure with this message. The message is empty if the
    /// failure was in an earlier call.
    Withdrawn(String),
    /// The memos are sent again, since the request failed in the same way without them.
    Restored,
}

impl Memos {
    /// Parses the host's `memos` option. The memos start as withdrawn if an earlier call of this
    /// turn asked for the `WITHOUT_MEMOS` workaround.
    pub fn new(options: &Value) -> Self {
        let is_enabled = options["keep_reasoning"] != false;
        let given = if is_enabled { items(&options["memos"]) } else { &[] };
        let earlier = given.iter().map(|memo| crate::parse_or_null(text(memo))).collect();
        let were_refused = has_workaround(options, WITHOUT_MEMOS);
        let state =
            if were_refused { MemoState::Withdrawn(String::new()) } else { MemoState::Sent };
        Self { earlier, is_enabled, state }
    }

    /// Pairs each message with the memo to send with it, or with null if there is none to send.
    pub fn pair_with<'a>(&'a self, messages: &'a [Message]) -> Vec<(&'a Message, &'a Value)> {
        let memos = self.to_send().iter().chain(std::iter::repeat(&Value::Null));
        messages.iter().zip(memos).collect()
    }

    /// Returns the memos for the next request, which are none while they are withdrawn.
    fn to_send(&self) -> &[Value] {
        if self.are_withdrawn() { &[] } else { &self.earlier }
    }

    fn are_withdrawn(&self) -> bool {
        matches!(self.state, MemoState::Withdrawn(_))
    }

    /// Returns true if the memos were withdrawn and then put back, because leaving them out didn't
    /// help.
    pub fn were_restored(&self) -> bool {
        self.state == MemoState::Restored
    }

    /// Returns true if sending the request without its memos might cure `failure`: the request had
    /// memos, and the provider found it invalid or too long.
    ///
    /// A memo's signature can stop being valid, and reasoning fills the context window. Providers
    /// word both in many ways, so only a request without the memos can tell.
    pub fn may_help_to_withdraw(&self, failure: &Failure) -> bool {
        let is_rejection = matches!(failure.kind, FailureKind::BadRequest | FailureKind::TooLong);
        // The host's limit on the size of a reply gives `TooLong` too, but says nothing of the
        // request.
        let is_reply_too_long = failure.status.is_none() && failure.message.ends_with(HOST_STOPPED);
        let has_memos = self.to_send().iter().any(|memo| !memo.is_null());
        is_rejection && !is_reply_too_long && has_memos
    }

    /// Leaves the memos out of this call's next requests, because of `failure`.
    pub fn withdraw(&mut self, failure: &Failure) {
        self.state = MemoState::Withdrawn(failure.message.clone());
    }

    /// Sends the memos again if `failure` repeats the one for which they were withdrawn, which
    /// shows that they were not its cause.
    pub fn restore_if_repeated(&mut self, failure: &Failure) {
        if matches!(&self.state, MemoState::Withdrawn(message) if *message == failure.message) {
            self.state = MemoState::Restored;
        }
    }

    /// Attaches the new `memo` to its answer, and adds a note for the user if the earlier memos
    /// were left out.
    pub fn attach_to(&self, mut answer: Answer, memo: &Value) -> Answer {
        if self.are_withdrawn() {
            answer = answer.with_note(WITHDRAWN_NOTE);
        }
        if self.is_enabled && !memo.is_null() {
            answer = answer.with_memo(&memo.to_string());
        }
        answer
    }
}
