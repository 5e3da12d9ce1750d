//! Finds the secrets that are part of a URL: a password before the host, and a webhook's path.
//! A query parameter is an assignment.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{byte_at, is_in_name, is_in_token, is_one_of, is_quote, run_end, run_start};
use super::randomness::is_random;
use super::{MASK, SecretKind, SecretSpan, values};

/// Words that documentation puts in a password's place, and defaults that a reviewer should see.
/// They are not masked.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "password", "passwd", "pass", "pwd", "pw", "p", "secret", "token", "mypassword", "mypass",
    "your_password", "your-password", "yourpassword", "changeme", "example", "key", "bar", "test",
    "guest", "admin", "root", "postgres",
];
/// The starts of webhook URLs. Whoever knows the rest of such a URL can post to it.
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

/// Adds to `found` the passwords, tokens and webhook paths in the URLs of `text`.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    for start in memmem::find_iter(text, "://").map(|at| at + 3) {
        found.extend(secrets_before_host(text, start).into_iter().flatten());
    }
    found.extend(memmem::find_iter(text, "@tcp(").filter_map(|at| go_mysql_password(text, at)));
    for webhook in WEBHOOKS {
        let starts = memmem::find_iter(text, webhook).map(|at| at + webhook.len());
        found.extend(starts.filter_map(|start| webhook_path(text, start)));
    }
}

/// Returns the rest of a webhook's path from `start` as a secret, or None unless it looks random.
fn webhook_path(text: &[u8], start: usize) -> Option<SecretSpan> {
    let end = run_end(text, start, |byte| is_in_token(byte) || matches!(byte, b'/' | b'@'));
    let is_secret = end - start >= 12 && is_random(&text[start..end]);
    is_secret.then_some(SecretSpan { span: start..end, kind: SecretKind::Credential })
}

/// Returns the secrets in the `user:password@host` that starts at `start`: first a token in the
/// user's place, and then the password. Each is None if it is not there.
fn secrets_before_host(text: &[u8], start: usize) -> [Option<SecretSpan>; 2] {
    let user_end = run_end(text, start, |byte| is_in_name(byte) || b"%+@${}".contains(&byte));
    let has_colon = byte_at(text, user_end) == b':';
    let password = if has_colon { password_span(text, user_end + 1) } else { None };

    let token_end = run_end(text, start, is_in_token);
    let token = &text[start..token_end];
    let is_user = byte_at(text, token_end) == b'@' || token_end == user_end && password.is_some();
    let is_token = is_user && token.len() >= 20 && is_random(token);
    // Sentry's addresses have a public key in this place.
    let token =
        is_token.then_some(SecretSpan { span: start..token_end, kind: SecretKind::Doubtful });
    [token, password.and_then(|span| as_password(text, span))]
}

/// Returns the span from `start` to the `@` before the host. People seldom percent-encode a
/// password, so it may even hold `@` and `/`. Returns None if there is no `@`, or if the text is
/// really a port or a path.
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

/// Returns the password in `user:password@tcp(host)/database`, the form without a scheme that Go's
/// MySQL driver uses. `end` is the offset of `@tcp(`.
fn go_mysql_password(text: &[u8], end: usize) -> Option<SecretSpan> {
    let start = run_start(text, end, 128, |byte| !ends_url(byte));
    // A label or a scheme may stand before the user's name, as in `dsn=mysql://app:…`.
    let user = memmem::rfind(&text[start..end], b"://").map_or(start, |at| start + at + 3);
    let colon = memchr::memchr(b':', &text[user..end])?;
    as_password(text, user + colon + 1..end)
}

/// Returns whether `password` is really a variable or a format field: `$NAME`, `$(NAME)`, `%NAME%`,
/// `%s`, `%(name)s` or `[name]`.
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

/// Returns the URL password at `span` as a secret. Returns None if it is a variable, a stand-in
/// such as `changeme`, or already hidden or masked.
fn as_password(text: &[u8], span: Range<usize>) -> Option<SecretSpan> {
    let password = &text[span.clone()];
    let kind = values::kind_of_password(password);
    let is_hidden = password.iter().all(|byte| b"*xX.".contains(byte));
    let is_stand_in = is_variable(password) || is_hidden || is_one_of(password, STAND_INS);
    let is_mask = text[..span.end].ends_with(MASK.as_bytes());
    (!is_stand_in && !is_mask).then_some(SecretSpan { span, kind })
}
