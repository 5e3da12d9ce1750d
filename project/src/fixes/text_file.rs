//! Replaces whole lines of a file, and keeps every other byte of it.

use brainstorm_core::parse::finding::Edit;
use brainstorm_core::text::decode;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// A file's bytes, with what is needed to write new lines in its encoding.
pub struct EditableFile {
    bytes: Vec<u8>,
    /// The decoded text, as models see it before masking. It has the same lines as `bytes`.
    text: String,
    encoding: &'static Encoding,
    /// The length of the byte order mark, which is where the first line starts.
    start: usize,
}

impl EditableFile {
    pub fn new(bytes: Vec<u8>) -> Self {
        let (encoding, start) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        Self { text: decode(&bytes).into_owned(), bytes, encoding, start }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns whether the edit's new text can be written in this file's encoding. A file with no
    /// UTF-16 mark that is not valid UTF-8 is in some legacy encoding, and only ASCII is the same
    /// in all of those.
    pub fn can_encode(&self, edit: &Edit) -> bool {
        self.encoding != UTF_8 || edit.new.is_ascii() || str::from_utf8(&self.bytes).is_ok()
    }

    fn encoded(&self, text: &str) -> Vec<u8> {
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into()
        }
    }

    /// Returns the offset of each line in `bytes`, followed by the offset at which the file ends.
    fn line_starts(&self) -> Vec<usize> {
        let line_feed = self.encoded("\n");
        let width = line_feed.len();
        let mut starts = vec![self.start];
        for (index, unit) in self.bytes[self.start..].chunks(width).enumerate() {
            if unit == line_feed {
                starts.push(self.start + (index + 1) * width);
            }
        }
        starts.push(self.bytes.len());
        starts
    }

    /// Returns the file's bytes after `edits`, which must have their current line numbers and must
    /// not overlap. New lines get the line ending of the first line that they replace.
    pub fn with_edits<'a>(&self, edits: impl Iterator<Item = &'a Edit>) -> Vec<u8> {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| edit.line);
        let starts = self.line_starts();
        let lines = Vec::from_iter(self.text.split_inclusive('\n'));

        let mut bytes = Vec::new();
        let mut done = 0;
        for edit in edits {
            let first = edit.line as usize - 1;
            let end = first + edit.old.lines().count();
            bytes.extend(&self.bytes[done..starts[first]]);

            // The last line of a file may have no ending, and then the line above it shows the
            // kind.
            let ended = lines[..=first].iter().rfind(|line| line.ends_with('\n'));
            let ending =
                if ended.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
            let mut new = Vec::from_iter(edit.new.lines()).join(ending);
            if !edit.new.is_empty() && lines[end - 1].ends_with('\n') {
                new += ending;
            }
            bytes.extend(self.encoded(&new));
            done = starts[end];
        }
        bytes.extend(&self.bytes[done..]);
        bytes
    }
}
