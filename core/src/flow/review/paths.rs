//! Works out which changed file a reviewer means, however it spells the path. Models add prefixes,
//! quotes and line numbers, leave out folders, and change slashes.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use crate::change::ChangedFile;
use crate::text::{letters, shorten};

/// The most bytes of a given path that are looked at.
const MAX_PATH_BYTES: usize = 4096;
/// Characters that may surround a path, or separate it from a symbol, a line number or another
/// path.
const DELIMITERS: [char; 17] =
    [':', '#', ',', ';', '(', ')', '[', ']', '<', '>', '"', '\'', '`', '*', '|', '?', '\n'];

/// An index of the changed files' paths. Its lookups return indices into the list of files that it
/// was built from.
pub struct PathMatcher {
    /// Each old and new path with its file's index, keyed by [`file_name`].
    by_name: HashMap<String, Vec<(String, usize)>>,
    /// The letters and digits of each path, of its file name, and of the path without its
    /// extension, which matches a module name such as `src.login`.
    letters: HashSet<String>,
    /// True if every path is ASCII.
    is_ascii: bool,
}

impl PathMatcher {
    /// Indexes the old and new paths of `files`.
    pub fn new(files: &[&ChangedFile]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            for path in file.names() {
                by_name.entry(file_name(path)).or_default().push((path.to_owned(), index));
            }
        }

        let all = || files.iter().flat_map(|file| file.names());
        let stems = all().filter_map(|path| Some(path.rsplit_once('.')?.0));
        let names = by_name.keys().map(|name| letters(name));
        let letters = all().chain(stems).map(letters).chain(names).collect();
        Self { by_name, letters, is_ascii: all().all(str::is_ascii) }
    }

    /// Returns the indices of the files that `given` may mean. Its [`spellings`] are tried in
    /// order, and the first that matches any file decides. The list is empty if none does.
    pub fn named(&self, given: &str) -> Vec<usize> {
        let mut found =
            spellings(given).into_iter().map(|spelling| self.matching_spelling(&spelling));
        found.find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Returns the index of the file whose old or new path is exactly `given`, allowing only a `./`
    /// or `b/` prefix.
    pub fn exactly(&self, given: &str) -> Option<usize> {
        let same_name = self.by_name.get(&file_name(given))?;
        let mut spellings =
            ["", "./", "b/"].into_iter().filter_map(|prefix| given.strip_prefix(prefix));
        spellings.find_map(|path| {
            let (_, index) = same_name.iter().find(|(known, _)| known == path)?;
            Some(*index)
        })
    }

    /// Returns the indices of the files that one spelling matches. It tries, in order: the exact
    /// path, the path without `a/` or `b/`, a path that ends with `given`, and a path with which
    /// `given` ends. The first test that matches any file decides.
    fn matching_spelling(&self, given: &str) -> Vec<usize> {
        let Some(same_name) = self.by_name.get(&file_name(given)) else { return Vec::new() };
        let ends_with = |long: &str, short: &str| {
            let long = long.to_lowercase();
            let short = short.to_lowercase();
            long.strip_suffix(&short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };

        let unprefixed = given.strip_prefix("a/").or(given.strip_prefix("b/")).unwrap_or(given);
        let tries: [&dyn Fn(&str) -> bool; 4] = [
            &|path| path == given,
            &|path| path == unprefixed,
            &|path| ends_with(path, unprefixed),
            &|path| ends_with(given, path),
        ];

        let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<_> {
            same_name.iter().filter(|(path, _)| matches(path)).map(|(_, index)| *index).collect()
        };
        tries.into_iter().map(matching).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Returns true if `given`, which names no changed file, is clearly the path of some other
    /// file. A folder, a pattern, a symbol or a phrase is not, and nor is anything that might be
    /// another spelling of a changed file.
    pub fn is_other(&self, given: &str) -> bool {
        let given = &*shorten(given, MAX_PATH_BYTES);
        let path = given.split([':', '#']).find(|part| part.len() > 1).unwrap_or(given);
        let name = file_name(&path.replace('\\', "/"));

        // A file has an extension, or a name such as `Makefile`.
        let is_file = match name.rsplit_once('.') {
            Some((_, end)) => !end.is_empty() && end.chars().all(|c| c.is_ascii_alphanumeric()),
            None => name.ends_with("file") && name != "file" && !name.contains(' '),
        };
        let is_pattern =
            path.contains(|c: char| c.is_control() || "*?{…".contains(c)) || path.contains("...");
        // One accented name has several encodings, and ASCII stand-ins.
        let may_be_respelled =
            !self.is_ascii && (!path.is_ascii() || self.by_name.contains_key(&name));
        if !is_file || is_pattern || may_be_respelled {
            return false;
        }

        let is_changed_file = |text: &str| self.letters.contains(&letters(text));
        // The path may be a changed file followed by a symbol, as in `src/login.py.login` or
        // `src.login.check`.
        let mut prefixes = path.match_indices('.').skip(1).take(8).map(|(end, _)| &path[..end]);
        !is_changed_file(path) && !prefixes.any(is_changed_file)
    }
}

/// Returns the last component of `path`, in lower case.
pub fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// Returns the paths that `given` may stand for or contain, the most literal first and each once.
/// They are the text itself, the text with backslashes, git's quoting or percent-encoding undone,
/// and then its pieces between delimiters and between spaces.
pub fn spellings(given: &str) -> Vec<String> {
    let given = shorten(given, MAX_PATH_BYTES);
    let decoded = percent_decode_str(&given).decode_utf8_lossy().replace('\\', "/");
    let wholes = [given.to_string(), given.replace('\\', "/"), unquoted(&given), decoded];
    let parts = wholes[1..].iter().flat_map(|whole| whole.split(DELIMITERS));
    let words = parts.clone().flat_map(str::split_whitespace);
    let all = wholes.iter().map(String::as_str).chain(parts).chain(words);
    let mut seen = HashSet::new();
    all.map(tidy).filter(|path| seen.insert(path.clone())).collect()
}

/// Normalizes a path: it drops surrounding spaces and quotes, a final full stop and empty or elided
/// components, and resolves `.` and `..`.
fn tidy(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.trim().trim_matches('"').trim_end_matches('.').split('/') {
        match part {
            "" | "." | "..." | "…" => {}
            ".." => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Undoes git's quoting of a path, in which `Ü` is `\303\234` and a tab is `\t`. Any other
/// backslash is dropped.
fn unquoted(path: &str) -> String {
    let mut pieces = path.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let octal = piece.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (byte, rest) = match (octal, piece.strip_prefix('t')) {
            (Some(byte), _) => (Some(byte), &piece[3..]),
            (_, Some(rest)) => (Some(b'\t'), rest),
            _ => (None, piece),
        };
        bytes.extend(byte.into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
