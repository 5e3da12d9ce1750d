//! Reads the files that a caller names by path, folder or glob.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use brainstorm_core::change::Reason;
use brainstorm_core::chat::Attachment;
use brainstorm_core::{Question, TextFile, limits};
use globset::GlobBuilder;

use crate::admit::{Asked, Contents, Marks, Policy};
use crate::blobs::Peeked;
use crate::notes::Notes;
use crate::walk::{self, Filter};
use crate::workspace::Located;
use crate::{Project, kept_back, slashed};

#[derive(Clone, Debug, Default)]
pub struct Gathered {
    pub files: Vec<TextFile>,
    /// Images and PDFs.
    pub attachments: Vec<Attachment>,
    /// What was left out or masked, and why.
    pub notes: Vec<String>,
}

impl Gathered {
    pub fn bytes(&self) -> usize {
        let texts = self.files.iter().map(|file| file.text.len());
        texts.chain(self.attachments.iter().map(|file| file.data.len())).sum()
    }

    /// A question with no topic yet, whose background is these files.
    pub fn question(&self) -> Question {
        Question::about(None, &self.files, &self.attachments)
    }

    /// The same, with the caller's `context` before the files. A note says if it was masked.
    pub fn question_with(&mut self, context: &str) -> Question {
        let mut notes = Notes::default();
        let context = notes.words("the context", context);
        self.notes.extend(notes.into_lines());
        Question::about(Some(&context), &self.files, &self.attachments)
    }
}

impl Project {
    /// Reads paths, folders and globs. One that names nothing, or leaves the roots, is an error.
    pub fn read(&self, patterns: &[String]) -> anyhow::Result<Gathered> {
        let mut reader = Reader {
            project: self,
            policy: self.policy()?,
            by_root: HashMap::new(),
            gathered: Gathered::default(),
            notes: Notes::default(),
            seen: HashSet::new(),
            bytes: 0,
        };
        for pattern in patterns {
            reader.pattern(pattern)?;
        }
        reader.gathered.notes.dedup();
        reader.gathered.notes.extend(reader.notes.into_lines());
        Ok(reader.gathered)
    }
}

/// The kinds of file that go to a model as attachments, by how they start.
fn media_type(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}

struct Reader<'a> {
    project: &'a Project,
    policy: Policy,
    /// The policy for the paths below each root that has been met.
    by_root: HashMap<PathBuf, Policy>,
    gathered: Gathered,
    notes: Notes,
    seen: HashSet<PathBuf>,
    bytes: usize,
}

impl Reader<'_> {
    fn pattern(&mut self, given: &str) -> anyhow::Result<()> {
        ensure!(!given.trim().is_empty(), "`files` holds an empty path.");
        let literal = self.project.locate(Path::new(given));
        // Real names hold glob characters too, as in `pages/[id].tsx`.
        if literal.as_ref().is_ok_and(|at| at.dir.symlink_metadata(at.path()).is_ok()) {
            return self.path(&literal?, given);
        }
        let pattern = given.trim().replace('\\', "/");
        let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else {
            return self.path(&self.project.locate(Path::new(&pattern))?, given);
        };
        let (folder, glob) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |i| i + 1));
        let depth = if glob.contains("**") { usize::MAX } else { glob.split('/').count() };
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        let glob = glob.with_context(|| format!("`{given}` is not a valid glob"))?;
        let at = self.project.locate(Path::new(folder))?;
        let filter = Filter { glob: glob.compile_matcher(), depth };
        ensure!(
            at.dir.is_dir(at.path()) && self.folder(&at, Some(&filter))? > 0,
            "No file in {} matches `{given}`. Files that git ignores must be named one by one.",
            self.project.path.display()
        );
        Ok(())
    }

    fn path(&mut self, at: &Located, given: &str) -> anyhow::Result<()> {
        match at.dir.metadata(at.path()) {
            Ok(metadata) if metadata.is_dir() => self.folder(at, None).map(drop),
            Ok(_) => self.file(at, &at.relative, Asked::ByName),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("There is no file `{given}` in {}.", self.project.path.display())
            }
            Err(error) => bail!(
                "Cannot read `{given}`: {error}. Links are followed only if they are relative \
                 and stay inside the project."
            ),
        }
    }

    /// Returns how many files were found, whether or not they were then left out.
    fn folder(&mut self, at: &Located, filter: Option<&Filter>) -> anyhow::Result<usize> {
        let mut found = 0;
        let entries = walk::list(&at.dir, &at.relative, filter)?;
        let readable = entries.iter().filter(|(_, reason)| reason.is_none());
        let readable: Vec<_> = readable.map(|(path, _)| at.root.join(path)).collect();
        let kept_back =
            kept_back::by_git(&at.root.join(&at.relative), &readable, &mut self.gathered.notes);
        for (path, reason) in entries {
            let reason = reason.or(kept_back.get(&at.root.join(&path)).copied());
            found += usize::from(matches!(reason, None | Some(Reason::Filtered)));
            match reason {
                Some(reason) => self.notes.left_out(reason, &self.name(at, &path)),
                None => self.file(at, &path, Asked::InBulk)?,
            }
        }
        Ok(found)
    }

    fn file(&mut self, at: &Located, path: &Path, asked: Asked) -> anyhow::Result<()> {
        let name = self.name(at, path);
        match self.open(at, path, asked) {
            Ok(Some(file)) => self.keep(name, &slashed(path), file, asked),
            Ok(None) => Ok(()),
            Err(reason) => {
                self.notes.left_out(reason, &name);
                Ok(())
            }
        }
    }

    /// `None` if the file was read before.
    fn open(&mut self, at: &Located, path: &Path, asked: Asked) -> Result<Option<Peeked>, Reason> {
        let target = at.dir.canonicalize(path).map_err(|_| Reason::Unreadable)?;
        // A link with a harmless name may lead to a secret.
        let policy =
            self.by_root.entry(at.root.clone()).or_insert_with(|| self.policy.below(&at.root));
        let by_name = |path: &Path| policy.screen_name(&slashed(path), Marks::default(), asked);
        if let Some(reason) = by_name(path).or_else(|| by_name(&target)) {
            return Err(reason);
        }
        let file = Peeked::open(&at.dir, &target).ok().flatten().ok_or(Reason::Unreadable)?;
        // A large binary file must not count towards the limit, so its start decides.
        match Policy::screen_contents(&Contents::new(&slashed(path), &file.head), asked) {
            Some(reason) if media_type(&file.head).is_none() => Err(reason),
            _ => Ok(self.seen.insert(at.root.join(target)).then_some(file)),
        }
    }

    /// `path` starts at the root, and `name` at the project.
    fn keep(&mut self, name: String, path: &str, file: Peeked, asked: Asked) -> anyhow::Result<()> {
        self.bytes = self.bytes.saturating_add(file.size);
        ensure!(
            self.bytes <= limits::INPUT_BYTES,
            "With `{name}` ({}) the files come to {} bytes, and the limit for one call is {}. \
             Name fewer or smaller files.",
            limits::size(file.size),
            self.bytes,
            limits::size(limits::INPUT_BYTES)
        );
        let media_type = media_type(&file.head);
        let data = file.read().with_context(|| format!("Cannot read `{name}`"))?;
        if let Some(media_type) = media_type {
            let media_type = media_type.to_owned();
            self.gathered.attachments.push(Attachment { name, media_type, data });
            return Ok(());
        }
        match self.policy.whole_file(path, Marks::default(), &Contents::new(path, &data), asked) {
            Ok((text, was_masked)) => {
                if was_masked {
                    self.notes.masked(&name);
                }
                self.gathered.files.push(TextFile { path: name, text });
            }
            Err(reason) => self.notes.left_out(reason, &name),
        }
        Ok(())
    }

    fn name(&self, at: &Located, path: &Path) -> String {
        let full = at.root.join(path);
        slashed(full.strip_prefix(&self.project.path).unwrap_or(&full))
    }
}

impl Located {
    /// `relative`, in a form that also names the root itself.
    fn path(&self) -> &Path {
        if self.relative.as_os_str().is_empty() { Path::new(".") } else { &self.relative }
    }
}
