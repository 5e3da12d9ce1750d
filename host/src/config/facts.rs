//! The facts about a model, such as its window and its price. The table of models and the config
//! file state them in the same form.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Price;

/// Facts about a model. One that is left out comes from the table of models.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct ModelFacts {
    /// The most tokens of input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    /// Whether it reasons before it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<bool>,
    /// The efforts that it takes. Any other becomes the nearest of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort_levels: Option<Vec<String>>,
    /// Whether it reads images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<bool>,
    /// Whether it reads PDF files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pdf: Option<bool>,
    /// Whether it takes OpenAI's `prompt_cache_options`, which spare a single call the fee for caching.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_options: Option<bool>,
    /// False where a request's token limit bounds only the visible answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_covers_reasoning: Option<bool>,
    /// US dollars for a million tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
}

impl ModelFacts {
    /// Returns these facts, with each one that is unknown taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            window: self.window.or(other.window),
            reasoning: self.reasoning.or(other.reasoning),
            effort_levels: self.effort_levels.or(other.effort_levels),
            images: self.images.or(other.images),
            pdf: self.pdf.or(other.pdf),
            cache_options: self.cache_options.or(other.cache_options),
            limit_covers_reasoning: self.limit_covers_reasoning.or(other.limit_covers_reasoning),
            price: self.price.or(other.price),
        }
    }
}
