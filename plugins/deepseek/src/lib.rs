//! The adapter for DeepSeek, which offers the Chat Completions API.
//!
//! This code knows nothing that is particular to DeepSeek. All of that is in the manifest's
//! options.

use brainstorm_sdk::wire::chat;
use brainstorm_sdk::{Adapter, Answer, Failure, Request, Value};

pub struct DeepSeek;

impl Adapter for DeepSeek {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    fn complete(request: &Request) -> Result<Answer, Failure> {
        chat::complete(request, &request.options())
    }

    fn list_models(_base_url: Option<&str>, options: &Value) -> Result<Vec<String>, Failure> {
        chat::list_models(options)
    }
}

brainstorm_sdk::export!(DeepSeek);
