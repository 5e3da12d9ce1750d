//! An approval means that the change was read, whatever the repository and its pushes look like.
//!
//! Every generated line holds a number that no other has. The test keeps its own record of which
//! lines each revision holds, and of which lines each model was sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::deep::review;
use super::*;

const REPOSITORIES: u64 = 24;
const PUSHES: usize = 4;
const EXCLUDED: &str = "private/";
const PLAIN_PATHS: [&str; 8] = [
    "app.py",
    "src/lib.rs",
    "src/with space.go",
    "src/naïve \"quoted\".js",
    "-dash.sh",
    "docs/guide.md",
    "private/plan.txt",
    "private/deep/notes.py",
];
/// The product treats each of these names in a way of its own.
const ODD_PATHS: [&str; 6] =
    ["node_modules/x/index.js", "vendor/a.go", "app.min.js", "Cargo.lock", ".envrc", "logo.png"];
const ATTRIBUTES: [&str; 7] = [
    "linguist-generated",
    "linguist-vendored",
    "-diff",
    "binary",
    "filter=lfs",
    "text eol=crlf",
    "export-ignore",
];
const FORMS: [Form; 7] =
    [Form::Plain, Form::Marked, Form::Nul, Form::Utf16, Form::Latin1, Form::Crlf, Form::Padded];

#[derive(Clone, Copy, Debug)]
enum Form {
    Plain,
    Marked,
    Nul,
    Utf16,
    Latin1,
    Crlf,
    /// So many NUL bytes follow the text that it passes for a binary.
    Padded,
}

#[derive(Clone, Debug)]
struct File {
    lines: Vec<u32>,
    form: Form,
}

type Files = BTreeMap<&'static str, File>;

fn line(number: u32) -> String {
    format!("call(line_{number}_end)")
}

impl File {
    fn bytes(&self) -> Vec<u8> {
        let text: String = self.lines.iter().map(|number| line(*number) + "\n").collect();
        match self.form {
            Form::Plain => text.into(),
            Form::Marked => format!("# @generated\n{text}").into(),
            Form::Nul => format!("{text}\0\n").into(),
            Form::Utf16 => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Form::Latin1 => [b"# caf\xe9\n", text.as_bytes()].concat(),
            Form::Crlf => text.replace('\n', "\r\n").into(),
            Form::Padded => [text.as_bytes(), &[0; 4000]].concat(),
        }
    }
}

struct Author<'a> {
    reviewers: &'a Reviewers,
    random: Rng,
    files: Files,
    attributes: String,
    last_line: u32,
}

impl Author<'_> {
    fn new_line(&mut self) -> u32 {
        self.last_line += 1;
        self.last_line
    }

    fn any_path(&mut self) -> &'static str {
        let paths = if self.random.u8(..8) == 0 { &ODD_PATHS[..] } else { &PLAIN_PATHS };
        paths[self.random.usize(..paths.len())]
    }

    fn any_form(&mut self) -> Form {
        if self.random.bool() { Form::Plain } else { FORMS[self.random.usize(..FORMS.len())] }
    }

    fn write(&mut self, path: &'static str, file: File) {
        self.reviewers.scratch.write(path, file.bytes());
        self.files.insert(path, file);
    }

    fn add_file(&mut self) {
        let path = self.any_path();
        let lines = (0..self.random.usize(1..20)).map(|_| self.new_line()).collect();
        let form = self.any_form();
        self.write(path, File { lines, form });
    }

    fn edit(&mut self) {
        let Some(path) = self.random.choice(self.files.keys()).copied() else {
            return self.add_file();
        };
        let mut file = self.files.remove(path).unwrap();
        std::fs::remove_file(self.reviewers.scratch.project().join(path)).unwrap();
        let place = self.random.usize(..file.lines.len());
        let mut new_path = path;
        match self.random.u8(..9) {
            0 => return,
            1 => new_path = self.any_path(),
            2 => file.form = self.any_form(),
            3 => {
                let pattern = path.replace([' ', '"'], "?");
                let attribute = self.random.choice(ATTRIBUTES).unwrap();
                self.attributes += &format!("{pattern} {attribute}\n");
                self.reviewers.scratch.write(".gitattributes", &self.attributes);
            }
            4 => self.add_file(),
            5 => file.lines[place] = self.new_line(),
            _ => {}
        }
        if self.random.u8(..4) > 0 {
            file.lines.insert(place, self.new_line());
        }
        self.write(new_path, file);
    }
}

/// The lines that `from` has and `other` lacks, outside the excluded folder, each with its path.
fn only_in<'a>(from: &'a Files, other: &Files) -> Vec<(&'a str, u32)> {
    let held: BTreeSet<_> = other.values().flat_map(|file| &file.lines).collect();
    let wanted = from.iter().filter(|(path, _)| !path.starts_with(EXCLUDED));
    let lines = wanted.flat_map(|(path, file)| file.lines.iter().map(|number| (*path, *number)));
    lines.filter(|(_, number)| !held.contains(number)).collect()
}

/// Three models that find nothing, and all that each was sent in the calls that it answered.
#[derive(Default)]
struct Panel {
    down: BTreeSet<String>,
    read: BTreeMap<String, String>,
}

/// Returns the verdict of each review.
fn push_and_review(seed: u64) -> Vec<String> {
    let panel = Arc::new(Mutex::new(Panel::default()));
    let shared = Arc::clone(&panel);
    let endpoint = Endpoint::new(move |request| {
        let mut panel = shared.lock().unwrap();
        if panel.down.contains(&request.model) {
            return Reply::error(400, "no");
        }
        *panel.read.entry(request.model.clone()).or_default() += &request.prompt;
        clean()
    });
    let reviewers = Reviewers::on(endpoint, 3);
    let random = Rng::with_seed(seed);
    let (files, attributes) = Default::default();
    let mut author = Author { reviewers: &reviewers, random, files, attributes, last_line: 0 };
    (0..4).for_each(|_| author.add_file());
    author.edit();
    reviewers.commit(&[]);
    reviewers.git(&["branch", "start"]);
    let base = author.files.clone();

    let is_on_disk = author.random.bool();
    let range = if is_on_disk { &["working", "--base", "start"][..] } else { &["start..HEAD"] };
    let last = reviewers.scratch.tmp().join("last.json");
    let mut verdicts = Vec::new();
    for push in 0..PUSHES {
        (0..author.random.usize(1..4)).for_each(|_| author.edit());
        // This keeps the change from being empty.
        reviewers.scratch.write("README.md", "Hello.\n");
        if !is_on_disk || author.random.bool() {
            reviewers.commit(&[]);
        }
        if push > 0 && !is_on_disk && author.random.u8(..6) == 0 {
            reviewers.git(&["commit", "--amend", "--allow-empty", "--message", "Reworded"]);
        }
        let down = ["m0", "m1", "m2"].into_iter().filter(|_| author.random.u8(..4) == 0);
        panel.lock().unwrap().down = down.map(String::from).collect();

        let since = if push > 0 { &["--since", last.to_str().unwrap()][..] } else { &[] };
        let result = review(&reviewers, &[range, &["--exclude", EXCLUDED], since].concat());
        reviewers.scratch.write(&last, result.to_string());
        let verdict = result["verdict"].as_str().unwrap().to_owned();

        let panel = panel.lock().unwrap();
        let readers = |number| panel.read.values().filter(|it| it.contains(&line(number))).count();
        let changed = [only_in(&author.files, &base), only_in(&base, &author.files)].concat();
        let unseen: Vec<_> = changed.iter().filter(|(_, number)| readers(*number) < 2).collect();
        let context = format!("seed {seed}, push {push}: {unseen:?}\n{:#}", result["coverage"]);
        if verdict == "approve" {
            assert!(unseen.is_empty(), "{context}");
        } else if verdict == "approve_with_warnings" {
            let skipped = &result["coverage"]["files_by_fate"]["skipped"];
            assert!(unseen.is_empty() || *skipped != json!([]), "{context}");
        }
        verdicts.push(verdict);
    }
    verdicts
}

#[test]
fn whenever_the_verdict_is_approve_two_models_have_read_every_changed_line() {
    let verdicts: Vec<_> = (0..REPOSITORIES).flat_map(push_and_review).collect();
    let count = |verdict: &str| verdicts.iter().filter(|it| *it == verdict).count();
    // The property would hold of a product that never approves, or of inputs that test nothing.
    assert!(count("approve") >= verdicts.len() / 4, "{verdicts:?}");
    assert!(count("approve_with_warnings") > 0 && count("inconclusive") > 0, "{verdicts:?}");
}
