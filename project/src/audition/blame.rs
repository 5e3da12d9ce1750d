//! Finds the commit that wrote the lines which a fix changed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::changes::{Changes, Patch};
use super::log::Place;

/// The commits that last changed the lines that `fix` removes. None stands for any that is out of
/// reach. The set is empty if the fix only adds lines, or git can't tell.
pub fn authors(changes: &Changes, fix: Place, patch: &Patch) -> BTreeSet<Option<Place>> {
    let log = changes.log;
    let Some(parent) = log[fix].parents.first() else { return BTreeSet::new() };
    let boundary = log.out_of_reach_before(fix).map(|commit| format!("^{}", commit.id));
    let mut authors = BTreeSet::new();
    for file in &patch.files {
        let removed =
            file.code_lines().filter(|line| line.is_removed()).filter_map(|line| line.old);
        let ranges = Vec::from_iter(removed.map(|number| format!("-L{number},{number}")));
        if ranges.is_empty() {
            continue;
        }
        // With `-w` and `-M`, a commit that only indents or moves a line is not its author.
        let mut arguments =
            vec!["blame", "--porcelain", "--root", "--no-textconv", "-w", "-M", parent];
        arguments.extend(ranges.iter().chain(&boundary).map(String::as_str));
        arguments.extend(["--", &file.old_path]);
        let Ok(output) = changes.git.text(&arguments) else { return BTreeSet::new() };
        for line in output.lines() {
            let first_word = line.split(' ').next().unwrap_or_default();
            if line == "boundary" {
                authors.insert(None);
            } else if first_word.len() == parent.len() && !line.starts_with('\t') {
                authors.insert(log.place_of(first_word));
            }
        }
    }
    authors
}

/// Blame names whoever edited a line last, and that may have been a rename that left an older fault
/// as it was. So a line that `cause` only edited counts only if `fix` takes back a part of that edit.
pub fn wrote_what_was_fixed(cause: &Patch, fix: &Patch) -> bool {
    let (faulty, mended, replaced) = (lines(fix, true), lines(fix, false), lines(cause, true));
    let is_causes_doing = |line: &Vec<&str>| {
        let Some(before) = most_alike(line, &replaced) else { return true };
        let after = most_alike(line, &mended).map_or(&[][..], Vec::as_slice);
        let overlap = |a: Vec<&str>, b: Vec<&str>| a.iter().any(|token| b.contains(token));
        overlap(minus(line, before), minus(line, after))
            || overlap(minus(before, line), minus(after, line))
    };
    // A line such as a closing brace says nothing either way.
    let has_a_word =
        |line: &&Vec<&str>| line.iter().any(|it| it.starts_with(char::is_alphanumeric));
    faulty.iter().filter(has_a_word).filter(|line| !mended.contains(line)).any(is_causes_doing)
}

/// The removed or the added lines of code, each as its tokens.
fn lines(patch: &Patch, removed: bool) -> Vec<Vec<&str>> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[[:word:]]+|\S").expect("the pattern is a constant"));
    let all = patch.files.iter().flat_map(|file| file.code_lines());
    let chosen = all.filter(|line| line.is_removed() == removed);
    chosen
        .map(|line| TOKEN.find_iter(line.code).take(200).map(|it| it.as_str()).collect())
        .collect()
}

/// The one of `others` that differs from `line` in the fewest tokens, if they are more alike than not.
fn most_alike<'a, 'b>(line: &[&str], others: &'b [Vec<&'a str>]) -> Option<&'b Vec<&'a str>> {
    let distance = |other: &Vec<&str>| minus(line, other).len() + minus(other, line).len();
    let alike = others.iter().filter(|other| 2 * distance(other) < line.len() + other.len());
    alike.min_by_key(|other| distance(other))
}

/// The tokens that are left when each of `taken` has cancelled one of its kind.
fn minus<'a>(tokens: &[&'a str], taken: &[&str]) -> Vec<&'a str> {
    let mut left = tokens.to_vec();
    for token in taken {
        if let Some(place) = left.iter().position(|it| it == token) {
            left.swap_remove(place);
        }
    }
    left
}
