//! The questions that `review` and `fix` ask of a person at a terminal.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::screen::Screen;
use crate::review::deep::AFTER;
use crate::review::life::{Branch, fixable};

const QUESTION: &str = "Save this project's reviews";

fn review_and_answer(branch: &Branch, keys: &str) -> String {
    let screen = Screen::run(branch.scratch(), &["review"], 100);
    screen.wait_for(&[QUESTION]);
    screen.press(keys);
    screen.end().screen
}

#[test]
fn the_first_review_with_findings_is_kept_on_a_yes_and_its_fix_is_offered() {
    let branch = Branch::new(&[fixable()]);
    assert_contains(&review_and_answer(&branch, "y\n"), &["brainstorm fix", "--since"]);
    for (keys, is_applied) in [("n\n", false), ("y\n", true)] {
        let screen = Screen::run(branch.scratch(), &["fix"], 100);
        screen.wait_for(&["+    return sum(rows) / max(1, len(rows))", "Apply it?"]);
        screen.press(keys);
        screen.end();
        assert_eq!(branch.scratch().read("stats.py") != AFTER, is_applied);
    }
    let later = Screen::run(branch.scratch(), &["review"], 100).end().raw;
    assert_contains(&later, &["Saved as"]);
    assert_lacks(&later, &[QUESTION]);
}

#[test]
fn after_a_no_nothing_is_kept_and_nobody_is_asked_again() {
    let branch = Branch::new(&[fixable()]);
    assert_contains(&review_and_answer(&branch, "\n"), &["--output review.json"]);
    assert_lacks(&Screen::run(branch.scratch(), &["review"], 100).end().raw, &[QUESTION]);
    assert!(branch.scratch().files_holding("Division by zero").is_empty());
}
