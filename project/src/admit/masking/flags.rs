//! Finds passwords after command-line flags whose names don't say so: `-u user:password`, and
//! the `-p` and `-a` of database clients. A flag such as `--password` is an assignment.

use memchr::memmem;

use super::bytes::{byte_at, is_blank, is_in_name, run_end};
use super::literals::{self, quote_length};
use super::secret_names::Role;
use super::{Found, values};

pub fn find(text: &[u8], found: &mut Vec<Found>) {
    for dash in memmem::find_iter(text, " -") {
        let flag = &text[dash + 1..];
        let value_start = |flags: &[&str]| {
            let length = flags.iter().find(|it| flag.starts_with(it.as_bytes()))?.len();
            let start = run_end(text, dash + 1 + length, |byte| is_blank(byte) || byte == b'=');
            Some(start + quote_length(text, start))
        };
        if let Some(start) = value_start(&["-u", "--user", "--proxy-user"]) {
            found.extend(after_user(text, start));
        } else if let Some(start) = value_start(&["-p", "-a "]) {
            found.extend(by_itself(text, start));
        }
    }
}

fn after_user(text: &[u8], start: usize) -> Option<Found> {
    let user_end = run_end(text, start, |byte| is_in_name(byte) || b"@/$".contains(&byte));
    if byte_at(text, user_end) != b':' {
        return None;
    }
    let password = literals::bare(text, user_end + 1, None);
    let kind = values::judge(text, &password, || Some(Role::Password))?;
    Some(Found { span: password.span, kind })
}

/// These flags have other meanings too, so a commit's id, a port or a path must not count.
fn by_itself(text: &[u8], start: usize) -> Option<Found> {
    let password = literals::bare(text, start, None);
    let value = &text[password.span.clone()];
    if !values::is_mixed(value) || value.iter().any(|byte| b"/:=.".contains(byte)) {
        return None;
    }
    let kind = values::judge(text, &password, || Some(Role::Password))?;
    Some(Found { span: password.span, kind })
}
