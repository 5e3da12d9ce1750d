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
    include_str!("../../../../../host/src/credentials/kept.rs"),
];
/// `§` stands for a new random string each time.
const SECRETS: &str =
    "password = \"§\"\nf('ghp_§')\n- name: API_KEY\n  value: §\nurl: db://u:§@h\n";
/// Each is repeated without a line break, so that a rule which reads on from every cue would
/// take quadratic time.
const HOSTILE: &[&str] = &[
    "key=",
    "token",
    "token ",
    "token=\"",
    "token('a',",
    "token=((((((((",
    "password:${a:",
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

pub fn large_diffs(_: &Subject, effort: Effort) -> Vec<String> {
    let bytes = effort.count(DIFF_BYTES);
    let cost = |unit: &str, bytes| median(effort.count(5), || cost_of_rewrite(unit, bytes));
    let hostile = HOSTILE.iter().map(|unit| (cost(unit, bytes), unit));
    let (slowest, unit) = hostile.max().expect("there are hostile inputs");
    vec![
        milliseconds(cost(&ORDINARY.concat(), bytes)),
        milliseconds(cost(SECRETS, bytes)),
        milliseconds(slowest),
        format!("{:.1}", cost(unit, 4 * bytes).div_duration_f64(slowest)),
    ]
}

/// The diff replaces every line of a file, so each side is half of it. As in a review, both sides
/// are masked and the check compares them.
fn cost_of_rewrite(unit: &str, diff_bytes: usize) -> Duration {
    let [old, new] = [1, 2].map(|seed| repeated(unit, diff_bytes / 2, seed));
    time(|| {
        black_box([admit::mask(&old), admit::mask(&new)]);
        black_box(admit::secrets_between("src/app.py", old.as_bytes(), new.as_bytes()));
    })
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
