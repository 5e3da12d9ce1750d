//! The adapter for Google's Gemini API, also as Vertex AI serves it.
//!
//! It uses the native API, or Chat Completions if the base URL looks like an OpenAI-compatible one.
//! The `api` option overrides that choice. It never sees the key, which the host adds.

mod reply;
mod request;
#[cfg(test)]
mod tests;

use brainstorm_sdk::wire::{self, Draft, chat, errors, items, text};
use brainstorm_sdk::{Adapter, Answer, Failure, FailureKind, Request, Value, http};

pub struct Gemini;

impl Adapter for Gemini {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Streams one answer, from the native API or from Chat Completions. A Claude model at Vertex's
    /// URL for Google's models fails early, with the name to use instead.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let options = request.options();
        if uses_chat(request.base_url.as_deref(), &options)? {
            return chat::complete(request, &options);
        }

        let model = without_prefix(request.model()?);
        if is_vertex(request.base_url.as_deref()) && model.starts_with("claude") {
            let fix = format!("Name it as vertex-claude:{model}.");
            let message = format!("This URL serves only Google's models. {fix}");
            return Err(Failure::new(FailureKind::UnknownModel, message));
        }

        let path = format!("/models/{}:streamGenerateContent?alt=sse", http::escape(model));
        wire::complete(request, &options, |attempt| {
            let body = request::body(request, model, &options, attempt)?;
            let response = body.post(&path, &[http::JSON])?;
            Draft::read(response, &options, reply::read)
        })
    }

    /// Lists the models that can generate text. The list is empty for Chat Completions and Vertex.
    fn list_models(base_url: Option<&str>, options: &Value) -> Result<Vec<String>, Failure> {
        // Both APIs list at `/models`, but take the key in different headers, and a route in the
        // manifest can name only one header. So only the native API lists its models.
        if uses_chat(base_url, options)? || is_vertex(base_url) {
            return Ok(Vec::new());
        }
        let reply = errors::check_status(http::get("/models?pageSize=1000")?, options)?.json()?;
        let can_answer = |model: &&Value| {
            let methods = items(&model["supportedGenerationMethods"]);
            methods.is_empty() || methods.iter().any(|method| method == "generateContent")
        };
        let models = items(&reply["models"]).iter().filter(can_answer);
        Ok(models.map(|model| without_prefix(text(&model["name"])).to_owned()).collect())
    }
}

/// Returns true if requests should use Chat Completions instead of the native API.
///
/// The `api` option decides. Without it, that is so for a URL that ends in `/openai`, and for one
/// outside Google that ends in `/v1`.
fn uses_chat(base_url: Option<&str>, options: &Value) -> Result<bool, Failure> {
    if let Some(api) = wire::choice(options, "api", &["chat", "native"])? {
        return Ok(api == "chat");
    }
    let url = base_url.unwrap_or_default();
    let is_gateway = url.ends_with("/v1") && !http::is_on(base_url, "googleapis.com");
    Ok(url.ends_with("/openai") || is_gateway)
}

/// Returns true if the base URL is Vertex AI's for Google's models. Vertex takes the native
/// requests there, but lists no models.
fn is_vertex(base_url: Option<&str>) -> bool {
    base_url.is_some_and(|url| url.ends_with("/publishers/google"))
}

/// Removes the `models/` that starts a model's full resource name.
fn without_prefix(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}

brainstorm_sdk::export!(Gemini);
