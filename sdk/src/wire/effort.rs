//! The scale of reasoning effort, and which levels a provider's error message rules out.

/// The levels of effort, from lowest to highest.
pub const LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// The levels that nearly every model with an effort setting supports.
const USUAL: [&str; 3] = ["low", "medium", "high"];

/// Returns the lowest supported level from `wanted` upwards, or else the highest supported level
/// below it. Returns `None` if no level is supported, or `wanted` is not on the scale.
pub fn nearest(wanted: &str, is_supported: impl Fn(&str) -> bool) -> Option<&'static str> {
    let position = LEVELS.iter().position(|&level| level == wanted)?;
    let (lower, from_wanted) = LEVELS.split_at(position);
    from_wanted.iter().chain(lower.iter().rev()).copied().find(|level| is_supported(level))
}

/// Returns the levels to stop sending, after a provider rejected a request with the level `sent`.
/// `mentions` says whether the provider's error message has a given word.
///
/// Returns `None` if the message rejects the effort setting as a whole, whatever its level.
pub fn ruled_out(sent: &str, mentions: impl Fn(&str) -> bool) -> Option<Vec<&'static str>> {
    let other_mentioned: Vec<_> =
        LEVELS.into_iter().filter(|level| *level != sent && mentions(level)).collect();

    // A message that names other levels lists those that are supported. The exception is a single
    // unusual level, which is the vendor's name for the one that was sent.
    let lists_supported =
        other_mentioned.len() > 1 || other_mentioned.iter().any(|level| USUAL.contains(level));
    if lists_supported {
        return Some(LEVELS.into_iter().filter(|level| !other_mentioned.contains(level)).collect());
    }

    let doubts_value = sent == "none" || ["value", "level", "invalid"].into_iter().any(&mentions);
    let is_about_level =
        mentions(sent) || !other_mentioned.is_empty() || (doubts_value && !USUAL.contains(&sent));
    if !is_about_level {
        return None;
    }
    Some(LEVELS.into_iter().filter(|level| *level == sent || mentions(level)).collect())
}
