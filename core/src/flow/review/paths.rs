//! Which changed files a reviewer means, however it spells the path.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use crate::change::ChangedFile;
use crate::text::{letters, shorten};

const LONGEST_PATH: usize = 4096;
/// What stands around a path, or between it and a symbol, a line or another path.
const MARKS: [char; 17] =
    [':', '#', ',', ';', '(', ')', '[', ']', '<', '>', '"', '\'', '`', '*', '|', '?', '\n'];

pub struct Paths {
    /// Each old and new path with its file's index, by [`name`].
    by_name: HashMap<String, Vec<(String, usize)>>,
    /// The [`letters`] of each path, of its last part, and of it as a module, such as `src.login`.
    letters: HashSet<String>,
    is_ascii: bool,
}

impl Paths {
    pub fn new(files: &[&ChangedFile]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            for path in file.names() {
                by_name.entry(name(path)).or_default().push((path.to_owned(), index));
            }
        }
        let all = || files.iter().flat_map(|file| file.names());
        let stems = all().filter_map(|path| Some(path.rsplit_once('.')?.0));
        let names = by_name.keys().map(|name| letters(name));
        let letters = all().chain(stems).map(letters).chain(names).collect();
        Self { by_name, letters, is_ascii: all().all(str::is_ascii) }
    }

    /// The indices of the files with this path, or else of those with a longer or shorter form of it.
    pub fn named(&self, given: &str) -> Vec<usize> {
        let mut found = spellings(given).into_iter().map(|spelling| self.spelled(&spelling));
        found.find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// The file with this very path, or with a diff's prefix before it.
    pub fn exactly(&self, given: &str) -> Option<usize> {
        let same_name = self.by_name.get(&name(given))?;
        let spellings =
            ["", "./", "b/"].into_iter().filter_map(|prefix| given.strip_prefix(prefix));
        spellings
            .into_iter()
            .find_map(|path| Some(same_name.iter().find(|(known, _)| known == path)?.1))
    }

    fn spelled(&self, given: &str) -> Vec<usize> {
        let Some(same_name) = self.by_name.get(&name(given)) else { return Vec::new() };
        let ends_with = |long: &str, short: &str| {
            let (long, short) = (long.to_lowercase(), short.to_lowercase());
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

    /// Whether `given`, which names no changed file, is clearly the path of another. A folder, a
    /// pattern, a symbol or a phrase is not.
    pub fn is_other(&self, given: &str) -> bool {
        let given = &*shorten(given, LONGEST_PATH);
        let path = given.split([':', '#']).find(|part| part.len() > 1).unwrap_or(given);
        let name = name(&path.replace('\\', "/"));
        let is_file = match name.rsplit_once('.') {
            Some((_, end)) => !end.is_empty() && end.chars().all(|c| c.is_ascii_alphanumeric()),
            None => name.ends_with("file") && name != "file" && !name.contains(' '),
        };
        // One accented name has several encodings, and ASCII stand-ins.
        let may_be_respelled =
            !self.is_ascii && (!path.is_ascii() || self.by_name.contains_key(&name));
        is_file
            && !may_be_respelled
            && !path.contains(|c: char| c.is_control() || "*?{…".contains(c))
            && !path.contains("...")
            && !self.letters.contains(&letters(path))
            // Such as `src/login.py.login`, or `src.login.check`.
            && !path.match_indices('.').skip(1).take(8).any(|(end, _)| self.letters.contains(&letters(&path[..end])))
    }
}

/// The last part of a path, in lower case.
pub fn name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// The paths that `given` may stand for or hold, the most literal first.
pub fn spellings(given: &str) -> Vec<String> {
    let given = shorten(given, LONGEST_PATH);
    let decoded = percent_decode_str(&given).decode_utf8_lossy().replace('\\', "/");
    let wholes = [given.to_string(), given.replace('\\', "/"), unquoted(&given), decoded];
    let parts = wholes[1..].iter().flat_map(|whole| whole.split(MARKS));
    let words = parts.clone().flat_map(str::split_whitespace);
    let all = wholes.iter().map(String::as_str).chain(parts).chain(words);
    let mut seen = HashSet::new();
    all.map(tidy).filter(|path| seen.insert(path.clone())).collect()
}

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

/// Undoes git's quoting, in which `Ü` is `\303\234`.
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
