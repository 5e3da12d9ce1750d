//! `brainstorm plugin new`, which writes a Rust crate with an adapter, its tests and a copy of the
//! SDK.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use toml_edit::{DocumentMut, Item, value};

use crate::cli::output;
use crate::plugin::is_name;
use crate::providers::Registry;
use crate::providers::trust::{shell_word, visible};
use crate::text::fill;

/// The path and the template of each file of the new crate.
const STARTER: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("starter/Cargo.toml.in")),
    (".cargo/config.toml", include_str!("starter/config.toml")),
    (".github/workflows/publish.yml", include_str!("starter/publish.yml")),
    (".gitignore", "/target"),
    ("README.md", include_str!("starter/README.md")),
    ("src/lib.rs", include_str!("starter/lib.rs.in")),
];
/// The path and the text of each file of the SDK, as listed by build.rs.
const SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// The package fields that the SDK inherits from our workspace, which its copy must state itself.
const INHERITED: &[(&str, &str)] = &[
    ("version", env!("CARGO_PKG_VERSION")),
    ("edition", "2024"),
    ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
    ("license", env!("CARGO_PKG_LICENSE")),
];

/// Creates the crate in `folder`, whose last component is its name, and prints the next commands.
/// Fails if the name is invalid or a provider's, or if the folder exists and is not empty.
pub fn run(folder: &Path, registry: &Registry) -> anyhow::Result<ExitCode> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        is_name(&name) && name.starts_with(char::is_alphabetic) && !name.contains('.'),
        "`{}` can't name a crate. Use up to 64 letters, digits, `-` and `_`, with a letter first.",
        visible(&name)
    );
    ensure!(
        name != "brainstorm-sdk" && (!registry.is_reserved(&name) || registry.is_installed(&name)),
        "The name `{name}` is taken by a provider. Choose another."
    );
    let shown = visible(&folder.to_string_lossy());
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty || !folder.exists(), "{shown} exists already. Choose another name.");

    let library = name.replace('-', "_");
    let key = format!("{}_API_KEY", library.to_uppercase());
    let wasm = format!("target/wasm32-unknown-unknown/release/{library}.wasm");
    let write = |path: &Path, text: &str| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("Can't write {}", path.display()))
    };
    for (path, text) in STARTER {
        let filled = fill(text, &[("name", &name), ("key", &key), ("wasm", &wasm)]);
        write(Path::new(path), &(filled + "\n"))?;
    }
    for &(path, text) in SDK {
        let text = if path == "Cargo.toml" { &standalone_manifest(text)? } else { text };
        write(&Path::new("sdk").join(path), text)?;
    }

    output::print(&format!(
        "Created {shown}. Edit src/lib.rs, then:\n\n  cd {}\n  cargo test\n  rustup target add \
         wasm32-unknown-unknown\n  cargo build --release --target wasm32-unknown-unknown\n  \
         brainstorm plugin check {wasm}\n  brainstorm plugin add {wasm}",
        shell_word(&folder.to_string_lossy())
    ))?;
    Ok(ExitCode::SUCCESS)
}

/// Rewrites the SDK's Cargo.toml to build outside our workspace. Inherited fields and dependencies
/// get their own values, and the dev-dependencies are dropped.
fn standalone_manifest(sdk_manifest: &str) -> anyhow::Result<String> {
    let mut manifest: DocumentMut = sdk_manifest.parse()?;
    for (key, inherited) in INHERITED {
        manifest["package"][key] = value(*inherited);
    }
    let dependencies = &mut manifest["dependencies"];
    dependencies["serde"] = r#"{ version = "1", features = ["derive"] }"#.parse::<Item>()?;
    dependencies["serde_json"] =
        r#"{ version = "1", features = ["raw_value"] }"#.parse::<Item>()?;
    manifest.remove("dev-dependencies");
    Ok(manifest.to_string())
}
