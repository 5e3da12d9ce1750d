//! Reads a provider's response for an adapter, as text, chunks or server-sent events. The body is
//! limited in size, and scrubbed of keys as it is read.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use sse_stream::SseByteStream;

use super::error_lines::ErrorLines;
use crate::failure::{Failure, FailureKind};
use crate::limits;
use crate::net::client;
use crate::secret::{self, Key, StreamScrubber};

/// Events that have already arrived go to the adapter in one batch, until it has this many bytes.
const BATCH_BYTES: usize = 32 * 1024;
/// How long to wait for the end of a body that its adapter has finished with.
const DRAIN_TIME: Duration = Duration::from_millis(250);

type Chunks = BoxStream<'static, Result<Bytes, Failure>>;

/// A server-sent event.
pub struct ServerSentEvent {
    /// The event's type. It is empty if the stream gave none.
    pub name: String,
    pub data: String,
}

/// A provider's response, whose body is read on demand.
pub struct Response {
    pub status: u16,
    /// The request's URL, without its query.
    pub url: String,
    headers: HeaderMap,
    body: Body,
}

/// The state of a response's body.
enum Body {
    /// The body is read as bytes, or has not been read yet.
    Chunks(Chunks),
    /// The body is read as server-sent events, and can no longer be read in another way.
    Events(SseByteStream<Chunks>),
    /// The stream failed. The failure is reported once the events before it have been read.
    Failed(Failure),
}

impl Response {
    /// Wraps a response whose headers have come. Fails if it is a redirect, which is never
    /// followed.
    ///
    /// `url` is the request's, without its query. `key` is the one that the request carried, and
    /// gets
    /// extra masking in the body of an error.
    pub(super) fn new(
        mut reply: reqwest::Response,
        url: String,
        key: Option<&Key>,
    ) -> Result<Self, Failure> {
        let status = reply.status();
        let headers = std::mem::take(reply.headers_mut());
        if status.is_redirection() {
            return Err(redirect_failure(&url, status, &headers));
        }

        let scrubber = match key {
            Some(key) if !status.is_success() => StreamScrubber::for_error(key),
            _ => StreamScrubber::default(),
        };
        let reader = BodyReader { reply: Some(reply), scrubber, bytes_read: 0, url: url.clone() };
        let body = Body::Chunks(reader.into_chunks());
        Ok(Self { status: status.as_u16(), url, headers, body })
    }

    /// Returns a header's value with any secrets masked, or `None` if it is missing or not text.
    pub fn header(&self, name: &str) -> Option<String> {
        Some(secret::scrub(self.headers.get(name)?.to_str().ok()?).into_owned())
    }

    /// Returns the delay that the provider asks for: in `retry-after-ms`, or else in `Retry-After`,
    /// as
    /// seconds or as a date. Returns `None` if there is none, or the date has passed.
    pub fn retry_after(&self) -> Option<Duration> {
        let duration = |number: &str, seconds_per_unit: f64| {
            Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds_per_unit).ok()
        };
        if let Some(delay) = self.header("retry-after-ms").and_then(|text| duration(&text, 0.001)) {
            return Some(delay);
        }

        let text = self.header("retry-after")?;
        if let Some(delay) = duration(&text, 1.0) {
            return Some(delay);
        }
        let date = httpdate::parse_http_date(&text).ok()?;
        date.duration_since(SystemTime::now()).ok()
    }

    /// Reads the rest of the body as text.
    pub async fn text(&mut self) -> Result<String, Failure> {
        let mut body = Vec::new();
        loop {
            let chunk = self.next_chunk().await?;
            if chunk.is_empty() {
                return Ok(crate::text::decode(&body).into_owned());
            }
            body.extend(chunk);
        }
    }

    /// Waits for the next bytes of the body. An empty result means that the body has ended. Fails
    /// if
    /// the body is already being read as events.
    pub async fn next_chunk(&mut self) -> Result<Vec<u8>, Failure> {
        match &mut self.body {
            Body::Chunks(chunks) => Ok(chunks.try_next().await?.unwrap_or_default().into()),
            Body::Failed(failure) => Err(failure.clone()),
            Body::Events(_) => Err(Failure::denied("The adapter read one reply in two ways.")),
        }
    }

    /// Waits for one server-sent event, and returns it with any others that have already arrived.
    /// An
    /// empty result means that the stream has ended.
    ///
    /// If the stream fails, the events before the failure are returned first, and the next call
    /// fails.
    pub async fn next_events(&mut self) -> Result<Vec<ServerSentEvent>, Failure> {
        if let Body::Chunks(chunks) = &mut self.body {
            let chunks = std::mem::replace(chunks, stream::empty().boxed());
            self.body = Body::Events(parse_events(chunks));
        }

        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        while batch_bytes < BATCH_BYTES
            && let Body::Events(events) = &mut self.body
        {
            let next = if batch.is_empty() {
                events.next().await
            } else {
                events.next().now_or_never().flatten()
            };
            match next {
                None => break,
                Some(Err(error)) => self.body = Body::Failed(stream_failure(error)),
                Some(Ok(event)) => {
                    let Some(data) = event.data else { continue };
                    batch_bytes += data.len() + size_of::<ServerSentEvent>();
                    batch.push(ServerSentEvent { name: event.event.unwrap_or_default(), data });
                }
            }
        }

        match &self.body {
            Body::Failed(failure) if batch.is_empty() => Err(failure.clone()),
            _ => Ok(batch),
        }
    }

    /// Drops the response. An event stream whose end has not arrived is first drained briefly in
    /// the
    /// background, which lets its connection serve the next request.
    pub fn release(self) {
        let Body::Events(mut events) = self.body else { return };
        if events.next().now_or_never().is_none() {
            tokio::spawn(tokio::time::timeout(DRAIN_TIME, events.count()));
        }
    }
}

/// Returns the `Denied` failure for a redirect from `url`. It names the target without its query,
/// so that the user can make that the base URL.
fn redirect_failure(url: &str, status: StatusCode, headers: &HeaderMap) -> Failure {
    let location = headers.get("location").and_then(|value| value.to_str().ok());
    let location =
        location.and_then(|target| target.split('?').next()).unwrap_or("another address");
    let message = format!(
        "{url} answered {status}, a redirect to {location}. Redirects are not followed, \
         since the key would go along. If that address is right, make it the base URL."
    );
    Failure { status: Some(status.as_u16()), ..Failure::denied(secret::scrubbed(message)) }
}

/// Parses a body's chunks as server-sent events, with stray error lines turned into events too.
fn parse_events(chunks: Chunks) -> SseByteStream<Chunks> {
    // Some servers omit the last blank line, so add one. An event cut within a line is still
    // dropped.
    let final_newline = stream::iter([Ok(Bytes::from_static(b"\n"))]);
    let mut error_lines = ErrorLines::default();
    let chunks =
        chunks.chain(final_newline).map_ok(move |chunk| Bytes::from(error_lines.push(&chunk)));
    SseByteStream::new(chunks.boxed())
}

/// Reads a response's body in chunks, masking secrets and enforcing the size limit.
struct BodyReader {
    /// `None` once the body has ended.
    reply: Option<reqwest::Response>,
    scrubber: StreamScrubber,
    bytes_read: usize,
    /// The request's URL, for error messages.
    url: String,
}

impl BodyReader {
    /// Turns the reader into a stream of chunks, none of which is empty.
    fn into_chunks(self) -> Chunks {
        let read =
            |mut reader: Box<Self>| async { Ok(reader.next().await?.map(|chunk| (chunk, reader))) };
        stream::try_unfold(Box::new(self), read).fuse().boxed()
    }

    /// Returns the next scrubbed bytes, or `None` at the end of the body. Fails once the body
    /// passes
    /// the size limit.
    ///
    /// The scrubber holds back bytes that may start a secret, so this reads on until it has some to
    /// return.
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        while let Some(reply) = &mut self.reply {
            let chunk = reply.chunk().await.map_err(|error| client::failure(&self.url, error))?;
            let clean = match chunk {
                Some(chunk) => {
                    self.bytes_read += chunk.len();
                    self.scrubber.push(&chunk)
                }
                None => {
                    self.reply = None;
                    self.scrubber.finish()
                }
            };
            if self.bytes_read > limits::WIRE_BYTES {
                let limit = limits::size(limits::WIRE_BYTES);
                // The SDK recognizes this failure by the message's ending.
                let message =
                    format!("The reply passed the limit of {limit} on the wire, and was stopped.");
                return Err(Failure::new(FailureKind::TooLong, message));
            }
            if !clean.is_empty() {
                return Ok(Some(clean.into()));
            }
        }
        Ok(None)
    }
}

/// Converts the SSE parser's error to a failure. If reading the body failed, that failure is
/// returned unchanged.
fn stream_failure(error: sse_stream::Error) -> Failure {
    if let sse_stream::Error::Body(cause) = &error
        && let Some(failure) = cause.downcast_ref::<Failure>()
    {
        return failure.clone();
    }
    // A stream that is cut inside a character ends up here too.
    Failure::new(FailureKind::Network, format!("The event stream can't be read: {error}."))
}
