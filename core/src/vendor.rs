//! Works out who made a model, and which model a subagent counts as, and words the notes on both.
//!
//! These guard against a panel that looks more diverse than it is. This module goes by names alone,
//! and must not know providers or the table of models.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::attribution::family;
use crate::{EDITORS_MODEL, Reply};

/// Each vendor, with the words that its models' names begin with.
const VENDORS: &[(&str, &[&str])] = &[
    ("Anthropic", &["claude", "opus", "sonnet", "haiku", "fable"]),
    ("OpenAI", &["gpt", "codex", "o"]),
    ("Google", &["gemini", "gemma"]),
    ("DeepSeek", &["deepseek"]),
    ("xAI", &["grok"]),
    ("Mistral", &["mistral", "magistral", "codestral", "devstral", "ministral"]),
    ("Moonshot", &["kimi"]),
    ("MiniMax", &["minimax"]),
    ("Z.ai", &["glm"]),
    ("Alibaba", &["qwen"]),
    ("Meta", &["llama"]),
];

/// Returns the vendor that made `model`, or `None` for a name that no known vendor uses.
pub fn vendor_of(model: &str) -> Option<&'static str> {
    let family = family(model);
    let first_word = family.split(|c: char| !c.is_alphabetic()).next()?;
    let found = VENDORS.iter().find(|(_, words)| words.contains(&first_word));
    found.map(|(vendor, _)| *vendor)
}

/// Returns whether two names may mean one model. Editors name a model by one word of its id, such
/// as `opus`, so such a word matches every id that has it.
fn may_be_same(one: &str, other: &str) -> bool {
    let one = family(one);
    let other = family(other);
    let is_word_of = |word: &str, name: &str| name.split('-').any(|part| part == word);
    one == other || is_word_of(&one, &other) || is_word_of(&other, &one)
}

/// Returns the model that a subagent counts as. `named` is its seat's model, and `reported` is the
/// one that it says it is. `panel` has every seat's model, with those of the providers first.
///
/// Nobody can check these names, so a doubt is settled towards fewer distinct models. A subagent
/// that reports a model which no seat has counts as the editor's own model, however it spells the
/// name.
fn counted_as<'a>(named: &'a str, reported: Option<&str>, panel: &[&'a str]) -> &'a str {
    let on_panel = |name: &str| panel.iter().copied().find(|model| may_be_same(model, name));
    let model = match reported {
        Some(reported) if !may_be_same(reported, named) => on_panel(reported),
        _ => on_panel(named).or(Some(named)),
    };
    model.unwrap_or(EDITORS_MODEL)
}

/// Sets the model that a subagent's `reply` counts as, and adds a note if the subagent reported
/// another model than its seat's.
///
/// `others` are the run's replies in the order of the log. Each seat is known by its first answer,
/// which shows the model that a CLI or an alias turned out to be.
pub fn identify<'a>(reply: &mut Reply, others: impl IntoIterator<Item = &'a Reply>) {
    // The key sorts the providers' seats before the editor's.
    let mut models = BTreeMap::new();
    let (answers, failures): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|other| other.answer.is_ok());
    for other in answers.into_iter().chain(failures) {
        models.entry((other.is_from_editor(), &other.id)).or_insert(other.model_name());
    }
    let panel = Vec::from_iter(models.into_values());

    let named = reply.requested();
    let reported = reply.display_label.as_deref();
    let model = counted_as(named, reported, &panel).to_owned();
    if let Some(reported) = reported
        && !may_be_same(reported, named)
    {
        let note = format!("Its subagent reported its model as {reported}.");
        reply.notes.push(note);
    }
    reply.users_model = Some(model);
}

/// Returns a note that says which of the `hosted` seats answered, and that we have only the
/// editor's word for their models. `None` if none of them answered.
pub fn hosted_note(hosted: &[&str], replies: &[&Reply]) -> Option<String> {
    let has_answered =
        |seat: &&str| replies.iter().any(|reply| reply.id == *seat && reply.answer.is_ok());
    let seats = Vec::from_iter(hosted.iter().copied().filter(has_answered));
    (!seats.is_empty()).then(|| {
        format!(
            "The editor's subagents answered as {}. Their models are as the editor reported, which \
             the server can't check.",
            seats.join(", ")
        )
    })
}

/// Returns a warning if several seats answered, and one known vendor made all of their models.
pub fn one_vendor_note(replies: &[&Reply]) -> Option<String> {
    let answered = replies.iter().filter(|reply| reply.answer.is_ok());
    let seats = IndexSet::<_>::from_iter(answered.clone().map(|reply| &reply.id));
    let vendors =
        IndexSet::<_>::from_iter(answered.map(|reply| vendor_of(&reply.model_identity())));
    if seats.len() < 2 || vendors.len() != 1 {
        return None;
    }
    let vendor = vendors[0]?;
    Some(format!(
        "The whole panel is from one vendor, {vendor}. Its models may share blind spots, so their \
         agreement weighs less."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model_of;

    #[test]
    fn a_name_shows_its_vendor_or_none() {
        for (model, vendor) in [
            ("opus", Some("Anthropic")),
            ("global.anthropic.claude-sonnet-5-5", Some("Anthropic")),
            ("openai/gpt-oss-120b", Some("OpenAI")),
            ("o3", Some("OpenAI")),
            ("qwen3:8b", Some("Alibaba")),
            ("olmo-2", None),
            ("editor", None),
        ] {
            assert_eq!(vendor_of(model), vendor, "{model}");
        }
    }

    #[test]
    fn a_subagent_never_adds_a_model_that_the_panel_may_have() {
        let panel = ["claude-sonnet-5-5", "opus", "sonnet", "haiku", "gpt-5", "gpt-5-mini"];
        for (seat, reported, expected) in [
            ("opus", None, "opus"),
            ("opus", Some("claude-opus-5-5"), "opus"),
            ("sonnet", None, "claude-sonnet-5-5"),
            ("haiku", Some("Claude Opus 5.5"), "opus"),
            ("haiku", Some("composer-2"), EDITORS_MODEL),
            ("opus", Some("Composer"), EDITORS_MODEL),
            ("gpt-5-mini", None, "gpt-5-mini"),
        ] {
            assert_eq!(counted_as(seat, reported, &panel), expected, "{seat} as {reported:?}");
        }
    }

    #[test]
    fn a_provider_is_known_by_the_model_that_answered_and_not_by_a_failed_try() {
        let failed = Reply::new("lab:best", Err(crate::failure::Failure::denied("Busy.")));
        let served_model = Some("claude-sonnet-5-5".to_owned());
        let answered = Reply { served_model, ..Reply::new("lab:best", Ok("Yes.".into())) };
        let mut hosted = Reply::from_editor("sonnet", "sonnet", Ok("Yes.".into()));
        identify(&mut hosted, [&failed, &answered]);
        assert_eq!(hosted.model_identity(), answered.model_identity());
    }

    #[test]
    fn one_vendor_is_noted_only_where_every_answer_is_known_to_be_its_own() {
        for (models, is_noted) in [
            (&["opus", "claude-haiku-5-5"][..], true),
            (&["opus", "opus#2"], true),
            (&["opus"], false),
            (&["opus", "gpt-6.1-sol"], false),
            (&["opus", "alpha"], false),
            (&["alpha", "beta"], false),
        ] {
            let reply = |id: &&str| Reply::from_editor(id, model_of(id), Ok("Yes.".into()));
            let replies = Vec::from_iter(models.iter().map(reply));
            let note = one_vendor_note(&Vec::from_iter(&replies));
            assert_eq!(note.is_some(), is_noted, "{models:?}");
        }
    }
}
