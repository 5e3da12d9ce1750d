//! What the host's own requests share, to a login service or for a download: their bodies are whole.

use std::time::Duration;

use reqwest::Response;
use url::form_urlencoded::Serializer;

pub const FORM_TYPE: &str = "application/x-www-form-urlencoded";

pub enum Unread {
    TooLarge,
    Silent,
    Cut(reqwest::Error),
}

/// The body, if it has at most `most` bytes and never pauses for longer than `silence`.
pub async fn read(
    response: &mut Response,
    most: usize,
    silence: Duration,
) -> Result<Vec<u8>, Unread> {
    if response.content_length().is_some_and(|stated| stated > most as u64) {
        return Err(Unread::TooLarge);
    }
    let mut body = Vec::new();
    loop {
        let next = tokio::time::timeout(silence, response.chunk()).await;
        match next.map_err(|_| Unread::Silent)?.map_err(Unread::Cut)? {
            None => return Ok(body),
            Some(chunk) if body.len() + chunk.len() > most => return Err(Unread::TooLarge),
            Some(chunk) => body.extend_from_slice(&chunk),
        }
    }
}

pub fn form<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}
