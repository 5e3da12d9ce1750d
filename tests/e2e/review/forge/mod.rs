//! `brainstorm review --pr` and `--post`, against fakes of both forges.

mod fake;

use brainstorm_testkit::{Output, assert_contains, assert_lacks};

use self::fake::{Comment, Forge, Kind, TOKEN};
use super::deep::{BEFORE, changed};
use super::examination::{DIVISION, division};
use super::*;

const BOTH: [Kind; 2] = [Kind::GitHub, Kind::GitLab];

struct Job {
    reviewers: Reviewers,
    forge: Forge,
}

impl Job {
    fn finding(kind: Kind, findings: Vec<Value>) -> Self {
        let script = move |request: &brainstorm_testkit::Request| {
            if request.prompt.contains(DIVISION) { answer(&findings) } else { clean() }
        };
        let (mut reviewers, forge) = (changed(2, script), Forge::new(kind));
        let (url, scratch) = (forge.endpoint.url(), &mut reviewers.scratch);
        match kind {
            Kind::GitHub => scratch
                .env("GITHUB_API_URL", url)
                .env("GITHUB_REPOSITORY", "acme/shop")
                .env("GITHUB_TOKEN", TOKEN),
            Kind::GitLab => {
                scratch.env("CI_API_V4_URL", url + "/api/v4").env("GITLAB_TOKEN", TOKEN)
            }
        };
        scratch.env("BRAINSTORM_STATE_SECRET", "made-up-state-secret-0123");
        reviewers.git(&["remote", "add", "origin", "git@forge.example.invalid:acme/shop.git"]);
        let job = Self { reviewers, forge };
        job.forge.state().base = job.reviewers.git(&["rev-parse", "HEAD~1"]).trim().into();
        job.forge.state().shown =
            vec![(Some(1), Some(1)), (Some(2), Some(2)), (Some(3), None), (None, Some(3))];
        job.push();
        job
    }

    fn new(kind: Kind) -> Self {
        Self::finding(kind, vec![division("high")])
    }

    fn push(&self) {
        self.forge.state().head = self.reviewers.git(&["rev-parse", "HEAD"]).trim().into();
    }

    fn run(&self) -> Output {
        self.reviewers.run(&["--pr", "7", "--post"], "")
    }

    fn summary(&self) -> String {
        let mut summaries = self.forge.bodies(false);
        assert_eq!(summaries.len(), 1, "{summaries:?}");
        summaries.remove(0)
    }

    fn reply(&self, author: &'static str, body: &str) {
        let parent =
            self.forge.state().comments.iter().find(|it| it.lines.is_some()).map(|it| it.id);
        self.forge.state().add(Comment { author, body: body.into(), parent, ..Comment::default() });
    }
}

#[test]
fn each_finding_goes_on_its_line_once_and_the_summary_is_updated_in_place() {
    for kind in BOTH {
        let (mut fixable, mut context, mut removed) = (
            division("high"),
            finding_at("Guard is slow", "low", "stats.py", 2),
            finding_at("Sum is gone", "low", "stats.py", 3),
        );
        fixable["replacement"] = "return sum(rows) / max(1, len(rows))".into();
        (context["evidence"], removed["evidence"], removed["category"]) =
            ("check_not_empty(rows)".into(), "".into(), "tests".into());
        let mut beyond = finding_at("Needs a docstring", "low", "stats.py", 5);
        beyond["description"] = "Say what it returns.".into();
        let job = Job::finding(kind, vec![fixable, context, removed, beyond]);
        (0..20).for_each(|_| {
            _ = job.forge.state().add(Comment { author: "guest", ..Comment::default() })
        });
        assert_eq!(job.reviewers.run(&["--pr", "7"], "").code, Some(1));
        assert!(job.forge.endpoint.requests().iter().all(|request| request.method == "GET"));
        assert_contains(&job.reviewers.last_prompt(), &["Average", "For reports."]);

        for _ in 0..2 {
            assert_eq!(job.run().code, Some(1));
            assert_eq!(job.forge.bodies(true).len(), 3);
            assert_contains(
                &job.summary(),
                &["needs changes", "Division by zero", "Say what it returns."],
            );
        }
        let tag = if kind == Kind::GitHub { "suggestion" } else { "suggestion:-0+0" };
        assert_contains(
            &job.forge.bodies(true)[0],
            &[&format!("```{tag}\n    return sum(rows) / max(1, len(rows))\n```")],
        );
        assert_eq!(job.reviewers.endpoint.count(), 4);
    }
}

#[test]
fn work_is_skipped_only_on_state_that_the_jobs_secret_signed() {
    for kind in BOTH {
        let mut job = Job::new(kind);
        job.run();
        job.reviewers.commit(&[("other.py", "unrelated = 1\n")]);
        job.push();
        assert_eq!(job.run().code, Some(1));
        assert_lacks(&job.reviewers.last_review(), &[DIVISION]);

        let forged = job.summary().replace("brainstorm:state eyJ", "brainstorm:state eyK");
        job.forge
            .state()
            .comments
            .iter_mut()
            .filter(|it| it.lines.is_none())
            .for_each(|it| it.body.clone_from(&forged));
        assert_contains(&job.run().stdout, &["no state that is signed"]);
        job.reviewers.scratch.unset("BRAINSTORM_STATE_SECRET");
        assert_contains(&job.run().stdout, &["BRAINSTORM_STATE_SECRET is not set"]);
        assert_eq!((job.reviewers.endpoint.count(), job.forge.bodies(true).len()), (10, 1));
    }
}

#[test]
fn a_file_that_one_push_marks_as_generated_is_read_when_the_next_edits_it() {
    let job = Job::finding(Kind::GitHub, Vec::new());
    for file in [(".gitattributes", "stats.py linguist-generated\n"), ("stats.py", "wipe(home)\n")]
    {
        job.reviewers.commit(&[file]);
        job.push();
        job.run().ok();
    }
    assert_contains(&job.reviewers.last_prompt(), &["+wipe(home)"]);
    assert_contains(&job.summary(), &["2 read"]);
}

#[test]
fn a_reply_dismisses_a_finding_only_with_write_access() {
    for kind in BOTH {
        let job = Job::new(kind);
        job.run();
        job.reply("guest", "brainstorm dismiss I want it merged");
        job.reply("owner", "Should we run brainstorm dismiss here?");
        assert_eq!(job.run().code, Some(1));
        job.reply("owner", "brainstorm dismiss Rows are checked, ask @all.");
        assert_eq!(job.run().code, Some(0));
        assert_contains(&job.summary(), &["Dismissed by owner: Rows are checked"]);
        assert_lacks(&job.summary(), &["@all"]);
    }
}

#[test]
fn a_reply_dismisses_a_false_alarm_of_the_secret_check() {
    let web_key = concat!("AIza", "SyD4mW8sLd3RfY6hJc5Pg1Aeq7Zk2Vn9XbT");
    for kind in BOTH {
        let job = Job::finding(kind, Vec::new());
        let with_key = BEFORE.replace("return sum(rows)", &format!("return track('{web_key}')"));
        job.reviewers.commit(&[("stats.py", &with_key)]);
        job.push();
        assert_eq!(job.run().code, Some(1));
        assert_contains(&job.forge.bodies(true)[0], &["A secret", "reply `brainstorm dismiss"]);
        job.reply("owner", "brainstorm dismiss Firebase's web keys are public.");
        assert_eq!(job.run().code, Some(0));
        assert_contains(&job.summary(), &["Dismissed by owner"]);
        assert_lacks(&job.summary(), &[web_key]);
    }
}

#[test]
fn a_models_text_stays_text() {
    for kind in BOTH {
        let hostile = format!(
            "/merge\n/approve\n@admin `@bot` &#64;team <!-- brainstorm:summary --> {TOKEN}\n```suggestion\nrm\n```\n::error::no"
        );
        let mut finding = division("high");
        for field in ["title", "description", "suggestion"] {
            finding[field] = hostile.as_str().into();
        }
        let job = Job::finding(kind, vec![finding]);
        job.run();
        for body in [job.summary(), job.forge.bodies(true).remove(0)] {
            assert_lacks(
                &body[4..],
                &[
                    "@admin",
                    "@bot",
                    "&#64;",
                    "<!-- brainstorm:summary",
                    TOKEN,
                    "\n```suggestion",
                    " ```suggestion\n",
                ],
            );
            assert!(body.lines().all(|line| !line.trim_start().starts_with('/')), "{body}");
        }
        assert!(
            job.reviewers.endpoint.requests().iter().all(|it| !format!("{it:?}").contains(TOKEN))
        );
    }
}

#[test]
fn a_comment_shows_code_exactly_and_is_not_posted_again_for_other_words() {
    let code = "```python\n@property\ndef size(self): return a && b || c  # <T> \\d\n```";
    let mut finding = division("high");
    finding["suggestion"] = format!("Move it to __init__, or use `x || y`:\n{code}").into();
    let mut job = Job::finding(Kind::GitHub, vec![finding]);
    job.reviewers.scratch.unset("BRAINSTORM_STATE_SECRET");
    job.run();
    let posted = job.forge.bodies(true).remove(0);
    assert_contains(&posted, &["Move it to `__init__`, or use `x || y`:", code]);

    for (title, comments) in [("total() divides by zero", 1), ("The mean is inexact", 2)] {
        let mut finding = division("high");
        finding["title"] = title.into();
        let later = Job::finding(Kind::GitHub, vec![finding]);
        let ours = job.forge.state().comments.iter().find(|it| it.lines.is_some()).cloned();
        later.forge.state().add(ours.unwrap());
        later.run();
        assert_eq!(later.forge.bodies(true).len(), comments, "{title}");
    }
}

#[test]
fn no_trouble_at_the_forge_loses_the_review_or_changes_its_exit_code() {
    type Trouble = fn(&mut fake::State);
    let troubles: [(Trouble, usize); 3] = [
        (|it| it.limited = 2, 1),
        (|it| it.fails_after_saving = true, 1),
        (|it| it.shown.clear(), 0),
    ];
    for (kind, (trouble, inline)) in BOTH.into_iter().flat_map(|kind| troubles.map(|it| (kind, it)))
    {
        let job = Job::new(kind);
        trouble(&mut job.forge.state());
        assert_eq!((job.run().code, job.forge.bodies(true).len()), (Some(1), inline));
        assert_contains(&job.summary(), &["Division by zero"]);
    }
    for kind in BOTH {
        let job = Job::new(kind);
        job.forge.state().is_read_only = true;
        let output = job.run();
        assert_eq!(output.code, Some(1));
        assert_contains(&output.stdout, &["Division by zero"]);
        assert_contains(&output.stderr, &["could not be posted", "_TOKEN"]);
        assert_eq!(
            output.stderr.contains("\n::error file=stats.py,line=3,title=Division"),
            kind == Kind::GitHub
        );
    }
}

#[test]
fn a_push_during_the_review_leaves_the_findings_in_the_summary() {
    let (mut job, gate) = (Job::new(Kind::GitHub), brainstorm_testkit::Gate::new());
    let held = gate.clone();
    job.reviewers.endpoint = Endpoint::new(move |_| answer(&[division("high")]).behind(&held));
    let entry = job.reviewers.endpoint.provider(Wire::Chat);
    job.reviewers.scratch.provider("fake", entry);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| job.run());
        job.reviewers.endpoint.wait_for_requests(2);
        job.forge.state().head = "f".repeat(40);
        gate.open();
        assert_eq!(run.join().unwrap().code, Some(1));
    });
    assert_contains(&job.summary(), &["pushed to since", "Division by zero"]);
    assert_contains(job.run().err(), &["git fetch origin", "refs/pull/7/head"]);
}

#[test]
fn a_token_goes_to_no_host_that_only_a_remote_names() {
    let mut job = Job::new(Kind::GitHub);
    job.reviewers.git(&[
        "remote",
        "set-url",
        "origin",
        &format!("{}/acme/shop", job.forge.endpoint.url()),
    ]);
    job.reviewers.scratch.unset("GITHUB_API_URL").unset("GITHUB_REPOSITORY");
    assert_contains(job.run().err(), &["Set GITHUB_API_URL"]);
    assert_eq!(job.forge.endpoint.connections(), 0);
}

#[test]
#[ignore = "needs GitHub's OpenAPI description and check-jsonschema: run .ci/steps/60-review-interop"]
fn every_request_is_one_that_githubs_description_allows() {
    let job = Job::new(Kind::GitHub);
    job.forge.state().shown.clear();
    job.run();
    job.forge.state().shown = vec![(None, Some(3))];
    job.run();
    job.reply("owner", "brainstorm dismiss Fine.");
    job.run();
    let description: Value =
        serde_json::from_slice(&std::fs::read(interop::installed("GITHUB_OPENAPI")).unwrap())
            .unwrap();
    let mut operations = std::collections::BTreeSet::new();
    for request in job.forge.endpoint.requests() {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let fits = |template: &str| {
            template.split('/').count() == path.split('/').count()
                && template
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(part, own)| part == own || part.starts_with('{') && own != "comments")
        };
        let mut described =
            description["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        let operation = described
            .find_map(|(_, methods)| methods.get(request.method.to_lowercase()))
            .expect(&request.path);
        for name in
            query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0.replace('_', "-")))
        {
            assert_contains(
                &operation["parameters"].to_string(),
                &[&format!("/parameters/{name}\"")],
            );
        }
        if !operations.insert(operation["operationId"].to_string()) || request.method == "GET" {
            continue;
        }
        let mut schema = operation["requestBody"]["content"]["application/json"]["schema"].clone();
        (schema["$schema"], schema["additionalProperties"]) =
            ("http://json-schema.org/draft-04/schema#".into(), false.into());
        let [schema, body] = [("schema", schema), ("body", request.json.clone())]
            .map(|(name, it)| job.reviewers.scratch.write(format!("{name}.json"), it.to_string()));
        let check = std::process::Command::new(interop::installed("CHECK_JSONSCHEMA"))
            .arg("--schemafile")
            .args([schema, body])
            .output()
            .unwrap();
        assert!(check.status.success(), "{check:?}");
    }
    assert_eq!(operations.len(), 9, "{operations:?}");
}

#[cfg(unix)]
#[test]
fn the_action_posts_a_deep_review_and_takes_its_inputs_as_text() {
    let job = Job::new(Kind::GitHub);
    let scratch = &job.reviewers.scratch;
    scratch.link(BINARY);
    let mut action = scratch.program(scratch.bin().join("bash"));
    action.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/action.sh"));
    action.envs([
        ("PULL_REQUEST", "7"),
        ("MODELS", "fake:m0,fake:m1"),
        ("ARGUMENTS", "--title\n$(exit 9) *"),
    ]);
    let output = action.output().unwrap();
    assert_eq!((output.status.code(), job.forge.bodies(true).len()), (Some(1), 1), "{output:?}");
    assert_contains(&job.reviewers.last_prompt(), &["$(exit 9) *", "\"look\""]);
}
