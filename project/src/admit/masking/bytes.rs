//! Small byte-level scanning helpers that the masking rules share.

/// Returns the offset of the first byte from `start` on that fails `is_inside`, or the text's end.
#[inline]
pub fn run_end(text: &[u8], start: usize, is_inside: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < text.len() && is_inside(text[end]) {
        end += 1;
    }
    end
}

/// Returns where the run of `is_inside` bytes that ends at `end` starts, looking back no more than
/// `limit` bytes.
#[inline]
pub fn run_start(text: &[u8], end: usize, limit: usize, is_inside: impl Fn(u8) -> bool) -> usize {
    let earliest = end.saturating_sub(limit);
    let mut start = end;
    while start > earliest && is_inside(text[start - 1]) {
        start -= 1;
    }
    start
}

/// Returns the byte at `at`, or a line feed past the end, since the end of a text also ends a line.
#[inline]
pub fn byte_at(text: &[u8], at: usize) -> u8 {
    if at < text.len() { text[at] } else { b'\n' }
}

/// Returns the byte before `at`, or a line feed at the start of the text.
#[inline]
pub fn byte_before(text: &[u8], at: usize) -> u8 {
    byte_at(text, at.wrapping_sub(1))
}

/// Returns whether `text` contains `part`, which must not be empty. This is for short texts, where
/// setting up a faster search would take longer.
pub fn contains(text: &[u8], part: &str) -> bool {
    let part = part.as_bytes();
    memchr::memchr_iter(part[0], text).any(|at| text[at..].starts_with(part))
}

/// Returns whether `text` starts with `start`. Most comparisons fail at the first byte, so that is
/// checked inline first.
#[inline]
pub fn starts_with(text: &[u8], start: &str) -> bool {
    text.first() == start.as_bytes().first() && text.starts_with(start.as_bytes())
}

/// Returns whether `word` is in `list`, ignoring ASCII case.
pub fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter()
        .any(|known| known.len() == word.len() && word.eq_ignore_ascii_case(known.as_bytes()))
}

/// Returns whether only spaces and tabs lie between `at` and the end of its line.
pub fn ends_line(text: &[u8], at: usize) -> bool {
    is_line_end(byte_at(text, run_end(text, at, is_blank)))
}

/// Returns whether a word may start at `at`. An escape such as `\n` or `%20` just before it does
/// not count as part of the word.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    !byte_before(text, at).is_ascii_alphanumeric()
        || matches!(text[..at], [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _])
}

#[inline]
pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

#[inline]
pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

#[inline]
pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// Returns whether `byte` is a base64 character other than padding.
#[inline]
pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// Returns whether `byte` is a URL-safe base64 character, as those of most tokens are.
#[inline]
pub fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Returns whether `byte` can be in a name in code or config, such as `spring.mail.api-key`.
#[inline]
pub fn is_in_name(byte: u8) -> bool {
    is_in_token(byte) || byte == b'.'
}
