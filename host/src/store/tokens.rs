//! Named tokens for a server over HTTP. Each is a file named by the token's SHA-256, so the token
//! itself is nowhere on disk, and deleting the file revokes it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::atomic;
use crate::config::file::sha256;
use crate::text::shorten;

pub struct Tokens(PathBuf);

/// What a token's holder may do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holding {
    pub name: String,
    pub created_at: String,
    pub monthly_budget_usd: Option<f64>,
    /// Providers, models and patterns. None are listed where all are allowed.
    pub models: Vec<String>,
    /// The file that it was read from. The token is valid for as long as that exists.
    #[serde(skip)]
    pub file: PathBuf,
}

impl Tokens {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join("tokens"))
    }

    /// Returns the new token.
    pub fn add(&self, holding: &Holding) -> anyhow::Result<String> {
        let name = &holding.name;
        let is_plain = |c: char| c.is_alphanumeric() || "._-@+".contains(c);
        ensure!(
            (1..=64).contains(&name.len()) && name.chars().all(is_plain),
            "A token's name has 1 to 64 letters, digits or the signs . _ - @ +"
        );
        ensure!(
            self.path_of(name)?.is_none(),
            "There is a token named {name}. To replace it, first run `brainstorm token remove {name}`."
        );
        let random = || uuid::Uuid::new_v4().simple();
        let token = format!("bst_{}{}", random(), random());
        let json = serde_json::to_vec_pretty(holding)?;
        fs::create_dir_all(&self.0)
            .and_then(|()| atomic::write(&self.file(&token), &json))
            .with_context(|| format!("Can't write in {}", self.0.display()))?;
        Ok(token)
    }

    pub fn remove(&self, name: &str) -> anyhow::Result<()> {
        let path = self.path_of(name)?.with_context(|| {
            format!(
                "No token is named `{}`. `brainstorm token list` has the names.",
                shorten(name, 80)
            )
        })?;
        fs::remove_file(&path).with_context(|| format!("Can't remove {}", path.display()))
    }

    /// None for a token that is unknown, revoked or unreadable.
    pub fn holding(&self, token: &str) -> Option<Holding> {
        read(&self.file(token)).ok()
    }

    /// By name.
    pub fn all(&self) -> anyhow::Result<Vec<Holding>> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|file| file.path());
        let files = files.filter(|path| path.extension().is_some_and(|it| it == "json"));
        let mut all: Vec<_> = files.map(|path| read(&path)).collect::<Result<_, _>>()?;
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    fn path_of(&self, name: &str) -> anyhow::Result<Option<PathBuf>> {
        let named = self.all()?.into_iter().find(|it| it.name.eq_ignore_ascii_case(name));
        Ok(named.map(|holding| holding.file))
    }

    fn file(&self, token: &str) -> PathBuf {
        self.0.join(sha256(token.as_bytes())).with_extension("json")
    }
}

fn read(path: &Path) -> anyhow::Result<Holding> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    let holding = read().with_context(|| {
        format!("{} lets nobody in, as it can't be read. Delete it", path.display())
    })?;
    Ok(Holding { file: path.to_owned(), ..holding })
}
