//! The secret check's stricter rule for a file such as `.env`, in which a value need not look
//! random to be a secret.

use std::sync::LazyLock;

use globset::GlobSet;
use regex::bytes::{Regex, RegexBuilder};

use crate::admit::masking::values;
use crate::admit::names::globs_at_any_depth;

/// The names of *stores*: files of secrets that hold little else.
static STORES: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        ".env .env*.local .dev.vars *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_* \
         ?netrc .pgpass .htpasswd .git-credentials credentials credentials.* secrets.* *.tfstate",
    )
});
/// Matches a value that is no secret: it is empty, refers to another, is encrypted, or is an
/// everyday setting.
static NO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\W*$",
        r"^(\$[{(]|[<%]|\{\{)",
        r"^\$[a-z_]+$",
        r"^(?-i:\$([A-Z_][A-Z0-9_]*|[a-z][a-z0-9]*(_[a-z0-9]+)+))$",
        r"^(enc\[|encrypted:|op://)",
        r"^(\d{1,5}|x+|true|false|null|none|todo|localhost|development|production)$",
    ])
});
/// Matches text that shows a file to be public, encrypted or a template.
static NO_STORE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"BEGIN [A-Z0-9 ]*PUBLIC KEY|BEGIN CERTIFICATE",
        r"BEGIN (PGP MESSAGE|AGE)|ENC\[|\$ANSIBLE_VAULT|(Sealed|External)Secret",
        r"\{\{|<%=",
    ])
});
/// Matches a setting's name that ends in a word such as `token`.
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"(key|key-data|secret|token|pass|password|passwd|pwd?|auth)\W*$"]));

/// Compiles a case-insensitive regex that matches any of `patterns`.
fn any_of(patterns: &[&str]) -> Regex {
    let mut builder = RegexBuilder::new(&patterns.join("|"));
    builder.case_insensitive(true).unicode(false).build().expect("the patterns are constants")
}

/// Returns whether every value in a file of secrets with this name is likely to be a secret.
pub fn is_store(name: &str) -> bool {
    STORES.is_match(name)
}

/// Returns whether a line of `text`, other than a comment, shows that the file is public, encrypted
/// or a template.
pub fn is_harmless(text: &str) -> bool {
    let is_comment = |line: &str| line.trim_start_matches([' ', '+', '-']).starts_with('#');
    text.lines().any(|line| !is_comment(line) && NO_STORE.is_match(line.as_bytes()))
}

/// Returns whether a line in a file of secrets sets a real secret. If `is_store`, any setting
/// counts, and otherwise only one with a name such as `token`. Comments, references and example
/// values never count.
pub fn sets_secret(line: &str, is_store: bool) -> bool {
    let line = line.trim();
    if line.starts_with(['#', ';', '[']) {
        return false;
    }

    // `.npmrc` has colons in its names, so `=` is tried first.
    let (name, rest) = line.split_once('=').or(line.split_once(':')).unwrap_or(("", line));
    let without_comment = rest.split(" #").next().unwrap_or(rest);
    // A long line of base64 has no name, and its `=` is padding.
    let is_base64 = name.len() >= 40 && !name.contains([' ', '_']);
    let value = if is_base64 { name } else { without_comment.trim_matches([' ', '"', '\'', ',']) };

    let has_secret_name =
        SECRET_NAME.is_match(name.as_bytes()) && !name.to_lowercase().contains("public");
    let is_example = !name.is_empty() && values::is_placeholder(value);
    (is_store || has_secret_name) && !NO_VALUE.is_match(value.as_bytes()) && !is_example
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_is_no_value_and_a_password_may_start_like_one() {
        for (value, is_secret) in
            [("$S3_KEY", false), ("$db2_password", false), ("$uperS3cret99", true)]
        {
            let line = format!("PASSWORD={value}");
            assert_eq!(super::sets_secret(&line, false), is_secret, "{value}");
        }
    }
}
