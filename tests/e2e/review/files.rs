//! The `files` argument.

use brainstorm_testkit::{Client, Hello, ToolResult, assert_contains, assert_lacks, json};

use super::{DIFF, Reviewers, clean};

fn read(reviewers: &Reviewers, files: &[&str]) -> ToolResult {
    reviewers.call(json!({"diff": DIFF, "files": files}))
}

#[test]
fn paths_folders_and_globs_are_each_read_once() {
    let reviewers = Reviewers::giving([clean()]);
    for (path, text) in [
        ("src/a.rs", "text-a"),
        ("src/deep/b.rs", "text-b"),
        ("src/c.md", "unmatched"),
        ("pages/[id].tsx", "text-page"),
        ("docs/guide.md", "text-guide"),
        ("docs/built/out.md", "ignored-text"),
        (".gitignore", "built/\r\n"),
    ] {
        reviewers.scratch.write(path, text);
    }
    let absolute = reviewers.scratch.project().join("src/a.rs");
    let result = read(
        &reviewers,
        &["src/**/*.rs", "pages/[id].tsx", "docs", "src\\a.rs", absolute.to_str().unwrap()],
    );
    assert_contains(result.ok(), &["ignored by git or as dependencies: docs/built"]);
    let prompt = reviewers.last_prompt();
    assert_contains(&prompt, &["src/deep/b.rs", "text-b", "text-page", "text-guide"]);
    assert_lacks(&prompt, &["unmatched", "ignored-text"]);
    assert_eq!(prompt.matches("text-a").count(), 1);
}

#[test]
fn debates_and_quick_answers_read_files_too() {
    let reviewers = Reviewers::giving([clean(), clean()]);
    reviewers.scratch.write("notes.md", "text-notes");
    let server = reviewers.scratch.serve();
    for (tool, arguments) in [
        ("brainstorm_quick", json!({"topic": "Why?", "files": ["notes.md"]})),
        (
            "brainstorm",
            json!({"topic": "Why?", "files": ["*.md"], "rounds": 1, "participate": false}),
        ),
    ] {
        let asked = reviewers.endpoint.count();
        server.call(tool, reviewers.arguments(arguments)).ok();
        assert_contains(&reviewers.endpoint.requests()[asked].prompt, &["text-notes"]);
    }
}

#[test]
fn a_file_saved_on_windows_reads_as_the_clean_one() {
    let reviewers = Reviewers::giving([clean()]);
    let prompt = |bytes: Vec<u8>| {
        reviewers.scratch.write("notes.txt", bytes);
        read(&reviewers, &["notes.txt"]).ok();
        reviewers.last_prompt()
    };
    let expected = prompt("café\n日本\n".into());
    let windows = "\u{feff}café\r\n日本\r\n";
    assert_eq!(prompt(windows.into()), expected);
    assert_eq!(prompt(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), expected);
    reviewers.scratch.write("notes.txt", b"caf\xe9");
    read(&reviewers, &["notes.txt"]).ok();
    assert_contains(&reviewers.last_prompt(), &["caf\u{fffd}"]);
}

#[cfg(unix)]
#[test]
fn secrets_stay_out_however_they_are_reached() {
    let mut reviewers = Reviewers::giving([clean()]);
    reviewers.scratch.env("GROQ_API_KEY", "shapeless made up key");
    let scratch = &reviewers.scratch;
    scratch.write(".env", "PASSWORD=hidden");
    scratch.write(".git/config", "hidden");
    scratch.write(
        "settings.py",
        format!("KEY = 'sk-{}'\nOTHER = 'shapeless made up key'", "a1B2".repeat(8)),
    );
    std::os::unix::fs::symlink(".env", scratch.project().join("harmless.txt")).unwrap();
    let result = read(&reviewers, &[".env", "harmless.txt", ".git/config", "."]);
    assert_contains(
        result.ok(),
        &["secrets: .env, .git/config, harmless.txt", "masked in: settings.py"],
    );
    assert_lacks(&reviewers.last_prompt(), &["hidden", "a1B2", "shapeless"]);
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_roots_is_read() {
    let mut reviewers = Reviewers::giving([clean()]);
    let outside =
        reviewers.scratch.write(reviewers.scratch.root().join("other/notes.txt"), "outside-text");
    let project = reviewers.scratch.project();
    std::os::unix::fs::symlink(&outside, project.join("link.txt")).unwrap();
    std::os::unix::fs::symlink("../other", project.join("folder")).unwrap();
    for path in [
        "../other/notes.txt",
        outside.to_str().unwrap(),
        "../other/*",
        "link.txt",
        "folder/notes.txt",
    ] {
        assert_contains(read(&reviewers, &[path]).err(), &[path.trim_end_matches('*')]);
    }
    assert_contains(read(&reviewers, &["."]).ok(), &["unreadable ones: folder, link.txt"]);
    assert_lacks(&reviewers.last_prompt(), &["outside-text"]);

    reviewers.scratch.env("BRAINSTORM_ROOTS", outside.parent().unwrap());
    for path in ["../other/notes.txt", "notes.txt"] {
        read(&reviewers, &[path]).ok();
        assert_contains(&reviewers.last_prompt(), &["other/notes.txt", "outside-text"]);
    }
}

#[test]
fn the_home_folder_is_never_a_root() {
    let reviewers = Reviewers::giving([clean()]);
    let scratch = &reviewers.scratch;
    scratch.write(scratch.home().join("diary.txt"), "private");
    let mut command = scratch.command(&[]);
    command.current_dir(scratch.home());
    let server = Client::spawn(command);
    server.initialize(&Hello::default());
    let arguments = reviewers.arguments(json!({"diff": DIFF, "files": ["diary.txt"]}));
    assert_contains(
        server.call("brainstorm_review", arguments).err(),
        &["home folder", "BRAINSTORM_ROOTS"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_fifo_is_named_and_not_waited_for() {
    let reviewers = Reviewers::giving([clean()]);
    let pipe = reviewers.scratch.project().join("pipe");
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    assert_contains(read(&reviewers, &["pipe"]).ok(), &["unreadable ones: pipe"]);
}

#[test]
fn a_missing_or_oversized_file_is_an_error_before_any_model_is_asked() {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.scratch.write("huge.txt", "x".repeat((8 << 20) + 1));
    for (path, cause) in
        [("typo.rs", "no file `typo.rs`"), ("*.zig", "matches `*.zig`"), ("huge.txt", "8 MiB")]
    {
        assert_contains(read(&reviewers, &[path]).err(), &[cause]);
    }
    assert_eq!(reviewers.endpoint.count(), 0);
}

#[test]
fn an_image_goes_as_an_attachment() {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.scratch.write("screen.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    read(&reviewers, &["screen.png"]).ok();
    assert_contains(&reviewers.endpoint.requests()[0].body, &["image/png", "iVBORw0KGgo"]);
}

#[test]
fn a_copy_of_a_secret_file_is_left_out_too() {
    let reviewers = Reviewers::giving([clean()]);
    let names = [
        ".env~",
        ".env - Copy",
        ".env-prod",
        ".env_local",
        "prod.env.txt",
        "secrets.json.bak",
        "credentials (1).json",
        "secrets copy 2.yml",
        "terraform.tfvars.json",
    ];
    for name in names {
        reviewers.scratch.write(name, "PW=horse");
    }
    assert_contains(read(&reviewers, &names).ok(), &["may hold secrets"]);
    assert_lacks(&reviewers.last_prompt(), &["horse"]);
}

#[test]
fn exclusions_start_at_the_top_of_the_repository_in_whatever_folder_a_command_runs() {
    let reviewers = Reviewers::giving([clean()]);
    let config = json!({"defaults": {"exclude": ["billing/private"]}}).to_string();
    let files = [("billing/private/plan.md", "horse"), ("billing/open.md", "shown")];
    reviewers.commit(&[&files[..], &[("brainstorm.config.json", &config)]].concat());
    reviewers.scratch.run(&["approve"]).ok();
    let mut command = reviewers.scratch.command(&["quick", "Why?", "-m", "fake:m0", "-f", "."]);
    let output = command.current_dir(reviewers.scratch.project().join("billing")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_contains(&reviewers.last_prompt(), &["shown"]);
    assert_lacks(&reviewers.last_prompt(), &["horse"]);
}

#[cfg(unix)]
#[test]
fn a_folder_leaves_out_what_git_encrypts_or_ignores() {
    let reviewers = Reviewers::giving([clean()]);
    let attributes = (".gitattributes", "config/vault.yml filter=cipher\n");
    reviewers.commit(&[attributes, ("config/vault.yml", "horse"), ("config/open.yml", "shown")]);
    reviewers.scratch.write("config/module/a.txt", "inner");
    for arguments in [&["init"][..], &["add", "."], &["commit", "--message", "Start"]] {
        reviewers.git(&[&["-C", "config/module"], arguments].concat());
    }
    reviewers.commit(&[]);
    let link = reviewers.scratch.project().join("config/current.yml");
    std::os::unix::fs::symlink("vault.yml", link).unwrap();
    reviewers.git(&["config", "filter.cipher.clean", "tr a-z n-za-m"]);
    reviewers.scratch.write(".git/info/exclude", "local.yml\nnotes/\n");
    reviewers.scratch.write("config/notes/plan.md", "horse");
    reviewers.git(&["-C", "config/notes", "init"]);
    reviewers.scratch.write("config/stale/.git", "gitdir: gone\n");
    reviewers.scratch.write("config/stale/a.txt", "horse");
    reviewers.scratch.write("config/local.yml", "horse");
    for folder in [".", "config", "config/*.yml"] {
        assert_contains(
            read(&reviewers, &[folder]).ok(),
            &["config/vault.yml", "config/local.yml"],
        );
        assert_contains(&reviewers.last_prompt(), &["shown"]);
        assert_lacks(&reviewers.last_prompt(), &["horse"]);
    }
    reviewers.run(&["-", "-f", "config/notes"], DIFF).ok();
    assert_contains(&reviewers.last_prompt(), &["horse"]);
}
