//! Write a brainstorm provider adapter as a WebAssembly component.
//!
//! An adapter translates a neutral [`Request`] into one provider's wire format, and the reply into
//! an [`Answer`]. It holds no authority: the host adds the key, and decides what may be reached.
//! Implement [`Adapter`] and call [`export!`]:
//!
//! ```
//! use brainstorm_sdk::manifest::Manifest;
//! use brainstorm_sdk::{Adapter, Answer, Failure, Request, http, json};
//!
//! struct Acme;
//!
//! impl Adapter for Acme {
//!     fn describe() -> String {
//!         Manifest::new("acme")
//!             .base_url("https://api.acme.example/v2")
//!             .key_env("ACME_API_KEY")
//!             .model("acme-1")
//!             .route("POST", "/generate")
//!             .to_json()
//!     }
//!
//!     fn complete(request: &Request) -> Result<Answer, Failure> {
//!         let turns: Vec<_> = request.messages.iter().map(|message| &message.text).collect();
//!         let body = json!({"model": request.model()?, "rules": request.system, "turns": turns});
//!         let reply = http::post_json("/generate", &body)?.error_for_status()?.json()?;
//!         let text = reply["output"].as_str().unwrap_or_default();
//!         Ok(Answer::new(text)?.served_by(reply["model"].as_str()))
//!     }
//! }
//!
//! brainstorm_sdk::export!(Acme);
//!
//! // On any target but wasm the imports lead to a test double, so `cargo test` is enough.
//! use brainstorm_sdk::testing::{Host, Reply};
//! let host = Host::new().reply(Reply::json(200, &json!({"output": "Use Postgres."})));
//! let answer = host.complete::<Acme>(&Request::new("acme-1", "Which database?"))?;
//! assert_eq!(answer.text, "Use Postgres.");
//! assert_eq!(host.sent()[0].json()["turns"][0], "Which database?");
//! # Ok::<(), Failure>(())
//! ```
//!
//! [`http`], [`process`] and [`call`] are all that an adapter can reach. [`wire`] holds what
//! streaming APIs have in common, and a full client for Chat Completions.
//!
//! The SDK never sees a key, and knows nothing of reviews, debates or the user's config files.

#![warn(missing_docs)]

mod answer;
mod bindings;
pub mod call;
mod failure;
pub mod http;
pub mod manifest;
pub mod process;
mod request;
#[cfg_attr(
    target_arch = "wasm32",
    expect(dead_code, reason = "only the test double checks headers")
)]
mod rules;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod wire;

pub use bindings::brainstorm::provider::types::{
    Answer, Attachment, Failure, FailureKind, Finish, Message, Request, Role, Usage,
};
pub use serde_json::{self, Value, json};

// `imports` is the real host under wasm, and the test double everywhere else.
#[cfg(target_arch = "wasm32")]
use bindings::brainstorm::provider as imports;
#[cfg(not(target_arch = "wasm32"))]
use testing::imports;

/// Translates between brainstorm and one provider.
///
/// Each call runs in a new instance, so there is no `self`. To keep something for a later call, use
/// [`call::remember`].
pub trait Adapter {
    /// Returns the adapter's [manifest], as JSON. Every import is denied during this call.
    fn describe() -> String;

    /// Asks the model once. The host retries rate limits, outages and network faults itself.
    fn complete(request: &Request) -> Result<Answer, Failure>;

    /// Lists the ids of the provider's models. The default, an empty list, means that the adapter
    /// cannot tell.
    fn list_models(_base_url: Option<&str>, _options: &Value) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }
}

/// Makes an [`Adapter`] the component's export. Call it once, in a `cdylib` crate.
///
/// On other targets it exports nothing, so the crate builds and tests natively too.
#[macro_export]
macro_rules! export {
    ($adapter:ty) => {
        const _: () = {
            type Exported = $crate::__private::Export<$adapter>;
            #[cfg(target_arch = "wasm32")]
    $crate::__private::export_guest!(Exported with_types_in $crate::__private);
            // Keeps the adapter from counting as dead code in a native build.
            let _ = <Exported as $crate::__private::Guest>::describe;
        };
    };
}

/// Items that the [`export!`] macro expands to. They are not part of the public API.
#[doc(hidden)]
pub mod __private {
    use crate::Adapter;
    pub use crate::bindings::*;

    /// Implements the generated `Guest` trait by forwarding to the adapter `A`.
    pub struct Export<A>(A);

    impl<A: Adapter> Guest for Export<A> {
        fn describe() -> String {
            A::describe()
        }

        fn complete(request: Request) -> Result<Answer, Failure> {
            A::complete(&request)
        }

        fn list_models(base_url: Option<String>, options: String) -> Result<Vec<String>, Failure> {
            A::list_models(base_url.as_deref(), &crate::parse_or_null(&options))
        }
    }
}

/// Parses JSON text. Returns null if the text is empty or invalid.
fn parse_or_null(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

/// Applies `edit` to one key of an `extra` field, which holds a JSON object as text or is empty. A
/// key that is missing starts as null.
fn edit_extra(extra: &mut String, key: &str, edit: impl FnOnce(&mut Value)) {
    let mut object = parse_or_null(extra);
    if !object.is_object() {
        object = json!({});
    }
    edit(&mut object[key]);
    *extra = object.to_string();
}

/// Turns a host stream that delivers batches into an iterator over single items.
///
/// The iterator ends at the first empty batch, or after yielding the first failure.
fn flatten_batches<T>(
    mut next_batch: impl FnMut() -> Result<Vec<T>, Failure>,
) -> impl Iterator<Item = Result<T, Failure>> {
    let mut batch = Vec::new().into_iter();
    let mut failed = false;
    std::iter::from_fn(move || {
        if batch.len() == 0 && !failed {
            match next_batch() {
                Ok(items) => batch = items.into_iter(),
                Err(failure) => {
                    failed = true;
                    return Some(Err(failure));
                }
            }
        }
        batch.next().map(Ok)
    })
}
