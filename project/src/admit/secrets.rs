//! Finds the secrets that a diff adds. Masking errs towards hiding; this stops a commit, so it errs
//! towards silence.

use std::collections::HashSet;
use std::sync::LazyLock;

use brainstorm_core::change::Secret;
use brainstorm_core::change::hunks::{self, Line, Sign};
use globset::GlobSet;
use regex_lite::Regex;

use super::masking::{self, Shape};
use super::names::{self, anywhere};

/// Of the files that may hold secrets, those that hold little else.
static STORES: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(
        ".env .env*.local .dev.vars *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_* \
         ?netrc .pgpass .htpasswd .git-credentials credentials credentials.* secrets.* *.tfstate",
    )
});
/// Where made-up passwords and throwaway private keys are usual.
static FIXTURES: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(
        "{test,tests,spec,e2e,testdata,testing,benches}/** *fixture*/** test[-_]*/** \
         *[-_.]{test,tests}/** *[-_]{test,tests}[-_]*/** \
         {example,examples,sample,samples,mocks,__mocks__,__snapshots__}/** test_* *[._]{test,spec}.* \
         .env.{test,testing,ci} debug.keystore *truststore*",
    )
});
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"exampl|sample|placeholder|your|dummy|fake|redacted|replace|change.?(me|this)|xxxx|000000|123456|abcdefg|\.\.\.|\*\*\*",
    )
});
/// A value that refers to another, is encrypted, or is an everyday setting.
static NO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(\W*$|\$[{(]|\$[a-z_]+$|(?-i:\$([A-Z_][A-Z0-9_]*|[a-z][a-z0-9]*(_[a-z0-9]+)+))$|[<%]|\{\{|enc\[|encrypted:|op://|(\d{1,5}|x+|true|false|null|none|todo|localhost|development|production)$)",
    )
});
/// What shows a file with a store's name to be public, encrypted or a template.
static NO_STORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"PUBLIC KEY|BEGIN (CERTIFICATE|PGP MESSAGE|AGE)|ENC\[|\$ANSIBLE_VAULT|(Sealed|External)Secret|\{\{|<%=",
    )
});
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(key|key-data|secret|token|pass|password|passwd|pwd?|auth)\W*$"));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the pattern is a constant")
}

/// Whether the name is that of a file of secrets. A git filter's output says nothing by its name.
fn is_secret_file(name: &str, is_filtered: bool) -> bool {
    names::is_secret(name) && !FIXTURES.is_match(name) && !is_filtered
}

/// For a binary file that is added or changed, only its name can tell.
pub fn in_binary(path: &str, is_filtered: bool) -> Option<Secret> {
    let name = names::original_name(path);
    let is_store = is_secret_file(&name, is_filtered) && STORES.is_match(&name);
    is_store.then(|| Secret { path: path.to_owned(), ..Secret::default() })
}

/// What `part`, one file's diff before it is masked, adds.
pub fn in_diff(path: &str, part: &str, is_filtered: bool) -> Option<Secret> {
    let name = names::original_name(path);
    let is_fixture = FIXTURES.is_match(&name);
    let is_secret_file = is_secret_file(&name, is_filtered);
    let is_store = is_secret_file && STORES.is_match(&name) && !NO_STORE.is_match(part);
    let lines: Vec<_> = hunks::lines(part).collect();
    let (mut found, mut old_values) = (Vec::new(), HashSet::new());
    for (span, shape) in masking::find(part) {
        let before = lines.partition_point(|line| line.offset <= span.start);
        let (Some(line), value) = (lines[..before].last(), &part[span]) else { continue };
        if line.sign != Sign::Added {
            old_values.insert(value);
        } else if is_real(value, shape, is_fixture, is_secret_file) {
            found.extend(line.new.map(|number| (number, value)));
        }
    }
    // A key on a line that was only edited or moved is not being added.
    found.retain(|(_, value)| !old_values.contains(value));
    let mut numbers: Vec<_> = found.into_iter().map(|(number, _)| number).collect();
    let sets_secret =
        |line: &&Line| is_secret_file && line.sign == Sign::Added && sets(line.code, is_store);
    numbers.extend(lines.iter().filter(sets_secret).filter_map(|line| line.new));
    numbers.sort_unstable();
    numbers.dedup();
    (!numbers.is_empty()).then(|| Secret {
        path: path.to_owned(),
        lines: numbers,
        ..Secret::default()
    })
}

fn is_real(value: &str, shape: Shape, is_fixture: bool, is_secret_file: bool) -> bool {
    let is_random = masking::is_random(value);
    let is_telling = match shape {
        Shape::VendorKey => is_random || value.len() == 20 && value.starts_with("AKIA"),
        Shape::PrivateKey => !is_fixture && value.len() >= 40,
        // `0x` starts an address or a hash.
        Shape::Password => is_secret_file || !is_fixture && is_random && !value.starts_with("0x"),
        Shape::Doubtful => is_secret_file,
    };
    let is_for_tests = value.split(['_', '-']).any(|word| word.eq_ignore_ascii_case("test"));
    let is_filler = value.as_bytes().windows(16).any(|run| run.iter().all(|byte| *byte == run[0]));
    is_telling && !is_for_tests && !is_filler && !EXAMPLE.is_match(value)
}

/// Whether a line of a secret file gives a value: in a store any, and elsewhere to a secret's name.
fn sets(line: &str, is_store: bool) -> bool {
    let line = line.trim();
    // `.npmrc` starts a name with `//`, and has colons in it.
    let (name, value) = line.split_once('=').or(line.split_once(':')).unwrap_or(("", line));
    let value = value.split(" #").next().unwrap_or(value).trim_matches([' ', '"', '\'', ',']);
    // Without a name, `=` may be base64's padding.
    let value = if name.len() >= 40 && !name.contains([' ', '_']) { name } else { value };
    let is_example = EXAMPLE.is_match(value) && !name.is_empty();
    !line.starts_with(['#', ';', '['])
        && (is_store || SECRET_NAME.is_match(name) && !name.to_lowercase().contains("public"))
        && !NO_VALUE.is_match(value)
        && !is_example
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_is_no_value_and_a_password_may_start_like_one() {
        for (value, is_secret) in
            [("$S3_KEY", false), ("$db2_password", false), ("$uperS3cret99", true)]
        {
            assert_eq!(super::sets(&format!("PASSWORD={value}"), false), is_secret, "{value}");
        }
    }
}
