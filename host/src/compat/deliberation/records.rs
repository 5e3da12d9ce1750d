//! Stores saved sessions as one JSON file each, in deliberation-mcp's format. Everything here does
//! blocking I/O.
//!
//! A record stays a JSON value, so that fields from other versions survive an annotation.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, anyhow, bail, ensure};
use brainstorm_core::Reply;
use brainstorm_core::flow::consensus::Opinion;
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempPath};

use super::fault::{Coded, ToolError};
use super::question::AskArgs;
use crate::app::User;
use crate::config::deliberation::DeliberationConfig;
use crate::limits::LOCK_TIME;
use crate::{app, atomic, limits, secret, store, text};

const SCHEMA_VERSION: u64 = 1;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LOCK_FILE: &str = ".lock";
/// The temporary file for a write. One name is enough, since only the lock's holder writes. So a
/// kill leaves at most this one file behind.
const DRAFT_FILE: &str = ".draft";

/// One user's folder of saved sessions.
pub struct SessionFiles<'a> {
    config: &'a DeliberationConfig,
    folder: PathBuf,
}

/// A session that is to be saved: the question, each member's opinion, and the tool's `outcome`.
#[derive(Serialize)]
pub struct SessionRecord<'a, T> {
    pub tool: &'static str,
    #[serde(flatten)]
    pub ask: &'a AskArgs,
    pub opinions: Vec<SavedOpinion>,
    #[serde(flatten)]
    pub outcome: T,
}

/// One member's answer, as a saved session holds it.
#[derive(Serialize)]
pub struct SavedOpinion(Value);

impl<T: Serialize> SessionRecord<'_, T> {
    /// Returns the record as JSON with a new id and the time, and with a default for every key that
    /// readers of records expect.
    pub fn stamped(&self, parent_id: Option<&str>) -> Value {
        let mut record = json!({
            "id": app::new_id(), "parentId": parent_id, "schemaVersion": SCHEMA_VERSION, "createdAt": now(),
            "blindVerdict": null, "verdict": null, "arbiter": null, "warnings": [], "annotations": [],
        });
        if let Value::Object(fields) = json!(self) {
            for (key, value) in fields {
                record[key] = value;
            }
        }
        record
    }
}

impl From<&Reply> for SavedOpinion {
    fn from(reply: &Reply) -> Self {
        let mut entry = json!({"provider": reply.id, "model": reply.requested()});
        match reply.text() {
            Some(text) => entry["text"] = text.into(),
            None => entry["isError"] = true.into(),
        }
        Self(entry)
    }
}

impl From<&Opinion> for SavedOpinion {
    fn from(opinion: &Opinion) -> Self {
        let Self(mut entry) = Self::from(&opinion.reply);
        entry["verdict"] = json!(opinion.verdict);
        entry["criticalIssues"] = json!(opinion.issues);
        Self(entry)
    }
}

impl<'a> SessionFiles<'a> {
    /// Opens the saved sessions of `user`. Fails if the config has persistence off.
    pub fn open(config: &'a DeliberationConfig, user: &User) -> Result<Self, ToolError> {
        if !config.settings.sessions.persist {
            let path = config.path.display();
            let off =
                format!("Session persistence is off. Set `sessions.persist` to true in {path}.");
            return Err(ToolError::new("persistence-disabled", off));
        }
        Ok(Self { config, folder: user.private_path(&config.sessions_dir) })
    }

    /// Saves a record from [`SessionRecord::stamped`] with its secrets masked, deletes the expired
    /// ones, and returns its id. The members' answers are left out unless the config asks for them.
    pub fn save(&self, mut record: Value) -> Result<String, ToolError> {
        if !self.config.settings.sessions.capture_text {
            let opinions = record["opinions"].as_array_mut().into_iter().flatten();
            for opinion in opinions.filter_map(Value::as_object_mut) {
                opinion.shift_remove("text");
            }
        }
        let id = record["id"].as_str().unwrap_or_default().to_owned();
        let path = self.path(&id)?;
        redact(&mut record);

        let _lock = self.lock()?;
        self.write(&path, &record)?;
        self.prune(&path);
        Ok(id)
    }

    /// Reads the record `id`. Fails if it doesn't exist or is damaged.
    pub fn get(&self, id: &str) -> Result<Value, ToolError> {
        let path = self.path(id)?;
        if !path.is_file() {
            return Err(self.not_found(id));
        }
        read(&path).coded("session-unreadable")
    }

    /// Adds `note` to the annotations of the record `id`, with its secrets masked, and returns the
    /// record.
    pub fn annotate(&self, id: &str, note: &str) -> Result<Value, ToolError> {
        if note.trim().is_empty() {
            return Err(anyhow!("`note` is empty.").into());
        }
        limits::check_input(note.len())?;

        let _lock = self.lock()?;
        let mut record = self.get(id)?;
        let mut annotation = json!({"note": note, "at": now()});
        redact(&mut annotation);
        match &mut record["annotations"] {
            Value::Array(annotations) => annotations.push(annotation),
            absent => *absent = json!([annotation]),
        }
        self.write(&self.path(id)?, &record)?;
        Ok(record)
    }

    /// Yields each record, or the reason why it can't be read, starting with the one that was
    /// written last.
    pub fn newest(&self) -> impl Iterator<Item = anyhow::Result<Value>> {
        self.files().into_iter().map(|(_, path)| read(&path))
    }

    /// Returns the file of the record `id`. An id may hold only letters, digits and hyphens, so it
    /// can't name a file elsewhere. Any other is reported as not found.
    fn path(&self, id: &str) -> Result<PathBuf, ToolError> {
        let id = id.trim();
        let is_id = (1..=128).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !is_id {
            return Err(self.not_found(id));
        }
        Ok(self.folder.join(format!("{id}.json")))
    }

    fn not_found(&self, id: &str) -> ToolError {
        let id = text::shorten(id, 80);
        let detail = format!(
            "Session not found: `{id}`. Give the `sessionId` of a finished ask-all or consensus. \
             Old ones are removed by `sessions.maxRecords` and `sessions.maxAgeDays`."
        );
        ToolError::new("session-not-found", detail)
    }

    /// Takes the folder's lock, which keeps other calls and other servers from writing until the
    /// returned file is dropped. Fails if the lock isn't free within [`LOCK_TIME`].
    fn lock(&self) -> anyhow::Result<File> {
        let folder = &self.folder;
        let locked = || {
            fs::create_dir_all(folder)?;
            let file = create_private(&folder.join(LOCK_FILE))?;
            let deadline = Instant::now() + LOCK_TIME;
            loop {
                match file.try_lock() {
                    Ok(()) => return Ok(file),
                    Err(TryLockError::Error(error)) => bail!(error),
                    Err(TryLockError::WouldBlock) => ensure!(
                        Instant::now() < deadline,
                        "another process has held {LOCK_FILE} for {LOCK_TIME:?}"
                    ),
                }
                std::thread::sleep(Duration::from_millis(2));
            }
        };
        locked().with_context(|| format!("Can't write to {}", folder.display()))
    }

    /// Replaces the file at `path` atomically. The caller must hold the lock.
    fn write(&self, path: &Path, record: &Value) -> anyhow::Result<()> {
        let draft = self.folder.join(DRAFT_FILE);
        let written = || {
            let draft = NamedTempFile::from_parts(
                create_private(&draft)?,
                TempPath::try_from_path(&draft)?,
            );
            atomic::write_through(draft, path, format!("{record:#}\n").as_bytes())
        };
        written().with_context(|| format!("Can't write {}", path.display()))
    }

    /// Lists the folder's JSON files with their modification times, the newest first.
    fn files(&self) -> Vec<(Reverse<SystemTime>, PathBuf)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let dated = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
            let path =
                Some(entry.path()).filter(|path| path.extension() == Some("json".as_ref()))?;
            Some((Reverse(metadata.modified().ok()?), path))
        };
        let mut files: Vec<_> = entries.filter_map(dated).collect();
        files.sort();
        files
    }

    /// Deletes the records that are beyond the config's limits on their number and age, except
    /// `kept`. Only a file that parses as a record is deleted, since the folder may hold a user's
    /// other files.
    fn prune(&self, kept: &Path) {
        let settings = &self.config.settings.sessions;
        let others = self.files().into_iter().filter(|(_, path)| path != kept);
        for ((Reverse(written), path), newer) in others.zip(1..) {
            let age = written.elapsed().unwrap_or_default();
            let is_due = settings.max_records.0.is_some_and(|most| newer >= most)
                || settings.max_age_days.0.is_some_and(|days| age > DAY * days);
            if is_due && read(&path).is_ok() {
                // If this fails, the next save tries again.
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Reads a record, and fails unless it is a saved session with the schema version that we know.
fn read(path: &Path) -> anyhow::Result<Value> {
    let name = path.display();
    let bytes = fs::read(path).with_context(|| format!("Can't read {name}"))?;
    let record: Value = serde_json::from_str(&text::decode(&bytes))
        .with_context(|| format!("{name} is damaged"))?;
    match record["schemaVersion"].as_u64() {
        Some(SCHEMA_VERSION) if record["tool"].is_string() => Ok(record),
        _ => bail!("{name} is not a saved session with schemaVersion {SCHEMA_VERSION}."),
    }
}

/// Creates or empties the file at `path`. On Unix, only its owner may read a new file.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

/// Masks the API keys that we hold, and any key-shaped text, in every string of `value`.
fn redact(value: &mut Value) {
    text::json::edit_strings(value, &|text| brainstorm_project::admit::mask(&secret::scrub(text)));
}

fn now() -> String {
    store::stamp(jiff::Timestamp::now())
}
