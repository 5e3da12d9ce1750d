//! The adapter for OpenAI, and for every server that imitates it.
//!
//! It uses the Responses API at OpenAI's and xAI's own URLs, and Chat Completions at any other. The
//! `api` option overrides that choice. It never sees the key, which the host adds.

mod replay;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use brainstorm_sdk::wire::{self, Draft, chat};
use brainstorm_sdk::{Adapter, Answer, Failure, Request, Value, http};

pub struct OpenAi;

impl Adapter for OpenAi {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Streams one answer, from the Responses API or from Chat Completions.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let options = request.options();
        if !uses_responses(request.base_url.as_deref(), &options)? {
            return chat::complete(request, &options);
        }

        wire::complete(request, &options, |attempt| {
            let limit = attempt.limit(&["max_output_tokens"]).map(|(_, tokens)| tokens);
            let body = request::body(request, &options, limit, attempt)?;
            let response = body.post("/responses", &[http::JSON])?;
            let mut reader = reply::Reader::default();
            Draft::read(response, &options, |draft, event| reader.read(draft, event))
        })
    }

    fn list_models(_base_url: Option<&str>, options: &Value) -> Result<Vec<String>, Failure> {
        chat::list_models(options)
    }
}

/// Returns true if requests should use the Responses API instead of Chat Completions. The `api`
/// option decides, or else the base URL.
fn uses_responses(base_url: Option<&str>, options: &Value) -> Result<bool, Failure> {
    if let Some(api) = wire::choice(options, "api", &["chat", "responses"])? {
        return Ok(api == "responses");
    }
    Ok(http::is_on(base_url, "api.openai.com") || http::is_on(base_url, "api.x.ai"))
}

brainstorm_sdk::export!(OpenAi);
