//! Judges whether a value that is written where a secret could be really is one. The other rules
//! find such values, and this file holds the heuristics that they share.

use std::sync::LazyLock;

use super::SecretKind;
use super::bytes::{contains, is_base64, is_in_name, is_one_of, run_end, starts_with};
use super::cues::Cues;
use super::literals::{Literal, LiteralForm};
use super::randomness::{is_random, is_word};
use super::secret_names::NameRole;

/// Nothing shorter is masked for its name alone.
pub const SHORTEST: usize = 8;

static PLACEHOLDER_WORDS: LazyLock<Cues> = LazyLock::new(|| {
    let words = "exampl sample placeholder your dummy fake redacted replace changeme change-me \
                 change_me changethis change-this change_this xxxxx ... **** …";
    Cues::in_any_case(words.split_whitespace())
});
static SEQUENCES: LazyLock<Cues> =
    LazyLock::new(|| Cues::in_any_case(["000000", "123456", "abcdefg", "abc123", "xxxx"]));
/// Names such as `PBKDF2WithHmacSHA1` stand near keys and look random, and a reviewer must see
/// them.
static ALGORITHMS: LazyLock<Cues> = LazyLock::new(|| {
    Cues::exact(["PBKDF2", "HmacSHA", "HmacMD5", "withRSA", "withECDSA", "WithMD5", "Padding"])
});
/// What a stand-in such as `password1` is made of.
static PASSWORD_WORDS: LazyLock<Cues> =
    LazyLock::new(|| Cues::in_any_case(["password", "passwd", "secret", "token", "key"]));

/// Returns the kind of secret that `literal` is, or None if it is too short or looks like something
/// else. `role` returns the role of the name that the value is assigned to, and is called only if
/// the value itself passes.
pub fn judge(
    text: &[u8],
    literal: &Literal,
    role: impl FnOnce() -> Option<NameRole>,
) -> Option<SecretKind> {
    let value = &text[literal.span.clone()];
    if value.len() < SHORTEST {
        return None;
    }

    let is_generated = is_random(value) || after_prefix(value).is_some_and(is_random);
    if !is_generated && !may_be_chosen(value, literal.form) {
        return None;
    }
    let has_signs = run_end(value, 0, |byte| byte.is_ascii_alphanumeric()) < value.len();
    let is_bare = literal.form == LiteralForm::Bare;
    if has_signs && (is_something_else(value) || is_bare && is_code(value)) {
        return None;
    }
    if is_bare && is_constant(value) || value.len() < 40 && ALGORITHMS.are_in(value) {
        return None;
    }

    // These are the lengths from which a value is masked, and from which it is a sure credential.
    let (masked_from, certain_from) = match role()? {
        NameRole::Password => (SHORTEST, 12),
        NameRole::Token if is_generated => (12, 16),
        NameRole::Token => (16, usize::MAX),
        NameRole::Key | NameRole::Unclear if !is_generated => return None,
        NameRole::Unclear if is_uuid(value) => return None,
        // A hash or an id has one case, and most keys that a service issues have both.
        NameRole::Key if is_mixed(value) => (20, 24),
        NameRole::Key | NameRole::Unclear => (20, usize::MAX),
    };
    if is_generated && value.len() >= certain_from && !is_hashed_or_encrypted(value) {
        return Some(SecretKind::Credential);
    }
    (value.len() >= masked_from).then_some(SecretKind::Doubtful)
}

/// Returns the kind of a value whose position shows that it is a password. It is a sure credential
/// if it is long and random, and otherwise doubtful.
pub fn kind_of_password(value: &[u8]) -> SecretKind {
    if value.len() >= 12 && is_random(value) {
        SecretKind::Credential
    } else {
        SecretKind::Doubtful
    }
}

/// Returns whether `value` says by itself that it is an example or is for tests, as `your-key-here`
/// does.
pub fn is_placeholder(value: &str) -> bool {
    let mut parts = value.as_bytes().split(|byte| matches!(byte, b'-' | b'_' | b':' | b'.'));
    // A real token may have an account's number in one part, so only the longest part is judged.
    let longest = parts.clone().max_by_key(|part| part.len()).unwrap_or_default();
    PLACEHOLDER_WORDS.are_in(value.as_bytes())
        || SEQUENCES.are_in(longest)
        || parts.any(|part| is_one_of(part, &["test"]))
        || longest.chunk_by(|one, next| one == next).any(|run| run.len() >= 16)
}

/// Returns whether `value` has lower-case letters, capitals and digits, all three.
pub fn is_mixed(value: &[u8]) -> bool {
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    classes.iter().all(|class| value.iter().any(class))
}

/// Returns the part after the last colon of `base64:…` or `user:token`. Returns None if there is no
/// colon, or the part is too short to judge.
fn after_prefix(value: &[u8]) -> Option<&[u8]> {
    let rest = &value[memchr::memrchr(b':', value)? + 1..];
    (rest.len() >= 12).then_some(rest)
}

/// Returns whether `value` looks like a password that a person chose, such as `Summer2024!`, rather
/// than a name in code. `value` must not be empty.
fn may_be_chosen(value: &[u8], form: LiteralForm) -> bool {
    let is_sign = |byte: &u8| b"!@#$%^*?&".contains(byte);
    let is_separator = |byte: &u8| b"-_.".contains(byte);
    let is_typed = value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
        && value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || is_sign(byte) || is_separator(byte));
    let is_reference = value[0] == b'$' || form == LiteralForm::Bare && b"&*".contains(&value[0]);
    if !is_typed || is_reference || value.starts_with(b"0x") {
        return false;
    }

    let has_sign = value.iter().any(is_sign);
    let last_digits = value.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let ends_as_password = is_mixed(value) && last_digits >= 2;
    let is_told_from_names = match form {
        LiteralForm::Argument => false,
        // The names of settings and resources have separators too, as in `db-secret-v2`.
        LiteralForm::Quoted if value.iter().any(is_separator) => {
            has_sign || ends_as_password || value.len() >= 20 && last_digits >= 3
        }
        LiteralForm::Bare if value.iter().any(is_separator) => false,
        LiteralForm::Quoted => has_sign || last_digits > 0 || value.len() <= 16,
        LiteralForm::Bare => {
            has_sign && !value.ends_with(b"?") || last_digits == 4 || ends_as_password
        }
    };
    let is_stand_in = !has_sign && !is_mixed(value) && PASSWORD_WORDS.are_in(value);
    is_told_from_names && !is_stand_in
}

/// Returns whether `value` is a template, a regex, a digest, a version, an address or a name, any
/// of which can look random.
fn is_something_else(value: &[u8]) -> bool {
    let has = |part| contains(value, part);
    let has_any = |parts: &[&'static str]| parts.iter().copied().any(has);
    let is_template = has("}") && (value[0] == b'{' || has_any(&["${", "{{", "#{", "%{", "={"]))
        || value[0] == b'<' && has(">")
        || value.starts_with(b"%(") && value.ends_with(b")s");
    let is_pattern = has("[") && has_any(&["a-z", "A-Z", "0-9", "[^", "[%s", "[\\", "]["])
        || has("?") && has_any(&["(?:", "(?=", "(?!", "(?P<"])
        || has("\\") && has_any(&["\\d", "\\w", "\\s", "\\.", "\\u0"]);
    let is_named_by_prefix = ["sha1", "sha256", "sha384", "sha512", "arn:", "urn:"]
        .iter()
        .any(|prefix| starts_with(value, prefix));
    let is_version = matches!(value, [b'v', b'0'..=b'9', b'.', b'0'..=b'9', ..])
        && value.iter().filter(|byte| **byte == b'.').count() >= 2;
    let is_address = has("://") || value.starts_with(b"::") || is_path(value);
    is_template || is_pattern || is_named_by_prefix || is_version || is_address || is_name(value)
}

/// Returns whether `value` is a name made of short words or abbreviations, such as
/// `PGSSL_CRL_DIR2`.
fn is_name(value: &[u8]) -> bool {
    let is_short_word = |part: &[u8]| {
        let letters = &part[..run_end(part, 0, |byte| byte.is_ascii_alphabetic())];
        let has_one_case = letters.iter().all(u8::is_ascii_uppercase)
            || letters.iter().all(u8::is_ascii_lowercase);
        letters.len() < 12 && has_one_case && part[letters.len()..].iter().all(u8::is_ascii_digit)
    };
    let is_separator = |byte: &u8| matches!(byte, b'_' | b'.');
    value.iter().any(is_separator) && value.split(is_separator).all(is_short_word)
}

/// Returns whether `value` is a file path. Base64 has slashes too, but no words between them and no
/// file extension.
fn is_path(value: &[u8]) -> bool {
    if !value.contains(&b'/')
        || !value.iter().all(|byte| is_in_name(*byte) || b"/~@$".contains(byte))
    {
        return false;
    }
    let is_folder = |part: &&[u8]| part.iter().all(u8::is_ascii_lowercase) && is_word(part);
    let folders = value.split(|byte| *byte == b'/').filter(is_folder).count();
    let has_ending = value.iter().rev().take(6).any(|byte| *byte == b'.');
    has_ending || folders >= 2 || folders == 1 && !value.iter().any(u8::is_ascii_uppercase)
}

/// Returns whether an unquoted value is an expression, such as `p[0]+q[1]` or `ed25519.PubKey`.
fn is_code(value: &[u8]) -> bool {
    let has = |sign: &[u8]| value.iter().any(|byte| sign.contains(byte));
    // No program has a name that is as random as a part of a generated password.
    let mut names = value.split(|byte| !byte.is_ascii_alphanumeric());
    let is_enclosed =
        b"[{(<>".contains(&value[0]) || has(b"(") && has(b")") || value.ends_with(b"[masked");
    if !is_enclosed && names.any(|name| is_mixed(name) && is_random(name)) {
        return false;
    }
    if has(b"[]{}<>,;") {
        return true;
    }
    // A long key may have parentheses among its other signs, as Django's have.
    if has(b"()") && !has(b"!@#%^") {
        return value.len() < 40 || has(b".") || value.iter().any(u8::is_ascii_uppercase);
    }
    let is_short_name = |part: &[u8]| part.len() < 20;
    let is_member = has(b".") && !has(b"@#%^~");
    contains(value, "::") || is_member && value.split(|byte| *byte == b'.').all(is_short_name)
}

/// Returns whether an unquoted value is a number, such as `0x10UL` or `2966u32`, or a short
/// constant in capitals.
fn is_constant(value: &[u8]) -> bool {
    let digits = run_end(value, 0, |byte| byte.is_ascii_digit());
    let is_number = digits > 0 && value.len() - digits <= 3 || starts_with(value, "0x");
    value.len() <= 21 && is_number || value.len() < 16 && value.iter().all(u8::is_ascii_uppercase)
}

fn is_uuid(value: &[u8]) -> bool {
    let lengths = value.split(|byte| *byte == b'-').map(<[u8]>::len);
    lengths.eq([8, 4, 4, 4, 12])
        && value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}

/// Returns whether `value` is a password hash, an encrypted value or a blockchain address. Those
/// are worth masking, but are meant to be stored, so they don't block a commit.
pub fn is_hashed_or_encrypted(value: &[u8]) -> bool {
    const STARTS: &[&str] = &[
        "$2a$",
        "$2b$",
        "$2y$",
        "$apr1$",
        "$argon2",
        "$1$",
        "$5$",
        "$6$",
        "pbkdf2",
        "ENC[",
        "ENC(",
        "encrypted:",
        "vault:v",
    ];
    let is_sealed_secret = value.starts_with(b"Ag") && run_end(value, 0, is_base64) >= 300;
    // An account's address on a blockchain has 40 digits, and its private key has 64.
    let is_address = value.starts_with(b"0x") && value.len() != 66;
    is_sealed_secret || is_address || STARTS.iter().any(|start| starts_with(value, start))
}
