//! A client for the Chat Completions API, which OpenAI defined and many other vendors offer.
//!
//! This module knows no vendor's address or key. Vendors differ by options, not by code:
//!
//! | Option | Meaning |
//! |---|---|
//! | `token_limit_field` | `max_tokens` or `max_completion_tokens`: the name to try first |
//! | `json_mode` | How an answer schema is sent: `schema` (the default), `object` or `none` |
//! | `stream_schema` | False where an answer that is held to a schema can't be streamed |
//! | `keep_reasoning` | Whether reasoning goes back with an earlier answer. By default only Kimi's does. |
//! | `prompt_cache_key` | See [`Attempt::prompt_cache_key`](super::Attempt::prompt_cache_key) |
//! | `effort_levels` | See [`Attempt::effort`](super::Attempt::effort) |
//! | `effort_fields` | Body fields for an effort level, in place of `reasoning_effort` |
//! | `cache_control_for` | Prefixes of the models whose prompts are cached only on request |
//! | `prompt_cache`, `cache_options` | See [`Attempt::prompt_cache_options`](super::Attempt::prompt_cache_options) |
//! | `extra_body` | See [`Body`](super::Body) |
//! | `error_codes` | See [`errors`](super::errors) |
//! | `reasoning`, `reasoning_tokens` | Whether the model reasons, and the output tokens that it gets for that |
//!
//! The manifest needs the routes `POST /chat/completions` and `GET /models`.

mod reply;
mod request;
#[cfg(test)]
mod tests;
mod text_chunk;
#[cfg(test)]
mod turn_tests;

pub use reply::reported_cost;

use super::{Draft, items};
use crate::{Answer, Failure, Request, Value, http};

/// The fields in which servers give a message's reasoning. A server takes its reasoning back in the
/// field that it gave it in.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

/// Streams one answer from `/chat/completions`.
pub fn complete(request: &Request, options: &Value) -> Result<Answer, Failure> {
    complete_under("", request, options)
}

/// Streams one answer as [`complete`] does, from an API under `folder` of the base URL, such as
/// `/v1`.
pub fn complete_under(folder: &str, request: &Request, options: &Value) -> Result<Answer, Failure> {
    let path = format!("{folder}/chat/completions");
    super::complete(request, options, |attempt| {
        let response = request::body(request, options, attempt)?.post(&path, &[http::JSON])?;
        let keeps_reasoning = attempt.keeps_plain_reasoning();
        Draft::read_with_fast_path(response, options, Some(text_chunk::read), |draft, chunk| {
            if keeps_reasoning {
                reply::keep_reasoning(&mut draft.memo, chunk);
            }
            reply::read_chunk(draft, chunk)
        })
    })
}

/// Returns the model ids that `/models` lists.
pub fn list_models(options: &Value) -> Result<Vec<String>, Failure> {
    list_models_under("", options)
}

/// Lists models as [`list_models`] does, from an API under `folder` of the base URL.
pub fn list_models_under(folder: &str, options: &Value) -> Result<Vec<String>, Failure> {
    let response = http::get(&format!("{folder}/models"))?;
    let reply = super::errors::check_status(response, options)?.json()?;
    let models = items(reply.get("data").unwrap_or(&reply));
    Ok(models.iter().filter_map(|model| model["id"].as_str()).map(str::to_owned).collect())
}
