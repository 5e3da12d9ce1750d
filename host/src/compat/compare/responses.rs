//! Parses the result of `compare_run` when a caller passes it back as an argument.

use anyhow::{Context, bail};
use brainstorm_core::flow::critique::FindingList;
use brainstorm_core::parse::finding::Finding;
use brainstorm_project::admit;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
pub struct Responses {
    /// The result of compare_run
    pub responses: Map<String, Value>,
}

impl Responses {
    /// Masks the key-shaped strings in the responses, and returns true if there were any.
    pub fn mask(&mut self) -> bool {
        let mut was_masked = false;
        for response in self.responses.values_mut() {
            was_masked |= admit::mask_json(response);
        }
        was_masked
    }

    /// Returns each provider's list of findings. Keys that start with `_` are ours, and are
    /// skipped. Fails if this is the result of a `compare_run` that failed.
    pub fn read(&self) -> anyhow::Result<Vec<FindingList>> {
        let given = &self.responses;
        let all_failed = given.get("_errors").filter(|_| given.contains_key("_all_failed"));
        if let Some(cause) = given.get("error").filter(|error| error.is_string()).or(all_failed) {
            bail!("`responses` is the result of a compare_run that failed: {cause}");
        }
        let providers = given.iter().filter(|(name, _)| !name.starts_with('_'));
        providers.map(|(provider, response)| read_one(provider, response)).collect()
    }
}

/// Parses one provider's response. Missing `findings` count as none. Fails if they are not a list,
/// or if one has neither a title nor a description.
fn read_one(provider: &str, response: &Value) -> anyhow::Result<FindingList> {
    let items = match response.as_object().map(|fields| fields.get("findings")) {
        Some(Some(Value::Array(items))) => items.as_slice(),
        Some(None | Some(Value::Null)) => &[],
        _ => bail!("`{provider}` in `responses` must be an object with a list of `findings`."),
    };
    let read = |(index, item): (usize, &Value)| {
        let mut finding = Finding::read(item).with_context(|| {
            format!("findings[{index}] of `{provider}` has neither a title nor a description.")
        })?;
        // Callers find a member again by its title, so that stays exactly as they gave it.
        if let Some(title) = item["title"].as_str().filter(|title| !title.trim().is_empty()) {
            finding.title = title.to_owned();
        }
        finding.severity = finding.severity.at_most_high();
        Ok(finding)
    };

    // `compare_run` marks a provider that is the same model as another, or whose answer doesn't
    // count, so that neither adds to the agreement.
    let voice = response["_same_model_as"].as_str().unwrap_or(provider);
    Ok(FindingList {
        author: provider.to_owned(),
        voice: (response["_counts"] != false).then(|| voice.to_owned()),
        findings: items.iter().enumerate().map(read).collect::<anyhow::Result<_>>()?,
    })
}
