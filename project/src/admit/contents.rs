//! Classifies a file's bytes as text, binary data, ciphertext or a Git LFS pointer, and decodes the
//! text. The policy uses the result to decide whether a file can be sent.

use std::sync::LazyLock;

use brainstorm_core::change::Reason;
use brainstorm_core::text::decode;
use regex_lite::Regex;

use super::names;

/// How many bytes are inspected at the start of a file that is not read whole.
pub const HEAD_BYTES: usize = 8000;
/// Data with more unprintable bytes than this may be binary. Compressed data is about 55%
/// unprintable, and the share varies in a small file.
const UNPRINTABLE_PERCENT: usize = 40;
/// Binary data also has at least this share of control characters. Text in a legacy encoding may be
/// nearly all invalid UTF-8, but it has no control characters.
const CONTROL_PERCENT: usize = 2;
/// Fewer printable bytes than this among control characters are a file signature, not text.
const SHORTEST_TEXT: usize = 16;
/// Matches a file that is nothing but a Git LFS pointer, so a source file can't pass for one.
static LFS_POINTER: LazyLock<Regex> = LazyLock::new(|| {
    let version = r"version https://git-lfs\.github\.com/spec/v1";
    let id = r"(\r?\n(ext-[0-9]-\w+|oid) sha256:[0-9a-f]+)+";
    Regex::new(&format!(r"\A{version}{id}(\r?\nsize [0-9]+)?\s*\z"))
        .expect("the pattern is a constant")
});
/// How the output of git-crypt, transcrypt, Ansible Vault, GnuPG and age starts.
const CIPHERS: [&[u8]; 6] = [
    b"\0GITCRYPT",
    b"U2FsdGVk",
    b"$ANSIBLE_VAULT;",
    b"-----BEGIN PGP MESSAGE",
    b"-----BEGIN AGE ENCRYPTED",
    b"age-encryption.org/",
];

/// The classified contents of a file, or of one side of a changed file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// The file does not exist on this side.
    Absent,
    Text(DecodedText),
    Binary,
    /// Text among many control characters, such as UTF-16 with no byte order mark.
    Garbled,
    Encrypted,
    LfsPointer,
    Submodule,
    /// A given diff calls the file binary, but its name is not that of a binary file.
    NotShown,
    TooLarge,
    Unreadable,
}

/// A file's text, in which each invalid byte and each NUL has become U+FFFD.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodedText {
    /// The text as models see it.
    shown: String,
    /// The same lines for comparing. Each line with a U+FFFD is prefixed with its escaped raw
    /// bytes, so that different invalid bytes compare as different. None if no line has one.
    exact: Option<String>,
}

impl DecodedText {
    /// Builds the text from a file's raw `bytes` and their `decoded` form.
    fn new(decoded: &str, bytes: &[u8]) -> Self {
        let shown = without_nuls(decoded);
        if !shown.contains(char::REPLACEMENT_CHARACTER) {
            return Self { shown, exact: None };
        }

        let mut raw_lines = bytes.split(|byte| *byte == b'\n');
        let mut exact = String::new();
        for line in shown.split_inclusive('\n') {
            let raw = raw_lines.next().unwrap_or_default().trim_ascii_end();
            if line.contains(char::REPLACEMENT_CHARACTER) {
                exact += &raw.escape_ascii().to_string();
            }
            exact += line;
        }
        Self { shown, exact: Some(exact) }
    }

    /// Converts CRLF line endings to LF.
    pub fn use_line_feeds(&mut self) {
        self.shown = self.shown.replace("\r\n", "\n");
        if let Some(exact) = &mut self.exact {
            *exact = exact.replace("\r\n", "\n");
        }
    }
}

impl Contents {
    /// Classifies a file's bytes. The extension in `path` makes a file binary only if the bytes
    /// bear it out, so source code can't hide under a name such as `a.png`.
    pub fn new(path: &str, bytes: &[u8]) -> Self {
        if CIPHERS.iter().any(|start| bytes.starts_with(start)) {
            return Self::Encrypted;
        }

        let text = decode(bytes);
        let unprintable = Unprintable::count(&text);
        if names::is_binary(path) && (unprintable.bytes() > 0 || bytes.starts_with(b"%PDF-")) {
            return Self::Binary;
        }
        if unprintable.is_mostly_unprintable() {
            let is_padded = unprintable.is_padding() || text.starts_with("#!");
            return if is_padded { Self::Garbled } else { Self::Binary };
        }

        if LFS_POINTER.is_match(&text) {
            Self::LfsPointer
        } else {
            Self::Text(DecodedText::new(&text, bytes))
        }
    }

    /// Classifies a file that is over the size limit from its first bytes. Text becomes `TooLarge`.
    pub fn from_large_file(path: &str, head: &[u8]) -> Self {
        match Self::new(path, head) {
            Self::Text(_) => Self::TooLarge,
            other => other,
        }
    }

    /// Classifies a file that a given diff calls binary. Git says that of any file with a NUL in
    /// it, so it is believed only if the extension agrees.
    pub fn from_hidden_file(path: &str) -> Self {
        if names::is_binary(path) { Self::Binary } else { Self::NotShown }
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::Absent
    }

    /// Returns whether the contents are text with something besides whitespace.
    pub fn has_text(&self) -> bool {
        !self.text().trim().is_empty()
    }

    /// Returns the unmasked text, which is empty if the contents are not text.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { &text.shown } else { "" }
    }

    /// Returns the text to compare when diffing. It has the same lines as [`Self::text`], but tells
    /// invalid bytes apart, which all look the same there.
    pub fn exact(&self) -> &str {
        if let Self::Text(DecodedText { exact: Some(exact), .. }) = self {
            exact
        } else {
            self.text()
        }
    }

    /// Returns why the contents can't be sent as text. Returns None for text and for an absent
    /// file.
    pub fn why_not_text(&self) -> Option<Reason> {
        match self {
            Self::Absent | Self::Text(_) => None,
            Self::Binary => Some(Reason::Binary),
            Self::Garbled => Some(Reason::Encoding),
            Self::Encrypted => Some(Reason::Encrypted),
            Self::LfsPointer => Some(Reason::LargeFileStorage),
            Self::Submodule => Some(Reason::Submodule),
            Self::NotShown => Some(Reason::NoContents),
            Self::TooLarge => Some(Reason::TooLarge),
            Self::Unreadable => Some(Reason::Unreadable),
        }
    }

    /// Returns whether a comment in the first five lines says that the file is generated.
    pub fn says_generated(&self) -> bool {
        let head = &self.text()[..self.text().floor_char_boundary(HEAD_BYTES)];
        head.lines().take(5).map(str::trim_start).any(|line| {
            let is_comment = ["//", "#", "/*", "*", "--", "<!--", ";"]
                .iter()
                .any(|marker| line.starts_with(marker));
            let line = line.to_lowercase();
            is_comment
                && (line.contains("@generated")
                    || line.contains("<auto-generated")
                    || line.contains("generated") && line.contains("do not edit"))
        })
    }
}

/// Decodes `bytes` as text. Returns None for mostly binary data.
pub fn decoded(bytes: &[u8]) -> Option<String> {
    let text = decode(bytes);
    (!Unprintable::count(&text).is_mostly_unprintable()).then(|| without_nuls(&text))
}

/// Replaces each NUL with U+FFFD. A command line can't hold a NUL, and some providers refuse one.
fn without_nuls(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Counts of the bytes in a decoded text that are not printable.
struct Unprintable {
    nuls: usize,
    /// The control characters, including NULs.
    controls: usize,
    /// The invalid bytes, which decoding replaced with U+FFFD.
    invalid: usize,
    /// All bytes, with each replacement counted as one.
    total: usize,
}

impl Unprintable {
    fn count(text: &str) -> Self {
        let is_control = |byte: &u8| byte.is_ascii_control() && !b"\t\n\r\x0c\x1b".contains(byte);
        let invalid = memchr::memmem::find_iter(text.as_bytes(), "\u{fffd}").count();
        Self {
            nuls: memchr::memchr_iter(0, text.as_bytes()).count(),
            controls: text.bytes().filter(is_control).count(),
            invalid,
            // A replacement takes three bytes, and stands for one.
            total: text.len() - 2 * invalid,
        }
    }

    /// Returns how many bytes are control characters or invalid.
    fn bytes(&self) -> usize {
        self.controls + self.invalid
    }

    /// Returns whether so many bytes are unprintable that the data is not plain text.
    fn is_mostly_unprintable(&self) -> bool {
        self.bytes() * 100 > self.total * UNPRINTABLE_PERCENT
            && self.controls * 100 >= self.total * CONTROL_PERCENT
    }

    /// Returns whether the unprintable bytes look like padding around real text: either they are
    /// nearly all NULs, or there is hardly a NUL or an invalid byte among them.
    fn is_padding(&self) -> bool {
        let printable = self.total - self.bytes();
        let is_among_nuls = (self.bytes() - self.nuls) * 20 <= printable;
        printable >= SHORTEST_TEXT
            && (is_among_nuls || (self.nuls + self.invalid) * 100 <= self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_mostly_not_text_is_binary() {
        let source = b"import os\nos.system(command)\n";
        let every_byte: Vec<u8> = (0..=255).collect();
        let wide: Vec<u8> = source.iter().flat_map(|byte| [*byte, 0]).collect();
        let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";
        for (path, bytes, expected) in [
            ("a.py", [source, &b"\0"[..]].concat(), None),
            ("a.py", [source, &b"# caf\xe9\n"[..]].concat(), None),
            ("a.py", b"# \xcf\xf0\xe8\xe2\xe5\xf2 \xec\xe8\xf0\n".to_vec(), None),
            ("a.py", [&b"\xff\xfe"[..], &wide].concat(), None),
            ("a.py", [&b"GIF89a=1\n"[..], source].concat(), None),
            ("a.py", [pointer.as_bytes(), source].concat(), None),
            ("a.png", source.to_vec(), None),
            ("a.py", wide, Some(Reason::Encoding)),
            ("a.sh", [source, &[0; 500][..]].concat(), Some(Reason::Encoding)),
            ("a.sh", [source, &[1; 500][..]].concat(), Some(Reason::Encoding)),
            ("run", [b"#!/bin/sh\n", &every_byte[..]].concat(), Some(Reason::Encoding)),
            ("a.sh", pointer.replace("v1", "v1;run").into(), None),
            ("a.sh", pointer.replace("12345", "1;run").into(), None),
            ("program", every_byte, Some(Reason::Binary)),
            (
                "a.npy",
                [&b"\x93NUMPY {'shape': (500,)}"[..], &[1, 0].repeat(500)].concat(),
                Some(Reason::Binary),
            ),
            ("a.js", [source, &[1; 500][..], b"\0"].concat(), Some(Reason::Encoding)),
            ("zeros", vec![0; 500], Some(Reason::Binary)),
            ("a.png", b"\x89PNG\r\n\x1a\n with some words after it".to_vec(), Some(Reason::Binary)),
            ("a.pdf", b"%PDF-1.4\n1 0 obj\n".to_vec(), Some(Reason::Binary)),
            ("a.psd", pointer.into(), Some(Reason::LargeFileStorage)),
            ("a.py", b"\0GITCRYPT\0\x93\x11".to_vec(), Some(Reason::Encrypted)),
            ("a.yml", b"$ANSIBLE_VAULT;1.1;AES256\n6633\n".to_vec(), Some(Reason::Encrypted)),
        ] {
            assert_eq!(Contents::new(path, &bytes).why_not_text(), expected, "{path}: {bytes:?}");
        }
    }

    #[test]
    fn only_a_comment_marks_a_file_as_generated() {
        let says = |text: &str| Contents::new("a", text.as_bytes()).says_generated();
        assert!(says("// Code generated by protoc. DO NOT EDIT.\npackage a"));
        assert!(!says("const MARK: &str = \"@generated\";"));
    }
}
