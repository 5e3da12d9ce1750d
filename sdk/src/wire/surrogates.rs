//! Repairs characters that a stream split between two events.
//!
//! A server that slices UTF-16 can end one delta with half of a surrogate pair, and start the next
//! with the other half. No Rust string can hold a half, so a private-use character serves as its
//! placeholder until the whole text is known.

const SURROGATES: std::ops::Range<u32> = 0xD800..0xE000;
/// The private-use code point that stands for the first surrogate. The others follow in order.
const FIRST_PLACEHOLDER: u32 = 0x10_F000;

/// Replaces each `\uXXXX` escape of a surrogate in `json` with its placeholder, so that the text
/// can be parsed. Returns `None` if there is no such escape.
pub fn hide(json: &str) -> Option<String> {
    let mut hidden = String::with_capacity(json.len());
    let mut rest = json;
    while let Some((before, after)) = rest.split_once('\\') {
        hidden.push_str(before);
        let unit =
            after.strip_prefix('u').and_then(|hex| u32::from_str_radix(hex.get(..4)?, 16).ok());
        if let Some(surrogate) = unit.filter(|unit| SURROGATES.contains(unit)) {
            hidden.extend(char::from_u32(FIRST_PLACEHOLDER + surrogate - SURROGATES.start));
            rest = &after["uXXXX".len()..];
        } else {
            // An escaped backslash is copied whole, so that its second half starts no escape.
            let is_backslash = after.starts_with('\\');
            hidden.push_str(if is_backslash { r"\\" } else { r"\" });
            rest = &after[usize::from(is_backslash)..];
        }
    }
    hidden.push_str(rest);
    (hidden != json).then_some(hidden)
}

/// Turns each pair of placeholders in `text` back into its character. A placeholder without a
/// partner becomes U+FFFD.
pub fn join(text: &str) -> String {
    let mut units = Vec::with_capacity(text.len());
    for c in text.chars() {
        let half =
            u32::from(c).checked_sub(FIRST_PLACEHOLDER).map(|offset| SURROGATES.start + offset);
        match half.filter(|half| SURROGATES.contains(half)) {
            Some(half) => units.push(half as u16),
            None => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16_lossy(&units)
}
