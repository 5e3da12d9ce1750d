//! Tests applying fixes to real files in a temporary folder.

use std::fs;

use tempfile::TempDir;

use super::*;

fn edit(file: &str, line: u32, old: &str, new: &str) -> Edit {
    Edit { file: file.into(), line, old: old.into(), new: new.into(), spot: None }
}

fn project(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, bytes) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn a_fix_keeps_the_files_line_endings_and_encoding() {
    let little = u16::to_le_bytes;
    let big = u16::to_be_bytes;
    for (name, before, after) in [
        ("line feeds", b"a\nold\nz\n".to_vec(), b"a\none\ntwo\nz\n".to_vec()),
        ("CRLF", b"a\r\nold\r\nz\r\n".into(), b"a\r\none\r\ntwo\r\nz\r\n".into()),
        ("mixed", b"a\nold\r\nz\n".into(), b"a\none\r\ntwo\r\nz\n".into()),
        ("no last ending", b"a\r\nold".into(), b"a\r\none\r\ntwo".into()),
        ("a byte order mark", b"\xef\xbb\xbfold\n".into(), b"\xef\xbb\xbfone\ntwo\n".into()),
        ("Latin-1", b"caf\xe9\nold\n\xe9\n".into(), b"caf\xe9\none\ntwo\n\xe9\n".into()),
        (
            "UTF-16LE",
            utf16("\u{a0a}\r\nold\r\n", little),
            utf16("\u{a0a}\r\none\r\ntwo\r\n", little),
        ),
        ("UTF-16BE", utf16("é\nold\nz", big), utf16("é\none\ntwo\nz", big)),
    ] {
        let folder = project(&[("a.py", &before)]);
        let mut fixes = Fixes::new(folder.path()).unwrap();
        let line = if name == "a byte order mark" { 1 } else { 2 };
        fixes.add("id", &[edit("a.py", line, "old\n", "one\ntwo\n")]).unwrap();
        fixes.write().unwrap();
        assert_eq!(fs::read(folder.path().join("a.py")).unwrap(), after, "{name}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "{name}");
    }
}

#[test]
fn a_refused_fix_leaves_all_of_its_files_whole() {
    let files: [(&str, &[u8]); 4] = [
        ("a.py", b"one\ntwo\n"),
        ("b.py", b"b\n"),
        ("old.py", b"b\n\xe9\n"),
        (".git/config", b"b\n"),
    ];
    let outside = |path: &str| FixRefusal::OutsideProject(path.into());
    for (second, refusal) in [
        (edit("b.py", 1, "edited\n", "new\n"), FixRefusal::Stale("b.py".into())),
        (edit("b.py", 1, "was\n", "b\n"), FixRefusal::Stale("b.py".into())),
        (edit("a.py", 2, "two\n", "2\n"), FixRefusal::Stale("a.py".into())),
        (edit("gone.py", 1, "b\n", "c\n"), FixRefusal::NotRegular("gone.py".into())),
        (edit("old.py", 1, "b\n", "é\n"), FixRefusal::UnknownEncoding("old.py".into())),
        (edit("../b.py", 1, "b\n", "c\n"), outside("../b.py")),
        (edit("lib//b.py", 1, "b\n", "c\n"), outside("lib//b.py")),
        (edit("b.py", 1, "b\n", "\u{1b}[2J\n"), FixRefusal::Unwritable),
        (edit("/b.py", 1, "b\n", "c\n"), outside("/b.py")),
        (edit(".git/config", 1, "b\n", "c\n"), outside(".git/config")),
        (edit("lib/.GIT./config", 1, "b\n", "c\n"), outside("lib/.GIT./config")),
    ] {
        let folder = project(&files);
        let mut fixes = Fixes::new(folder.path()).unwrap();
        assert_eq!(fixes.add("id", &[edit("a.py", 1, "one\ntwo\n", "1\n"), second]), Err(refusal));
        fixes.write().unwrap();
        for (path, bytes) in files {
            assert_eq!(fs::read(folder.path().join(path)).unwrap(), bytes);
        }
    }
}

#[test]
fn fixes_in_one_file_go_together_unless_they_overlap() {
    let folder = project(&[("a.py", b"one\ntwo\nthree\n")]);
    let mut fixes = Fixes::new(folder.path()).unwrap();
    fixes.add("last", &[edit("a.py", 3, "three\n", "")]).unwrap();
    fixes.add("first", &[edit("a.py", 1, "one\n", "0\n1\n")]).unwrap();
    let refusal = fixes.add("third", &[edit("a.py", 2, "two\nthree\n", "x\n")]);
    assert_eq!(refusal, Err(FixRefusal::Overlaps { file: "a.py".into(), other: "last".into() }));
    fixes.write().unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("a.py")).unwrap(), "0\n1\ntwo\n");
}

#[test]
fn a_file_that_is_edited_while_the_user_chooses_is_left_as_it_is() {
    let folder = project(&[("a.py", b"one\n")]);
    let mut fixes = Fixes::new(folder.path()).unwrap();
    fixes.add("id", &[edit("a.py", 1, "one\n", "1\n")]).unwrap();
    fs::write(folder.path().join("a.py"), "one\nmine\n").unwrap();
    assert!(fixes.write().unwrap_err().to_string().contains("has just been edited"));
    assert_eq!(fs::read_to_string(folder.path().join("a.py")).unwrap(), "one\nmine\n");
}

#[cfg(unix)]
#[test]
fn a_fix_keeps_the_mode_and_follows_no_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = project(&[("real/run.sh", b"old\n")]);
    let script = folder.path().join("real/run.sh");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real/run.sh", folder.path().join("file")).unwrap();
    symlink("real", folder.path().join("folder")).unwrap();
    let mut fixes = Fixes::new(folder.path()).unwrap();
    for path in ["file", "folder/run.sh"] {
        let refusal = fixes.add("id", &[edit(path, 1, "old\n", "new\n")]);
        assert_eq!(refusal, Err(FixRefusal::NotRegular(path.into())));
    }
    fixes.add("id", &[edit("real/run.sh", 1, "old\n", "new\n")]).unwrap();
    fixes.write().unwrap();
    assert_eq!(fs::metadata(script).unwrap().permissions().mode() & 0o777, 0o750);
}
