//! Compares a fix's diff with that of its supposed cause, token by token.
//!
//! Blame names the commit that edited a line last, and a fix's message often does too. That edit may
//! have been a move or a rename, which left an older fault as it was.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::changes::{FilePatch, Patch, Side};

/// Lines are compared by their first tokens, and only so many of a fix's lines are, since the work
/// grows with the product of these and the cause's lines.
const MOST_TOKENS: usize = 60;
const MOST_LINES: usize = 20;
/// A shorter line, such as `return;`, could come from anywhere.
const LEAST_RESTORED_TOKENS: usize = 3;

type Tokens<'a> = Vec<&'a str>;

/// What the cause had to do with the lines that the fix changes, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The fix puts back a line that the cause removed.
    Restored,
    /// The cause added them, and removed little.
    New,
    /// The cause edited them, and the fix takes back a part of that edit.
    Edited,
    /// The cause added them in place of other code, which may have had the same fault.
    Rewritten,
    /// The cause only moved them, or edited another part of them.
    Inherited,
    /// The fix only adds lines, or changes none of the cause's.
    Elsewhere,
}

pub fn of(cause: &Patch, fix: &Patch) -> Origin {
    let (written, replaced) = (lines(cause, Side::Added), lines(cause, Side::Removed));
    let (faulty, mended) = (lines(fix, Side::Removed), lines(fix, Side::Added));
    let [is_written, is_replaced, is_faulty, is_mended] =
        [&written, &replaced, &faulty, &mended].map(HashSet::<_>::from_iter);

    let is_restored = |line: &Tokens| {
        line.len() >= LEAST_RESTORED_TOKENS
            && is_replaced.contains(line)
            && !is_written.contains(line)
            && !is_faulty.contains(line)
    };
    if mended.iter().any(is_restored) {
        return Origin::Restored;
    }
    let of_line = |line: &Tokens| match most_alike(line, &replaced) {
        None if 2 * replaced.len() < written.len() => Origin::New,
        None => Origin::Rewritten,
        Some(before) => {
            let after = most_alike(line, &mended).map_or(&[][..], Vec::as_slice);
            let overlap = |a: Tokens, b: Tokens| a.iter().any(|token| b.contains(token));
            let is_taken_back = overlap(minus(line, before), minus(line, after))
                || overlap(minus(before, line), minus(after, line));
            if is_taken_back { Origin::Edited } else { Origin::Inherited }
        }
    };
    // A line such as a closing brace says nothing either way.
    let has_a_word = |line: &&Tokens| line.iter().any(|it| it.starts_with(char::is_alphanumeric));
    let of_cause =
        Vec::from_iter(faulty.iter().filter(has_a_word).filter(|it| is_written.contains(it)));
    // A fix that keeps all its lines has moved them, or put them under a condition.
    let changed = Vec::from_iter(of_cause.iter().copied().filter(|it| !is_mended.contains(it)));
    let telling = if changed.is_empty() { of_cause } else { changed };
    telling.into_iter().take(MOST_LINES).map(of_line).min().unwrap_or(Origin::Elsewhere)
}

/// Whether it changes nothing but strings, spaces, commas, semicolons, imports and the preprocessor's lines.
pub fn changes_only_text(patch: &Patch) -> bool {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\A\s*(#|import |use ).*|"[^"]*"|'[^']*'|`[^`]*`|[\s,;]"#)
            .expect("the pattern is a constant")
    });
    let trimmed = |side| Vec::from_iter(patch.side(side).map(|it| it.code.trim()));
    let (removed, added) = (trimmed(Side::Removed), trimmed(Side::Added));
    let rest = |lines: &[&str]| String::from_iter(lines.iter().map(|it| TEXT.replace_all(it, "")));
    // A statement that is moved or indented may run at another time.
    let is_moved = |line: &&str| added.contains(line) && !rest(&[line]).is_empty();
    rest(&removed) == rest(&added) && !removed.iter().any(is_moved)
}

/// The names in the lines that it adds, less those in the lines that it removes. A word in lower case
/// alone is left out, since it may be a keyword.
pub fn new_names(file: &FilePatch) -> HashSet<&str> {
    let is_name =
        |token: &&str| token.len() > 1 && token.contains(|c: char| c == '_' || c.is_uppercase());
    let names = |side| {
        HashSet::<_>::from_iter(file.side(side).flat_map(|line| tokens(line.code)).filter(is_name))
    };
    &names(Side::Added) - &names(Side::Removed)
}

fn tokens(code: &str) -> Tokens<'_> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[[:word:]]+|\S").expect("the pattern is a constant"));
    TOKEN.find_iter(code).take(MOST_TOKENS).map(|it| it.as_str()).collect()
}

fn lines(patch: &Patch, side: Side) -> Vec<Tokens<'_>> {
    patch.side(side).map(|line| tokens(line.code)).collect()
}

/// The one of `others` that differs from `line` in the fewest tokens, if they are more alike than not.
fn most_alike<'a, 'b>(line: &[&str], others: &'b [Tokens<'a>]) -> Option<&'b Tokens<'a>> {
    let with_distance = |other: &'b Tokens<'a>| {
        let all = line.len() + other.len();
        let distance = all - 2 * (line.len() - minus(line, other).len());
        (2 * distance < all).then_some((distance, other))
    };
    Some(others.iter().filter_map(with_distance).min_by_key(|(distance, _)| *distance)?.1)
}

/// The tokens that are left when each of `taken` has cancelled one of its kind.
fn minus<'a>(tokens: &[&'a str], taken: &[&str]) -> Tokens<'a> {
    let mut left = tokens.to_vec();
    for token in taken {
        if let Some(place) = left.iter().position(|it| it == token) {
            left.swap_remove(place);
        }
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(lines: &str) -> Patch {
        let count = |sign| lines.lines().filter(|line| line.starts_with(sign)).count();
        Patch::read(&format!(
            "--- a/a.py\n+++ b/a.py\n@@ -1,{} +1,{} @@\n{lines}\n",
            count('-'),
            count('+')
        ))
    }

    #[test]
    fn a_fault_is_the_causes_only_if_the_cause_wrote_what_was_fixed() {
        let bound = "-if page < last_page:\n+if page <= last_page:";
        for (cause, fix, expected) in [
            ("+if page < last_page:\n+    load(page)", bound, Origin::New),
            ("-if page <= last_page:\n+if page < last_page:", bound, Origin::Restored),
            ("-check(user, page)\n+log(page)", "+check(user, page)", Origin::Restored),
            ("-if page <= end:\n+if page < last_page:", bound, Origin::Edited),
            ("-if page < end:\n+if page < last_page:", bound, Origin::Inherited),
            ("-if page < last_page:\n+    if page < last_page:", bound, Origin::Inherited),
            ("-while more(cursor, 1):\n+if page < last_page:", bound, Origin::Rewritten),
            ("+load(page)", bound, Origin::Elsewhere),
            ("+load(page)", "+assert page", Origin::Elsewhere),
            ("+load(page)", "-load(page)\n+if page:\n+    load(page)", Origin::New),
        ] {
            assert_eq!(of(&patch(cause), &patch(fix)), expected, "{cause:?} and {fix:?}");
        }
    }

    #[test]
    fn a_change_to_strings_or_separators_is_only_text() {
        for (fix, expected) in [
            ("-say('Helo')\n+say(\"Hello\")", true),
            ("-a = 1, b = 2;\n+a = 1;\n+b = 2;", true),
            ("+#include <stdint.h>", true),
            ("-copy(a, b)\n+copy(b, a)", false),
            ("-    close(file)\n+close(file)", false),
            ("-say('a')\n+say('a' + name)", false),
        ] {
            assert_eq!(changes_only_text(&patch(fix)), expected, "{fix:?}");
        }
    }
}
