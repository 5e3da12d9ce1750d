//! Lists the files that the binary embeds: the built-in adapters, so that adding one takes no change
//! to the host, and the SDK's source, for `brainstorm plugin new`.

#![expect(clippy::disallowed_methods, reason = "cargo talks to a build script through variables")]

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("built_in.rs"), built_in()?)?;
    fs::write(out.join("sdk.rs"), sdk()?)?;
    Ok(())
}

fn embedded(path: &str) -> String {
    format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/{path}")"#)
}

/// Rows of name, manifest and component.
fn built_in() -> Result<String> {
    println!("cargo::rerun-if-changed=components");
    let mut table = String::from("&[");
    for name in files(Path::new("components"))?.iter().filter_map(|it| it.strip_suffix(".wasm")) {
        let file = |ending| embedded(&format!("components/{name}.{ending}"));
        let (manifest, wasm) = (file("json"), file("wasm"));
        write!(table, "({name:?}, include_str!({manifest}), include_bytes!({wasm})),")?;
    }
    Ok(table + "]")
}

/// Rows of path and text.
fn sdk() -> Result<String> {
    // sdk/ holds links, which `cargo package` turns into copies. A Windows checkout may have none.
    let (source, manifest) = match Path::new("sdk/src").is_dir() {
        true => ("sdk/src", "sdk/Cargo.toml.in"),
        false => ("../sdk/src", "../sdk/Cargo.toml"),
    };
    println!("cargo::rerun-if-changed={source}");
    // The rules for an adapter's requests are compiled from there too.
    println!("cargo::rustc-env=SDK_SOURCE={source}");
    let mut table = String::from("&[");
    let mut row =
        |name: &str, path: &str| write!(table, "({name:?}, include_str!({})),", embedded(path));
    row("Cargo.toml", manifest)?;
    row("LICENSE", "LICENSE")?;
    row("wit/provider.wit", "wit/provider.wit")?;
    for file in files(Path::new(source))? {
        row(&format!("src/{file}"), &format!("{source}/{file}"))?;
    }
    Ok(table + "]")
}

/// At any depth, relative to `folder`, in order.
fn files(folder: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            found.extend(files(&entry.path())?.iter().map(|file| format!("{name}/{file}")));
        } else if !name.starts_with('.') {
            found.push(name);
        }
    }
    found.sort();
    Ok(found)
}
