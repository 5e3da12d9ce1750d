//! Saved sessions: one JSON file each, in deliberation-mcp's format. Everything here blocks.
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

use super::fault::{Coded, Fault};
use super::question::Ask;
use crate::app::User;
use crate::config::deliberation::DeliberationConfig;
use crate::limits::LOCK_TIME;
use crate::{app, atomic, limits, secret, store, text};

const SCHEMA_VERSION: u64 = 1;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LOCK_FILE: &str = ".lock";
/// One name serves, as only the lock's holder writes. So a kill leaves at most this file behind.
const DRAFT_FILE: &str = ".draft";

pub struct Records<'a> {
    config: &'a DeliberationConfig,
    folder: PathBuf,
}

#[derive(Serialize)]
pub struct Record<'a, T> {
    pub tool: &'static str,
    #[serde(flatten)]
    pub ask: &'a Ask,
    pub opinions: Vec<Said>,
    #[serde(flatten)]
    pub outcome: T,
}

#[derive(Serialize)]
pub struct Said(Value);

impl<T: Serialize> Record<'_, T> {
    /// With an id, and with every field that a reader of records expects.
    pub fn stamped(&self, parent_id: Option<&str>) -> Value {
        let mut record = json!({
            "id": app::new_id(), "parentId": parent_id, "schemaVersion": SCHEMA_VERSION, "createdAt": now(),
            "blindVerdict": null, "verdict": null, "arbiter": null, "warnings": [], "annotations": [],
        });
        json!(self)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| record[key] = value.clone());
        record
    }
}

impl From<&Reply> for Said {
    fn from(reply: &Reply) -> Self {
        let mut entry = json!({"provider": reply.id, "model": reply.requested()});
        match reply.text() {
            Some(text) => entry["text"] = text.into(),
            None => entry["isError"] = true.into(),
        }
        Self(entry)
    }
}

impl From<&Opinion> for Said {
    fn from(opinion: &Opinion) -> Self {
        let Self(mut entry) = Self::from(&opinion.reply);
        (entry["verdict"], entry["criticalIssues"]) =
            (json!(opinion.verdict), json!(opinion.issues));
        Self(entry)
    }
}

impl<'a> Records<'a> {
    pub fn open(config: &'a DeliberationConfig, user: &User) -> Result<Self, Fault> {
        let path = config.path.display();
        let off = format!("Session persistence is off. Set `sessions.persist` to true in {path}.");
        let records = config
            .settings
            .sessions
            .persist
            .then(|| Self { config, folder: user.own(&config.sessions_dir) });
        records.ok_or_else(|| Fault::new("persistence-disabled", off))
    }

    /// Saves a stamped record, and returns its id.
    pub fn save(&self, mut record: Value) -> Result<String, Fault> {
        if !self.config.settings.sessions.capture_text {
            let opinions = record["opinions"].as_array_mut().into_iter().flatten();
            opinions.filter_map(Value::as_object_mut).for_each(|it| drop(it.shift_remove("text")));
        }
        let id = record["id"].as_str().unwrap_or_default().to_owned();
        let path = self.path(&id)?;
        redact(&mut record);
        let _lock = self.lock()?;
        self.write(&path, &record)?;
        self.prune(&path);
        Ok(id)
    }

    pub fn get(&self, id: &str) -> Result<Value, Fault> {
        let path = Some(self.path(id)?).filter(|path| path.is_file());
        read(&path.ok_or_else(|| self.not_found(id))?).coded("session-unreadable")
    }

    pub fn annotate(&self, id: &str, note: &str) -> Result<Value, Fault> {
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

    /// Each record, or why it can't be read, from the one that was written last.
    pub fn newest(&self) -> impl Iterator<Item = anyhow::Result<Value>> {
        self.files().into_iter().map(|(_, path)| read(&path))
    }

    fn path(&self, id: &str) -> Result<PathBuf, Fault> {
        let id = id.trim();
        let is_id = (1..=128).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_id.then(|| self.folder.join(format!("{id}.json"))).ok_or(self.not_found(id))
    }

    fn not_found(&self, id: &str) -> Fault {
        let id = text::shorten(id, 80);
        let detail = format!(
            "Session not found: `{id}`. Give the `sessionId` of a finished ask-all or consensus. \
             Old ones are removed by `sessions.maxRecords` and `sessions.maxAgeDays`."
        );
        Fault::new("session-not-found", detail)
    }

    /// Keeps other calls and other servers from writing until it is dropped.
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

    fn files(&self) -> Vec<(Reverse<SystemTime>, PathBuf)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let dated = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
            let path = Some(entry.path()).filter(|it| it.extension() == Some("json".as_ref()))?;
            Some((Reverse(metadata.modified().ok()?), path))
        };
        let mut files: Vec<_> = entries.filter_map(dated).collect();
        files.sort();
        files
    }

    /// Removes only records, since the folder may hold a user's other files.
    fn prune(&self, kept: &Path) {
        let settings = &self.config.settings.sessions;
        let others = self.files().into_iter().filter(|(_, path)| path != kept);
        for ((Reverse(written), path), newer) in others.zip(1..) {
            let age = written.elapsed().unwrap_or_default();
            let is_due = settings.max_records.0.is_some_and(|most| newer >= most)
                || settings.max_age_days.0.is_some_and(|days| age > DAY * days);
            if is_due && read(&path).is_ok() {
                // The next save tries again.
                let _ = fs::remove_file(path);
            }
        }
    }
}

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

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn redact(value: &mut Value) {
    text::json::edit_strings(value, &|text| brainstorm_project::admit::mask(&secret::scrub(text)));
}

fn now() -> String {
    store::stamp(jiff::Timestamp::now())
}
