//! Puts the real programs into a scratch home, where nvm and `npm install -g` would.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const NVM_PREFIX: &str = ".nvm/versions/node/v22.0.0";

/// The folder with Node and the programs, which goes on PATH.
pub fn bin(home: &Path) -> PathBuf {
    home.join(NVM_PREFIX).join("bin")
}

pub fn install(home: &Path, programs: &[&str]) {
    let prefix = home.join(NVM_PREFIX);
    fs::create_dir_all(bin(home)).unwrap();
    install_node(&prefix);
    for program in programs {
        let entry_point = cached(program);
        let packages = entry_point.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let packages = packages.expect("an npm package");
        duplicate(packages, &prefix.join("lib/node_modules"));
        let target =
            Path::new("../lib/node_modules").join(entry_point.strip_prefix(packages).unwrap());
        symlink(target, bin(home).join(program)).unwrap();
    }
}

/// Whether the file came with the programs, and so is nothing that a test or a program wrote.
pub fn is_installed(home: &Path, file: &Path) -> bool {
    file.starts_with(home.join(NVM_PREFIX))
}

fn install_node(prefix: &Path) {
    let node = cached("node");
    duplicate(&node, &prefix.join("bin/node"));
    // conda's Node loads its libraries from the `lib` beside its `bin`.
    let source = node.ancestors().nth(2).unwrap();
    if source.join("conda-meta").exists() {
        let entries = fs::read_dir(source.join("lib")).unwrap().map(Result::unwrap);
        for entry in entries.filter(|entry| !entry.path().is_dir()) {
            duplicate(&entry.path(), &prefix.join("lib").join(entry.file_name()));
        }
        forget_prefix(&prefix.join("lib/libcrypto.so").canonicalize().unwrap(), source);
    }
}

/// conda writes its prefix into OpenSSL, which would read its settings from there. This points it at
/// a folder that does not exist, as on a machine with no such settings.
fn forget_prefix(library: &Path, prefix: &Path) {
    let mut bytes = fs::read(library).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, prefix.to_str().unwrap()).collect();
    for place in places {
        bytes[place + 1] = b'?';
    }
    // The file may be a hard link to the original, which must stay as it is.
    fs::remove_file(library).unwrap();
    fs::write(library, bytes).unwrap();
}

/// The real file behind a program that `scripts/install-agent-clis` installed.
fn cached(program: &str) -> PathBuf {
    let path = std::env::var_os("AGENT_CLIS_PATH").expect("AGENT_CLIS_PATH is set");
    let found = std::env::split_paths(&path).find_map(|it| it.join(program).canonicalize().ok());
    found.unwrap_or_else(|| panic!("{program} is not in AGENT_CLIS_PATH"))
}

/// Uses hard links where it can, since the programs take two gigabytes. What exists already stays.
fn duplicate(source: &Path, target: &Path) {
    if source.is_dir() && !source.is_symlink() {
        for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
            duplicate(&entry.path(), &target.join(entry.file_name()));
        }
        return;
    }
    if target.symlink_metadata().is_ok() {
        return;
    }
    fs::create_dir_all(target.parent().unwrap()).unwrap();
    if let Ok(link) = source.read_link() {
        symlink(link, target).unwrap();
    } else if fs::hard_link(source, target).is_err() {
        fs::copy(source, target).unwrap();
    }
}
