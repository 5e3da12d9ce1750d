//! Small searches in bytes, which the rules share.

/// Where the run of bytes that starts at `start` ends.
#[inline]
pub fn run_end(text: &[u8], start: usize, is_inside: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < text.len() && is_inside(text[end]) {
        end += 1;
    }
    end
}

/// Where the run of bytes that ends at `end` starts, looking back no further than `limit` bytes.
#[inline]
pub fn run_start(text: &[u8], end: usize, limit: usize, is_inside: impl Fn(u8) -> bool) -> usize {
    let earliest = end.saturating_sub(limit);
    let mut start = end;
    while start > earliest && is_inside(text[start - 1]) {
        start -= 1;
    }
    start
}

/// The byte at `at`. Past the end it is a line feed, since the end of a text also ends a line.
#[inline]
pub fn byte_at(text: &[u8], at: usize) -> u8 {
    if at < text.len() { text[at] } else { b'\n' }
}

/// The byte before `at`. At the start it is a line feed.
#[inline]
pub fn byte_before(text: &[u8], at: usize) -> u8 {
    byte_at(text, at.wrapping_sub(1))
}

/// For a short `text`, in which setting up a faster search would take longer than this one.
pub fn contains(text: &[u8], part: &str) -> bool {
    let part = part.as_bytes();
    memchr::memchr_iter(part[0], text).any(|at| text[at..].starts_with(part))
}

/// Most comparisons fail at the first byte, and this spares those a call.
#[inline]
pub fn starts_with(text: &[u8], start: &str) -> bool {
    text.first() == start.as_bytes().first() && text.starts_with(start.as_bytes())
}

/// Whether `word` is in `list`, in any case.
pub fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|it| it.len() == word.len() && word.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether only blanks stand between `at` and the end of its line.
pub fn ends_line(text: &[u8], at: usize) -> bool {
    is_line_end(byte_at(text, run_end(text, at, is_blank)))
}

/// Whether a word may start at `at`. The letter of an escape such as `\n` is no part of a word.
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

/// The characters of base64, without its padding.
#[inline]
pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// The characters of most tokens, which are those of base64 for URLs.
#[inline]
pub fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The characters of a name in code or in a config file, such as `spring.mail.api-key`.
#[inline]
pub fn is_in_name(byte: u8) -> bool {
    is_in_token(byte) || byte == b'.'
}
