//! Fits a prompt to its provider, as the last step before it is sent. A dry run applies this too,
//! so that it shows what would really be sent.

use std::borrow::Cow;

use brainstorm_core::chat::Prompt;

use super::masking;
use crate::providers::Participant;
use crate::secret;

/// Applies the provider's settings to `prompt`, masks secrets in it, and removes the attachments
/// that the model can't take. Returns notes for the user on what was masked or removed.
///
/// The token limit becomes the lower of the prompt's and the provider's. For `may_quote_secret`,
/// see [`mask_secrets`].
pub fn tailor(
    prompt: &mut Prompt,
    participant: &Participant,
    may_quote_secret: bool,
) -> Vec<String> {
    let provider = &participant.provider;
    let row = provider.catalog.row(participant.model.as_deref());
    prompt.max_output_tokens =
        prompt.max_output_tokens.into_iter().chain(provider.max_tokens).min();
    prompt.temperature = prompt.temperature.or(provider.temperature);
    prompt.effort = prompt.effort.take().or_else(|| provider.effort.clone());

    let mut notes = mask_secrets(prompt, may_quote_secret);
    for message in &mut prompt.messages {
        message.attachments.retain(|file| {
            let is_taken = provider.accepts_media_type(&row.facts, &file.media_type);
            if !is_taken {
                notes.push(format!(
                    "{} was not sent: {} does not take {}, so this answer doesn't count.",
                    file.name, provider.name, file.media_type
                ));
            }
            is_taken
        });
    }
    notes
}

/// Masks the user's own keys in `prompt`, and returns notes for the user if anything was masked.
///
/// `may_quote_secret` says that an earlier answer has a key-shaped string. The messages are then
/// searched for any such string too, which is slower.
pub fn mask_secrets(prompt: &mut Prompt, may_quote_secret: bool) -> Vec<String> {
    let mut notes = Vec::new();
    let texts = prompt.messages.iter_mut().map(|message| &mut message.text);
    for text in texts.chain([&mut prompt.system]) {
        if let Cow::Owned(clean) = secret::scrub(text) {
            *text = clean.into();
            notes = vec!["One of your keys was in the prompt, and was masked.".to_owned()];
        }
    }
    if may_quote_secret && tokio::task::block_in_place(|| masking::in_prompt(prompt)) {
        notes.push("Key-shaped strings in earlier answers were masked in its prompt.".into());
    }
    notes
}
