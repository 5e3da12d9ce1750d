//! Finds names that sound like a secret's, such as `DB_PASSWORD`, and tells what kind of value each
//! would hold. The rules for assignments and name-value pairs start from these names.

use std::ops::Range;
use std::sync::LazyLock;

use super::bytes::{byte_at, byte_before, is_in_name, is_one_of, run_end, run_start, starts_word};
use super::cues::{Cue, Cues};
use super::randomness::{is_random, piece_end};

/// The kind of value that a name suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameRole {
    /// A password, which a person may have chosen, so it may be short.
    Password,
    /// A token, which a machine issued, so it is long.
    Token,
    /// The key of something that may be a service, as in `STRIPE_KEY`.
    Key,
    /// A value that could be a secret, or as well the key of a cache.
    Unclear,
}

/// Where in a name a cue must be to count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CuePosition {
    /// Other words may follow the cue, as in `PASSWORD_ADMIN`.
    Anywhere,
    /// The cue must end the name, as in `dbpass`, since it is part of too many other names.
    Last,
    /// The cue must end the name and start a word, since it is short enough to end other words.
    LastWord,
    /// The cue must be followed directly by this character.
    Before(u8),
}

/// The words that make a name sound like a secret's.
const CUES: &[(&str, NameRole, CuePosition)] = &[
    ("password", NameRole::Password, CuePosition::Anywhere),
    ("passwd", NameRole::Password, CuePosition::Anywhere),
    ("passphrase", NameRole::Password, CuePosition::Anywhere),
    ("passcode", NameRole::Password, CuePosition::Last),
    ("pass", NameRole::Password, CuePosition::Last),
    ("pwd", NameRole::Password, CuePosition::Last),
    ("pw", NameRole::Password, CuePosition::LastWord),
    ("psk", NameRole::Password, CuePosition::LastWord),
    ("secret", NameRole::Password, CuePosition::Anywhere),
    ("securestring", NameRole::Password, CuePosition::Last),
    ("identified", NameRole::Password, CuePosition::Before(b' ')),
    ("login", NameRole::Password, CuePosition::Before(b'(')),
    ("token", NameRole::Token, CuePosition::Anywhere),
    ("credential", NameRole::Token, CuePosition::Last),
    // By itself, `pat` is more often a pattern than a personal access token.
    ("github_pat", NameRole::Token, CuePosition::Last),
    ("gh_pat", NameRole::Token, CuePosition::Last),
    ("creds", NameRole::Token, CuePosition::Last),
    ("authorization", NameRole::Token, CuePosition::Last),
    ("auth", NameRole::Token, CuePosition::Last),
    ("bearer", NameRole::Token, CuePosition::Last),
    ("basic", NameRole::Token, CuePosition::Before(b' ')),
    ("pepper", NameRole::Token, CuePosition::Last),
    ("sharedaccesssignature", NameRole::Token, CuePosition::Last),
    (KEY, NameRole::Unclear, CuePosition::Anywhere),
    ("salt", NameRole::Unclear, CuePosition::Last),
    ("sig", NameRole::Unclear, CuePosition::LastWord),
    ("amz-signature", NameRole::Unclear, CuePosition::Last),
    ("cookie", NameRole::Unclear, CuePosition::Last),
];
const KEY: &str = "key";
/// The words before `key` that make it a secret one.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "secret", "private", "priv", "access", "auth", "signing", "sign", "encryption",
    "encrypt", "crypto", "cipher", "aes", "hmac", "jwt", "master", "app", "application", "account",
    "client", "consumer", "license", "shared", "subscription", "service", "role", "admin", "deploy",
    "webhook", "session", "storage", "server",
];
/// For a cue, the words before it that say that its value is no secret.
const NOT_SECRET: &[(&str, &[&str])] = &[
    (
        KEY,
        &[
            "public",
            "pub",
            "publishable",
            "site",
            "cache",
            "idempotency",
            "foreign",
            "sort",
            "websocket",
        ],
    ),
    ("token", &["next", "continuation", "cancellation", "csrf", "xsrf", "authenticity"]),
    ("pass", &["by"]),
];
/// Words after a cue that leave its meaning as it is, as in `secret_key_base`.
#[rustfmt::skip]
const NEUTRAL: &[&str] = &[
    "s", "v", "value", "val", "str", "string", "text", "plain", "raw", "data", "bytes", "base", "b",
    "hex", "pem", "default", "old", "new", "prod", "production", "live", "staging", "dev", "equals",
];
/// Last words that make a name describe a secret instead of holding it, as in `token_url`.
#[rustfmt::skip]
const DESCRIBING: &[&str] = &[
    "id", "ids", "uid", "uuid", "guid", "arn", "ref", "name", "names", "label", "url", "uri",
    "endpoint", "address", "addr", "path", "file", "dir", "type", "kind", "format", "prefix",
    "suffix", "field", "param", "pattern", "regex", "regexp", "re", "chars", "characters",
    "charset", "alphabet", "hash", "digest", "sha", "checksum", "fingerprint", "version", "commit",
    "algorithm", "alg", "public", "pub", "encrypted",
];
/// How far a name may reach on either side of its cue.
const NAME_REACH: usize = 48;

static SEARCHER: LazyLock<Cues> =
    LazyLock::new(|| Cues::in_any_case(CUES.iter().map(|(cue, ..)| *cue)));

/// A name with a cue in it. Only [`Self::role`] says whether it really is a secret's. That is
/// slower than seeing that no value follows the name, so it is asked last.
pub struct CuedName<'a> {
    text: &'a [u8],
    pub span: Range<usize>,
    cue: Cue,
}

/// Returns the names in `text` that have a cue, in order. Of several cues in one name, the last
/// counts. A name that goes on for over [`NAME_REACH`] bytes after its cue is skipped.
pub fn find(text: &[u8]) -> impl Iterator<Item = CuedName<'_>> {
    let mut cues = SEARCHER
        .find_all(text)
        .filter(|cue| is_word(text, &cue.span, CUES[cue.index].2))
        .peekable();
    std::iter::from_fn(move || {
        loop {
            let mut cue = cues.next()?;
            let start = run_start(text, cue.span.start, NAME_REACH, is_in_name);
            let end = run_end(text, cue.span.end, is_in_name);
            while let Some(later) = cues.next_if(|later| later.span.start < end) {
                cue = later;
            }
            if end - cue.span.end <= NAME_REACH {
                return Some(CuedName { text, span: start..end, cue });
            }
        }
    })
}

/// Returns whether the cue at `cue` is a word of its name, unlike those in `keyboard` and
/// `tokenize`. A plural counts.
fn is_word(text: &[u8], cue: &Range<usize>, position: CuePosition) -> bool {
    if let CuePosition::Before(next) = position {
        return byte_at(text, cue.end) == next;
    }
    let is_capitals = text[cue.end - 1].is_ascii_uppercase();
    let is_plural = byte_at(text, cue.end).eq_ignore_ascii_case(&b's');
    let goes_on = |at: usize| {
        let next = byte_at(text, at);
        next.is_ascii_lowercase() || is_capitals && next.is_ascii_uppercase()
    };
    let is_camel_case =
        text[cue.start].is_ascii_uppercase() && byte_before(text, cue.start).is_ascii_lowercase();
    let starts_well =
        position != CuePosition::LastWord || is_camel_case || starts_word(text, cue.start);
    starts_well && (!goes_on(cue.end) || is_plural && !goes_on(cue.end + 1))
}

impl CuedName<'_> {
    /// Returns the kind of value that the name suggests, from its cue and the words around that.
    /// Returns None if those words show that it holds no secret, as in `publicKey` or `token_url`.
    pub fn role(&self) -> Option<NameRole> {
        let (cue, mut role, position) = CUES[self.cue.index];
        let before = &self.text[self.span.start..self.cue.span.start];
        let after = &self.text[self.cue.span.end..self.span.end];
        let qualifier = words(before).last().unwrap_or_default();
        let is_public = words(before).any(|word| is_one_of(word, &["public"]));

        // `nextPageToken` is a position in a list, and `FACEBOOK_PAGE_TOKEN` is a secret.
        let member = before.rsplit(|byte| *byte == b'.').next().unwrap_or(before);
        let is_paging = is_one_of(qualifier, &["page"])
            && words(member).all(|word| is_one_of(word, &["page", "next", "prev", "previous"]));
        let is_ruled_out = cue == "token" && is_paging
            || NOT_SECRET
                .iter()
                .any(|(for_cue, words)| *for_cue == cue && is_one_of(qualifier, words));
        if is_ruled_out || self.is_part_of_a_blob() {
            return None;
        }

        if cue == KEY {
            role = role_of_key(qualifier);
        }
        // Frameworks hand a variable such as `NEXT_PUBLIC_API_KEY` to every browser.
        if is_public && role != NameRole::Password {
            role = NameRole::Unclear;
        }

        // Words after the cue may weaken the role, or rule a secret out.
        let is_neutral = |word: &[u8]| word[0].is_ascii_digit() || is_one_of(word, NEUTRAL);
        if words(after).all(is_neutral) {
            return Some(role);
        }
        let last_word = words(after).filter(|word| !is_neutral(word)).last()?;
        let is_clear = matches!(role, NameRole::Password | NameRole::Token);
        if position != CuePosition::Anywhere || !is_clear || is_one_of(last_word, DESCRIBING) {
            return None;
        }
        // A word after a dot may be a harmless field, as in `secret.metadata`, or end the name of a
        // secret setting, as in `password.admin`.
        if after.contains(&b'.') {
            return Some(NameRole::Unclear);
        }
        // `secret` starts many names of other things, as in `secretStore`. So such a name counts as
        // a token's, whose value is masked only if it is long. A password's name keeps its role.
        Some(if cue.starts_with("pass") { role } else { NameRole::Token })
    }

    /// Returns whether the name could also be a word of prose, as `token` and `two-pass` could.
    pub fn is_plain_word(&self) -> bool {
        let name = &self.text[self.span.clone()];
        let is_spelled_as_prose = name[0] != b'-'
            && name.iter().any(u8::is_ascii_lowercase)
            && name.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-');
        is_spelled_as_prose
            && starts_word(self.text, self.cue.span.start)
            && !is_one_of(name, &["bearer"])
    }

    /// Returns whether the name is really a stretch of base64, which has short cues in it by
    /// chance.
    fn is_part_of_a_blob(&self) -> bool {
        self.span.len() >= 32 && is_random(&self.text[self.span.clone()])
    }
}

/// Returns the role of a name whose cue is `key`. `qualifier` is the word before the cue, and may
/// be joined to an earlier word, as in `myapikey`.
fn role_of_key(qualifier: &[u8]) -> NameRole {
    let ending = |length: usize| &qualifier[qualifier.len().saturating_sub(length)..];
    if is_one_of(ending(6), &["secret"]) {
        NameRole::Password
    } else if is_one_of(ending(3), &["api"]) || is_one_of(qualifier, SECRET_KEYS) {
        NameRole::Token
    } else if qualifier.is_empty() {
        NameRole::Unclear
    } else {
        NameRole::Key
    }
}

/// Splits a name in any case style into its words and numbers.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = run_end(name, end, |byte| !byte.is_ascii_alphanumeric());
        (start < name.len()).then(|| {
            end = piece_end(name, start);
            &name[start..end]
        })
    })
}

#[cfg(test)]
mod tests {
    use super::NameRole::*;

    #[test]
    fn a_name_says_what_it_holds() {
        for (name, expected) in [
            ("spring.datasource.password", Some(Password)),
            ("PGPASSWORD", Some(Password)),
            ("dbPw", Some(Password)),
            ("CACHE_PASSWORD", Some(Password)),
            ("secret_key_base", Some(Password)),
            ("X-Api-Key", Some(Token)),
            ("API_KEYS", Some(Token)),
            ("GITHUB_TOKEN_CI", Some(Token)),
            ("client-key-data", Some(Token)),
            ("MAILGUN_KEY", Some(Key)),
            ("key", Some(Unclear)),
            ("NEXT_PUBLIC_API_KEY", Some(Unclear)),
            ("PASSWORD_ADMIN", Some(Password)),
            ("FB_PAGE_TOKEN", Some(Token)),
            ("publicKey", None),
            ("nextPageToken", None),
            ("token_url", None),
            ("secret.metadata", Some(Unclear)),
            ("PASSWORD_SHA256", None),
            ("keyboard", None),
            ("AUTHOR", None),
        ] {
            let role = super::find(name.as_bytes()).next().and_then(|name| name.role());
            assert_eq!(role, expected, "{name}");
        }
    }
}
