//! Lists the files that the binary embeds: the built-in adapters, so that adding one takes no
//! change to the host, and the SDK's source, for `brainstorm plugin new`.

#![expect(clippy::disallowed_methods, reason = "cargo talks to a build script through variables")]

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("built_in.rs"), adapter_table()?)?;
    fs::write(out.join("sdk.rs"), sdk_table()?)?;
    Ok(())
}

/// Returns Rust source for the absolute path of `path`, which is relative to this crate.
fn absolute_path_source(path: &str) -> String {
    format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/{path}")"#)
}

/// Returns Rust source for a slice with the name, manifest and component of each built-in adapter.
fn adapter_table() -> Result<String> {
    println!("cargo::rerun-if-changed=components");
    let mut table = String::from("&[");
    for file in files_under(Path::new("components"))? {
        let Some(name) = file.strip_suffix(".wasm") else { continue };
        let manifest = absolute_path_source(&format!("components/{name}.json"));
        let wasm = absolute_path_source(&format!("components/{name}.wasm"));
        write!(table, "({name:?}, include_str!({manifest}), include_bytes!({wasm})),")?;
    }
    Ok(table + "]")
}

/// Returns Rust source for a slice with the path and text of each file of the SDK.
fn sdk_table() -> Result<String> {
    // host/sdk holds symlinks, which `cargo package` turns into copies. A Windows checkout may
    // have no symlinks, and then the workspace's own SDK is read.
    let (source, manifest) = if Path::new("sdk/src").is_dir() {
        ("sdk/src", "sdk/Cargo.toml.in")
    } else {
        ("../sdk/src", "../sdk/Cargo.toml")
    };
    println!("cargo::rerun-if-changed={source}");
    // The host also compiles the SDK's rules for an adapter's requests from this folder.
    println!("cargo::rustc-env=SDK_SOURCE={source}");

    let mut table = String::from("&[");
    let mut row = |name: &str, path: &str| {
        write!(table, "({name:?}, include_str!({})),", absolute_path_source(path))
    };
    row("Cargo.toml", manifest)?;
    row("LICENSE", "LICENSE")?;
    row("wit/provider.wit", "wit/provider.wit")?;
    for file in files_under(Path::new(source))? {
        row(&format!("src/{file}"), &format!("{source}/{file}"))?;
    }
    Ok(table + "]")
}

/// Lists the files at any depth under `folder`, as sorted relative paths. Dotfiles are left out.
fn files_under(folder: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            found.extend(files_under(&entry.path())?.iter().map(|file| format!("{name}/{file}")));
        } else if !name.starts_with('.') {
            found.push(name);
        }
    }
    found.sort();
    Ok(found)
}
