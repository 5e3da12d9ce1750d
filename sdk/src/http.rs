//! Sends HTTP requests through the host, to the manifest's routes under the provider's base URL.
//!
//! The host adds the key and follows no redirect. One call may send [`MAX_REQUESTS`] requests.

use std::cell::Cell;
use std::io;

use serde::Serialize;

pub use crate::bindings::brainstorm::provider::http::Event;
use crate::imports::http as host;
use crate::wire::errors;
use crate::{Failure, FailureKind, Value};

/// How many requests the host allows one call.
pub const MAX_REQUESTS: usize = 4;

/// The `content-type` header for a JSON body.
pub const JSON: (&str, &str) = ("content-type", "application/json");

thread_local! {
/// The number of requests that this call has made. Each call runs in a new instance, and so starts
/// at zero.
    pub(crate) static REQUESTS_MADE: Cell<usize> = const { Cell::new(0) };
}

/// Returns how many more requests the host allows this call.
pub fn requests_left() -> usize {
    MAX_REQUESTS.saturating_sub(REQUESTS_MADE.get())
}

/// Sends a request. `path` starts with `/` and may have a query.
///
/// An error status is still `Ok`: see [`Response::error_for_status`]. A redirect is a failure.
pub fn send(
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Result<Response, Failure> {
    REQUESTS_MADE.set(REQUESTS_MADE.get() + 1);
    host::send(method, path, &owned_headers(headers), body).map(Response)
}

fn owned_headers(headers: &[(&str, &str)]) -> Vec<(String, String)> {
    headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// A request body that the host collects as it is written.
///
/// A component's memory never shrinks, so a whole body in it would be held until the model has
/// answered. Each write is a call to the host, so wrap this in a [`BufWriter`](io::BufWriter).
pub struct Upload(host::Upload);

impl Default for Upload {
    fn default() -> Self {
        Self(host::Upload::new())
    }
}

impl Upload {
    /// Sends a request as [`send`] does, with the bytes written so far as its body.
    pub fn send(
        self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
    ) -> Result<Response, Failure> {
        REQUESTS_MADE.set(REQUESTS_MADE.get() + 1);
        host::send_upload(method, path, &owned_headers(headers), self.0).map(Response)
    }
}

impl io::Write for Upload {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.0.write(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends a `GET`.
pub fn get(path: &str) -> Result<Response, Failure> {
    send("GET", path, &[], &[])
}

/// Sends a `POST` with a JSON body.
pub fn post_json(path: &str, body: &impl Serialize) -> Result<Response, Failure> {
    let body = serde_json::to_vec(body)
        .map_err(|error| Failure::new(FailureKind::BadRequest, error.to_string()))?;
    send("POST", path, &[JSON], &body)
}

/// Percent-encodes text so that it stays one path segment or one query value.
///
/// The host accepts an encoded slash in a path segment only on a route with
/// [`encoded_slashes`](crate::manifest::Route::encoded_slashes). It never accepts an encoded `\`,
/// `%`, `;`, `?` or `#` there.
///
/// ```
/// assert_eq!(brainstorm_sdk::http::escape("llama3:8b q4"), "llama3%3A8b%20q4");
/// ```
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped.push_str(&format!("%{byte:02X}"));
        }
    }
    escaped
}

/// Returns true if the host name of `base_url` is `domain` or one of its subdomains.
///
/// ```
/// use brainstorm_sdk::http::is_on;
/// assert!(is_on(Some("https://eu.api.openai.com/v1"), "api.openai.com"));
/// assert!(!is_on(Some("https://gateway.example/api.openai.com"), "api.openai.com"));
/// ```
pub fn is_on(base_url: Option<&str>, domain: &str) -> bool {
    let after_scheme = base_url.and_then(|url| url.split_once("://")).map_or("", |(_, rest)| rest);
    let host = after_scheme.split(['/', ':']).next().unwrap_or_default().to_ascii_lowercase();
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// An HTTP response whose body has not been read yet. Use only one of the ways to read the body.
pub struct Response(host::Response);

impl Response {
    /// Returns the HTTP status code.
    pub fn status(&self) -> u16 {
        self.0.status()
    }

    /// Returns the value of a header, or `None` if the response lacks it.
    pub fn header(&self, name: &str) -> Option<String> {
        self.0.header(name)
    }

    /// Returns the delay that the `retry-after-ms` or `Retry-After` header asks for, if any.
    pub fn retry_after_ms(&self) -> Option<u64> {
        self.0.retry_after_ms()
    }

    /// Returns true if the content type says that the body is server-sent events.
    pub fn is_event_stream(&self) -> bool {
        self.header("content-type")
            .is_some_and(|media| media.to_ascii_lowercase().contains("text/event-stream"))
    }

    /// Turns any status but 2xx into a failure of the right kind, with the provider's words.
    pub fn error_for_status(self) -> Result<Self, Failure> {
        errors::check_status(self, &Value::Null)
    }

    /// Reads the whole body as text.
    pub fn text(self) -> Result<String, Failure> {
        self.0.text()
    }

    /// Reads the whole body as JSON. Fails with `BadReply` if it is not JSON, and with the
    /// provider's error if the JSON holds an error object.
    pub fn json(self) -> Result<Value, Failure> {
        let text = self.text()?;
        let reply = serde_json::from_str(&text).map_err(|_| errors::unreadable(&text))?;
        errors::check_reply(&reply, &Value::Null)?;
        Ok(reply)
    }

    /// Iterates over the body's server-sent events as they arrive. Comment lines are skipped.
    pub fn events(self) -> impl Iterator<Item = Result<Event, Failure>> {
        crate::flatten_batches(move || self.0.next_events())
    }

    /// Waits for the next bytes of the body. An empty result means that the body has ended.
    pub fn next_chunk(&self) -> Result<Vec<u8>, Failure> {
        self.0.next_chunk()
    }

    /// Iterates over the body's lines as they arrive, without their line endings. Use this for
    /// newline-delimited JSON.
    pub fn lines(self) -> impl Iterator<Item = Result<String, Failure>> {
        let mut pending = Vec::new();
        crate::flatten_batches(move || {
            // Read until `pending` holds at least one complete line, or the body ends.
            let complete_len = loop {
                let chunk = self.next_chunk()?;
                if chunk.is_empty() {
                    break pending.len();
                }
                let chunk_start = pending.len();
                pending.extend_from_slice(&chunk);
                if let Some(newline) = chunk.iter().rposition(|&byte| byte == b'\n') {
                    break chunk_start + newline + 1;
                }
            };

            let complete = String::from_utf8_lossy(&pending[..complete_len]);
            let lines = complete.lines().map(String::from).collect();
            pending.drain(..complete_len);
            Ok(lines)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Host, Reply};

    #[test]
    fn lines_are_whole_however_the_chunks_fall() {
        let _host = Host::new().reply(Reply::text(200, "思考思考思考\r\n\na\nb\nno ending"));
        let lines: Result<Vec<_>, _> = super::get("/").unwrap().lines().collect();
        assert_eq!(lines.unwrap(), ["思考思考思考", "", "a", "b", "no ending"]);
    }
}
