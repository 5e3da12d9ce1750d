//! The examples in `examples/ci`, run with their own commands and variables, and `setup --ci`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::gitea::Gitea;
use super::*;

const VENDORS: [(&str, Wire); 3] =
    [("ANTHROPIC", Wire::Messages), ("GEMINI", Wire::Gemini), ("OPENAI", Wire::Responses)];

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn yaml(text: &str) -> Value {
    serde_norway::from_str(text).unwrap()
}

fn example(name: &str) -> Value {
    yaml(&std::fs::read_to_string(root().join("examples/ci").join(name)).unwrap())
}

/// The values of a job's expressions, such as `secrets.NAME`.
#[derive(Clone, Default)]
pub struct Context(pub BTreeMap<String, String>);

impl Context {
    /// A value of a workflow that is plain text, or one expression of names joined by `||`.
    pub fn fill(&self, value: &Value) -> String {
        let text = value.as_str().unwrap();
        let Some(expression) = text.strip_prefix("${{").and_then(|it| it.strip_suffix("}}")) else {
            return text.to_owned();
        };
        expression.split("||").find_map(|name| self.0.get(name.trim())).cloned().unwrap_or_default()
    }

    pub fn variables(&self, mapping: &Value) -> Vec<(String, String)> {
        mapping
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), self.fill(value)))
            .collect()
    }
}

impl Job {
    /// Makes this a fresh runner. It has only the default branch, no config, and the vendors'
    /// addresses point at the scripted models. `curl` gives an installer of the binary under test.
    pub fn on_a_runner(&mut self, origin: Option<&str>) -> Context {
        let home = self.reviewers.scratch.home();
        let bare = home.join("origin.git");
        if origin.is_none() {
            let git = |arguments: &[&str]| self.reviewers.git(arguments);
            git(&["init", "--quiet", "--bare", bare.to_str().unwrap()]);
            git(&[
                "push",
                "--quiet",
                bare.to_str().unwrap(),
                "main",
                "topic:refs/pull/7/head",
                "topic:refs/merge-requests/7/head",
            ]);
        }
        let origin = origin.map_or(format!("file://{}", bare.display()), String::from);
        let project = self.reviewers.scratch.project();
        std::fs::remove_dir_all(&project).unwrap();
        std::fs::create_dir(&project).unwrap();
        self.reviewers.git(&[
            "clone",
            "--quiet",
            "--single-branch",
            "--branch",
            "main",
            &origin,
            ".",
        ]);

        let mut context = Context::default();
        for (vendor, wire) in VENDORS {
            let url = self.reviewers.endpoint.base_url(wire);
            self.scratch().env(&format!("{vendor}_BASE_URL"), url);
            context
                .0
                .insert(format!("secrets.{vendor}_API_KEY"), format!("made-up-key-for-{vendor}"));
        }
        context.0.insert("secrets.BRAINSTORM_STATE_SECRET".into(), STATE_SECRET.into());
        let scratch = self.scratch();
        std::fs::remove_file(scratch.config_path()).unwrap();
        scratch.unset("BRAINSTORM_STATE_SECRET").link("ln").link("base64");
        context
    }

    /// Every vendor reviewed with its own key, and the verdict is on the page with a signed state.
    pub fn assert_three_vendors_reviewed(&self, output: Output) {
        assert_eq!(output.code, Some(1), "{}", output.stderr);
        let requests = self.reviewers.endpoint.requests();
        for (vendor, _) in VENDORS {
            let key = format!("made-up-key-for-{vendor}");
            assert!(requests.iter().any(|it| it.key() == Some(&key)), "{vendor} was not asked");
        }
        assert_contains(&self.posted("summary")[0].body, &["needs changes", "brainstorm:state"]);
        assert_eq!(self.threads().len(), 1);
        assert_eq!(self.reviewers.scratch.read("stats.py"), BEFORE);
    }

    pub fn shell(&self, script: &str, variables: Vec<(String, String)>) -> Output {
        let scratch = &self.reviewers.scratch;
        let mut bash = scratch.program(scratch.bin().join("bash"));
        bash.args(["-eo", "pipefail", "-c", script]).envs(variables).output().unwrap().into()
    }

    fn serve_installer(&self) {
        let installer = format!("mkdir -p ~/.local/bin && ln -s {BINARY} ~/.local/bin/brainstorm");
        let release = format!("releases/download/v{}/install.sh", env!("CARGO_PKG_VERSION"));
        self.reviewers.scratch.script(
            "curl",
            &format!("case $2 in */{release}) echo '{installer}';; *) exit 22;; esac"),
        );
    }
}

#[test]
fn the_github_example_seats_all_three_vendors() {
    let mut job = Job::new(Kind::GitHub);
    let mut context = job.on_a_runner(None);
    context.0.insert("github.event.issue.number".into(), "7".into());
    job.reviewers.scratch.link(BINARY);
    let steps = &example("github.yml")["jobs"]["review"]["steps"];
    assert_contains(&steps[0]["with"]["ref"].to_string(), &["default_branch"]);
    job.assert_three_vendors_reviewed(job.action(&steps[1], &context).0);
}

#[test]
fn the_gitlab_example_reviews_and_keeps_the_other_jobs_in_the_pipeline() {
    let example = example("gitlab.yml");
    let is_for_requests = json!({"if": "$CI_PIPELINE_SOURCE == \"merge_request_event\""});
    assert_eq!(example["workflow"]["rules"][0], is_for_requests);
    for number in ["CI_MERGE_REQUEST_IID", "BRAINSTORM_MR"] {
        let mut job = Job::new(Kind::GitLab);
        let context = job.on_a_runner(None);
        job.serve_installer();
        let review = &example["brainstorm-review"];
        let mut variables = context.variables(&review["variables"]);
        variables.extend(
            context.0.iter().map(|(name, value)| (name.replace("secrets.", ""), value.clone())),
        );
        variables.push((number.into(), "7".into()));
        let lines = ["before_script", "script"]
            .into_iter()
            .flat_map(|part| review[part].as_array().unwrap());
        let script = Vec::from_iter(lines.map(|line| line.as_str().unwrap())).join("\n");
        job.assert_three_vendors_reviewed(job.shell(&script, variables));
        let report = review["artifacts"]["reports"]["codequality"].as_str().unwrap();
        assert_contains(&job.reviewers.scratch.read(report), &[DIVIDES]);
    }
}

#[test]
#[ignore = "needs a real Gitea: run .ci/steps/65-gitea"]
fn the_gitea_example_reviews_on_gitea() {
    let gitea = Arc::new(Gitea::new());
    let mut job = Job::on(Kind::Gitea, gitea.clone());
    let mut context = job.on_a_runner(Some(&gitea.git_url("bot", "owner")));
    context.0.insert("github.event.pull_request.number".into(), gitea.number().to_string());
    context.0.insert("secrets.BRAINSTORM_TOKEN".into(), gitea.token());
    job.serve_installer();
    job.started_by("pull_request_target", "owner");
    let address = format!("{}/api/v1", *gitea::URL);
    job.scratch().unset("GITEA_API_URL").unset("GITEA_REPOSITORY").unset("GITEA_TOKEN");
    job.scratch()
        .env("GITEA_ACTIONS", "true")
        .env("GITHUB_API_URL", address)
        .env("GITHUB_REPOSITORY", gitea.project());
    let review = &example("gitea.yml")["jobs"]["review"];
    let run = |step: &Value| {
        let variables =
            [context.variables(&review["env"]), context.variables(&step["env"])].concat();
        job.shell(step["run"].as_str().unwrap(), variables)
    };
    run(&review["steps"][1]).ok();
    job.assert_three_vendors_reviewed(run(&review["steps"][2]));
}

#[test]
fn the_documented_hook_passes_a_teammate_who_lacks_keys_and_still_stops_a_secret() {
    let guide =
        std::fs::read_to_string(root().join("docs/guides/review-pull-requests.md")).unwrap();
    let hook = guide
        .split("```sh\n")
        .find(|it| it.starts_with("#!/bin/sh"))
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let key = concat!("sk-proj-", "Zq8Xv2Lm9Rt4Yw7Kd3Hs6Bn1Zq8Xv2Lm9Rt4Yw7Kd3Hs6Bn1");
    for (models, text, code, expected) in [
        (json!([]), "x = 1", 0, "No provider is ready"),
        (json!(["openai", "gemini"]), "x = 1", 0, "OPENAI_API_KEY is not set"),
        (json!(["openai", "gemini", "fake:m0"]), "x = 1", 0, "Left out of the panel"),
        (json!(["openai", "gemini", "fake:m1"]), "x = 1 / 0", 1, "Division by zero"),
        (json!([]), &format!("key = '{key}'"), 1, "A secret is being committed"),
    ] {
        let mut reviewers = Reviewers::giving([
            clean(),
            answer(&[finding_at("Division by zero", "high", "a.py", 1)]),
        ]);
        let mut config = json!({"defaults": {"models": models, "min_agreement": 2}});
        if models[2].is_string() {
            config["providers"]["fake"] = reviewers.endpoint.provider(Wire::Chat);
        }
        reviewers.scratch.config(config).link(BINARY);
        reviewers.commit(&[]);
        reviewers.scratch.write("a.py", text);
        reviewers.git(&["add", "a.py"]);
        let output: Output = reviewers
            .scratch
            .program(reviewers.scratch.script("hook", hook))
            .output()
            .unwrap()
            .into();
        assert_eq!(output.code, Some(code), "{models}: {}", output.stderr);
        assert_contains(&output.stdout, &[expected]);
    }
}

fn repository_on(remote: &str) -> Scratch {
    let scratch = Scratch::new(BINARY);
    scratch.link("git").git(&["init", "--quiet"]);
    scratch.git(&["remote", "add", "origin", remote]);
    scratch
}

#[test]
fn the_examples_are_what_setup_writes_for_three_keys() {
    for (remote, file, name, token) in [
        (
            "git@github.com:acme/shop.git",
            ".github/workflows/review.yml",
            "github.yml",
            "brainstorm",
        ),
        (
            "https://gitlab.example.invalid/acme/shop",
            ".gitlab/brainstorm.yml",
            "gitlab.yml",
            "GITLAB_TOKEN",
        ),
        (
            "https://gitea.example.invalid/acme/shop",
            ".gitea/workflows/review.yml",
            "gitea.yml",
            "BRAINSTORM_TOKEN",
        ),
        (
            "https://codeberg.org/acme/shop",
            ".forgejo/workflows/review.yml",
            "gitea.yml",
            "BRAINSTORM_TOKEN",
        ),
    ] {
        let mut scratch = repository_on(remote);
        for (vendor, _) in VENDORS {
            scratch.env(&format!("{vendor}_API_KEY"), "made-up-key-0123456789");
        }
        let secrets =
            ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "BRAINSTORM_STATE_SECRET"];
        assert_contains(
            scratch.run(&["setup", "--ci"]).ok(),
            &[&secrets[..], &[file, token, "replace OWNER"]].concat(),
        );
        let path = root().join("examples/ci").join(name);
        if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
            std::fs::write(&path, scratch.read(file)).unwrap();
        }
        assert_eq!(
            scratch.read(file),
            std::fs::read_to_string(path).unwrap(),
            "INSTA_UPDATE=always rewrites {name}"
        );
        assert!(!scratch.config_path().exists());
    }
}

#[test]
fn setup_names_what_it_cannot_do_and_overwrites_nothing() {
    let mut scratch = repository_on("https://code.example.invalid/acme/shop");
    scratch.provider("local", json!({"baseURL": "http://127.0.0.1:9/v1", "model": "small"}));
    assert_contains(scratch.run(&["setup", "--ci"]).err(), &["which forge", "--ci github"]);
    scratch.write(".gitlab-ci.yml", "test:\n  script: make\n");
    assert_contains(
        scratch.run(&["setup", "--ci"]).err(),
        &["local:small is left out", "--models"],
    );

    scratch.provider("our-lab", json!({"baseURL": "https://lab.example.invalid/v1", "model": "big", "apiKeyEnv": "LAB_KEY"}));
    let setup = ["setup", "--ci", "--releases", "acme/brainstorm", "--models", "our-lab"];
    assert_contains(scratch.run(&setup).ok(), &["LAB_KEY", "OUR_LAB_BASE_URL", "under `include:`"]);
    assert_eq!(scratch.read(".gitlab-ci.yml"), "test:\n  script: make\n");
    let file = ".gitlab/brainstorm.yml";
    assert_lacks(&scratch.read(file), &["OWNER", "lab.example"]);
    scratch.write(file, "mine");
    assert_contains(scratch.run(&setup).err(), &["--force"]);
    assert_eq!(scratch.read(file), "mine");
    let forced = [&setup[..], &["--force"]].concat();
    scratch.run(&forced).ok();
    std::fs::remove_dir_all(scratch.project().join(".gitlab")).unwrap();
    std::os::unix::fs::symlink(scratch.home(), scratch.project().join(".gitlab")).unwrap();
    assert_contains(scratch.run(&forced).err(), &["is a symlink"]);
}

#[test]
fn a_workflow_for_a_teams_own_server_reviews_with_it() {
    let mut job = Job::new(Kind::GitHub);
    let mut entry = job.reviewers.endpoint.provider(Wire::Chat);
    entry["apiKeyEnv"] = "LAB_KEY".into();
    job.scratch().config(json!({"providers": {"our-lab": entry}, "defaults": {"models": ["our-lab:a", "our-lab:b"]}}));
    job.reviewers.scratch.run(&["setup", "--ci", "github"]).ok();
    let workflow = yaml(&job.reviewers.scratch.read(".github/workflows/review.yml"));
    let mut context = job.on_a_runner(None);
    context.0.insert("github.event.pull_request.number".into(), "7".into());
    context.0.insert("secrets.LAB_KEY".into(), "made-up-lab-key-0123".into());
    context
        .0
        .insert("secrets.OUR_LAB_BASE_URL".into(), job.reviewers.endpoint.base_url(Wire::Chat));
    job.reviewers.scratch.link(BINARY);
    let (output, _) = job.action(&workflow["jobs"]["review"]["steps"][1], &context);
    assert_eq!((output.code, job.calls()), (Some(1), 2), "{}", output.stderr);
    assert_eq!(job.reviewers.endpoint.requests()[0].key(), Some("made-up-lab-key-0123"));
}
