//! Reads and encodes the bodies of the host's own requests, to a login service or for a download.
//! Unlike a provider's reply, these bodies are not streamed.

use std::time::Duration;

use reqwest::Response;
use url::form_urlencoded::Serializer;

/// The content type of a body that [`form`] has encoded.
pub const FORM_TYPE: &str = "application/x-www-form-urlencoded";

/// Why a body could not be read.
pub enum ReadError {
    TooLarge,
    /// The server sent nothing for too long.
    TimedOut,
    /// The connection broke.
    Connection(reqwest::Error),
}

/// Reads a response's whole body. Fails if it is larger than `max_bytes`, or pauses for longer than
/// `idle_timeout`.
pub async fn read(
    response: &mut Response,
    max_bytes: usize,
    idle_timeout: Duration,
) -> Result<Vec<u8>, ReadError> {
    if response.content_length().is_some_and(|stated| stated > max_bytes as u64) {
        return Err(ReadError::TooLarge);
    }

    let mut body = Vec::new();
    loop {
        let next = tokio::time::timeout(idle_timeout, response.chunk()).await;
        let next = next.map_err(|_| ReadError::TimedOut)?;
        let Some(chunk) = next.map_err(ReadError::Connection)? else { return Ok(body) };
        if body.len() + chunk.len() > max_bytes {
            return Err(ReadError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
}

/// URL-encodes `fields`, for a form's body or a query.
pub fn form<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}
