//! Answers an MCP message that is too large to read with an error that says so.
//!
//! On stdio, `line_guard` cuts such a message off, and sends its envelope here: the top-level
//! fields, which hold the id to reply to.

use rmcp::RoleServer;
use rmcp::model::{ErrorData, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use tokio::sync::mpsc::UnboundedReceiver;

use super::line_guard::Envelope;
use crate::limits::{self, INPUT_BYTES, MESSAGE_BYTES};

/// Returns the error message for an oversized message, on stdio and over HTTP.
pub fn explanation() -> String {
    format!(
        "The message is over the limit of {} for one MCP message, so it was not read. Send less: one \
         call takes up to {} of text and files.",
        limits::size(MESSAGE_BYTES),
        limits::size(INPUT_BYTES)
    )
}

/// A transport that also answers the messages that were cut off before they reached it.
pub struct AnswerOversized<T> {
    pub inner: T,
    /// Receives the envelope of each message that was cut off.
    pub oversized: UnboundedReceiver<Envelope>,
}

/// The kind of JSON-RPC message that was cut off, which decides who is told of the error.
#[derive(Debug, PartialEq)]
enum MessageKind {
    /// A request from the client. The id is None if the envelope could not be read.
    Request(Option<RequestId>),
    /// The client's response to a request of ours.
    Response(RequestId),
    Notification,
}

impl MessageKind {
    /// Classifies a message by whether its envelope has an `id` and a `method`.
    fn of(envelope: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        struct Fields {
            id: Option<RequestId>,
            method: Option<String>,
        }
        match serde_json::from_slice(envelope).unwrap_or_default() {
            Fields { id: Some(id), method: None } => Self::Response(id),
            Fields { id: None, method: Some(_) } => Self::Notification,
            Fields { id, .. } => Self::Request(id),
        }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for AnswerOversized<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.inner.send(message)
    }

    /// Returns the next message from the client, and meanwhile deals with any that were cut off.
    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            let envelope = tokio::select! {
                biased;
                Some(envelope) = self.oversized.recv() => envelope,
                message = self.inner.receive() => return message,
            };
            let error = ErrorData::invalid_request(explanation(), None);
            match MessageKind::of(&envelope) {
                MessageKind::Request(id) => {
                    // rmcp may drop this future at any await, which would lose the reply.
                    tokio::spawn(self.inner.send(JsonRpcMessage::error(error, id)));
                }
                // Our own request gets the error as its response, so it doesn't wait for ever.
                MessageKind::Response(id) => return Some(JsonRpcMessage::error(error, Some(id))),
                MessageKind::Notification => tracing::warn!("{}", error.message),
            }
        }
    }

    fn close(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        self.inner.close()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_shows_who_waits_for_the_message() {
        let seven = || RequestId::Number(7);
        for (envelope, expected) in [
            (r#"{"id":7,"method":"ping","params":{}}"#, MessageKind::Request(Some(seven()))),
            (r#"{"method":"ping","params":{},"id":7}"#, MessageKind::Request(Some(seven()))),
            (
                r#"{"id":"a","method":"ping"}"#,
                MessageKind::Request(Some(RequestId::String("a".into()))),
            ),
            (r#"{"result":{},"id":7}"#, MessageKind::Response(seven())),
            (r#"{"method":"notifications/progress","params":{}}"#, MessageKind::Notification),
            ("not JSON", MessageKind::Request(None)),
        ] {
            assert_eq!(MessageKind::of(envelope.as_bytes()), expected, "{envelope}");
        }
    }
}
