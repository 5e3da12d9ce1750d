//! Parses the value of `--sha256`, in any of the forms in which common tools print a hash.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Returns the SHA-256 in `written` as lower-case hex. It accepts bare hex, `sha256:HEX`, a line
/// from `sha256sum` or `openssl`, and `sha256-BASE64`.
pub fn parse(written: &str) -> Result<String, &'static str> {
    let is_hash =
        |word: &&str| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut words = written.split(|c: char| !c.is_ascii_alphanumeric());
    if let Some(hash) = words.find(is_hash) {
        return Ok(hash.to_lowercase());
    }

    if let Some(encoded) = written.trim().strip_prefix("sha256-")
        && let Ok(bytes) = BASE64_STANDARD.decode(encoded)
        && bytes.len() == 32
    {
        return Ok(hex::encode(bytes));
    }
    Err("it is not a SHA-256. Give all 64 hex digits, with or without `sha256:`")
}
