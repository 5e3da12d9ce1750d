//! Parses a participant's name, and gives each seat of a panel a unique one.
//!
//! A name is `provider`, `provider:model` or `provider@harness:exact-model-id`. This module knows
//! only that syntax, and must not know which providers or models exist.

use std::collections::HashSet;

use anyhow::ensure;

use crate::limits;

const MAX_BYTES: usize = 200;

/// The parts of a participant's name.
#[derive(Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub provider: &'a str,
    /// The way to the model, an API or an agent CLI, if the name pins one.
    pub harness: Option<&'a str>,
    pub model: Option<&'a str>,
}

impl<'a> Name<'a> {
    /// Splits a name at its first colon, since model ids have colons of their own. Fails with a
    /// message for the user if a part is empty, or if a harness comes without an exact model.
    pub fn parse(written: &'a str) -> Result<Self, String> {
        let written = written.trim();
        if written.len() > MAX_BYTES || written.contains(char::is_control) {
            return Err(format!("A model's name is one line of at most {MAX_BYTES} bytes."));
        }

        let split = |text: &'a str, mark| match text.split_once(mark) {
            Some((first, second)) => (first.trim(), Some(second.trim())),
            None => (text, None),
        };
        let (route, model) = split(written, ':');
        let (provider, harness) = split(route, '@');
        if [Some(provider), harness, model].contains(&Some("")) {
            return Err(format!(
                "`{written}` is not a model's name. Write provider:model or provider:default."
            ));
        }

        let is_exact = |model: &str| !["auto", "default"].contains(&model.to_lowercase().as_str());
        if harness.is_some() && !model.is_some_and(is_exact) {
            return Err(format!(
                "`{written}` names no exact model: Auto and default let the harness pick one. \
                 Write {route}:exact-model-id."
            ));
        }
        Ok(Self { provider, harness, model })
    }
}

/// Returns whether `name` pins a harness, as in `provider@harness:model`.
pub fn is_routed(name: &str) -> bool {
    name.split(':').next().is_some_and(|route| route.contains('@'))
}

/// Fails if a panel of this many `participants` is over the limit.
pub fn check_size(participants: usize) -> anyhow::Result<()> {
    let limit = limits::PARTICIPANTS;
    ensure!(
        participants <= limit,
        "The panel has {participants} participants, and the limit is {limit}. Name fewer."
    );
    Ok(())
}

/// Returns a unique seat id for each of `names`, by numbering repeats: `opus`, `opus#2`. Fails if
/// the panel is too large.
pub fn seat_names<'a>(
    names: impl ExactSizeIterator<Item = &'a str>,
) -> anyhow::Result<Vec<String>> {
    check_size(names.len())?;
    let mut taken = HashSet::new();
    let mut seats = Vec::new();
    for name in names {
        let mut seat = name.to_owned();
        let mut number = 1;
        while !taken.insert(seat.clone()) {
            number += 1;
            seat = format!("{name}#{number}");
        }
        seats.push(seat);
    }
    Ok(seats)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_colon_splits() {
        let parts = |text| Name::parse(text).map(|name| (name.provider, name.harness, name.model));
        assert_eq!(parts("ollama:llama3.1:8b"), Ok(("ollama", None, Some("llama3.1:8b"))));
        assert_eq!(parts("vertex:claude@2025"), Ok(("vertex", None, Some("claude@2025"))));
        assert_eq!(parts(" grok@xai-api:grok-4 "), Ok(("grok", Some("xai-api"), Some("grok-4"))));
        for bad in ["", ":m", "p:", "p@:m", "p@h", "p@h:Auto", "p:a\nb"] {
            assert!(parts(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn repeated_names_are_numbered_and_a_panel_has_at_most_32_seats() {
        let seats = seat_names(["opus", "opus#2", "haiku", "opus"].into_iter()).unwrap();
        assert_eq!(seats, ["opus", "opus#2", "haiku", "opus#3"]);
        assert!(seat_names(["opus"; 32].into_iter()).is_ok());
        assert!(seat_names(["opus"; 33].into_iter()).is_err());
    }
}
