//! Splits a diff into its old and new sides, so that the masking rules see each as it is in the
//! file: without `+` and `-` markers, and without the other side's lines between a name and its
//! value.

use memchr::memmem;

use super::SecretSpan;

/// One side of a diff: its own lines, the context lines, and everything outside the hunks.
#[derive(Default)]
pub struct Side {
    pub text: Vec<u8>,
    /// For each hunk, the offset of its heading in `text`. Git copies a heading from a line above
    /// the hunk, so it may hold a secret.
    pub headings: Vec<usize>,
    /// For each line, its offset in `text` and its offset in the diff.
    starts: Vec<(usize, usize)>,
}

/// Returns the old and the new side of `diff`, or None if it has no hunk header.
pub fn split(diff: &[u8]) -> Option<[Side; 2]> {
    let may_be_header = memmem::find_iter(diff, "\n@@").map(|at| at + 1);
    let first_hunk = [0].into_iter().chain(may_be_header).find(|at| is_header(&diff[*at..]))?;

    let mut old = Side::default();
    let mut new = Side::default();
    let mut start = 0;
    while start < diff.len() {
        let end = memchr::memchr(b'\n', &diff[start..]).map_or(diff.len(), |at| start + at + 1);
        let line = &diff[start..end];
        match line[0] {
            b'-' if start > first_hunk => old.push(&line[1..], start + 1),
            b'+' if start > first_hunk => new.push(&line[1..], start + 1),
            mark => {
                let skipped = usize::from(mark == b' ' && start > first_hunk);
                for side in [&mut old, &mut new] {
                    if is_header(line) {
                        side.headings.push(side.text.len() + heading_start(line));
                    }
                    side.push(&line[skipped..], start + skipped);
                }
            }
        }
        start = end;
    }
    Some([old, new])
}

fn is_header(line: &[u8]) -> bool {
    matches!(line, [b'@', b'@', b' ' | b'\r' | b'\n', ..])
}

/// Returns the offset of the heading in a hunk header, which is just after the closing `@@`.
fn heading_start(header: &[u8]) -> usize {
    memmem::find(header, b" @@").map_or(2, |at| at + 3)
}

impl Side {
    fn push(&mut self, line: &[u8], start_in_diff: usize) {
        self.starts.push((self.text.len(), start_in_diff));
        self.text.extend_from_slice(line);
    }

    /// Converts spans in this side's text to spans in the diff. `found` must be sorted.
    pub fn placed_in_diff(&self, mut found: Vec<SecretSpan>) -> Vec<SecretSpan> {
        let mut line = 0;
        for SecretSpan { span, .. } in &mut found {
            while self.starts.get(line + 1).is_some_and(|(next, _)| *next <= span.start) {
                line += 1;
            }
            let (in_side, in_diff) = self.starts[line];
            let shift = in_diff - in_side;
            *span = span.start + shift..span.end + shift;
        }
        found
    }
}
