//! Splits text into words, and picks out the words of a finding that say where its fault is and not
//! what it is. Two different faults in one function share such words, so they must count for less.

/// The most words after "in" that name a location. More than this are a clause, of which only the
/// first word does.
const MAX_LOCATION_WORDS: usize = 3;

/// Returns the words of `text` that are written as code: `is_whole`, `isWhole`, `parse()`,
/// `login.py`, or anything in backticks. The name of an exception is left out, since it says what
/// goes wrong and not where.
pub fn in_code(text: &str) -> impl Iterator<Item = &str> {
    text.split('`')
        .enumerate()
        .flat_map(|(index, span)| {
            let is_part = |c: char| c.is_alphanumeric() && !is_unspaced(c) || "_.:/(".contains(c);
            let terms = span.split(move |c| !is_part(c)).map(|term| term.trim_matches(['.', ':']));
            // Every second span is between backticks.
            terms.filter(move |term| index % 2 == 1 || is_code(term)).flat_map(split)
        })
        .filter(|word| !word.ends_with("Error") && !word.ends_with("Exception"))
}

/// Returns true if `term` looks like code: it is in camel case, or has `_`, `.`, `/`, `(` or `::`.
fn is_code(term: &str) -> bool {
    let term = term.trim_start_matches('(');
    camel_case_boundaries(term).next().is_some()
        || term.contains(['_', '.', '/', '('])
        || term.contains("::")
}

/// Returns the byte offset of each capital in `word` that follows a lower-case letter.
fn camel_case_boundaries(word: &str) -> impl Iterator<Item = usize> {
    let is_boundary = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    word.as_bytes().windows(2).zip(1..).filter(move |(pair, _)| is_boundary(pair)).map(|(_, at)| at)
}

/// Splits a name such as `retry_payment` or `retryPayment` into `retry` and `payment`, the words by
/// which prose would refer to it.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('_').filter(|part| !part.is_empty()).flat_map(|part| {
        let mut start = 0;
        camel_case_boundaries(part)
            .chain([part.len()])
            .map(move |end| &part[std::mem::replace(&mut start, end)..end])
    })
}

/// Returns the words of a `title` that name a location after its last "in", such as `profile page`
/// in "XSS in the profile page when logged out". The location ends at the first word for which
/// `is_linking` is true. The result is empty if there is no "in" other than in "results in".
pub fn after_in<'a>(title: &'a [&'a str], is_linking: impl Fn(&str) -> bool) -> &'a [&'a str] {
    let is_one_of =
        |word: &str, names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
    let is_before_location = |pair: &[&str]| {
        is_one_of(pair[1], &["in", "inside", "within", "dans", "im", "en", "в"])
            && !is_one_of(pair[0], &["result", "results", "resulting"])
    };
    let Some(before) = title.windows(2).rposition(is_before_location) else { return &[] };

    let after_preposition = &title[before + 2..];
    let articles =
        after_preposition.iter().take_while(|word| is_one_of(word, &["a", "an", "the"])).count();
    let rest = &after_preposition[articles..];
    let length = rest.iter().take_while(|word| !is_linking(word)).count();
    &rest[..if length > MAX_LOCATION_WORDS { 1 } else { length }]
}

/// Returns true for a Chinese or Japanese character. Those scripts put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}')
}

/// Splits `text` into words, which may contain digits and underscores. Each Chinese or Japanese
/// character is a word of its own, since those scripts have no spaces.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    runs.flat_map(|run| run.split_inclusive(is_unspaced)).flat_map(|piece| {
        let last = piece.char_indices().next_back().filter(|(_, c)| is_unspaced(*c));
        let (word, character) = piece.split_at(last.map_or(piece.len(), |(index, _)| index));
        [word, character].into_iter().filter(|word| !word.is_empty())
    })
}
