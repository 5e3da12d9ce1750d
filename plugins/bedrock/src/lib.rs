//! The adapter for Amazon Bedrock's streamed Converse API.
//!
//! It lists no models, since Bedrock's runtime endpoint has no such route. It knows nothing of AWS
//! logins: the host signs each request.

mod frames;
mod reasoning;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use brainstorm_sdk::wire::{self, Draft, errors};
use brainstorm_sdk::{Adapter, Answer, Failure, Request, Value, http};

pub struct Bedrock;

impl Adapter for Bedrock {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Streams one answer from `converse-stream`.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let model = request.model()?;
        let options = request.options();
        let path = format!("/model/{}/converse-stream", http::escape(model));
        wire::complete(request, &options, |attempt| {
            let body = request::body(request, model, &options, attempt)?;
            let response = body.post(&path, &[http::JSON])?;
            read_response(response, &options).map_err(reply::refine_kind)
        })
    }
}

/// Reads a Converse response, which is AWS's binary event stream unless its content type says
/// otherwise.
fn read_response(response: http::Response, options: &Value) -> Result<Draft, Failure> {
    let response = errors::check_status(response, options)?;
    let mut reasoning = reasoning::ReasoningCollector::default();
    let read_event = |draft: &mut Draft, event: &Value| {
        reasoning.read(&mut draft.memo, event);
        reply::read(draft, event)
    };

    let media = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
    // A gateway may answer with one whole message, or with a page of its own.
    if media.contains("json") || media.contains("html") || media.contains("text/plain") {
        return Draft::read(response, options, read_event);
    }
    let events = frames::read(response).map(|frame| reply::payload(frame?, options));
    Draft::read_events(events, options, read_event)
}

brainstorm_sdk::export!(Bedrock);
