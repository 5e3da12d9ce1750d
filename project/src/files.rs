//! Reads the files that a caller names by path, folder or glob, to be sent with a question.
//! [`crate::screen`] and the policy decide which of them may be sent. This module knows nothing of
//! models or of the question.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use brainstorm_core::change::Reason;
use brainstorm_core::chat::Attachment;
use brainstorm_core::{Admitted, Question, TextFile, limits};
use globset::GlobBuilder;

use crate::admit::{Asked, Contents, Policy, media_type};
use crate::blobs::PeekedFile;
use crate::notes::Notes;
use crate::screen::Screen;
use crate::walk::GlobFilter;
use crate::workspace::{LocatedPath, display_path};
use crate::{Project, slashed};

/// Git is asked about this many named files together. Each holds a folder open until it is read.
const PATTERNS_AT_ONCE: usize = 100;

/// The admitted files that a caller named.
#[derive(Clone, Debug, Default)]
pub struct GatheredFiles {
    pub files: Vec<TextFile>,
    /// Images and PDFs.
    pub attachments: Vec<Attachment>,
    /// What was left out or masked, and why.
    pub notes: Vec<String>,
    /// The folder that the files' names are relative to.
    folder: PathBuf,
}

impl GatheredFiles {
    /// Returns the total size of the texts and attachments.
    pub fn bytes(&self) -> usize {
        let texts = self.files.iter().map(|file| file.text.len());
        texts.chain(self.attachments.iter().map(|file| file.data.len())).sum()
    }

    /// Removes the files that `patterns` match, and adds a note on them. This is for the exclusions
    /// of a reviewed range, which are known only after the files were read.
    pub fn exclude(&mut self, patterns: &[String]) -> anyhow::Result<()> {
        let policy = Policy::new(&[], patterns)?.relative_to(&self.folder);
        let mut notes = Notes::default();
        let mut is_kept = |name: &str| {
            let Some(reason) = policy.withholds(name) else { return true };
            notes.left_out(reason, name);
            false
        };
        self.files.retain(|file| is_kept(&file.path));
        self.attachments.retain(|file| is_kept(&file.name));
        self.notes.extend(notes.into_lines());
        Ok(())
    }

    /// Returns a question with no topic yet, whose background is these files.
    pub fn question(&self) -> Question {
        Question::about(None, &self.files, &self.attachments)
    }

    /// Returns a question with no topic yet, whose background is the caller's `context` and then
    /// these files.
    pub fn question_with(&self, context: &Admitted) -> Question {
        Question::about(Some(context), &self.files, &self.attachments)
    }
}

impl Project {
    /// Reads and masks the files that `patterns` name by path, folder or glob. A file that may not
    /// be sent is left out with a note. Fails if a pattern names nothing or leaves the roots, or if
    /// the files are too large together.
    pub fn read(&self, patterns: &[String]) -> anyhow::Result<GatheredFiles> {
        let mut reader = FileReader {
            project: self,
            screen: Screen::new(self),
            gathered: GatheredFiles { folder: self.path.clone(), ..GatheredFiles::default() },
            notes: Notes::default(),
            seen: HashSet::new(),
            bytes: 0,
        };
        for batch in patterns.chunks(PATTERNS_AT_ONCE) {
            reader.read_patterns(batch)?;
        }
        reader.gathered.notes = reader.notes.into_lines();
        Ok(reader.gathered)
    }

    /// Works out whether the pattern `given` is a file, a folder or a glob. An existing path wins
    /// over reading it as a glob.
    fn target(&self, given: &str) -> anyhow::Result<PatternTarget> {
        ensure!(!given.trim().is_empty(), "`files` holds an empty path.");
        let literal = self.locate(Path::new(given));
        // Real names hold glob characters too, as in `pages/[id].tsx`.
        if literal
            .as_ref()
            .is_ok_and(|located| located.dir.symlink_metadata(located.path()).is_ok())
        {
            return self.file_or_folder(literal?, given);
        }

        let pattern = given.trim().replace('\\', "/");
        let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else {
            return self.file_or_folder(self.locate(Path::new(&pattern))?, given);
        };
        let glob_start = pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
        let (folder, glob) = pattern.split_at(glob_start);
        let depth = if glob.contains("**") { usize::MAX } else { glob.split('/').count() };
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        let glob = glob.with_context(|| format!("`{given}` is not a valid glob"))?;
        let filter = GlobFilter { glob: glob.compile_matcher(), depth };
        Ok(PatternTarget::Glob(self.locate(Path::new(folder))?, filter))
    }

    /// Returns whether a located path is a file or a folder. Fails if it does not exist or can't be
    /// reached, and names it as `given` in the error.
    fn file_or_folder(&self, located: LocatedPath, given: &str) -> anyhow::Result<PatternTarget> {
        match located.dir.metadata(located.path()) {
            Ok(metadata) if metadata.is_dir() => Ok(PatternTarget::Folder(located)),
            Ok(_) => Ok(PatternTarget::File(located)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("There is no file `{given}` in {}.", display_path(&self.path))
            }
            Err(error) => bail!(
                "Cannot read `{given}`: {error}. Links are followed only if they are relative \
                 and stay inside the project."
            ),
        }
    }
}

/// What one entry of `files` names.
enum PatternTarget {
    File(LocatedPath),
    Folder(LocatedPath),
    /// The folder before the first wildcard, and the glob for the rest.
    Glob(LocatedPath, GlobFilter),
}

impl PatternTarget {
    fn file(&self) -> Option<&LocatedPath> {
        if let Self::File(located) = self { Some(located) } else { None }
    }
}

/// The state of one [`Project::read`].
struct FileReader<'a> {
    project: &'a Project,
    screen: Screen<'a>,
    gathered: GatheredFiles,
    notes: Notes,
    /// The real paths of the files read so far, so that each is sent once.
    seen: HashSet<PathBuf>,
    /// The total size of those files.
    bytes: usize,
}

impl FileReader<'_> {
    /// Reads the files that one batch of patterns names. Git is asked once about all that are named
    /// singly.
    fn read_patterns(&mut self, patterns: &[String]) -> anyhow::Result<()> {
        let targets = patterns.iter().map(|given| self.project.target(given));
        let targets: Vec<_> = targets.collect::<anyhow::Result<_>>()?;
        let named: Vec<_> = targets.iter().filter_map(PatternTarget::file).collect();
        let kept_back = self.screen.screen_named_files(&named)?;

        for (given, target) in patterns.iter().zip(&targets) {
            match target {
                PatternTarget::File(located) => {
                    let reason = kept_back.get(&located.full_path()).copied();
                    self.read_file(located, &located.relative, reason, Asked::ByName)?;
                }
                PatternTarget::Folder(located) => _ = self.read_folder(located, None)?,
                PatternTarget::Glob(located, filter) => ensure!(
                    located.dir.is_dir(located.path())
                        && self.read_folder(located, Some(filter))? > 0,
                    "No file in {} matches `{given}`. A glob leaves out the files that git ignores.",
                    display_path(&self.project.path)
                ),
            }
        }
        Ok(())
    }

    /// Reads the files below a folder that match `filter`, or all if it is None. Returns how many
    /// were found that are neither ignored nor unreadable, even if they were left out.
    fn read_folder(
        &mut self,
        located: &LocatedPath,
        filter: Option<&GlobFilter>,
    ) -> anyhow::Result<usize> {
        let mut found = 0;
        for (path, reason) in self.screen.list(located, filter)? {
            found += usize::from(!matches!(reason, Some(Reason::Ignored | Reason::Unreadable)));
            self.read_file(located, &path, reason, Asked::InBulk)?;
        }
        Ok(found)
    }

    /// Reads the file at `path` into the result, or notes why it is left out. `by_git` is the
    /// reason to withhold it that is already known from git, if there is one.
    fn read_file(
        &mut self,
        located: &LocatedPath,
        path: &Path,
        by_git: Option<Reason>,
        asked: Asked,
    ) -> anyhow::Result<()> {
        let name = self.name(located, path);
        let opened = match by_git {
            Some(reason) => Err(reason),
            None => self
                .resolve_and_screen(located, path, asked)?
                .and_then(|target| self.open(located, &target, asked)),
        };
        match opened {
            Ok(Some(file)) => self.add_file(name, &slashed(path), file, asked)?,
            Ok(None) => {}
            Err(reason) => self.notes.left_out(reason, &name),
        }
        Ok(())
    }

    /// Resolves the symlinks in `path`, and checks both that name and the target's against the
    /// policy. Returns the target, or the reason to withhold the file. The outer error is a failure
    /// to load the exclusions.
    fn resolve_and_screen(
        &mut self,
        located: &LocatedPath,
        path: &Path,
        asked: Asked,
    ) -> anyhow::Result<Result<PathBuf, Reason>> {
        let Ok(target) = located.dir.canonicalize(path) else { return Ok(Err(Reason::Unreadable)) };
        // A link with a harmless name may lead to a secret.
        let linked = (target != path).then_some(target.as_path());
        for name in [path].into_iter().chain(linked) {
            if located.is_alias(name) {
                return Ok(Err(Reason::Unreadable));
            }
            if let Some(reason) = self.screen.by_name(&located.root, name, asked)? {
                return Ok(Err(reason));
            }
        }
        Ok(Ok(target))
    }

    /// Opens a file, and judges it by its first bytes. Returns None if it was read before, and a
    /// reason if it is neither text to send nor an image or PDF.
    fn open(
        &mut self,
        located: &LocatedPath,
        path: &Path,
        asked: Asked,
    ) -> Result<Option<PeekedFile>, Reason> {
        let file = PeekedFile::open(&located.dir, path).ok().flatten().ok_or(Reason::Unreadable)?;
        // A large binary file must not count towards the limit, so its start decides.
        match Policy::screen_contents(&Contents::new(&slashed(path), &file.head), asked) {
            Some(reason) if media_type(&file.head).is_none() => Err(reason),
            _ => Ok(self.seen.insert(located.root.join(path)).then_some(file)),
        }
    }

    /// Reads an opened file whole, and adds it as an attachment or as masked text, or notes why its
    /// contents are left out. `path` is relative to the root, and `name` to the project. Fails once
    /// the files are too large together.
    fn add_file(
        &mut self,
        name: String,
        path: &str,
        file: PeekedFile,
        asked: Asked,
    ) -> anyhow::Result<()> {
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

        match Policy::whole_text(&Contents::new(path, &data), asked) {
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

    /// Returns the name under which a file is sent: its path from the project's folder, or its full
    /// path if it lies outside.
    fn name(&self, located: &LocatedPath, path: &Path) -> String {
        let full = located.root.join(path);
        slashed(full.strip_prefix(&self.project.path).unwrap_or(&full))
    }
}
