//! Finds the secrets that are part of a URL: a password before the host, and a webhook's path.
//! A query parameter is an assignment.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{byte_at, is_in_name, is_in_token, is_one_of, is_quote, run_end, run_start};
use super::randomness::is_random;
use super::{Found, Kind, MASK, values};

/// What documentation puts in a password's place, and defaults that a reviewer should see.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "password", "passwd", "pass", "pwd", "pw", "p", "secret", "token", "mypassword", "mypass",
    "your_password", "your-password", "yourpassword", "changeme", "example", "key", "bar", "test",
    "guest", "admin", "root", "postgres",
];
/// Whoever knows the rest of such a URL can post to it.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "outlook.office.com/webhook/",
    "hooks.zapier.com/hooks/catch/",
];

pub fn find(text: &[u8], found: &mut Vec<Found>) {
    for start in memmem::find_iter(text, "://").map(|at| at + 3) {
        found.extend(before_host(text, start).into_iter().flatten());
    }
    found.extend(memmem::find_iter(text, "@tcp(").filter_map(|at| before_protocol(text, at)));
    for webhook in WEBHOOKS {
        let starts = memmem::find_iter(text, webhook).map(|at| at + webhook.len());
        found.extend(starts.filter_map(|start| webhook_path(text, start)));
    }
}

fn webhook_path(text: &[u8], start: usize) -> Option<Found> {
    let end = run_end(text, start, |byte| is_in_token(byte) || matches!(byte, b'/' | b'@'));
    let is_secret = end - start >= 12 && is_random(&text[start..end]);
    is_secret.then_some(Found { span: start..end, kind: Kind::Credential })
}

/// The password of `user:password@host`, which starts at `start`, and a token in the user's place.
fn before_host(text: &[u8], start: usize) -> [Option<Found>; 2] {
    let user_end = run_end(text, start, |byte| is_in_name(byte) || b"%+@${}".contains(&byte));
    let password = (byte_at(text, user_end) == b':').then(|| password_span(text, user_end + 1));
    let password = password.flatten();
    let token_end = run_end(text, start, is_in_token);
    let token = &text[start..token_end];
    let is_user = byte_at(text, token_end) == b'@' || token_end == user_end && password.is_some();
    let is_token = is_user && token.len() >= 20 && is_random(token);
    // Sentry's addresses have a public key in this place.
    let token = is_token.then_some(Found { span: start..token_end, kind: Kind::Doubtful });
    [token, password.and_then(|span| as_password(text, span))]
}

/// People seldom percent-encode a password, so it may have any sign in it, even `@` and `/`.
fn password_span(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut end = start;
    while !ends_url(byte_at(text, end)) && !matches!(text[end..], [b':', b'/', b'/', ..]) {
        end += 1;
    }
    let url = &text[start..end];
    let first_at = memchr::memchr(b'@', url)?;
    let host_end = run_end(url, first_at, |byte| byte != b'/' && byte != b',');
    let password = &url[..memchr::memrchr(b'@', &url[..host_end])?];
    let digits = run_end(password, 0, |byte| byte.is_ascii_digit());
    let is_port = (1..=5).contains(&digits) && matches!(byte_at(password, digits), b'/' | b'?');
    let is_path = password.contains(&b'/') && !is_random(password);
    (!is_port && !is_path).then_some(start..start + password.len())
}

fn ends_url(byte: u8) -> bool {
    byte <= b' ' || is_quote(byte) || matches!(byte, b'<' | b'>' | b'{' | b'}' | b'\\')
}

/// Go's MySQL driver has no scheme: `user:password@tcp(host)/database`.
fn before_protocol(text: &[u8], end: usize) -> Option<Found> {
    let start = run_start(text, end, 128, |byte| !ends_url(byte));
    // A label or a scheme may stand before the user's name, as in `dsn=mysql://app:…`.
    let user = memmem::rfind(&text[start..end], b"://").map_or(start, |at| start + at + 3);
    let colon = memchr::memchr(b':', &text[user..end])?;
    as_password(text, user + colon + 1..end)
}

/// Whether a password's place has `$NAME`, `$(NAME)`, `%NAME%`, `%s`, `%(name)s` or `[name]`.
fn is_variable(password: &[u8]) -> bool {
    match password {
        [b'$', b'(', name @ .., b')'] | [b'%', b'(', name @ .., b')', b's'] => is_plain_name(name),
        [b'%', name @ .., b'%'] | [b'[', name @ .., b']'] => {
            is_plain_name(name) && !is_random(name)
        }
        [b'%', letter] => letter.is_ascii_alphabetic(),
        // `$ummer2024` is a password, and `$db2_password` and `$PASSWORD2` are variables.
        [b'$', name @ ..] => {
            let has = |class: fn(&u8) -> bool| name.iter().any(class);
            let is_styled = name.contains(&b'_') || !has(u8::is_ascii_lowercase) || name.len() == 1;
            let is_generated = values::is_mixed(name) && is_random(name);
            is_plain_name(name) && !is_generated && (is_styled || !has(u8::is_ascii_digit))
        }
        _ => false,
    }
}

fn is_plain_name(name: &[u8]) -> bool {
    name.iter().all(|byte| is_in_token(*byte))
}

fn as_password(text: &[u8], span: Range<usize>) -> Option<Found> {
    let password = &text[span.clone()];
    let kind = values::kind_of_password(password);
    let is_hidden = password.iter().all(|byte| b"*xX.".contains(byte));
    let is_stand_in = is_variable(password) || is_hidden || is_one_of(password, STAND_INS);
    let is_mask = text[..span.end].ends_with(MASK.as_bytes());
    (!is_stand_in && !is_mask).then_some(Found { span, kind })
}
