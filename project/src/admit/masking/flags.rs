//! Finds passwords after command-line flags whose names don't say so: `-u user:password`, and
//! the `-p` and `-a` of database clients. A flag such as `--password` is an assignment.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::bytes::{byte_at, is_blank, is_in_name, run_end, searcher};
use super::literals::{self, quote_length};
use super::secret_names::Role;
use super::{Found, Kind, values};

const USER_FLAGS: [&str; 3] = [" -u", " --user", " --proxy-user"];
const PASSWORD_FLAGS: [&str; 2] = [" -p", " -a "];

static FLAGS: LazyLock<AhoCorasick> =
    LazyLock::new(|| searcher(USER_FLAGS.into_iter().chain(PASSWORD_FLAGS), false));

pub fn find(text: &[u8], found: &mut Vec<Found>) {
    for flag in FLAGS.find_iter(text) {
        let start = run_end(text, flag.end(), |byte| is_blank(byte) || byte == b'=');
        let start = start + quote_length(text, start);
        let is_user = flag.pattern().as_usize() < USER_FLAGS.len();
        found.extend(if is_user { after_user(text, start) } else { by_itself(text, start) });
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
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    let is_mixed = classes.iter().all(|class| value.iter().any(class));
    if !is_mixed || value.iter().any(|byte| b"/:=.".contains(byte)) {
        return None;
    }
    let kind = values::judge(text, &password, || Some(Role::Password))?;
    (kind == Kind::Credential).then_some(Found { span: password.span, kind })
}
