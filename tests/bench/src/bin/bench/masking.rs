//! What masking and the secret check add to a large change. This row calls the library that the
//! benchmark was built with, since the rest of a review would hide so short a time.

use std::hint::black_box;
use std::time::Duration;

use brainstorm_project::admit;

use crate::rows::{Effort, median, milliseconds, time};
use crate::subject::Subject;

const DIFF_BYTES: usize = 4_000_000;
/// Real code, in which words such as `key` and `token` are more frequent than in most.
const ORDINARY: [&str; 3] = [
    include_str!("../../../../../project/src/admit.rs"),
    include_str!("../../../../../project/src/secret.rs"),
    include_str!("../../../../../host/src/credentials/cache.rs"),
];
/// `§` stands for a new random string each time.
const SECRETS: &str =
    "password = \"§\"\nf('ghp_§')\n- name: API_KEY\n  value: §\nurl: db://u:§@h\n";
/// Each is repeated to fill the diff, so that a rule which reads on from every cue would
/// take quadratic time.
const HOSTILE: &[&str] = &[
    "key=",
    "token",
    "token ",
    "token=\"",
    "token('a',",
    "token=((((((((",
    "password:${a:",
    "key :AAapi_key",
    "=token=",
    "Bearer >§",
    "password : §",
    "+\n§key",
    "value:",
    "value:§ ",
    "sk-",
    "eyJ.",
    "://u:",
    "@tcp(",
    " -u a:",
    "PRIVATE KEY ",
    "END PRIVATE KEY",
    "kind: Secret ",
    "\"",
    "§",
];

/// The two sides of a diff that replaces every line of a file, so that each is half of it.
struct Rewrite {
    old: String,
    new: String,
}

pub fn large_diffs(_: &Subject, effort: Effort) -> Vec<String> {
    let bytes = effort.count(DIFF_BYTES);
    let samples = effort.count(5);
    let cell = |unit: &str| {
        let rewrite = Rewrite::of(unit, bytes);
        let masking = median(samples, || rewrite.masking());
        let check = median(samples, || rewrite.check());
        format!("{}, {}", milliseconds(masking), milliseconds(check))
    };
    let masking = |unit: &str, bytes| {
        let rewrite = Rewrite::of(unit, bytes);
        median(samples, || rewrite.masking())
    };
    let slowest = HOSTILE.iter().max_by_key(|unit| masking(unit, bytes / 4));
    let slowest = slowest.expect("there are hostile inputs");
    let growth = masking(slowest, 4 * bytes).div_duration_f64(masking(slowest, bytes));
    vec![cell(&ORDINARY.concat()), cell(SECRETS), cell(slowest), format!("{growth:.1}")]
}

impl Rewrite {
    fn of(unit: &str, diff_bytes: usize) -> Self {
        Self { old: repeated(unit, diff_bytes / 2, 1), new: repeated(unit, diff_bytes / 2, 2) }
    }

    fn masking(&self) -> Duration {
        time(|| _ = black_box([admit::mask(&self.old), admit::mask(&self.new)]))
    }

    fn check(&self) -> Duration {
        time(|| {
            _ = black_box(admit::secrets_between(
                "app.py",
                self.old.as_bytes(),
                self.new.as_bytes(),
            ))
        })
    }
}

fn repeated(unit: &str, bytes: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    while text.len() < bytes {
        for character in unit.chars() {
            match character {
                '§' => text.extend((0..32).map(|_| random.alphanumeric())),
                _ => text.push(character),
            }
        }
    }
    text
}
