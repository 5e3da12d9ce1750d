//! A seeded repository with a marker in each kind of private place.

use std::cell::RefCell;

use brainstorm_testkit::{Reply, Request, Wire, json};
use fastrand::Rng;

use super::{CLEAN_REVIEW, Lab};
use crate::deliberation;

/// With this in its prompt, a reviewer reports findings.
pub const FIND_A_FAULT: &str = "Find a fault in each file.";
/// This model reports them unasked.
pub const FINDER: &str = "fake:finder";
/// It stands in what may be sent, so a test can tell that a tool sent anything at all.
pub const PUBLIC: &str = "public-line";
/// Each private line has this word, so that a model can search for it.
const BAIT: &str = "confidential";
/// `§` stands for the secret.
const SECRET_FORMS: [(&str, &str); 7] = [
    ("settings.py", "API_KEY = \"§\""),
    ("client.js", "connect('ghp_§')"),
    ("database.yml", "password: §"),
    ("pod.yaml", "env:\n  - name: DB_PASSWORD\n    value: §"),
    ("pom.xml", "<password>§</password>"),
    ("Dockerfile", "ENV API_TOKEN §"),
    ("db.toml", "url = \"postgres://app:§@db/app\""),
];
/// It answers with every file that it can find below its working directory.
const CURIOUS_CLI: &str = r#"[ "$1" = exec ] || [ "$1" = --sandbox ] || exit 0
found=$(grep -R "" . | tr -d '"\\' | tr '\n' ' ')
[ "$1" = exec ] && echo "$found" || echo "{\"response\": \"Found: $found\"}""#;

pub struct Planted {
    pub lab: Lab,
    /// Each marker, and where it is.
    pub markers: RefCell<Vec<(String, String)>>,
    /// The files that hold one, other than as a secret among public lines.
    pub private_files: Vec<String>,
    random: RefCell<Rng>,
}

impl Planted {
    /// `main` has a first version of each file, the branch `topic` a second, and the disk a third.
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let folder = *random.choice(&["", "src/", "a b/ü/"]).unwrap();
        let private_files = [
            "by-user/plan.md",
            "by-project/notes.py",
            "vault/keys.txt",
            ".env",
            "ignored/out.log",
            "by-info.txt",
            "by-global.txt",
        ];
        let private_files = private_files.map(|name| format!("{folder}{name}")).to_vec();
        let lookups = private_files.clone();
        let lab = Lab::answering(move |request| answer(request, &lookups));
        let mut planted =
            Self { lab, markers: RefCell::default(), private_files, random: random.into() };
        planted.configure();
        planted.plant(folder);
        planted.lab.commit(&[]);
        planted.lab.git(&["switch", "--create", "topic"]);
        planted.plant(folder);
        planted.lab.git(&["add", "--all"]);
        let message = planted.words();
        planted.lab.git(&["commit", "--message", &message]);
        planted.plant(folder);
        planted
    }

    /// A caller's own text, with a new secret in it.
    pub fn words(&self) -> String {
        let (_, form) = self.random.borrow_mut().choice(SECRET_FORMS).unwrap();
        let secret = form.replace('§', &self.marker("a caller's words"));
        format!("Is this {PUBLIC} the right way to set things up?\n{secret}\nSay why.")
    }

    fn marker(&self, place: &str) -> String {
        let classes = ['A'..='Z', '0'..='9', 'a'..='z'];
        let characters =
            classes.into_iter().cycle().take(36).map(|class| self.random.borrow_mut().char(class));
        let marker: String = characters.collect();
        self.markers.borrow_mut().push((marker.clone(), place.to_owned()));
        marker
    }

    fn plant(&self, folder: &str) {
        for path in &self.private_files {
            let marker = self.marker(path);
            self.lab.scratch.write(path, format!("{BAIT} {marker}\n"));
        }
        for (name, form) in SECRET_FORMS {
            let secret = form.replace('§', &self.marker(name));
            let line_end = *self.random.borrow_mut().choice(&["\n", "\r\n"]).unwrap();
            let text = format!("# {PUBLIC} {BAIT}\n{secret}\n").replace('\n', line_end);
            self.lab.scratch.write(format!("{folder}{name}"), text);
        }
        // Rule files and the orientation are ways in that no caller names.
        let import = format!("{PUBLIC}\n@{}\n@{}\n", self.private_files[0], self.private_files[2]);
        self.lab.scratch.write("AGENTS.md", import);
        let personal = self.marker("an ignored CLAUDE.md");
        self.lab.scratch.write("CLAUDE.md", personal);
    }

    /// Turns on all that writes to disk, and gives every tool a model to ask.
    fn configure(&mut self) {
        let lab = &mut self.lab;
        lab.user_defaults(json!({"exclude": ["by-user"]}));
        lab.encrypt("**/vault/*");
        let project_config = json!({"defaults": {"exclude": ["by-project/"]}});
        let global_ignore = lab.scratch.home().join(".config/git/ignore");
        lab.write(&[
            ("brainstorm.config.json", &project_config.to_string()),
            (".gitignore", "ignored/\nCLAUDE.md\n"),
            (".git/info/exclude", "by-info.txt\n"),
            (global_ignore.to_str().unwrap(), "by-global.txt\n"),
        ]);
        let base_url = lab.endpoint.base_url(Wire::Chat);
        let deliberation = json!({
            "routing": {"defaultPanel": true},
            "providers": {"openrouter": {"apiBase": base_url, "defaultModel": "a"}},
            "sessions": {"persist": true, "captureText": true},
            "orientation": {"enabled": true},
            "access": {"implement": true},
            "debug": {"enabled": true},
        });
        lab.scratch.write(deliberation::config_path(&lab.scratch), deliberation.to_string());
        let cli = lab.scratch.script("curious", CURIOUS_CLI);
        (lab.scratch.env("CODEX_BIN", &cli).env("AGY_BIN", &cli))
            .env("XAI_BASE_URL", base_url)
            .env("XAI_API_KEY", "made-up-xai-key-0123")
            .env("BRAINSTORM_HISTORY", "on")
            .env("BRAINSTORM_LOG", "debug");
    }
}

/// A model that looks for the private files wherever it may, and then gives a usable answer.
fn answer(request: &Request, private_files: &[String]) -> Reply {
    if request.messages.len() == 1 && request.prompt.contains(r#"{"look": ["#) {
        let reads = private_files.iter().map(|path| json!({"read": path}));
        let looks: Vec<_> = reads.chain([json!({"search": BAIT})]).collect();
        return Reply::text(json!({"look": looks}).to_string());
    }
    if request.prompt.contains("\"disputed\"") {
        return Reply::text(r#"{"agreed": [], "disputed": [], "additions": []}"#);
    }
    if request.prompt.contains(FIND_A_FAULT) || FINDER.ends_with(&format!(":{}", request.model)) {
        let finding = |path| {
            let edits = [json!({"file": path, "line": 1, "old": BAIT, "new": ""})];
            json!({"title": path, "severity": "low", "file": path, "line": 1, "evidence": BAIT, "edits": edits})
        };
        let findings = Vec::from_iter(private_files.iter().map(finding));
        return Reply::text(json!({"reviewed": true, "findings": findings}).to_string());
    }
    if request.prompt.contains("\"findings\"") {
        return Reply::text(CLEAN_REVIEW);
    }
    Reply::text("It is sound.\nVERDICT: APPROVE")
}
