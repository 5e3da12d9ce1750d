//! Keeps key-shaped strings in answers from reaching the other participants.
//!
//! Questions and files are masked on their way in. A model's answer is left whole for the user, who
//! may have asked for an example key, and is masked only in the prompts that quote it.

use brainstorm_core::chat::Prompt;
use brainstorm_core::{Log, LogEntry, Reply, Spec};
use brainstorm_project::admit::{mask, mask_json};
use serde_json::Value;

/// Returns whether `reply`'s answer, or one that broke off, has a key-shaped string. Until one
/// does, no prompt needs to be searched.
pub fn has_secret(reply: &Reply) -> bool {
    let mut texts = reply.text().into_iter().chain(reply.broken_off.iter().map(|text| &**text));
    texts.any(|text| mask(text) != text)
}

/// Returns whether any answer in `log`, or in the runs that `spec` follows up, has a key-shaped
/// string.
pub fn any_has_secret(spec: &Spec, log: &Log) -> bool {
    let earlier = std::iter::successors(spec.earlier(), |run| run.spec.earlier());
    let mut logs = earlier.map(|run| &run.log).chain([log]);
    logs.any(|log| log.paid_replies().any(|(_, reply)| has_secret(reply)))
}

/// Masks the key-shaped strings in the messages of `prompt`. Returns whether there were any.
pub fn in_prompt(prompt: &mut Prompt) -> bool {
    let mut was_masked = false;
    for message in &mut prompt.messages {
        let masked = mask(&message.text);
        was_masked |= *masked != *message.text;
        message.text = masked.into();
    }
    was_masked
}

/// Masks the key-shaped strings in an answer that the editor handed in, and notes that on the
/// reply. Any other entry is returned unchanged.
///
/// The editor can read any file, so its turn is masked on its way in, as a question is.
pub fn mask_editors_entry(entry: LogEntry) -> LogEntry {
    let LogEntry::Reply(turn, mut reply) = entry else { return entry };
    let Some(text) = reply.text() else { return LogEntry::Reply(turn, reply) };
    // A ruling or a revision is JSON, which must still be readable afterwards.
    let masked = match serde_json::from_str::<Value>(text) {
        Ok(mut json) => mask_json(&mut json).then(|| json.to_string()),
        Err(_) => Some(mask(text)).filter(|masked| masked != text),
    };
    if let Some(masked) = masked {
        reply.answer = Ok(masked.into());
        reply.notes.push("Key-shaped strings were masked in this turn.".into());
    }
    LogEntry::Reply(turn, reply)
}
