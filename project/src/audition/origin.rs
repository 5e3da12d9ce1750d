//! Compares a fix's diff with that of its supposed cause, token by token.
//!
//! Blame names the commit that edited a line last, and a fix's message often does too. That edit
//! may have been a move or a rename, which left an older fault as it was.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::changes::{FilePatch, Patch, Side};

/// Only this many tokens of a line are compared, and only this many lines of a fix, since the work
/// grows with the product of these and the cause's lines.
const MOST_TOKENS: usize = 60;
const MOST_LINES: usize = 20;
/// A restored line needs this many tokens, since one such as `return;` could come from anywhere.
const LEAST_RESTORED_TOKENS: usize = 3;

type Tokens<'a> = Vec<&'a str>;

/// What the supposed cause did to the lines that the fix changes, from the strongest evidence that
/// it caused the fault to the weakest.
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

/// Returns what `cause` did to the lines that `fix` changes. Of several lines, the one with the
/// strongest evidence decides.
pub fn classify(cause: &Patch, fix: &Patch) -> Origin {
    let cause_added = lines(cause, Side::Added);
    let cause_removed = lines(cause, Side::Removed);
    let fix_removed = lines(fix, Side::Removed);
    let fix_added = lines(fix, Side::Added);
    let cause_added_set: HashSet<_> = cause_added.iter().collect();
    let cause_removed_set: HashSet<_> = cause_removed.iter().collect();
    let fix_removed_set: HashSet<_> = fix_removed.iter().collect();
    let fix_added_set: HashSet<_> = fix_added.iter().collect();

    let is_restored = |line: &Tokens| {
        line.len() >= LEAST_RESTORED_TOKENS
            && cause_removed_set.contains(line)
            && !cause_added_set.contains(line)
            && !fix_removed_set.contains(line)
    };
    if fix_added.iter().any(is_restored) {
        return Origin::Restored;
    }

    // This takes a line that the cause added and the fix removed, and compares it with its versions
    // before the cause and after the fix.
    let of_line = |line: &Tokens| match most_alike(line, &cause_removed) {
        None if 2 * cause_removed.len() < cause_added.len() => Origin::New,
        None => Origin::Rewritten,
        Some(before) => {
            let after = most_alike(line, &fix_added).map_or(&[][..], Vec::as_slice);
            let overlap = |a: Tokens, b: Tokens| a.iter().any(|token| b.contains(token));
            let is_taken_back = overlap(minus(line, before), minus(line, after))
                || overlap(minus(before, line), minus(after, line));
            if is_taken_back { Origin::Edited } else { Origin::Inherited }
        }
    };

    // A line such as a closing brace says nothing either way.
    let has_a_word =
        |line: &&Tokens| line.iter().any(|token| token.starts_with(char::is_alphanumeric));
    let of_cause = Vec::from_iter(
        fix_removed.iter().filter(has_a_word).filter(|line| cause_added_set.contains(line)),
    );
    // A fix that keeps all its lines has moved them, or put them under a condition.
    let changed =
        Vec::from_iter(of_cause.iter().copied().filter(|line| !fix_added_set.contains(line)));
    let telling = if changed.is_empty() { of_cause } else { changed };
    telling.into_iter().take(MOST_LINES).map(of_line).min().unwrap_or(Origin::Elsewhere)
}

/// Returns whether a diff changes nothing but strings, whitespace, commas, semicolons, imports and
/// preprocessor lines.
pub fn changes_only_text(patch: &Patch) -> bool {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\A\s*(#|import |use ).*|"[^"]*"|'[^']*'|`[^`]*`|[\s,;]"#)
            .expect("the pattern is a constant")
    });
    let trimmed = |side| Vec::from_iter(patch.side(side).map(|line| line.code.trim()));
    let removed = trimmed(Side::Removed);
    let added = trimmed(Side::Added);
    let without_text =
        |lines: &[&str]| String::from_iter(lines.iter().map(|line| TEXT.replace_all(line, "")));
    // A statement that is moved or indented may run at another time.
    let is_moved = |line: &&str| added.contains(line) && !without_text(&[line]).is_empty();
    without_text(&removed) == without_text(&added) && !removed.iter().any(is_moved)
}

/// Returns the identifiers that are in a file's added lines and not in its removed ones. A word
/// with no capital or underscore is left out, since it may be a keyword.
pub fn new_names(file: &FilePatch) -> HashSet<&str> {
    let is_name =
        |token: &&str| token.len() > 1 && token.contains(|c: char| c == '_' || c.is_uppercase());
    let names = |side| {
        HashSet::<_>::from_iter(file.side(side).flat_map(|line| tokens(line.code)).filter(is_name))
    };
    &names(Side::Added) - &names(Side::Removed)
}

/// Splits a line of code into words and single punctuation marks, up to [`MOST_TOKENS`].
fn tokens(code: &str) -> Tokens<'_> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[[:word:]]+|\S").expect("the pattern is a constant"));
    TOKEN.find_iter(code).take(MOST_TOKENS).map(|token| token.as_str()).collect()
}

/// Returns the tokens of each removed or each added line of code.
fn lines(patch: &Patch, side: Side) -> Vec<Tokens<'_>> {
    patch.side(side).map(|line| tokens(line.code)).collect()
}

/// Returns the line in `others` that differs from `line` in the fewest tokens. Returns None unless
/// one shares more than half of their tokens.
fn most_alike<'a, 'b>(line: &[&str], others: &'b [Tokens<'a>]) -> Option<&'b Tokens<'a>> {
    let with_distance = |other: &'b Tokens<'a>| {
        let all = line.len() + other.len();
        let distance = all - 2 * (line.len() - minus(line, other).len());
        (2 * distance < all).then_some((distance, other))
    };
    let (_, nearest) =
        others.iter().filter_map(with_distance).min_by_key(|(distance, _)| *distance)?;
    Some(nearest)
}

/// Returns `tokens` with one occurrence removed for each token in `taken`, in no particular order.
fn minus<'a>(tokens: &[&'a str], taken: &[&str]) -> Tokens<'a> {
    let mut left = tokens.to_vec();
    for token in taken {
        if let Some(index) = left.iter().position(|other| other == token) {
            left.swap_remove(index);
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
            assert_eq!(classify(&patch(cause), &patch(fix)), expected, "{cause:?} and {fix:?}");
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
