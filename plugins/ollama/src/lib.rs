//! The adapter for Ollama's native API. Only that API can set the context window, and refuse a
//! prompt that doesn't fit instead of cutting it.
//!
//! A server that lacks the native API, such as a proxy, gets Chat Completions. That is under the
//! `chat_folder` option, which is `/v1` if the user's URL ended so. The adapter doesn't know the
//! server's address or how it was found.

mod model;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod window;

use brainstorm_sdk::wire::{self, chat, text};
use brainstorm_sdk::{Adapter, Answer, Failure, FailureKind, Request, Value, http, json};

use self::model::ModelInfo;
use self::window::ContextWindow;

/// The workaround that says that an earlier call of this turn already failed to look the model up.
const CHAT_AS_FALLBACK: &str = "chat-as-fallback";

pub struct Ollama;

impl Adapter for Ollama {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Streams one answer. Unless the `api` option decides, it first looks the model up through the
    /// native API, and uses Chat Completions only if the server turns out to lack that API.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let options = request.options();
        let through_chat =
            || chat::complete_under(text(&options["chat_folder"]), request, &options);
        match text(&options["api"]) {
            "chat" => return through_chat(),
            "responses" => {
                let message =
                    r#"The ollama adapter has no Responses API. Set "adapter": "openai"."#;
                return Err(Failure::new(FailureKind::BadRequest, message));
            }
            _ => {}
        }

        match ModelInfo::find(request.model()?) {
            Ok(Some(model)) => complete_natively(request, &model, options),
            Ok(None) => through_chat(),
            // Chat Completions cuts long prompts, so one failed lookup is no reason to use it. But
            // a proxy may fail like this on every path except its own, so a second failure is.
            Err(failure)
                if failure.kind != FailureKind::UnknownModel
                    && !wire::has_workaround(&options, CHAT_AS_FALLBACK) =>
            {
                Err(failure.retry_with(CHAT_AS_FALLBACK))
            }
            // If Chat Completions isn't served either, the lookup's failure says what is wrong.
            Err(lookup_failure) => through_chat().map_err(|chat_failure| {
                let is_not_served = chat_failure.status == Some(404)
                    && chat_failure.kind == FailureKind::BadRequest;
                if is_not_served { lookup_failure } else { chat_failure }
            }),
        }
    }

    /// Lists the models through the OpenAI-compatible `/models`, which Ollama itself serves under
    /// `/v1`.
    fn list_models(_base_url: Option<&str>, options: &Value) -> Result<Vec<String>, Failure> {
        let folder = text(&options["chat_folder"]);
        match chat::list_models_under(folder, options) {
            // Ollama itself has nothing at `/models`.
            Err(failure) if folder.is_empty() && failure.status == Some(404) => {
                chat::list_models_under("/v1", options)
            }
            listed => listed,
        }
    }
}

/// Asks the model through `/api/chat`, with a context window that fits the prompt and the answer.
///
/// The prompt's size is only an estimate. If Ollama says that it doesn't fit, the window grows and
/// the request is sent again, in a new call if this one has no requests left.
fn complete_natively(
    request: &Request,
    model: &ModelInfo,
    mut options: Value,
) -> Result<Answer, Failure> {
    if model.thinks && options["reasoning"].is_null() {
        options["reasoning"] = true.into();
    }
    if options["effort_levels"].is_null() {
        options["effort_levels"] = json!(["none", "low", "medium", "high"]);
    }

    // `extra_body` replaces whole fields, and Ollama's `options` field must keep the window and the
    // limit. So the user's values for it are taken out here, and merged in below.
    let user_settings =
        options["extra_body"].as_object_mut().and_then(|body| body.remove("options"));
    let user_settings = user_settings.unwrap_or_default();
    let mut window = match window::token_count(&user_settings["num_ctx"]) {
        Some(tokens) => ContextWindow::fixed(tokens),
        None => ContextWindow::new(model, model::loaded_window(request.model()?), &options),
    };

    loop {
        let mut has_grown = false;
        let outcome = wire::complete(request, &options, |attempt| {
            let limit = attempt.required_limit();
            let prompt_tokens = window::estimate_prompt(&request.system, &attempt.messages());
            window.fit(prompt_tokens.saturating_add(limit));
            let mut settings = json!({"num_ctx": window.tokens(), "num_predict": limit});
            for (name, value) in user_settings.as_object().into_iter().flatten() {
                settings[name] = value.clone();
            }

            let body = request::body(request, settings, &options, attempt)?;
            let response = body.post("/api/chat", &[http::JSON])?;
            match reply::read(response, &options, attempt.keeps_plain_reasoning()) {
                // The estimate was too low. Ollama says so before the model does any work.
                Err(failure) if is_overflow(&failure) && window.grow() => {
                    has_grown = true;
                    // Change the kind, since `wire::complete` would drop the memos after a
                    // `TooLong`.
                    Err(Failure { kind: FailureKind::Other, ..failure })
                }
                read => read,
            }
        });

        match outcome {
            Ok(answer) => return Ok(answer),
            Err(failure) if !has_grown => return Err(explain_window(failure, &window)),
            Err(failure) if http::requests_left() == 0 => {
                let failure = Failure { kind: FailureKind::TooLong, ..failure };
                return Err(failure.retry_with("larger-window"));
            }
            // Try again with the larger window.
            Err(_) => {}
        }
    }
}

/// Returns true if Ollama refused the prompt as too long for the context window. The host's limits
/// on a reply's size also give `TooLong`, but their messages don't mention a context.
fn is_overflow(failure: &Failure) -> bool {
    failure.kind == FailureKind::TooLong && failure.message.contains("context")
}

/// Rewrites the message of an overflow or out-of-memory failure to name the window's size. Ollama's
/// errors don't name it, and the user never chose it.
fn explain_window(mut failure: Failure, window: &ContextWindow) -> Failure {
    let tokens = window.tokens();
    if is_overflow(&failure) {
        failure.message = format!(
            "The prompt doesn't fit this model's window of {tokens} tokens. Nothing was cut."
        );
    } else if failure.message.contains("memory") {
        failure.message = format!(
            "{}. A window of {tokens} tokens was asked for. To use less memory, send less, or give \
             the model a smaller `window` in the provider's `models`.",
            failure.message.trim_end_matches('.')
        );
    }
    failure
}

brainstorm_sdk::export!(Ollama);
