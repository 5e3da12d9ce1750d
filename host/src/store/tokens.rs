//! Stores the named bearer tokens of a server over HTTP.
//!
//! Each token has a file that is named by the token's SHA-256. So the token itself is nowhere on
//! disk, and deleting the file revokes it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::atomic;
use crate::config::file::sha256;
use crate::text::shorten;

/// The folder of token files.
pub struct Tokens(PathBuf);

/// A token's name, and what its holder may do. This is the content of the token's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenGrant {
    pub name: String,
    pub created_at: String,
    pub monthly_budget_usd: Option<f64>,
    /// The providers, models and patterns that the holder may ask. An empty list allows all.
    pub models: Vec<String>,
    /// The file that this was read from. The token is valid for as long as that file exists.
    #[serde(skip)]
    pub file: PathBuf,
}

impl Tokens {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join("tokens"))
    }

    /// Creates a random token for `grant`, writes its file, and returns the token, which can't be
    /// recovered later. Fails if the grant's name is malformed or taken.
    pub fn add(&self, grant: &TokenGrant) -> anyhow::Result<String> {
        let name = &grant.name;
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
        let json = serde_json::to_vec_pretty(grant)?;
        fs::create_dir_all(&self.0)
            .and_then(|()| atomic::write(&self.file(&token), &json))
            .with_context(|| format!("Can't write in {}", self.0.display()))?;
        Ok(token)
    }

    /// Revokes the token called `name` by deleting its file. Fails if there is no such token.
    pub fn remove(&self, name: &str) -> anyhow::Result<()> {
        let path = self.path_of(name)?.with_context(|| {
            format!(
                "No token is named `{}`. `brainstorm token list` has the names.",
                shorten(name, 80)
            )
        })?;
        fs::remove_file(&path).with_context(|| format!("Can't remove {}", path.display()))
    }

    /// Returns what `token` may do, or `None` if it is unknown or revoked, or its file is
    /// unreadable.
    pub fn grant_of(&self, token: &str) -> Option<TokenGrant> {
        read(&self.file(token)).ok()
    }

    /// Returns the grants of all tokens, sorted by name. Fails if any token's file is unreadable.
    pub fn all(&self) -> anyhow::Result<Vec<TokenGrant>> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|file| file.path());
        let files =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let mut all: Vec<_> = files.map(|path| read(&path)).collect::<Result<_, _>>()?;
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// Returns the file of the token called `name`, ignoring case, or `None` if there is none.
    fn path_of(&self, name: &str) -> anyhow::Result<Option<PathBuf>> {
        let named = self.all()?.into_iter().find(|grant| grant.name.eq_ignore_ascii_case(name));
        Ok(named.map(|grant| grant.file))
    }

    /// Returns the path that `token`'s file has, whether or not it exists.
    fn file(&self, token: &str) -> PathBuf {
        self.0.join(sha256(token.as_bytes())).with_extension("json")
    }
}

/// Reads the grant in the token file at `path`.
fn read(path: &Path) -> anyhow::Result<TokenGrant> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    let grant = read().with_context(|| {
        format!("{} can't be read, so its token does not work. Delete the file", path.display())
    })?;
    Ok(TokenGrant { file: path.to_owned(), ..grant })
}
