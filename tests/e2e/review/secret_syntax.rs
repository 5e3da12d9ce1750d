//! A secret in the usual syntax of a language or a config file is masked, and blocks its commit.
//! The rules have their own, longer tables in `project/src/admit/masking`.

use brainstorm_testkit::{Value, assert_contains, assert_lacks, json};

use super::{Reviewers, clean, column};

/// Made up. `§` in the texts below stands for it, so that this file holds no key.
const RANDOM: &str = "q7Zk2Vn9XbT4mW8sLd3RfY6hJc5Pg1Ae";
/// Also made up, and as short as a password that blocks can be.
const SHORT: &str = concat!("kX9mQ2", "vL7p4w");

/// Writes the files, stages them and reviews what is staged.
fn review_staged(reviewers: &Reviewers, files: &[(&str, &str)]) -> Value {
    for (path, text) in files {
        reviewers.scratch.write(path, text.replace('§', RANDOM));
    }
    reviewers.git(&["add", "--all"]);
    reviewers.call(json!({"git": "staged", "format": "json"})).json()
}

fn with_commit(files: &[(&str, &str)]) -> Reviewers {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.commit(files);
    reviewers
}

#[test]
fn a_secret_in_any_usual_syntax_is_masked_and_blocks() {
    let database = format!("production:\n  password: {SHORT}\n");
    let mut files = [
        ("pod.yaml", "env:\n  - name: DB_PASSWORD\n    value: §\n"),
        ("task.json", "[{\"value\": \"§\", \"name\": \"API_TOKEN\"}]\n"),
        ("web.config", "<add key=\"ApiKey\" value=\"§\" />\r\n"),
        ("beans.xml", "<property name=\"password\" value=\"§\"/>\n"),
        ("settings.xml", "<password>§</password>\n"),
        ("environ.py", "key = os.environ.get('API_KEY', '§')\n"),
        ("getenv.py", "key = os.getenv(\"API_KEY\", \"§\")\n"),
        ("fetch.rb", "ENV.fetch('API_KEY', '§')\n"),
        ("or.js", "use(process.env.API_KEY || '§');\n"),
        ("nullish.ts", "use(process.env.API_KEY ?? '§');\n"),
        ("run.sh", "login \"${API_KEY:-§}\"\n"),
        ("application.properties", "db.password=${DB:§}\n"),
        ("env/Dockerfile", "ENV API_TOKEN §\n"),
        ("arg/Dockerfile", "ARG API_TOKEN=§\n"),
        ("settings.py", "SECRET_KEY = 'django-insecure-(a=%§)&*^'\n"),
        ("app.php", "'key' => env('APP_KEY', 'base64:§abc='),\n"),
        ("deploy.toml", "auth = \"deploy:§\"\n"),
        ("bot.ini", "token = 5839201746:AA§b\n"),
        ("database.yml", &database),
        ("values.yml", "password: §abc=\n"),
    ];
    let reviewers = with_commit(&[("notes.txt", "Start\n")]);
    let review = review_staged(&reviewers, &files);
    files.sort();
    assert_eq!(review["verdict"], "needs_changes");
    assert_eq!(column(&review["findings"], "file"), json!(files.map(|(path, _)| path)));
    let prompt = reviewers.last_prompt();
    assert_eq!(prompt.matches("[masked secret]").count(), files.len(), "{prompt}");
    assert_lacks(&format!("{review}{prompt}"), &[RANDOM, SHORT]);
}

#[test]
fn a_private_keys_last_lines_are_masked_when_the_line_after_it_is_edited() {
    let body = format!("{RANDOM}{RANDOM}\n").repeat(8);
    let key = format!("-----BEGIN {0}-----\n{body}Zq9x7w==\n-----END {0}-----\n", "PRIVATE KEY");
    let reviewers = with_commit(&[("tls.py", &format!("pem = '''\n{key}''' # old\n"))]);
    let review = review_staged(&reviewers, &[("tls.py", &format!("pem = '''\n{key}''' # new\n"))]);
    assert_eq!(review["findings"], json!([]));
    let from_git = reviewers.last_prompt();

    let diff = reviewers.git(&["diff", "--staged"]);
    assert_lacks(&diff, &["BEGIN"]);
    reviewers.review(&diff);
    for prompt in [from_git, reviewers.last_prompt()] {
        assert_contains(&prompt, &["-----END", "# new"]);
        assert_lacks(&prompt, &[RANDOM, "Zq9x7w"]);
    }
}

#[test]
fn what_lies_outside_the_hunk_decides_whether_a_value_blocks() {
    let far = "  # A comment\n".repeat(6);
    let pod = format!("- name: DB_PASSWORD\n{far}");
    let sealed = format!("kind: SealedSecret\nencryptedData:\n{far}");
    let reviewers = with_commit(&[("pod.yaml", &pod), ("secrets.yaml", &sealed)]);
    let edited_pod = format!("{pod}  value: §\n");
    let edited_sealed = format!("{sealed}  password: §\n");
    let review =
        review_staged(&reviewers, &[("pod.yaml", &edited_pod), ("secrets.yaml", &edited_sealed)]);
    assert_eq!(column(&review["findings"], "file"), json!(["pod.yaml"]));
    assert_eq!(review["findings"][0]["line"], 8);
    assert_lacks(&reviewers.last_prompt(), &[RANDOM]);
}
