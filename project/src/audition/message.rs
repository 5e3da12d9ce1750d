//! Reads commit messages: whether a commit is a fix, and which earlier commits it names and why.

use std::sync::LazyLock;

use regex::Regex;

/// How much of a sentence on each side of a reference can say what the reference is.
const NEAR_BYTES: usize = 160;

/// Words for what goes wrong in a program.
const FAULT: &str = r"bugs?|regress\w*|crash\w*|panic\w*|leak\w*|hangs?|deadlock\w*|overflow\w*|underflow\w*|races?|corrupt\w*|segfault\w*|use.after.free|double.free|off.by.one|broke\w*|break(s|age)|incorrect\w*|wrong\w*|mistake\w*|accident\w*|not working|infinite|uncaught|unhandled|null pointer|out.of.bounds|data loss";

/// Defines a static, case-insensitive regex. The text goes through `format!`, so literal braces are
/// doubled.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $($text:tt)+) => {
        $(#[$doc])*
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            // The patterns are ASCII, and Unicode's word boundaries would make them slow.
            let text = format!($($text)+).replace(r"\b", r"(?-u:\b)").replace(r"\w", r"[a-z0-9_]");
            Regex::new(&format!("(?i){text}")).expect("the pattern is a constant")
        });
    };
}

pattern!(
    REFERENCE = r"\b(?<id>[0-9a-f]{{7,64}})\b|(?<sign>[#!]|/pulls?/|/merge_requests/|\bgh-|\bpr )(?<number>[0-9]+)\b"
);
pattern!(
    /// How GitHub, Gitea, GitLab, Bitbucket and Azure DevOps write the number when they merge.
    OWN_NUMBER = r"\A(?:[^\n]*\((?:pull request )?(?<a>[#!][0-9]+)\)[^\n(\x22]*(?:\n|\z)|Merge pull request (?<b>#[0-9]+)|Merged PR (?<c>[0-9]+):)|\nSee merge request \S*(?<d>![0-9]+)|\nPR-URL: \S*/(?<e>[0-9]+)"
);
pattern!(FAULT_WORD = r"\b({FAULT})\b");
pattern!(FIX_WORD = r"\b((bug|hot)?fix(e[sd]|ing)?|correct(s|ed)?|repair\w*)\b");
pattern!(
    /// A subject that says that the commit is not about how the product behaves.
    HOUSEKEEPING = r"\A(docs?|tests?|ci|chore|style|build|release)(\([^)]*\))?!?:|\b(typos?|spelling|wording|grammar|warnings?|lint\w*|clippy|compil(e|es|ing|ation)|whitespace|indent\w*|formatting|flak\w+|unused|deps|bump\w*|version number)\b|\bfix\w*:? (the |a |some )?(build|tests?|docs?|comments?|ci|types?|style)\b( *\z| *\(| (on|with|for|errors?|failures?|issues?)\b)"
);
pattern!(
    /// A subject about looks, words or tooling. It may still be a fault's.
    COSMETIC = r"\A(refactor|perf)|\b(docs?|documentation|comments?|tests?|types?|typings?|build|ci|i18n|translat\w*|plural\w*|logs?|logging|messages?|msg|text|labels?|copy|ui|ux|css|styl\w*|align\w*|spacing|padding|margins?|layout|icons?|colou?rs?|contrast|responsive|mobile|dark mode|links?|deprecat\w*|renam\w*|clean.?up|improve\w*|updat\w*|review|feedback)\b"
);
pattern!(
    NO_BEHAVIOR = r"\b(compil(e|er|ers|ing|ation)|build (errors?|fail\w*|break\w*)|builds? (with|on)|to build|symbols?|linker|warnings?|coding style|dead code|workaround|cosmetic|no (functional|behaviou?r(al)?) change|no change in behaviou?r)\b"
);
pattern!(REVERT_SUBJECT = r"\A(\[[^\]]*\] *)?(\S+: *)?revert");
pattern!(QUOTED = r#""[^\n]*""#);
pattern!(SENTENCE_END = r"[.?;]\s+|\n\s*\n\s*|\n\s*[*-] ");

// These match the text before or after a reference, and tell its `Relation`.
pattern!(IN_REVERTED_TITLE = r#"\breverts?:? +"[^\n]*\z"#);
pattern!(REVERTS = r"\breverts?\b:?(\s+(commit|pr|of))*\s*\S*\z");
pattern!(FIXES_TRAILER = r"(\A|\n)\s*fixes:?\s*(commit\s+)?\S*\z");
pattern!(
    CAUSE_FOLLOWS = r"\b(regress\w*|broke\w*|breakage)\b(?s:.){{0,60}}\b(from|in|by|since|after|with|of)\b:?(\s+(the|commit|pr|pull|request))*\s*\S*\z|\b(caused.by|(({FAULT}|problem|issue|fault)\b(?s:.){{0,50}}|\A\s*((it|this)\s+was\s+)?)introduced.(in|by|with))\b(?s:.){{0,30}}\z"
);
pattern!(
    CAUSE_PRECEDES = r"\A\W?\s*(\([^)]*\)\s*)?(\w+ly\s+)?(broke|regressed|(introduced|caused)\s+an?\s+(\w+\s+)?({FAULT}))\b"
);
pattern!(FOLLOWS_UP = r"\bfollow.?up\b(?s:.){{0,60}}\z");

/// A commit or a pull request that a message names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommitReference {
    /// The start of an id, in lower case.
    Commit(String),
    /// Such as `#12`, or `!12` on GitLab.
    PullRequest(String),
}

/// What a message says of a commit that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The message's commit reverts that one.
    Reverts,
    /// That commit caused the fault.
    Blames,
    /// The message's commit is a follow-up to that one.
    FollowsUp,
    /// The message names that commit, and says nothing more definite.
    Mentions,
}

/// Returns every word that may name a commit or a pull request, in order, with the text around it.
pub fn references(message: &str) -> impl Iterator<Item = (CommitReference, Surroundings<'_>)> {
    REFERENCE.captures_iter(message).map(|found| {
        let reference = match (found.name("id"), found.name("sign").map(|sign| sign.as_str())) {
            (Some(id), _) => CommitReference::Commit(id.as_str().to_lowercase()),
            (_, Some("!" | "/merge_requests/")) => {
                CommitReference::PullRequest(format!("!{}", &found["number"]))
            }
            _ => CommitReference::PullRequest(format!("#{}", &found["number"])),
        };
        let span = found.get_match().range();
        (reference, Surroundings { before: &message[..span.start], after: &message[span.end..] })
    })
}

/// The message on each side of a reference.
pub struct Surroundings<'a> {
    before: &'a str,
    after: &'a str,
}

impl Surroundings<'_> {
    /// Returns what the nearby words say about `reference`, which is the one that this text
    /// surrounds.
    pub fn relation(&self, reference: &CommitReference) -> Relation {
        let after = &self.after[..self.after.floor_char_boundary(NEAR_BYTES)];
        let rest_of_line = after.lines().next().unwrap_or_default();
        let quotes_after = rest_of_line.matches('"').count();
        // The title is the reverted commit's, and only the number that ends it stands for that
        // commit.
        if quotes_after > 0 && IN_REVERTED_TITLE.is_match(self.near_before()) {
            let ends_title = rest_of_line.starts_with(")\"") && quotes_after == 1;
            return if ends_title { Relation::Reverts } else { Relation::Mentions };
        }

        let before = self.sentence_before();
        let is_trailer = self.is_trailer(reference);
        if REVERTS.is_match(before) {
            Relation::Reverts
        } else if is_trailer || CAUSE_FOLLOWS.is_match(before) || CAUSE_PRECEDES.is_match(after) {
            Relation::Blames
        } else if FOLLOWS_UP.is_match(before) {
            Relation::FollowsUp
        } else {
            Relation::Mentions
        }
    }

    /// Returns whether `reference` is a commit id on a `Fixes:` line. A number does not count,
    /// since `Fixes #12` closes an issue and says nothing of a cause.
    pub fn is_trailer(&self, reference: &CommitReference) -> bool {
        matches!(reference, CommitReference::Commit(_))
            && FIXES_TRAILER.is_match(self.sentence_before())
    }

    /// Returns the last [`NEAR_BYTES`] before the reference.
    fn near_before(&self) -> &str {
        &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(NEAR_BYTES))..]
    }

    /// Returns the part of the reference's sentence that comes before it.
    fn sentence_before(&self) -> &str {
        SENTENCE_END.split(self.near_before()).last().unwrap_or_default()
    }
}

/// Returns the number of the pull request that a commit with this message merged, such as `#12` or
/// GitLab's `!12`. Returns None if the message shows none.
pub fn own_number(message: &str) -> Option<String> {
    let found = OWN_NUMBER.captures(message)?;
    let number = found.iter().skip(1).flatten().next()?.as_str();
    Some(if number.starts_with(['#', '!']) { number.to_owned() } else { format!("#{number}") })
}

/// Returns whether a subject says "fix" or the like, or names a fault such as a crash.
pub fn is_fix(subject: &str) -> bool {
    says_fix(subject) || FAULT_WORD.is_match(subject)
}

/// Returns whether a subject has a word such as "fix", "correct" or "repair".
pub fn says_fix(subject: &str) -> bool {
    FIX_WORD.is_match(subject)
}

pub fn is_revert(subject: &str) -> bool {
    REVERT_SUBJECT.is_match(subject) || subject.starts_with("Reapply ")
}

/// Returns whether a subject is about docs, tests, the build or tidying, and not about behavior.
pub fn is_housekeeping(subject: &str) -> bool {
    HOUSEKEEPING.is_match(subject)
}

/// Returns whether a subject is about looks, wording or tooling.
pub fn may_be_cosmetic(subject: &str) -> bool {
    COSMETIC.is_match(subject)
}

/// Returns whether a message suggests that the commit changes no behavior, as a build fix doesn't.
pub fn may_change_no_behavior(message: &str) -> bool {
    NO_BEHAVIOR.is_match(message)
}

/// Returns whether a message says what went wrong. Quoted text does not count, since it is another
/// commit's title.
pub fn names_a_fault(message: &str) -> bool {
    FAULT_WORD.is_match(&QUOTED.replace_all(message, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_says_how_it_relates_to_the_commit_that_it_names() {
        use Relation::*;
        for (message, expected) in [
            ("pager: stop at the end\n\nFixes: 1a2b3c4d5e6f (\"Add the pager\")", Blames),
            ("Stop at the end\r\n\r\nfixes: commit 1A2B3C4", Blames),
            ("Regression from 1a2b3c4", Blames),
            ("Regression-from: 1a2b3c4", Blames),
            ("Fix a regression in the pager\nintroduced in #12.", Blames),
            ("The leak was introduced by https://forge.example/o/r/pull/12", Blames),
            ("Stop at the end.\n\nIntroduced in !12", Blames),
            ("Broken since 1a2b3c4.", Blames),
            ("Caused by PR 12", Blames),
            ("Commit 1a2b3c4 (Add the pager) accidentally broke it", Blames),
            ("#12 introduced a subtle bug", Blames),
            ("Revert \"Add the pager\"\n\nThis reverts commit 1a2b3c4.", Reverts),
            ("Revert \"Add the pager (#12)\"", Reverts),
            ("Revert \"Add the pager (#12)\" (#13)", Reverts),
            ("Revert \"Fix a regression from #12 (#13)\"", Mentions),
            ("Revert \"Revert \"Add the pager (#12)\" (#13)\"", Mentions),
            ("[2.x] Revert \"Add the pager (#12)\"", Reverts),
            ("Go back\n\nReverts \"Add the pager (#12)\"", Reverts),
            ("Go back\n\nRevert \"Fix a regression from #12 (#13)\"", Mentions),
            ("Reverts owner/repo#12", Reverts),
            ("Follow-up to 1a2b3c4", FollowsUp),
            ("Fixes #12", Mentions),
            ("Use the helper that was introduced in 1a2b3c4", Mentions),
            ("Fix the regression. See also #12", Mentions),
            ("Fix the pager's regression (#12)", Mentions),
            ("Größe ist seit 1a2b3c4 größer", Mentions),
        ] {
            let (reference, around) = references(message).next().expect(message);
            assert_eq!(around.relation(&reference), expected, "{message}");
        }
    }

    #[test]
    fn a_merge_has_the_number_of_its_pull_request() {
        for (message, expected) in [
            ("Add the pager (#12)\n\nSee (#9)", Some("#12")),
            ("Revert \"Add the pager (#12)\" (#13)", Some("#13")),
            ("Revert \"Add the pager (#12)\"", None),
            ("Merge pull request #12 from a/b\n\nAdd the pager", Some("#12")),
            ("Merge pull request 'Add the pager' (#12) from b into main", Some("#12")),
            ("Merge branch 'b' into 'main'\n\nAdd it\n\nSee merge request o/r!12", Some("!12")),
            ("Merged in b (pull request #12)", Some("#12")),
            ("Merged PR 12: Add the pager", Some("#12")),
            ("Add the pager\n\nFixes #12", None),
        ] {
            assert_eq!(own_number(message).as_deref(), expected, "{message}");
        }
    }

    #[test]
    fn a_subject_tells_a_fix_from_housekeeping() {
        for (subject, expected) in [
            ("Fix the last page", true),
            ("fix(build): keep empty chunks", true),
            ("pager: avoid a crash on empty input", true),
            ("Fix type of the page count", true),
            ("Add a prefix to names", false),
            ("Fix a typo", false),
            ("Fix the build on musl", false),
            ("fix: tests (#12)", false),
            ("docs: fix a broken link", false),
            ("Fix compiler warnings", false),
        ] {
            assert_eq!(is_fix(subject) && !is_housekeeping(subject), expected, "{subject}");
        }
    }
}
