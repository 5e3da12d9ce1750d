//! Finds passwords after command-line flags whose names don't say so: `-u user:password`, and
//! the `-p` and `-a` of database clients. A flag such as `--password` is an assignment.

use memchr::memmem;

use super::bytes::{byte_at, is_blank, is_in_name, run_end};
use super::literals::{self, quote_length};
use super::secret_names::NameRole;
use super::{SecretSpan, values};

/// Adds to `found` each password that follows one of these flags in `text`.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    for dash in memmem::find_iter(text, " -") {
        let flag = &text[dash + 1..];
        let value_start = |flags: &[&str]| {
            let length = flags.iter().find(|known| flag.starts_with(known.as_bytes()))?.len();
            let start = run_end(text, dash + 1 + length, |byte| is_blank(byte) || byte == b'=');
            Some(start + quote_length(text, start))
        };
        if let Some(start) = value_start(&["-u", "--user", "--proxy-user"]) {
            found.extend(password_after_user(text, start));
        } else if let Some(start) = value_start(&["-p", "-a "]) {
            found.extend(lone_password(text, start));
        }
    }
}

/// Returns the password of a `user:password` value at `start`, or None if it has no secret.
fn password_after_user(text: &[u8], start: usize) -> Option<SecretSpan> {
    let user_end = run_end(text, start, |byte| is_in_name(byte) || b"@/$".contains(&byte));
    if byte_at(text, user_end) != b':' {
        return None;
    }
    let password = literals::bare(text, user_end + 1, None);
    let kind = values::judge(text, &password, || Some(NameRole::Password))?;
    Some(SecretSpan { span: password.span, kind })
}

/// Returns the value at `start` of a `-p` or `-a` flag if it looks like a password. These flags
/// have other meanings too, so a commit id, a port or a path must not count.
fn lone_password(text: &[u8], start: usize) -> Option<SecretSpan> {
    let password = literals::bare(text, start, None);
    let value = &text[password.span.clone()];
    if !values::is_mixed(value) || value.iter().any(|byte| b"/:=.".contains(byte)) {
        return None;
    }
    let kind = values::judge(text, &password, || Some(NameRole::Password))?;
    Some(SecretSpan { span: password.span, kind })
}
