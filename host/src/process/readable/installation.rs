//! Works out which files a program needs in order to run, from where it is installed.
//!
//! A program always gets its own file. A folder around it is added only where the layout shows
//! that the folder belongs to an installation, so a script in `~/Documents` opens nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use brainstorm_project::in_real_folder;

use super::links::MAX_LINKS;
use super::private::{PrivateFolders, is_repository};
use super::scripts;
use crate::config::Env;
use crate::process::find_program;
use crate::process::folders::expand_first;

/// The search stops after this many programs, however many more the wrapper scripts name.
const MAX_PROGRAMS: usize = 64;

/// The folders of an installation prefix, such as `/usr/local`, that hold code.
const CODE_FOLDERS: &str = "bin lib lib64 libexec";
/// A prefix with one of these entries belongs to a package manager: Python's, conda or Homebrew.
const MANAGED_MARKS: [&str; 4] = ["pyvenv.cfg", "conda-meta", "Cellar", "Caskroom"];
/// The other parts of a package manager's prefix that its programs read. The rest of `etc` and all
/// of `var` may hold secrets.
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

/// Returns the files and folders that `program` needs to read in order to run, with those of its
/// interpreter and of the scripts in `args`. `variables` are the child's. The paths may hold
/// symlinks, and need not exist.
pub fn paths(
    program: &Path,
    args: &[String],
    variables: &Env,
    private: &PrivateFolders,
) -> Vec<PathBuf> {
    let mut search = Search { variables, private, seen: BTreeSet::new(), found: Vec::new() };
    search.add_program(program);
    for script in scripts::started_by_arguments(program, args, variables) {
        search.add_program(&script);
    }
    search.found
}

/// The state of a search through a program, its interpreter and the programs that it starts.
struct Search<'a> {
    variables: &'a Env,
    private: &'a PrivateFolders,
    /// The programs that have been looked at, by the path that named them.
    seen: BTreeSet<PathBuf>,
    /// The files and folders that those programs need.
    found: Vec<PathBuf>,
}

impl Search<'_> {
    /// Adds `program`, the folders of its installation and, recursively, the programs that it
    /// starts if it is a script. Does nothing for a program that was seen before or doesn't exist.
    fn add_program(&mut self, program: &Path) {
        if self.seen.len() == MAX_PROGRAMS || !self.seen.insert(program.to_owned()) {
            return;
        }
        let chain = chain_of_links(program);
        let Some(file) = chain.last().filter(|file| file.is_file()) else { return };

        self.found.push(program.to_owned());
        for path in &chain {
            self.add_node_modules(path);
            self.add_version_manager(path);
            self.add_virtual_environment(path);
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

    /// Adds the outermost `node_modules` or `.pnpm` folder above `path`, if there is one. A Node
    /// package loads its dependencies from anywhere in that folder.
    fn add_node_modules(&mut self, path: &Path) {
        let holds_packages =
            |folder: &&Path| folder.ends_with("node_modules") || folder.ends_with(".pnpm");
        if let Some(outermost) = path.ancestors().filter(holds_packages).last() {
            self.found.push(outermost.to_owned());
        }
    }

    /// If `file` is a Node script, adds the nearest `node_modules` and the nearest `package.json`
    /// above it, which Node reads to run it.
    fn add_node_package(&mut self, file: &Path) {
        if !scripts::is_for_node(file) {
            return;
        }
        for name in ["node_modules", "package.json"] {
            let mut candidates = file.ancestors().skip(1).map(|folder| folder.join(name));
            self.found.extend(candidates.find(|path| path.exists()));
        }
    }

    /// If `path` lies directly in a version manager's folder or one level deeper, adds that whole
    /// folder. A shim picks the real program when it runs, so it needs all that its manager has
    /// installed. For a manager with a `shims` folder, this also adds its settings and its own
    /// program.
    fn add_version_manager(&mut self, path: &Path) {
        let mut nearby = path.ancestors().skip(1).take(2);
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
                candidates.iter().map(|candidate| candidate.replace("NAME", &name)).collect();
            self.found.extend(expand_first(&candidates, self.variables));
        }
        if let Some(manager) = find_program(&name, self.variables) {
            self.add_program(&manager);
        }
    }

    /// If `path` is a program in a Python virtual environment, adds the environment and the base
    /// interpreter that its `pyvenv.cfg` names. The environment takes its standard library from
    /// that interpreter.
    fn add_virtual_environment(&mut self, path: &Path) {
        let Some(prefix) = prefix_of(path) else { return };
        let settings_file = prefix.join("pyvenv.cfg");
        let settings = scripts::read_start(&settings_file);
        let settings = String::from_utf8_lossy(&settings);
        let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
        let Some((_, base)) = pairs.find(|(key, _)| key.trim() == "home") else { return };

        self.found.push(settings_file);
        self.add_prefix(prefix);
        self.add_program(&prefix.join("bin/python"));
        self.add_program(&Path::new(base.trim()).join("python3"));
    }

    /// Adds the code folders of an installation prefix, and more of it if it belongs to a package
    /// manager. Of a prefix that many programs share, or that is someone's source code, it adds
    /// only the Python libraries.
    fn add_prefix(&mut self, prefix: &Path) {
        let is_managed = MANAGED_MARKS.iter().any(|mark| prefix.join(mark).exists());
        let is_source = is_repository(prefix) || self.private.encloses(prefix);
        if self.private.is_shared(prefix) || (is_source && !is_managed) {
            // `pip install --user` puts a program in ~/.local/bin, and its code in ~/.local/lib.
            self.found.extend(python_libraries(prefix));
            return;
        }

        let more = if is_managed { MANAGED_PARTS } else { "" };
        let parts = CODE_FOLDERS.split_whitespace().chain(more.split_whitespace());
        self.found.extend(parts.map(|part| prefix.join(part)));
    }

    /// Adds the folder of `file`, which is where the path `program` really leads, if that folder or
    /// one of the two above it is named after the program. Installers unpack programs into folders
    /// such as `NAME/versions/1.2`. A shared or private folder, or one in a git repository, is
    /// never added.
    fn add_folder_named_after(&mut self, program: &Path, file: &Path) {
        let Some(folder) = file.parent() else { return };
        let unshared: Vec<_> =
            folder.ancestors().take_while(|above| !self.private.is_shared(above)).collect();
        if self.private.encloses(folder) || unshared.iter().any(|above| is_repository(above)) {
            return;
        }

        let is_named =
            |above: &&Path| is_named_after(above, program) || is_named_after(above, file);
        if unshared.iter().take(3).any(is_named) {
            self.found.push(folder.to_owned());
        }
    }
}

/// Returns `program`, each symlink that it leads through, and last the file itself. In each of
/// these paths the parent folder is resolved to its real path.
fn chain_of_links(program: &Path) -> Vec<PathBuf> {
    let target = |link: &PathBuf| in_real_folder(&link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(in_real_folder(program), target).take(MAX_LINKS).collect()
}

/// Returns the installation prefix of a program: the folder above its `bin` or `libexec`, or above
/// Homebrew's `Cellar` or `Caskroom`. Returns None if it lies in none of those.
fn prefix_of(file: &Path) -> Option<&Path> {
    let cellar =
        file.ancestors().find(|folder| folder.ends_with("Cellar") || folder.ends_with("Caskroom"));
    let bin = file.parent().filter(|folder| folder.ends_with("bin") || folder.ends_with("libexec"));
    cellar.or(bin)?.parent()
}

/// Returns true if `folder` is laid out like the top folder of a version manager.
fn is_version_manager(folder: &Path) -> bool {
    let has = |name| folder.join(name).is_dir();
    // This is the layout of asdf, mise, pyenv, nodenv and the like.
    let has_shims = has("shims") && (has("installs") || has("versions"));
    let is_volta = has("bin") && has("tools/image");
    let is_pnpm = folder.ends_with("pnpm") && has("global");
    has_shims || is_volta || is_pnpm
}

/// Returns the folders under `prefix` that hold Python packages, such as `lib/python3.12`.
fn python_libraries(prefix: &Path) -> Vec<PathBuf> {
    let folders =
        ["lib", "lib64"].into_iter().filter_map(|lib| fs::read_dir(prefix.join(lib)).ok());
    let entries = folders.flatten().flatten();
    let is_python = |entry: &fs::DirEntry| entry.path().join("site-packages").is_dir();
    entries.filter(is_python).map(|entry| entry.path()).collect()
}

/// Returns true if `folder` has the program's name, alone or before a version, as in `tool-1.2`.
fn is_named_after(folder: &Path, program: &Path) -> bool {
    let name = program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let folder = plain_name(folder).to_lowercase();
    let Some(rest) = folder.strip_prefix(&name) else { return false };
    let version = rest.trim_start_matches(['-', '_', 'v']);
    rest.is_empty() || version.starts_with(|c: char| c.is_ascii_digit())
}

/// Returns a folder's name without the leading dot that hides it.
fn plain_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned()
}
