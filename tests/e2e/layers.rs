//! The layers of docs/contributing/architecture.md, checked against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::UseTree;
use syn::visit::{self, Visit};
use toml_edit::{DocumentMut, Item};

/// The modules of `host/src`, from the highest layer to the lowest. A module may use those in
/// lower layers. It may use those in its own layer too, unless that makes a cycle.
const LAYERS: &[&[&str]] = &[
    &["cli", "mcp", "compat", "setup", "skills"],
    &["report"],
    &["app"],
    &["comments", "wording", "results"],
    &["engine"],
    &["roster", "store", "todos"],
    &["providers", "models", "forge"],
    &["plugin"],
    &["http", "process", "credentials", "download"],
    &["config", "dismissals", "lenient", "net", "text", "atomic", "limits"],
];

/// The modules of lower crates that `host/src/lib.rs` imports. Every layer may use them.
const FROM_LOWER_CRATES: &[&str] = &["failure", "secret"];

/// The crates that the core may depend on. Add one only if it reaches no file, socket or process.
const PURE_CRATES: &[&str] = &[
    "anyhow",
    "base64",
    "diffy",
    "encoding_rs",
    "fastrand",
    "hex",
    "indexmap",
    "jsonc-parser",
    "memchr",
    "percent-encoding",
    "pulldown-cmark",
    "regex-lite",
    "rust-stemmers",
    "schemars",
    "serde",
    "serde_json",
    "sha2",
    "strsim",
    "strum",
];

const IMPURE_STD_MODULES: &[&str] = &["fs", "process", "net", "env", "os"];

/// The text of each file of a crate, by its path below `src`.
type Sources = BTreeMap<String, String>;

/// A path as its segments, such as `["crate", "app", "App"]`.
type Segments = Vec<String>;

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

fn sources_of(package: &str) -> Sources {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
    let (mut sources, mut folders) = (Sources::new(), vec![top.clone()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                let name = path.strip_prefix(&top).unwrap().to_str().unwrap().replace('\\', "/");
                sources.insert(name, fs::read_to_string(path).unwrap());
            }
        }
    }
    assert!(sources.contains_key("lib.rs"), "the source of {package} was not found");
    sources
}

/// Collects the paths that a file names. `self` and `super` are resolved to start at `crate`.
struct Paths {
    /// The module that is being read, starting with `crate`.
    module: Segments,
    found: Vec<Segments>,
}

impl Paths {
    fn in_file(name: &str, text: &str) -> Vec<Segments> {
        let module = ["crate"].into_iter().chain(module_of(name)).map(String::from).collect();
        let mut paths = Self { module, found: Vec::new() };
        paths.visit_file(&syn::parse_file(text).unwrap_or_else(|error| panic!("{name}: {error}")));
        paths.found
    }

    fn add(&mut self, written: Segments) {
        let is_relative = written.first().is_some_and(|it| it == "self" || it == "super");
        let mut path = if is_relative { self.module.clone() } else { Vec::new() };
        for segment in written {
            match segment.as_str() {
                "self" => {}
                "super" => drop(path.pop()),
                _ => path.push(segment),
            }
        }
        self.found.push(path);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |segment: &dyn ToString| [prefix, &[segment.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(rename) => self.add(with(&rename.ident)),
            UseTree::Glob(_) => self.add(with(&"*")),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(prefix, it)),
        }
    }

    /// `syn` leaves the arguments of macros and attributes unparsed, so their tokens are searched.
    fn add_tokens(&mut self, prefix: &[String], tokens: TokenStream) {
        let mut path = prefix.to_vec();
        let mut colons = 2;
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) => {
                    if colons != 2 {
                        self.end_path(&mut path, prefix);
                    }
                    path.push(name.to_string());
                    colons = 0;
                }
                TokenTree::Group(group) => {
                    let is_import = colons == 2 && group.delimiter() == Delimiter::Brace;
                    self.add_tokens(if is_import { &path } else { &[] }, group.stream());
                    self.end_path(&mut path, prefix);
                    colons = 0;
                }
                _ => {
                    self.end_path(&mut path, prefix);
                    colons = 0;
                }
            }
        }
        self.end_path(&mut path, prefix);
    }

    /// One word alone is a variable, or a visibility such as `pub(crate)`.
    fn end_path(&mut self, path: &mut Segments, prefix: &[String]) {
        let ended = std::mem::replace(path, prefix.to_vec());
        if ended.len() > prefix.len().max(1) {
            self.add(ended);
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.module.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.module.pop();
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.add_tree(&[], &import.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(&[], call.tokens.clone());
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        self.add_tokens(&[], attribute.tokens.clone());
    }

    /// `pub(in crate::app)` says who may use an item, and uses nothing itself.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The module that a file holds, below the crate's root.
fn module_of(file: &str) -> Vec<&str> {
    match file {
        "lib.rs" | "main.rs" => Vec::new(),
        _ => file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect(),
    }
}

/// Each way in which `sources` break `layers`.
fn breaches(layers: &[&[&str]], sources: &Sources) -> Vec<String> {
    let depth = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let mut breaches = BTreeSet::new();
    let mut neighbours = BTreeMap::<String, BTreeSet<String>>::new();
    for (file, text) in sources {
        let Some(&module) = module_of(file).first() else { continue };
        let Some(own_depth) = depth(module) else {
            breaches.insert(format!("{module} has no layer"));
            continue;
        };
        for path in Paths::in_file(file, text) {
            if path.first().is_none_or(|first| first != "crate") {
                continue;
            }
            // An alias of the root reaches every module, as a glob does.
            let used = path.get(1).map_or("*", String::as_str);
            if used == module || FROM_LOWER_CRATES.contains(&used) {
                continue;
            }
            match depth(used) {
                None => breaches.insert(format!("{file} uses crate::{used}, which has no layer")),
                Some(depth) if depth < own_depth => {
                    breaches.insert(format!("{file} uses {used}, which is in a higher layer"))
                }
                Some(depth) if depth == own_depth => {
                    neighbours.entry(module.into()).or_default().insert(used.into())
                }
                Some(_) => continue,
            };
        }
    }
    for module in neighbours.keys().filter(|module| is_in_cycle(module, &neighbours)) {
        breaches.insert(format!("{module} is in a cycle"));
    }
    breaches.into_iter().collect()
}

fn is_in_cycle(module: &str, uses: &BTreeMap<String, BTreeSet<String>>) -> bool {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![module]);
    while let Some(next) = pending.pop() {
        let used = uses.get(next).into_iter().flatten().map(String::as_str);
        pending.extend(used.filter(|used| reached.insert(*used)));
    }
    reached.contains(module)
}

/// The paths in a file that lead to the parts of `std` that do I/O.
fn impure_paths(file: &str, text: &str) -> Vec<String> {
    let is_impure = |path: &Segments| match &path[..] {
        [root] => root == "std",
        [root, module, ..] => {
            root == "std" && (module == "*" || IMPURE_STD_MODULES.contains(&module.as_str()))
        }
        [] => false,
    };
    Paths::in_file(file, text).into_iter().filter(is_impure).map(|path| path.join("::")).collect()
}

/// The packages in a manifest's tables of these `kinds`, for every target.
fn dependencies(manifest: &str, kinds: &[&str]) -> Vec<String> {
    fn entries(item: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
        item.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
    }
    let manifest: DocumentMut = manifest.parse().unwrap();
    let targets = entries(manifest.get("target")).map(|(_, target)| target);
    let mut packages = Vec::new();
    for holder in [manifest.as_item()].into_iter().chain(targets) {
        for (name, entry) in kinds.iter().flat_map(|kind| entries(holder.get(kind))) {
            packages.push(entry.get("package").and_then(Item::as_str).unwrap_or(name).to_owned());
        }
    }
    packages
}

#[test]
fn the_host_keeps_to_its_layers() {
    let breaches = breaches(LAYERS, &sources_of("host"));
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}

#[test]
fn the_layers_name_exactly_the_modules_that_the_host_declares() {
    let root = syn::parse_file(&read("host/src/lib.rs")).unwrap();
    let name = |item: &syn::Item| match item {
        syn::Item::Mod(module) => Some(module.ident.to_string()),
        _ => None,
    };
    let mut declared: Vec<_> = root.items.iter().filter_map(name).collect();
    let mut layered = LAYERS.concat();
    declared.sort();
    layered.sort();
    assert_eq!(declared, layered);
}

#[test]
fn the_core_does_no_io() {
    for package in dependencies(&read("core/Cargo.toml"), &["dependencies"]) {
        assert!(PURE_CRATES.contains(&package.as_str()), "{package} is not known to be pure");
    }
    for (file, text) in sources_of("core") {
        assert_eq!(impure_paths(&file, &text), [""; 0], "in core/src/{file}");
    }
}

#[test]
fn the_project_crate_depends_on_the_core_and_not_on_the_host() {
    let kinds = ["dependencies", "dev-dependencies", "build-dependencies"];
    let mut ours = dependencies(&read("project/Cargo.toml"), &kinds);
    ours.retain(|package| package.starts_with("brainstorm"));
    assert_eq!(ours, ["brainstorm-core"]);
}

#[test]
fn a_breach_is_caught_however_it_is_written() {
    let layers: &[&[&str]] = &[&["face"], &["work", "peer", "third"], &["base"]];
    for (file, text, is_breach) in [
        ("work.rs", "use crate::base::Limit;", false),
        ("work.rs", "use crate::{peer, secret::Key, work::Plan};", false),
        ("work.rs", "use crate::face::Flags;", true),
        ("work.rs", "use crate::face as front;", true),
        ("work.rs", "use crate::{base, face};", true),
        ("work.rs", "use {crate::{base::Limit, face::{self, Flags}}};", true),
        ("work.rs", "fn f() { crate::face::print() }", true),
        ("work.rs", "fn f(_: Vec<crate::face::Flags>) {}", true),
        ("work.rs", "fn f() { format!(\"{}\", g(crate::face::NAME)); }", true),
        ("work.rs", "macro_rules! m { () => { $crate::face::print() } }", true),
        ("work.rs", "m! { use crate::{base, face}; }", true),
        ("work.rs", "#[arg(value_parser = crate::face::parse)] struct Flag;", true),
        ("work.rs", "use super::face;", true),
        ("work/mod.rs", "use super::face;", true),
        ("work/plan.rs", "use super::face;", false),
        ("work/plan.rs", "use super::super::face;", true),
        ("work/plan.rs", "use super::{super::face, Plan};", true),
        ("work.rs", "mod tests { use super::face; }", false),
        ("work.rs", "mod tests { use super::super::face; }", true),
        ("work.rs", "/// See crate::face.\nconst NOTE: &str = \"crate::face\";", false),
    ] {
        let found = breaches(layers, &Sources::from([(file.into(), text.into())]));
        let breach = format!("{file} uses face, which is in a higher layer");
        assert_eq!(found, Vec::from_iter(is_breach.then_some(breach)), "{text}");
    }
}

#[test]
fn a_cycle_and_a_module_with_no_layer_are_caught() {
    let layers: &[&[&str]] = &[&["a", "b", "c"]];
    let whole_root = ["a.rs uses crate::*, which has no layer"];
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(Files, &[&str])] = &[
        (&[("new/mod.rs", "")], &["new has no layer"]),
        (&[("a.rs", "use super::*;")], &whole_root),
        (&[("a.rs", "use crate as root;")], &whole_root),
        (&[("a.rs", "use crate::main;")], &["a.rs uses crate::main, which has no layer"]),
        (&[("a.rs", "use crate::{b, c};"), ("b.rs", "use crate::c;")], &[]),
        (
            &[("a.rs", "use crate::b;"), ("b.rs", "use crate::c;"), ("c.rs", "use crate::a;")],
            &["a is in a cycle", "b is in a cycle", "c is in a cycle"],
        ),
    ];
    for (files, expected) in cases {
        let sources = files.iter().map(|&(file, text)| (file.into(), text.into())).collect();
        assert_eq!(breaches(layers, &sources), *expected);
    }
}

#[test]
fn io_is_caught_however_it_is_written() {
    for (text, expected) in [
        ("use std::{fmt, time::Duration};", None),
        ("use std::{fmt, fs::File};", Some("std::fs::File")),
        ("fn f() { ::std::process::exit(1) }", Some("std::process::exit")),
        ("fn f() { dbg!(std::env::args()); }", Some("std::env::args")),
        ("use std::net as wire;", Some("std::net")),
        ("use std::*;", Some("std::*")),
        ("use std as library;", Some("std")),
    ] {
        assert_eq!(impure_paths("run.rs", text), Vec::from_iter(expected), "{text}");
    }
}

#[test]
fn a_dependency_is_found_under_another_name_and_for_one_target() {
    let manifest = r#"
        dependencies.host = { package = "brainstorm", path = "../host" }
        dev-dependencies.proptest = "1"
        target."cfg(unix)".dependencies.libc = "0.2"
    "#;
    assert_eq!(dependencies(manifest, &["dependencies"]), ["brainstorm", "libc"]);
}
