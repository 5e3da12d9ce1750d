//! Tests lookups against real scratch repositories.

use std::fs;

use brainstorm_core::lookup::Revision;

use super::*;
use crate::blobs::Blob;
use crate::testing::Scratch;

fn head() -> Revision {
    Revision::Commit("HEAD".into())
}

fn search(text: &str) -> Lookup {
    Lookup::Search(text.into())
}

fn files_found(tree: &Tree, text: &str) -> Vec<String> {
    tree.answer(&[search(text)]).remove(0).files
}

#[test]
fn lookups_that_come_together_get_the_answers_that_each_gets_alone() {
    let common = "common\n".repeat(30);
    let scratch = Scratch::new(&[
        ("a/1.txt", &common),
        ("a/2.txt", &common),
        ("b/3.txt", "common\nrare\n"),
        ("private/4.txt", "rare\n"),
        ("vendor/5.txt", "rare\n"),
    ]);
    let read = |path: &str, from| Lookup::Read { path: path.into(), from: Some(from), to: None };
    let cases = [
        (search("common"), &["a/1.txt", "a/2.txt"][..], "There may be more"),
        (search("rare"), &["b/3.txt"], "That is all"),
        (Lookup::Pattern("^ra.e$".into()), &["b/3.txt"], "b/3.txt:2: rare"),
        (search("ra.e"), &[], "No line holds"),
        (Lookup::Pattern("(".into()), &[], "can't be used"),
        (search("common\nrare"), &[], "within one line"),
        (read("b/3.txt", 1), &["b/3.txt"], "Lines 1 to 2 of 2"),
        (read("./b/3.txt", 2), &["b/3.txt"], "Lines 2 to 2 of 2"),
        (read("private/4.txt", 1), &[], "no such file"),
        (read("../b/3.txt", 1), &[], "no such file"),
        (read(".", 1), &[], "no such file"),
        (read(":(bad)magic", 1), &[], "no such file"),
        (Lookup::List("a".into()), &[], "1.txt\n2.txt"),
    ];
    let lookups = Vec::from_iter(cases.iter().map(|(lookup, ..)| lookup.clone()));
    for revision in [head(), Revision::Staged, Revision::Working] {
        let tree = scratch.tree(revision);
        for ((lookup, files, words), seen) in cases.iter().zip(tree.answer(&lookups)) {
            assert_eq!(seen.files, *files, "{lookup:?}");
            assert!(seen.text.contains(words), "{lookup:?}: {}", &*seen.text);
            assert_eq!(*seen.text, *tree.answer(std::slice::from_ref(lookup))[0].text);
        }
    }
}

#[test]
fn a_search_finds_what_the_revision_has_whatever_is_on_disk() {
    let paths = ["deleted", "edited", "hidden_edit", "same"];
    let scratch = Scratch::new(&paths.map(|path| (path, "old\n")));
    scratch.git(&["update-index", "--assume-unchanged", "hidden_edit"]);
    scratch.write("hidden_edit", "new\n");
    scratch.write("edited", "new\n");
    fs::remove_file(scratch.path().join("deleted")).unwrap();
    for (revision, with_old, with_new) in [
        (head(), &paths[..], &[][..]),
        (Revision::Staged, &paths, &[]),
        (Revision::Working, &["same"], &["edited", "hidden_edit"]),
    ] {
        let tree = scratch.tree(revision);
        assert_eq!(files_found(&tree, "old"), with_old);
        assert_eq!(files_found(&tree, "new"), with_new);
    }
}

#[test]
fn a_read_of_a_wrong_path_names_similar_files_that_may_be_read() {
    let files = ["src/errors/mod.rs", "src/net/pool.rs", "private/pool.rs", "keys/tls.key"];
    let scratch = Scratch::new(&files.map(|path| (path, "text\n")));
    let tree = scratch.tree(head());
    for (path, similar) in [
        ("src/errors.rs", &["src/errors/mod.rs"][..]),
        ("src/errors", &["src/errors/mod.rs"]),
        ("pool.rs", &["src/net/pool.rs"]),
        ("private.rs", &[]),
        ("tls.key", &[]),
    ] {
        let seen =
            tree.answer(&[Lookup::Read { path: path.into(), from: None, to: None }]).remove(0);
        assert_eq!(Vec::from_iter(seen.text.lines().skip(1)), similar, "{path}");
    }
}

#[test]
fn a_blob_has_the_id_that_git_gives_it() {
    for hash in ["sha1", "sha256"] {
        let scratch = Scratch::with_ids(hash, &[("a", "text\n")]);
        let id = scratch.git(&["rev-parse", "HEAD:a"]);
        assert!(Blob::from_bytes(b"text\n".into()).has_id(id.trim()), "{hash}");
        assert!(!Blob::from_bytes(b"text\r\n".into()).has_id(id.trim()), "{hash}");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_has_become_a_link_is_not_searched() {
    let scratch = Scratch::new(&[("docs/plan", "public\n"), ("private/plan", "hidden\n")]);
    fs::remove_dir_all(scratch.path().join("docs")).unwrap();
    scratch.write("docs", "-> private");
    assert_eq!(files_found(&scratch.tree(Revision::Working), "hidden"), [""; 0]);
}
