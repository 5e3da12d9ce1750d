//! Asks the Ollama server about a model. The reply also shows whether the server has the native
//! API.

use brainstorm_sdk::wire::{items, text};
use brainstorm_sdk::{Failure, FailureKind, Value, call, http, json, serde_json};

use super::window;

/// The key of the host's note that caches the result of `fetch_facts`.
const NOTE_KEY: &str = "model";

/// What the server says about a model.
pub struct ModelInfo {
    /// The context window that the model was trained for.
    pub largest_window: Option<u32>,
    /// The context window that the model's Modelfile sets.
    pub modelfile_window: Option<u32>,
    /// Whether the model reasons before it answers.
    pub thinks: bool,
}

impl ModelInfo {
    /// Looks the model up, or returns `None` if the server lacks the native API. Both results are
    /// cached in the host's notes. A failure is not, so the next call asks again.
    pub fn find(name: &str) -> Result<Option<Self>, Failure> {
        let facts = match call::recall(NOTE_KEY) {
            Some(note) => serde_json::from_str(&note).unwrap_or_default(),
            None => {
                let facts = fetch_facts(name)?;
                call::remember(NOTE_KEY, &facts.to_string());
                facts
            }
        };
        let Some(thinks) = facts["thinks"].as_bool() else { return Ok(None) };
        Ok(Some(Self {
            thinks,
            largest_window: window::token_count(&facts["largest_window"]),
            modelfile_window: window::token_count(&facts["own_window"]),
        }))
    }
}

/// Asks `/api/show` about the model, and returns the facts that we need as JSON. Returns null if
/// the server lacks the native API, and fails only if a later try might get another result.
fn fetch_facts(name: &str) -> Result<Value, Failure> {
    let response = http::post_json("/api/show", &json!({"model": name}));
    match response.and_then(|response| response.error_for_status()?.json()) {
        Ok(shown) if shown["details"].is_object() => Ok(extract_facts(&shown)),
        Err(failure) if may_be_temporary(&failure) => Err(failure),
        _ => Ok(Value::Null),
    }
}

/// Returns true if the lookup might succeed later, so that `failure` doesn't show that the server
/// lacks the native API. An unknown model counts, since the user can pull it.
fn may_be_temporary(failure: &Failure) -> bool {
    use FailureKind::{Network, RateLimit, Timeout, Unavailable, UnknownModel};
    matches!(failure.kind, Network | RateLimit | Timeout | Unavailable | UnknownModel)
}

/// Picks the model's windows and whether it thinks out of the reply of `/api/show`.
fn extract_facts(shown: &Value) -> Value {
    let info = &shown["model_info"];
    let architecture = text(&info["general.architecture"]);
    let mut parameters = text(&shown["parameters"]).lines();
    json!({
        "largest_window": info[format!("{architecture}.context_length")],
        "own_window": parameters.find_map(|line| line.strip_prefix("num_ctx ")).map(str::trim),
        "thinks": items(&shown["capabilities"]).iter().any(|name| name == "thinking"),
    })
}

/// Returns the context window with which the model is loaded now. Returns `None` if it is not
/// loaded, or the server doesn't say.
pub fn loaded_window(name: &str) -> Option<u32> {
    let running = http::get("/api/ps").ok()?.error_for_status().ok()?.json().ok()?;
    let untagged = |name: &str| name.trim_end_matches(":latest").to_ascii_lowercase();
    let is_named = |model: &&Value| untagged(text(&model["name"])) == untagged(name);
    let loaded = items(&running["models"]).iter().find(is_named)?;
    window::token_count(&loaded["context_length"])
}
