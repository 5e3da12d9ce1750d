//! Masks key-shaped strings. Lines keep their number, so findings still point at the right one.

use std::ops::Range;

/// Says what stood there, so that a reviewer can still report a hard-coded key.
pub const MASK: &str = "[masked secret]";
const SHORTEST_KEY: usize = 20;
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "xai-",
    "gsk_",
    "hf_",
    "pplx-",
    "AIza",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "npm_",
    "pypi-",
    "dop_v1_",
    "AKIA",
    "ASIA",
];
/// The first parts of keys that have dots in them.
const DOTTED_PREFIXES: &[&str] = &["SG.", "hvs.", "hvb.", "hvr.", "ya29.", "dp.st.", "dp.pt."];
const SECRET_NAMES: &[&str] = &["secret", "token", "password", "passwd", "authorization"];
/// What makes a `key` a secret one, and not that of a cache or a map.
const SECRET_KEYS: &[&str] =
    &["api", "secret", "private", "access", "auth", "signing", "encryption", "master"];
const PRIVATE_KEY: &str = "PRIVATE KEY";
/// How many quotes, escapes and operators may stand between two lines of a private key.
const PEM_GAP: usize = 22;
/// The same before its first line, where an encrypted key has headers.
const PEM_HEADERS: usize = 190;

/// Why a string is taken for a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    VendorKey,
    PrivateKey,
    /// It is in a URL, or is given to a name that says so.
    Password,
    /// It may as well be an id, a hash or a public key.
    Doubtful,
}

pub fn mask(text: &str) -> String {
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, _) in find(text) {
        masked.extend([&text[copied..span.start], MASK]);
        copied = span.end;
    }
    masked + &text[copied..]
}

pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    find(text).into_iter().map(|(span, _)| span)
}

/// Where the key-shaped strings are, in order.
pub fn find(text: &str) -> Vec<(Range<usize>, Shape)> {
    let bytes = text.as_bytes();
    let (mut found, mut at) = (Vec::new(), 0);
    let mut pem = Pem::default();
    while at < bytes.len() {
        let follows = |byte| at > 0 && bytes[at - 1] == byte;
        let is_escape = follows(b'\\') && b"nrt".contains(&bytes[at]);
        // A password in a URL may start with any character.
        if !(bytes[at].is_ascii_alphanumeric() || follows(b':')) || is_escape {
            at += 1;
            continue;
        }
        let (before, rest) = text.split_at(at);
        let word = if bytes[at].is_ascii_alphanumeric() { run(rest, b"_-") } else { "" };
        // Most words are followed by a space too soon to start a key, and this spares them the tests.
        let is_long = bytes[at..]
            .get(..SHORTEST_KEY)
            .is_some_and(|it| !it.iter().any(u8::is_ascii_whitespace));
        let mut secret = pem.line(before, rest);
        if is_long || follows(b':') {
            secret = secret
                .or_else(|| known_key(word, rest))
                .or_else(|| url_password(before, rest))
                .or_else(|| assigned_secret(before, rest).filter(|_| !word.is_empty()))
                .or_else(|| web_token(word, rest));
        }
        found.extend(secret.map(|(length, shape)| (at..at + length, shape)));
        at += secret.map_or(word.len(), |(length, _)| length).max(1);
    }
    found
}

/// Whether a machine made up some of `value`, as against words, versions and dates in a row.
pub fn is_random(value: &str) -> bool {
    let is_random = |piece: &str| {
        let has = |class: fn(&u8) -> bool| piece.as_bytes().iter().any(class);
        if has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) {
            let lower_runs = piece.split(|c: char| !c.is_ascii_lowercase()).map(str::len);
            let in_words: usize = lower_runs.filter(|length| *length >= 4).sum();
            return in_words * 2 < piece.len() && (has(u8::is_ascii_digit) || piece.len() >= 32);
        }
        let turns = |pair: &&[u8]| pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        piece.as_bytes().windows(2).filter(turns).count() >= 4
    };
    let is_hex = value.len() >= 32 && value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    is_hex || value.split(['-', '_', '.', '/']).any(|piece| piece.len() >= 12 && is_random(piece))
}

/// The letters, digits and `extra` characters that `text` starts with.
fn run<'a>(text: &'a str, extra: &[u8]) -> &'a str {
    let inside = |byte: &u8| byte.is_ascii_alphanumeric() || extra.contains(byte);
    &text[..text.bytes().take_while(inside).count()]
}

fn known_key(word: &str, rest: &str) -> Option<(usize, Shape)> {
    if DOTTED_PREFIXES.iter().any(|prefix| rest.starts_with(prefix)) {
        let start = run(&rest[..rest.floor_char_boundary(80)], b"_-.");
        return (start.len() >= SHORTEST_KEY && is_random(start))
            .then(|| (run(rest, b"_-.").trim_end_matches('.').len(), Shape::VendorKey));
    }
    if word.len() < SHORTEST_KEY {
        return None;
    }
    let body = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix))?;
    // Names such as `npm_package_config_port` are short lower-case words throughout.
    let is_name = |part: &str| part.len() < 16 && part.bytes().all(|b| b.is_ascii_lowercase());
    let is_constant = body.starts_with(['_', 'N']) && body.contains('_');
    (!is_constant && !body.split(['_', '-']).all(is_name)).then_some((word.len(), Shape::VendorKey))
}

fn web_token(word: &str, rest: &str) -> Option<(usize, Shape)> {
    (word.len() >= SHORTEST_KEY
        && word.starts_with("eyJ")
        && rest[word.len()..].starts_with(".eyJ"))
    .then(|| (run(rest, b"_-.").len(), Shape::Doubtful))
}

/// The password of `scheme://user:password@host`, which people seldom percent-encode.
fn url_password(before: &str, rest: &str) -> Option<(usize, Shape)> {
    let user_end = before.strip_suffix(':')?;
    let in_user = |c: char| c.is_ascii_alphanumeric() || "_-.%+@".contains(c);
    user_end.trim_end_matches(in_user).strip_suffix("://")?;
    let ends = |&(at, c): &(usize, char)| {
        c.is_whitespace() || "\"'`<>{}\\".contains(c) || rest[at..].starts_with("://")
    };
    let url = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    let first = url.find('@')?;
    let host_end = url[first..].find(['/', ',']).map_or(url.len(), |end| first + end);
    let password = &url[..url[..host_end].rfind('@')?];
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_port = after_port.len() < password.len() && after_port.starts_with(['/', '?']);
    let is_path = has_port || password.contains('/') && !is_random(&password.replace('/', ""));
    let is_variable = password.starts_with(['$', '%'])
        && password.bytes().all(|b| b.is_ascii_alphabetic() || b"$%_()".contains(&b));
    (!password.is_empty() && !is_path && !is_variable).then_some((password.len(), Shape::Password))
}

/// A random-looking value given to a name such as `api_key`.
fn assigned_secret(before: &str, rest: &str) -> Option<(usize, Shape)> {
    const AROUND: [char; 5] = [' ', '\t', '"', '\'', '`'];
    // Base64 may start with `+` or `/`. So may a path with `/`, but that has words or an ending.
    let is_base64 = || {
        let value = run(&rest[..rest.floor_char_boundary(80)], b"+/");
        value.len() >= SHORTEST_KEY
            && !rest[value.len()..].starts_with(['.', '-', '_'])
            && is_random(&value.replace('/', ""))
    };
    let after_slash = || before.strip_suffix('/').filter(|_| is_base64());
    let before = before.strip_suffix('+').or_else(after_slash).unwrap_or(before);
    let is_quoted = before.ends_with(['"', '\'']);
    let leads = ["Bearer ", "Basic ", "Token ", "b\"", "b'"];
    let before = leads.iter().find_map(|lead| before.strip_suffix(lead)).unwrap_or(before);
    let before = before.trim_end_matches(AROUND);
    let target = before.strip_suffix("=>").or(before.strip_suffix(['=', ':']))?;
    let in_type = |c: char| c.is_ascii_alphanumeric() || " &'[]<>?".contains(c);
    let before_type = target.trim_end_matches(in_type).strip_suffix(':');
    let shape = |name: &str| {
        let name = name.trim_end_matches(|c| AROUND.contains(&c) || ":]".contains(c));
        let name = name[name.floor_char_boundary(name.len().saturating_sub(20))..].to_lowercase();
        let ends_in = |name: &str, words: &[&str]| words.iter().any(|word| name.ends_with(word));
        match name.strip_suffix("key").map(|kind| kind.trim_end_matches(['_', '-'])) {
            Some(kind) if ends_in(kind, SECRET_KEYS) => Some(Shape::Password),
            Some(_) => Some(Shape::Doubtful),
            None => ends_in(&name, SECRET_NAMES).then_some(Shape::Password),
        }
    };
    let shape = shape(target).or_else(|| shape(before_type?))?;
    let fits = |value: &str| value.len() >= SHORTEST_KEY && !rest[value.len()..].starts_with('(');
    let whole = run(rest, if is_quoted { b"_-+/.~|!#$%^*@&?()" } else { b"_-+/.~|!#$%^*@" });
    let whole = whole.trim_end_matches('.');
    // Such as `ed25519.Ed25519PrivateKey`.
    let is_code = !is_quoted && whole.split('.').all(|name| name.len() < SHORTEST_KEY);
    if fits(whole) && is_random(whole) && !is_code {
        return Some((whole.len(), shape));
    }
    let value = run(rest, b"_-+/");
    let has_digits = value.bytes().filter(u8::is_ascii_digit).count() >= 3;
    let is_label = shape == Shape::Doubtful && value.split(['-', '_', '/']).all(|it| it.len() < 16);
    (fits(value) && has_digits && !is_label).then_some((value.len(), shape))
}

/// Follows the base64 lines of a private key, whatever quotes or diff marks stand between them.
#[derive(Default)]
struct Pem {
    /// The next line starts before this offset, or the key is over.
    reach: usize,
    shortest_line: usize,
    /// The words stood in a `BEGIN` line, and not in prose or a name.
    is_armored: bool,
}

/// The offset in `text` after `count` characters. Indentation does not count.
fn past(text: &str, count: usize) -> usize {
    let mut marks = text.char_indices().filter(|(_, c)| !c.is_whitespace());
    marks.nth(count).map_or(text.len(), |(offset, _)| offset)
}

impl Pem {
    fn line(&mut self, before: &str, rest: &str) -> Option<(usize, Shape)> {
        let at = before.len();
        if rest.starts_with(PRIVATE_KEY) {
            let is_armored =
                before[before.floor_char_boundary(at.saturating_sub(24))..].contains("-BEGIN ");
            *self = Self { reach: at + past(rest, PEM_HEADERS), shortest_line: 40, is_armored };
        }
        if at >= self.reach || rest.starts_with("END ") {
            return None;
        }
        let length = run(rest, b"+/=").len();
        (length >= self.shortest_line).then(|| {
            self.reach = at + length + past(&rest[length..], PEM_GAP);
            self.shortest_line = 1;
            let next = rest[length..].trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
            if length < 40 || next.starts_with("END ") || next.starts_with("n-----END ") {
                self.reach = 0;
            }
            (length, if self.is_armored { Shape::PrivateKey } else { Shape::Doubtful })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_wherever_they_stand() {
        let body = "a1B2c3D4".repeat(4);
        for (text, expected) in [
            (format!("+KEY=sk-{body}\n"), "+KEY=[masked secret]\n"),
            (format!("-ghp_{body}"), "-[masked secret]"),
            (format!("\"api_key\": \"{body}\","), "\"api_key\": \"[masked secret]\","),
            (format!("Authorization: Bearer {body}"), "Authorization: Bearer [masked secret]"),
            (format!("é eyJ{body}.eyJ{body}.{body} é"), "é [masked secret] é"),
            ("postgres://app:hunter2@db/x".into(), "postgres://app:[masked secret]@db/x"),
        ] {
            assert_eq!(mask(&text), expected);
        }
    }

    #[test]
    fn an_assignment_is_masked_in_any_language() {
        for form in [
            "const API_KEY: &'static str = \"@\";",
            "api_key: Optional[str] = '@'",
            "'secret' => '@',",
            "TOKEN\t= @",
            "const token = `@`",
            "env[\"API_KEY\"] = \"@\"",
            "SECRET_KEY = b\"@\"",
            "API_SECRET=+@",
            "aws_secret_access_key = \"/@\"",
            "Authorization: Basic @",
        ] {
            assert_eq!(mask(&form.replace('@', &"9f8e".repeat(8))), form.replace('@', MASK));
        }
        assert_eq!(mask(&format!("a\\nsk-{}", "9f8e".repeat(8))), format!("a\\n{MASK}"));
    }

    #[test]
    fn a_private_key_is_masked_line_by_line() {
        let line = "Ab0/".repeat(16);
        let mark = |edge| format!("+-----{edge} RSA {PRIVATE_KEY}-----\n");
        let text = format!("{}+{line}\n+{line}\n+Ab0=\n{}+next\n", mark("BEGIN"), mark("END"));
        let lines = "+[masked secret]\n".repeat(3);
        assert_eq!(mask(&text), format!("{}{lines}{}+next\n", mark("BEGIN"), mark("END")));
    }

    #[test]
    fn a_private_key_is_masked_however_far_it_is_indented() {
        let lines = format!("{}\"{}\\n\" +\n", " ".repeat(240), "Ab0/".repeat(16)).repeat(3);
        assert_eq!(
            mask(&format!("-----BEGIN {PRIVATE_KEY}-----\n{lines}")).matches("Ab0/").count(),
            0
        );
    }

    #[test]
    fn ordinary_code_is_untouched() {
        for text in [
            "let task-runner-configuration-2 = npm_package_config_port;",
            "let token = read_sha256_token_from_file(path);",
            "commit = \"0a19381f0a19381f0a19381f0a19381f0a19381f\"",
            "private_key = \"/etc/ssl/private/3f9a1c7e5b2d.pem\"",
            "http://localhost:8080/a@b ASIA_PACIFIC_REGION_NAME",
            "if line.contains(\"BEGIN PRIVATE KEY\") { return parse_the_private_key(line); }",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
