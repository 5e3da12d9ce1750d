//! The files that a program needs in order to run, worked out from where it is installed.
//!
//! A program always gets its own file. A folder around it is added only where the layout shows
//! that the folder belongs to an installation, so a script in `~/Documents` opens nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use brainstorm_project::in_real_folder;

use super::links::MOST_LINKS;
use super::private::{Private, is_repository};
use super::scripts;
use crate::config::Env;
use crate::process::find_program;
use crate::process::folders::first_of;

/// Wrappers that name more programs than this are not followed further.
const MOST_PROGRAMS: usize = 64;

/// The parts of a prefix that hold code.
const CODE: &str = "bin lib lib64 libexec";
/// A prefix with one of these is run by a package manager: Python's, conda or Homebrew.
const MANAGED_MARKS: [&str; 4] = ["pyvenv.cfg", "conda-meta", "Cellar", "Caskroom"];
/// What else such a prefix's programs read. The rest of `etc` and all of `var` may hold secrets.
const MANAGED_PARTS: &str =
    "share ssl opt Cellar Caskroom etc/ssl etc/openssl@3 etc/ca-certificates etc/ld.so.cache";

/// Where a version manager called NAME looks up which version to run, each with its candidates.
const MANAGER_SETTINGS: [&[&str]; 6] = [
    &["~/.tool-versions"],
    &["~/.NAMErc"],
    &["$XDG_CONFIG_HOME/NAME/config.toml", "~/.config/NAME/config.toml"],
    &["$XDG_CONFIG_HOME/NAME/conf.d", "~/.config/NAME/conf.d"],
    &["$XDG_STATE_HOME/NAME", "~/.local/state/NAME"],
    &["$XDG_CACHE_HOME/NAME", "~/.cache/NAME"],
];

/// `variables` are the child's. The paths may hold links, and need not exist.
pub fn paths(program: &Path, args: &[String], variables: &Env, private: &Private) -> Vec<PathBuf> {
    let mut search = Search { variables, private, seen: BTreeSet::new(), found: Vec::new() };
    search.add_program(program);
    for script in scripts::started_by_arguments(program, args, variables) {
        search.add_program(&script);
    }
    search.found
}

struct Search<'a> {
    variables: &'a Env,
    private: &'a Private,
    /// The programs that have been looked at, by the path that named them.
    seen: BTreeSet<PathBuf>,
    found: Vec<PathBuf>,
}

impl Search<'_> {
    fn add_program(&mut self, program: &Path) {
        if self.seen.len() == MOST_PROGRAMS || !self.seen.insert(program.to_owned()) {
            return;
        }
        let chain = chain_of_links(program);
        let Some(file) = chain.last().filter(|file| file.is_file()) else { return };
        self.found.push(program.to_owned());
        for place in &chain {
            self.add_node_modules(place);
            self.add_version_manager(place);
            self.add_virtual_environment(place);
        }
        if let Some(prefix) = prefix_of(file) {
            self.add_prefix(prefix);
        }
        self.add_folder_named_after(program, file);
        self.add_node_package(file);
        for next in scripts::started_by_script(file, self.variables) {
            self.add_program(&next);
        }
    }

    /// A Node package loads its dependencies from anywhere in the outermost folder of packages.
    fn add_node_modules(&mut self, place: &Path) {
        let holds_packages = |it: &&Path| it.ends_with("node_modules") || it.ends_with(".pnpm");
        self.found.extend(place.ancestors().filter(holds_packages).last().map(Path::to_owned));
    }

    /// A script outside any `node_modules` uses the nearest one, and the nearest `package.json`.
    fn add_node_package(&mut self, file: &Path) {
        if !scripts::is_for_node(file) {
            return;
        }
        for name in ["node_modules", "package.json"] {
            let mut candidates = file.ancestors().skip(1).map(|folder| folder.join(name));
            self.found.extend(candidates.find(|path| path.exists()));
        }
    }

    /// A shim picks the real program when it runs, so it needs all that its manager has installed.
    fn add_version_manager(&mut self, place: &Path) {
        let mut nearby = place.ancestors().skip(1).take(2);
        let Some(root) = nearby.find(|folder| is_version_manager(folder)) else { return };
        if self.private.is_shared(root) {
            return;
        }
        self.found.push(root.to_owned());
        if !root.join("shims").is_dir() {
            return;
        }
        let name = plain_name(root);
        for candidates in MANAGER_SETTINGS {
            let candidates: Vec<_> =
                candidates.iter().map(|it| it.replace("NAME", &name)).collect();
            self.found.extend(first_of(&candidates, self.variables));
        }
        if let Some(manager) = find_program(&name, self.variables) {
            self.add_program(&manager);
        }
    }

    /// A Python environment takes its standard library from the interpreter that made it.
    fn add_virtual_environment(&mut self, place: &Path) {
        let Some(prefix) = prefix_of(place) else { return };
        let settings_file = prefix.join("pyvenv.cfg");
        let settings = scripts::start_of(&settings_file);
        let settings = String::from_utf8_lossy(&settings);
        let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
        let Some((_, base)) = pairs.find(|(key, _)| key.trim() == "home") else { return };
        self.found.push(settings_file);
        self.add_prefix(prefix);
        self.add_program(&prefix.join("bin/python"));
        self.add_program(&Path::new(base.trim()).join("python3"));
    }

    fn add_prefix(&mut self, prefix: &Path) {
        let is_managed = MANAGED_MARKS.iter().any(|mark| prefix.join(mark).exists());
        let is_source = is_repository(prefix) || self.private.encloses(prefix);
        if self.private.is_shared(prefix) || (is_source && !is_managed) {
            // `pip install --user` puts a program in ~/.local/bin, and its code in ~/.local/lib.
            self.found.extend(python_libraries(prefix));
            return;
        }
        let more = if is_managed { MANAGED_PARTS } else { "" };
        let parts = CODE.split_whitespace().chain(more.split_whitespace());
        self.found.extend(parts.map(|part| prefix.join(part)));
    }

    /// An installer unpacks a program into a folder with its name, such as `NAME/versions/1.2`.
    fn add_folder_named_after(&mut self, program: &Path, file: &Path) {
        let Some(folder) = file.parent() else { return };
        let unshared: Vec<_> =
            folder.ancestors().take_while(|it| !self.private.is_shared(it)).collect();
        if self.private.encloses(folder) || unshared.iter().any(|it| is_repository(it)) {
            return;
        }
        let is_named = |it: &&Path| is_named_after(it, program) || is_named_after(it, file);
        if unshared.iter().take(3).any(is_named) {
            self.found.push(folder.to_owned());
        }
    }
}

/// Each link from `program` on, and last the file itself. All are in folders with real paths.
fn chain_of_links(program: &Path) -> Vec<PathBuf> {
    let target = |link: &PathBuf| in_real_folder(&link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(in_real_folder(program), target).take(MOST_LINKS).collect()
}

/// The folder above a program's `bin`. Homebrew's packages share the one above their `Cellar`.
fn prefix_of(file: &Path) -> Option<&Path> {
    let cellar = file.ancestors().find(|it| it.ends_with("Cellar") || it.ends_with("Caskroom"));
    let bin = file.parent().filter(|it| it.ends_with("bin") || it.ends_with("libexec"));
    cellar.or(bin)?.parent()
}

fn is_version_manager(folder: &Path) -> bool {
    let has = |name| folder.join(name).is_dir();
    // This is the layout of asdf, mise, pyenv, nodenv and the like.
    let has_shims = has("shims") && (has("installs") || has("versions"));
    let is_volta = has("bin") && has("tools/image");
    let is_pnpm = folder.ends_with("pnpm") && has("global");
    has_shims || is_volta || is_pnpm
}

fn python_libraries(prefix: &Path) -> Vec<PathBuf> {
    let folders = ["lib", "lib64"].into_iter().filter_map(|it| fs::read_dir(prefix.join(it)).ok());
    let entries = folders.flatten().flatten();
    let is_python = |entry: &fs::DirEntry| entry.path().join("site-packages").is_dir();
    entries.filter(is_python).map(|entry| entry.path()).collect()
}

/// Whether the folder has the program's name, alone or before a version, as in `tool-1.2`.
fn is_named_after(folder: &Path, program: &Path) -> bool {
    let name = program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let folder = plain_name(folder).to_lowercase();
    let Some(rest) = folder.strip_prefix(&name) else { return false };
    let version = rest.trim_start_matches(['-', '_', 'v']);
    rest.is_empty() || version.starts_with(|c: char| c.is_ascii_digit())
}

/// A folder's name without the dot that hides it.
fn plain_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned()
}
