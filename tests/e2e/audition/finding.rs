//! Which cases `--list` finds, and the file of cases.

use std::collections::BTreeSet;

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

const FAULTY: &str = FAULTS[0].1;
const FIXED: &str = FAULTS[0].2;

fn listed(stage: &Stage, more: &[&str]) -> Vec<Value> {
    let list = stage.run(&[&["--list", "--format", "json"], more].concat()).json();
    list["cases"].as_array().unwrap().clone()
}

fn commits(cases: &[Value], of_faults: bool) -> BTreeSet<&str> {
    let chosen = cases.iter().filter(|case| case["fix"].is_null() != of_faults);
    chosen.map(|case| case["commit"].as_str().unwrap()).collect()
}

#[test]
fn a_fix_is_paired_with_its_cause_by_its_message_or_else_by_blame() {
    let stage = Stage::empty();
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    let mut expected = Vec::new();
    for (number, (message, reason)) in [
        ("Round up\n\nFixes: {short} (\"Add a pager\")", "names {short} as the cause"),
        ("Round up\n\nRegression from {id}.", "names {short} as the cause"),
        ("Round up (#90)\n\nThe bug was introduced in #{number}.", "names #{number} as the cause"),
        ("Revert \"Add a pager\"\n\nThis reverts commit {id}.", "reverts {short}"),
        ("Round up\n\nThis reverts commit {id}.\n\nFixes: {id}", "names {short} as the cause"),
        ("Round up\n\nFollow-up to {id}", "a follow-up to {short}"),
        ("Fix the last page, which #{number} drops", "mentions #{number}"),
        ("Fix the last page", "1 day later, and blame"),
    ]
    .into_iter()
    .enumerate()
    {
        let path = format!("src/a pägér{number}.py");
        let commit = stage.commit(&format!("Add a pager (#{number})"), &[(&path, &source(FAULTY))]);
        let fill = |text: &str| {
            let text = text.replace("{id}", &commit).replace("{short}", &commit[..10]);
            text.replace("{number}", &number.to_string())
        };
        let fix = stage.commit(&fill(message), &[(&path, &source(FIXED))]);
        expected.push((commit.clone(), fix, fill(reason)));
    }

    // Git's own blame would fail on this.
    stage.git(&["config", "blame.ignoreRevsFile", "missing"]);
    let cases = listed(&stage, &[]);
    assert_eq!(commits(&cases, true).len(), expected.len());
    for (commit, fix, reason) in expected {
        let case = cases.iter().find(|case| case["commit"] == commit).expect(&reason);
        assert_eq!(case["fix"], fix);
        assert_contains(case["reason"].as_str().unwrap(), &[&reason]);
    }
    assert_eq!(stage.endpoint.count(), 0);
}

#[test]
fn a_fix_is_later_than_its_cause_whatever_the_clocks_say() {
    let stage = Stage::empty();
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    let commit = stage.commit("Add a pager", &[("pager.py", &source(FAULTY))]);
    stage.git(&["switch", "--create", "topic"]);
    stage.day.set(FIRST_DAY - 100);
    let message = format!("Round up\n\nFixes: {commit}");
    let fix = stage.commit(&message, &[("pager.py", &source(FIXED))]);
    stage.git(&["switch", "main"]);
    stage.day.set(FIRST_DAY + 100);
    stage.git(&["merge", "--no-ff", "topic", "--message", "Merge"]);

    let cases = listed(&stage, &[]);
    assert_eq!((&cases[0]["commit"], &cases[0]["fix"]), (&json!(commit), &json!(fix)));
}

#[test]
fn the_surest_pair_comes_first() {
    let stage = Stage::empty();
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    let pair = |path: &str, message: &str, between: &str, fixed: &str| {
        let commit = stage.commit("Add more", &[(path, &source(FAULTY))]);
        stage.commit("Go on", &[(path, &(source(FAULTY) + between))]);
        stage.commit(&message.replace("ID", &commit), &[(path, &(source(fixed) + between))]);
        json!(commit)
    };
    // Of two that are equally sure, the newer would come first.
    let surest_first = [
        pair("a.py", "Fix the last page\n\nFixes: ID", "", FIXED),
        pair("b.py", "Fix a crash on the last page", "", FIXED),
        pair("c.py", "Fix the last page", "", FIXED),
        pair("d.py", "Fix the last page", "page_size = 10\n", "pages = total // page_size"),
        pair("e.py", "Fix the padding", "", FIXED),
    ];
    let cases = listed(&stage, &[]);
    assert_eq!(Vec::from_iter(cases[..5].iter().map(|it| it["commit"].clone())), surest_first);
}

#[test]
fn a_pull_requests_number_leads_to_its_merge() {
    let stage = Stage::empty();
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    stage.git(&["switch", "--create", "topic"]);
    stage.commit("Add a pager", &[("pager.py", &source(FAULTY))]);
    stage.git(&["switch", "main"]);
    stage.git(&[
        "merge",
        "--no-ff",
        "topic",
        "--message",
        "Merge pull request #7 from a/topic\n\nPaging",
    ]);
    let merge = stage.git(&["rev-parse", "HEAD"]);
    stage.commit("Round up\n\nRegression from #7", &[("pager.py", &source(FIXED))]);

    let result = stage.audition("sharp", &[]);
    assert_eq!(
        (&result["cases"][0]["commit"], &result["cases"][0]["subject"]),
        (&json!(merge), &json!("Paging"))
    );
    assert_eq!(result["models"][0]["caught"], 1);
}

#[test]
fn what_is_no_fault_in_code_or_cannot_be_reviewed_is_left_out() {
    let stage = Stage::empty();
    let real = BTreeSet::from_iter(stage.add_usual_history().into_iter().map(|pair| pair.commit));
    let large = source(FAULTY) + &"total = total + 1\n".repeat(10_000);
    let commented = |word| format!("{}# {word}\n", source(FAULTY));
    for (path, before, after) in [
        ("docs/guide.md", source(FAULTY), source(FIXED)),
        ("tests/test_pager.py", source(FAULTY), source(FIXED)),
        ("Makefile", source(FAULTY), source(FIXED)),
        ("comment.py", commented("old"), commented("new")),
        ("private/pager.py", source(FAULTY), source(FIXED)),
        ("large.py", large.clone(), large.replace(FAULTY, FIXED)),
    ] {
        let commit = stage.commit("Add more", &[(path, &before)]);
        stage.commit(&format!("Fix the last page\n\nFixes: {commit}"), &[(path, &after)]);
    }
    // Blame gives the line to a rename, which left the fault as it was.
    let old = large.replace(FAULTY, "count = total // size");
    stage.commit("Import the old pager", &[("old.py", &old)]);
    stage.commit("Name the count", &[("old.py", &large)]);
    stage.commit("Fix the last page", &[("old.py", &large.replace(FAULTY, FIXED))]);

    let cases = listed(&stage, &["--exclude", "private"]);
    assert_eq!(commits(&cases, true), real.iter().map(String::as_str).collect());
}

#[test]
fn a_control_is_old_and_was_never_named_or_fixed() {
    let stage = Stage::empty();
    let add = |name: &str| stage.commit(&format!("Add {name}"), &[(name, &source("count = 0"))]);
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    let (sound, named, _mended) = (add("sound.py"), add("named.py"), add("mended.py"));
    stage.commit(&format!("Describe {named}"), &[("README.md", "A good shop.\n")]);
    // Only the merge says that this is a fix.
    add("merged.py");
    stage.git(&["switch", "--create", "topic"]);
    stage.commit("Tidy the formatting", &[("merged.py", &source("count = 1"))]);
    stage.git(&["switch", "main"]);
    stage.git(&["merge", "--no-ff", "topic", "--message", "Merge branch 'topic'\n\nFix a crash"]);
    // A fix that only adds a line gives blame nothing to follow.
    stage.commit("Fix a crash", &[("mended.py", &source("check(request)\n    count = 0"))]);
    for (path, faulty, fixed) in FAULTS {
        stage.commit("Add more", &[(path, &source(faulty))]);
        stage.commit("Fix it", &[(path, &source(fixed))]);
    }
    stage.day.set(jiff::Timestamp::now().as_second() / DAY - 10);
    add("young.py");
    stage.day.set(stage.day.get() + 5);
    stage.commit("Release", &[]);

    let list = stage.run(&["--list", "--format", "json"]).json();
    assert_eq!(commits(list["cases"].as_array().unwrap(), false), [sound.as_str()].into());
    assert_contains(&list["notes"].to_string(), &["only 3 faults", "found 1 control"]);
    assert_eq!(listed(&stage, &["--cases", "3"]).len(), 3);
}

#[test]
fn with_nothing_usable_it_says_why_and_what_to_do() {
    let stage = Stage::empty();
    assert_contains(stage.run(&["--list"]).err(), &["no commits yet"]);
    stage.commit("Start", &[("a.py", &source(FAULTY))]);
    assert_contains(stage.run(&["--list"]).err(), &["No case was found", "1 commit", "--cases"]);

    stage.add_usual_history();
    stage.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", stage.scratch.project().display());
    for (option, parts) in [
        // The cause is there, and seems to add every file.
        ("--depth=2", ["shallow clone", "git fetch --unshallow"]),
        ("--filter=blob:none", ["partial clone", "without --filter"]),
    ] {
        let clone = stage.scratch.root().join(option.replace(['-', ':'], ""));
        stage.git(&["clone", option, &origin, clone.to_str().unwrap()]);
        let output = stage.scratch.command(&["audition", "--list"]).current_dir(clone).output();
        assert_contains(Output::from(output.unwrap()).err(), &parts);
    }
}

#[test]
fn the_list_is_a_file_that_can_be_edited_and_is_never_overwritten() {
    let stage = Stage::usual();
    let file_of_list =
        || stage.run(&["--list", "--format", "json"]).json()["file"].as_str().unwrap().to_owned();
    let file = file_of_list();
    assert_contains(
        stage.run(&["--list", "--exclude", "my notes", "--max-diff-kb", "200"]).ok(),
        &[
            "3 faults and 2 controls",
            "Fixed by",
            &format!("--cases {file} --exclude 'my notes' --max-diff-kb 200"),
        ],
    );

    let mut edited: Value = serde_json::from_str(&stage.scratch.read(&file)).unwrap();
    edited["cases"].as_array_mut().unwrap().remove(0);
    stage.scratch.write(&file, edited.to_string());
    assert_ne!(file_of_list(), file);
    let result = stage.audition("sharp", &["--cases", &file]);
    assert_eq!(counts(&result), json!([[2, 2, 0, 2]]));

    // Our own output serves as such a file too.
    for output in
        [result.to_string(), stage.run(&["--list", "--cases", &file, "--format", "json"]).stdout]
    {
        stage.scratch.write(&file, output);
        assert_eq!(listed(&stage, &["--cases", &file]).len(), 4);
    }
    assert_eq!(stage.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_file_as_users_type_it_is_read_and_a_wrong_one_is_refused_with_the_cause() {
    let stage = Stage::empty();
    let Pair { commit, fix } = stage.add_usual_history().remove(0);
    let with = |text: &str| {
        let text = text.replace("CAUSE", &commit[..8]).replace("MEND", &fix.to_uppercase());
        stage.scratch.write("cases.json", text);
        stage.run(&["--list", "--cases", "cases.json", "--format", "json"])
    };
    let typed = "\u{feff}{\"Cases\": [\r\n // The pager\r\n {\"Commit\": \" CAUSE \", \"fix\": \"MEND\"}, {\"commit\": \"HEAD~1\"},]}";
    let cases = with(typed).json()["cases"].take();
    assert_eq!(
        (&cases[0]["commit"], &cases[0]["fix"], &cases[1]["fix"]),
        (&json!(commit), &json!(fix), &Value::Null)
    );

    let annotated =
        with(r#"{"cases": [{"commit": "CAUSE", "fix": "MEND", "owner": "me"}]}"#).json();
    assert_contains(&annotated["notes"].to_string(), &["unknown key `cases.0.owner`"]);

    for (cases, cause) in [
        ("", "lists no case"),
        (r#"{"commit": "CAUSE", "fixx": "MEND"}"#, "Did you mean `fix`?"),
        (r#"{"commit": "CAUSE", "fix": ""}"#, "`fix` is blank"),
        (r#"{"fix": "MEND"}"#, "has no `commit`"),
        (r#"{"commit": "MEND", "fix": "CAUSE"}"#, "is not later than"),
        (r#"{"commit": "CAUSE", "fix": "CAUSE"}"#, "is not later than"),
        (r#"{"commit": "CAUSE"}, {"commit": "CAUSE"}"#, "listed twice"),
        (r#"{"commit": "CAUSE"}, {"commit": "0123456"}"#, "case 2: `0123456` is not a commit"),
        (r#"{"commit": "--all"}"#, "is not a commit"),
    ] {
        let output = with(&format!("{{\"cases\": [{cases}]}}"));
        assert_contains(output.err(), &["cases.json", cause]);
        assert_lacks(&output.stdout, &["commit"]);
    }
    for (value, cause) in
        [("0", "from 1 to 300"), ("301", "from 1 to 300"), ("none.json", "no file none.json")]
    {
        assert_contains(stage.run(&["--list", "--cases", value]).err(), &[cause]);
    }
}
