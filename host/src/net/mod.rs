//! What all outgoing HTTP shares: connection pools, URLs and reading a body within limits. It knows
//! nothing of adapters or credentials, so that `http`, `credentials` and `download` can all use it.

mod base_url;
pub mod client;
pub mod whole;

pub use base_url::{BaseUrl, without_query};
