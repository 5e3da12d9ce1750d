//! Finds names that sound like a secret's, and tells what each would hold.

use std::ops::Range;
use std::sync::LazyLock;

use super::bytes::{byte_at, byte_before, is_in_name, is_one_of, run_end, run_start, starts_word};
use super::cues::{Cue, Cues};
use super::randomness::{is_random, piece_end};

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A person may have chosen it, so it may be short.
    Password,
    /// A machine issued it, so it is long.
    Token,
    /// It is the key of something, which may be a service, as in `STRIPE_KEY`.
    Key,
    /// It may be a secret, or as well the key of a cache.
    Unclear,
}

/// How a cue must stand in a name to count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Other words may follow it, as in `PASSWORD_ADMIN`.
    Anywhere,
    /// It ends the name, as in `dbpass`, since it is part of too many other names.
    Last,
    /// The same, and it is too short to be told from the end of another word.
    LastWord,
    /// It stands before this character.
    Before(u8),
}

const CUES: &[(&str, Role, Place)] = &[
    ("password", Role::Password, Place::Anywhere),
    ("passwd", Role::Password, Place::Anywhere),
    ("passphrase", Role::Password, Place::Anywhere),
    ("passcode", Role::Password, Place::Last),
    ("pass", Role::Password, Place::Last),
    ("pwd", Role::Password, Place::Last),
    ("pw", Role::Password, Place::LastWord),
    ("psk", Role::Password, Place::LastWord),
    ("secret", Role::Password, Place::Anywhere),
    ("securestring", Role::Password, Place::Last),
    ("identified", Role::Password, Place::Before(b' ')),
    ("login", Role::Password, Place::Before(b'(')),
    ("token", Role::Token, Place::Anywhere),
    ("credential", Role::Token, Place::Last),
    // By itself, `pat` is more often a pattern than a personal access token.
    ("github_pat", Role::Token, Place::Last),
    ("gh_pat", Role::Token, Place::Last),
    ("creds", Role::Token, Place::Last),
    ("authorization", Role::Token, Place::Last),
    ("auth", Role::Token, Place::Last),
    ("bearer", Role::Token, Place::Last),
    ("basic", Role::Token, Place::Before(b' ')),
    ("pepper", Role::Token, Place::Last),
    ("sharedaccesssignature", Role::Token, Place::Last),
    (KEY, Role::Unclear, Place::Anywhere),
    ("salt", Role::Unclear, Place::Last),
    ("sig", Role::Unclear, Place::LastWord),
    ("amz-signature", Role::Unclear, Place::Last),
    ("cookie", Role::Unclear, Place::Last),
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

/// A name with a cue in it. Only [`Self::role`] says if it is a secret's, since that takes longer
/// to tell than that no value follows it.
pub struct Name<'a> {
    text: &'a [u8],
    pub span: Range<usize>,
    cue: Cue,
}

/// The names in `text`, in order. Of several cues in one name, the last counts.
pub fn find(text: &[u8]) -> impl Iterator<Item = Name<'_>> {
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
                return Some(Name { text, span: start..end, cue });
            }
        }
    })
}

/// Whether the cue is a word of its name, unlike in `keyboard` and `tokenize`.
fn is_word(text: &[u8], cue: &Range<usize>, place: Place) -> bool {
    if let Place::Before(next) = place {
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
    let starts_well = place != Place::LastWord || is_camel_case || starts_word(text, cue.start);
    starts_well && (!goes_on(cue.end) || is_plural && !goes_on(cue.end + 1))
}

impl Name<'_> {
    /// None if the rest of the name shows that it holds no secret.
    pub fn role(&self) -> Option<Role> {
        let (cue, mut role, place) = CUES[self.cue.index];
        let before = &self.text[self.span.start..self.cue.span.start];
        let after = &self.text[self.cue.span.end..self.span.end];
        let qualifier = words(before).last().unwrap_or_default();
        let is_public = words(before).any(|word| is_one_of(word, &["public"]));
        // `nextPageToken` is a place in a list, and `FACEBOOK_PAGE_TOKEN` is a secret.
        let member = before.rsplit(|byte| *byte == b'.').next().unwrap_or(before);
        let is_paging = is_one_of(qualifier, &["page"])
            && words(member).all(|word| is_one_of(word, &["page", "next", "prev", "previous"]));
        let is_ruled_out = cue == "token" && is_paging
            || NOT_SECRET.iter().any(|(of, words)| *of == cue && is_one_of(qualifier, words));
        if is_ruled_out || self.is_part_of_a_blob() {
            return None;
        }
        if cue == KEY {
            role = role_of_key(qualifier);
        }
        // Frameworks hand a variable such as `NEXT_PUBLIC_API_KEY` to every browser.
        if is_public && role != Role::Password {
            role = Role::Unclear;
        }
        let is_neutral = |word: &[u8]| word[0].is_ascii_digit() || is_one_of(word, NEUTRAL);
        if words(after).all(is_neutral) {
            return Some(role);
        }
        let last_word = words(after).filter(|word| !is_neutral(word)).last()?;
        let is_clear = matches!(role, Role::Password | Role::Token);
        if place != Place::Anywhere || !is_clear || is_one_of(last_word, DESCRIBING) {
            return None;
        }
        // After a dot may come a member of the thing, as in `secret.metadata`, or a setting's last word.
        if after.contains(&b'.') {
            return Some(Role::Unclear);
        }
        // `secret` starts many names of other things, as in `secretStore`.
        Some(if cue.starts_with("pass") { role } else { Role::Token })
    }

    /// Whether prose could have the name too, as it has `token` and `two-pass`.
    pub fn is_plain_word(&self) -> bool {
        let name = &self.text[self.span.clone()];
        let is_spelled_as_prose = name[0] != b'-'
            && name.iter().any(u8::is_ascii_lowercase)
            && name.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-');
        is_spelled_as_prose
            && starts_word(self.text, self.cue.span.start)
            && !is_one_of(name, &["bearer"])
    }

    /// Base64 has short cues in it by chance.
    fn is_part_of_a_blob(&self) -> bool {
        self.span.len() >= 32 && is_random(&self.text[self.span.clone()])
    }
}

/// `qualifier` is the word before `key`. It may be joined to the one before it, as in `myapikey`.
fn role_of_key(qualifier: &[u8]) -> Role {
    let ending = |length: usize| &qualifier[qualifier.len().saturating_sub(length)..];
    if is_one_of(ending(6), &["secret"]) {
        Role::Password
    } else if is_one_of(ending(3), &["api"]) || is_one_of(qualifier, SECRET_KEYS) {
        Role::Token
    } else if qualifier.is_empty() {
        Role::Unclear
    } else {
        Role::Key
    }
}

/// The words and numbers of a name in any style.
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
    use super::Role::*;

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
            let role = super::find(name.as_bytes()).next().and_then(|it| it.role());
            assert_eq!(role, expected, "{name}");
        }
    }
}
