//! A secret is masked wherever it is, and blocks the commit that adds it.

use brainstorm_testkit::{Value, assert_contains, assert_lacks, json};

use super::{Reviewers, clean, column};

/// Made up. `§` in the texts below stands for it, so that this file holds no key.
const RANDOM: &str = "q7Zk2Vn9XbT4mW8sLd3RfY6hJc5Pg1Ae";

fn staging(files: &[(&str, &str)]) -> Reviewers {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.commit(&[(".gitignore", ".env\n")]);
    for (path, text) in files {
        reviewers.scratch.write(path, text.replace('§', RANDOM));
    }
    reviewers.git(&["add", "--all", "--force"]);
    reviewers
}

fn review(reviewers: &Reviewers, git: &str) -> Value {
    reviewers.call(json!({"git": git, "format": "json"})).json()
}

#[test]
fn a_secret_file_alone_blocks_in_every_format_and_no_model_is_asked() {
    let reviewers = staging(&[(".env", "# Local\nDB_PASSWORD=hunter2\n")]);
    for format in ["markdown", "json", "sarif", "html"] {
        let output = reviewers.run(&["--staged", "--allow-empty", "--format", format], "");
        assert_eq!(output.code, Some(1), "{output:?}");
        assert_contains(&output.stdout, &["A secret is being committed", ".env", "Line 2"]);
        assert_lacks(&format!("{output:?}"), &["hunter2"]);
    }
    assert_eq!(review(&reviewers, "working")["verdict"], "needs_changes");
    reviewers.git(&["commit", "--message", "Change"]);
    for git in ["HEAD^!", "HEAD~1", "HEAD~1...HEAD"] {
        assert_eq!(review(&reviewers, git)["verdict"], "needs_changes");
    }
    assert_eq!(reviewers.review(&reviewers.git(&["show"]))["verdict"], "needs_changes");
    assert_eq!(reviewers.endpoint.count(), 0);
}

#[test]
fn each_kind_of_secret_blocks_though_the_models_approve() {
    let mut files = [
        ("app.py", "import os\nclient = Client('sk-proj-§')\n"),
        ("tests/live.py", "KEY = 'ghp_§'\n"),
        ("ci.yml", "SENDGRID: SG.§.§\n"),
        ("settings.py", "SECRET_KEY = 'a#§'\n"),
        ("db.toml", "url = 'postgres://u:a#§@db/x'\n"),
        ("aws.ini", concat!("id = AKIA", "QWERTZUIOPLKJHGF\n")),
        ("tls.pem", "-----BEGIN PRIVATE KEY-----\n§§\n-----END PRIVATE KEY-----\n"),
        ("app.min.js", "f('sk-§')"),
        (".env.example", "OPENAI_API_KEY=sk-§\n"),
        (".env.production", "DB_PASS=hunter2\n"),
        (".npmrc", "//registry.test/:_authToken=hunter2\n"),
        ("config/master.key", "§"),
        ("release.p12", "\0\x01"),
    ];
    let reviewers = staging(&files);
    let review = review(&reviewers, "staged");
    files.sort();
    assert_eq!(review["verdict"], "needs_changes");
    assert_eq!(column(&review["findings"], "file"), json!(files.map(|(path, _)| path)));
    assert_eq!(review["findings"][4]["line"], 2);
    assert_lacks(&format!("{review}{}", reviewers.last_prompt()), &[RANDOM, "hunter2", "QWERTZ"]);
}

#[test]
fn placeholders_fixtures_and_ordinary_code_do_not_block() {
    let reviewers = staging(&[
        ("README.md", "sk-proj-xxxxxxxxxxxxxxxxxxxxxxxx sk-your-api-key-goes-here-123\n"),
        ("aws.md", "AKIAIOSFODNN7EXAMPLE sk-1234567890abcdef1234567890abcdef sk_test_§\n"),
        ("compose.yml", "url: postgres://postgres:postgres@db/x\nkey: §\npublic_key: §\n"),
        (
            "app.js",
            "token = oauth2ClientSecretV2Name;\nel.className = 'sk-fading-circle-12-child';\n",
        ),
        ("hash.py", "token = '0x9f8e7d6c5b4a9f8e7d6c5b4a9f8e7d6c5b4a9f8e'\nsha = '§'\n"),
        ("sign.py", "def sign(private_key: ed25519.Ed25519PrivateKey): pass\n"),
        ("web/__tests__/a.js", "password = '§'\n"),
        ("signing-test-suite/a.txt", "token: §\n"),
        ("tests/auth.py", "password = '§'\n"),
        ("testdata/tls.key", "-----BEGIN PRIVATE KEY-----\n§§\n-----END PRIVATE KEY-----\n"),
        ("ca.pem", "-----BEGIN CERTIFICATE-----\n§§\n-----END CERTIFICATE-----\n"),
        (".npmrc", "save-exact=true\n//registry.test/:_authToken=${NPM_TOKEN}\n"),
        (".envrc", "use flake\n"),
        ("prod.tfvars", "region = \"eu-west-1\"\n"),
        (".env", "# Fill in\nPORT=3000\nAPI_KEY=\nTOKEN=<token>\nPASSWORD=changeme\n"),
        ("secrets.yaml", "password: ENC[AES256_GCM,data:§]\nversion: 3.8.1\n"),
        (".env.local.example", "DATABASE=shown-one\n"),
        ("api/sample.env", "DATABASE=shown-two\n"),
    ]);
    assert_eq!(review(&reviewers, "staged")["findings"], json!([]));
    assert_contains(&reviewers.last_prompt(), &["shown-one", "shown-two"]);
}

#[test]
fn a_secret_that_is_removed_kept_or_not_staged_does_not_block() {
    let reviewers = staging(&[
        (".env", "PASSWORD=hunter2\n"),
        ("release.p12", "\0\x01"),
        ("gone.py", "f('sk-§')\n"),
        ("kept.py", "f('ghp_§')\n"),
    ]);
    reviewers.git(&["commit", "--message", "Change"]);
    reviewers.git(&["rm", ".env", "release.p12"]);
    reviewers.commit(&[("gone.py", "f(key)\n"), ("kept.py", &format!("g('ghp_{RANDOM}')\n"))]);
    assert_eq!(review(&reviewers, "HEAD^!")["verdict"], "approve_with_warnings");
    reviewers.scratch.write(".env.local", "PASSWORD=hunter2\n");
    reviewers.scratch.write("gone.py", format!("f('sk-{RANDOM}')\n"));
    assert_eq!(review(&reviewers, "working")["verdict"], "approve_with_warnings");
}

#[test]
fn keys_with_dots_and_symbols_are_masked_whole_and_labels_are_not() {
    let masked = [
        "SENDGRID_API_KEY=«SG.§.§»",
        "VAULT_TOKEN=«hvs.§»",
        "\"token\": \"«ya29.§-§»\",",
        "login(«hvs.§»)",
        "client_secret: «Ab8Q~§.§»",
        "password = '«a$b(!§»'",
        "postgres://u:«a#§»@db",
        "mysql://u:«#p@ss:w?rd»@db/x",
        "redis://:«ab/§»@db",
    ];
    let kept = [
        "key: v1-deps-2024-01-15-linux-x64",
        "key: ubuntu-22.04-node18-x86_64-build",
        "token = settings.oauth2.v10.access_token",
        "https://host:8080?to=a@b postgres://u:${PASSWORD}@db postgres://u:$PASSWORD@db",
    ];
    let text = [&masked[..], &kept].concat().join("\n");
    let reviewers = Reviewers::giving([clean()]);
    reviewers.review(&text.replace(['«', '»'], "").replace('§', RANDOM));
    let prompt = reviewers.last_prompt();
    assert_contains(&prompt, &kept);
    for line in masked {
        let parts: Vec<_> = line.split(['«', '»']).collect();
        assert_contains(&prompt, &[&format!("{}[masked secret]{}\n", parts[0], parts[2])]);
    }
}
