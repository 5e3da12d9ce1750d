//! The code that all outgoing HTTP shares: connection pools, base URLs, and reading a body within
//! limits.
//!
//! It knows nothing of adapters or credentials, so that `http`, `credentials` and `download` can
//! all use it.

mod base_url;
pub mod body;
pub mod client;

pub use base_url::{BaseUrl, without_query};
