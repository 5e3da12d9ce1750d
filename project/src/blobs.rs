//! Reads the bytes of files, from git or from the disk, and only the start of a very large one. The
//! bytes are unmasked: this module does not decide what may be sent.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use brainstorm_core::limits::MIB;
use cap_std::fs::{Dir, File, Metadata};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::admit::{Contents, HEAD_BYTES};
use crate::git::Git;

/// The size limit for one file. A file is held in memory and masked whole, so a larger one is not
/// read.
pub const FILE_BYTES: usize = 16 * MIB;
/// A repository names its objects by SHA-1, unless their ids are this long.
const SHA256_DIGITS: usize = 64;

/// The bytes of a file.
pub struct Blob {
    /// The whole file, or only its start if it is over [`FILE_BYTES`].
    pub bytes: Vec<u8>,
    /// The size of the whole file.
    pub size: usize,
}

impl Blob {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len(), bytes }
    }

    /// Returns whether the file is within the size limit, so that `bytes` holds all of it.
    pub fn is_whole(&self) -> bool {
        self.size <= FILE_BYTES
    }

    /// Classifies the bytes as those of a file at `path`.
    pub fn contents(&self, path: &str) -> Contents {
        if self.is_whole() {
            Contents::new(path, &self.bytes)
        } else {
            Contents::from_large_file(path, &self.bytes)
        }
    }

    /// Reads the file at `path` below `dir`. Returns None if it can't be read, is not a regular
    /// file, or is reached through a symlink.
    pub fn on_disk(dir: &Dir, path: &str) -> Option<Self> {
        DiskReader::new(dir).read(path)
    }

    /// Returns whether these are exactly the bytes that git stores under the object `id`.
    pub fn has_id(&self, id: &str) -> bool {
        let digest = if id.len() == SHA256_DIGITS {
            self.git_digest::<Sha256>()
        } else {
            self.git_digest::<Sha1>()
        };
        self.is_whole() && digest == id
    }

    /// Returns the object id that git would give these bytes under the hash `D`.
    fn git_digest<D: Digest>(&self) -> String {
        let header = format!("blob {}\0", self.bytes.len());
        hex::encode(D::new().chain_update(header).chain_update(&self.bytes).finalize())
    }
}

/// Reads files below one folder. It keeps the last file's folder open, which makes reading many
/// files in the order of their paths several times quicker.
pub struct DiskReader<'a> {
    top: &'a Dir,
    last_folder: Option<(PathBuf, Dir)>,
}

impl<'a> DiskReader<'a> {
    pub fn new(top: &'a Dir) -> Self {
        Self { top, last_folder: None }
    }

    /// Reads the file at `path`. Returns None if it can't be read, is not a regular file, or is
    /// reached through a symlink, which may have replaced a tracked file or a folder above it.
    pub fn read(&mut self, path: &str) -> Option<Blob> {
        let path = Path::new(path);
        let name = path.file_name()?;
        let folder = self.folder(path.parent()?)?;
        // The kind is checked first, since opening a FIFO would wait for ever.
        let metadata = folder.symlink_metadata(name).ok().filter(Metadata::is_file)?;

        let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        let bytes_to_read = if size > FILE_BYTES { HEAD_BYTES } else { size };
        let mut bytes = Vec::with_capacity(bytes_to_read);
        folder.open(name).ok()?.take(bytes_to_read as u64).read_to_end(&mut bytes).ok()?;
        Some(Blob { bytes, size })
    }

    /// Opens the folder at `path`, or reuses the last one. Returns None if it can't be opened or is
    /// reached through a symlink.
    fn folder(&mut self, path: &Path) -> Option<&Dir> {
        if path.as_os_str().is_empty() {
            return Some(self.top);
        }
        if self.last_folder.as_ref().is_none_or(|(last, _)| last != path) {
            self.top.canonicalize(path).ok().filter(|real| real == path)?;
            self.last_folder = Some((path.to_owned(), self.top.open_dir(path).ok()?));
        }
        self.last_folder.as_ref().map(|(_, folder)| folder)
    }
}

/// The output of one `git cat-file --batch`, which has the blobs in the order that they were asked
/// for.
pub struct BlobBatch<'a>(&'a mut dyn BufRead);

impl Git {
    /// Fetches the blobs with these `ids` through one git process. `read` must call
    /// [`BlobBatch::next`] once for each id.
    pub fn blobs<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a str>,
        read: impl FnOnce(&mut BlobBatch) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let ids: String = ids.into_iter().flat_map(|id| [id, "\n"]).collect();
        self.stream(&["cat-file", "--batch"], ids.as_bytes(), |output| read(&mut BlobBatch(output)))
    }
}

impl BlobBatch<'_> {
    /// Reads the next blob. Returns None if this clone lacks it, and fails if git's output has
    /// ended.
    pub fn next(&mut self) -> anyhow::Result<Option<Blob>> {
        let mut header = String::new();
        ensure!(self.0.read_line(&mut header)? > 0, "git ended early");
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<usize>().ok());
        let Some(size) = size else { return Ok(None) };

        let bytes_to_read = if size > FILE_BYTES { HEAD_BYTES } else { size };
        let mut bytes = vec![0; bytes_to_read];
        self.0.read_exact(&mut bytes)?;
        // Skip the rest of a large blob, and the newline that follows each blob.
        io::copy(&mut self.0.take((size - bytes_to_read) as u64 + 1), &mut io::sink())?;
        Ok(Some(Blob { bytes, size }))
    }
}

/// An open regular file of which only the start has been read.
pub struct PeekedFile {
    file: File,
    /// The first [`HEAD_BYTES`] of the file.
    pub head: Vec<u8>,
    pub size: usize,
}

impl PeekedFile {
    /// Opens a file and reads its start. Returns None for anything but a regular file, since
    /// opening a FIFO would wait for ever. Symlinks that stay inside `dir` are followed.
    pub fn open(dir: &Dir, path: &Path) -> io::Result<Option<Self>> {
        let metadata = dir.metadata(path)?;
        if !metadata.is_file() {
            return Ok(None);
        }
        let mut file = dir.open(path)?;
        let mut head = Vec::new();
        file.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        Ok(Some(Self { file, head, size: usize::try_from(metadata.len()).unwrap_or(usize::MAX) }))
    }

    /// Returns the whole file. Reading stops at the size that it had when opened, in case it is
    /// growing.
    pub fn read(mut self) -> io::Result<Vec<u8>> {
        let rest = self.size.saturating_sub(self.head.len());
        self.file.take(rest as u64).read_to_end(&mut self.head)?;
        Ok(self.head)
    }
}
