//! The answer that an adapter returns, as a type that is free of Wasmtime.

use brainstorm_core::chat::Finish;

/// An adapter's answer, after its texts have been scrubbed of secrets and limited in size.
#[derive(Clone, Debug)]
pub struct AdapterAnswer {
    pub text: String,
    pub finish: Finish,
    /// The id of the model that answered, if the provider's reply named it.
    pub served_model: Option<String>,
    /// True if the requested name stands for whichever model the provider picks.
    pub model_is_alias: bool,
    /// A display name for the model, which is not a model id.
    pub label: Option<String>,
    /// The model that the provider said it fell back to.
    pub rerouted_to: Option<String>,
    /// Remarks for the user, such as a setting that had to be left out.
    pub notes: Vec<String>,
    /// What the provider wants back with this answer in later turns.
    pub memo: Option<String>,
}
