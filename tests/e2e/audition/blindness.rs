//! What the reviewers and the judge may not see.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

/// It stands in everything that is later than the commit under review.
const LATER: &str = "hindsight";

/// A reviewer that tries every lookup that could reach past the commit.
fn curious(request: &Request) -> Reply {
    let looks = match request.messages.len() {
        _ if is_for_judge(request) => return answer(request),
        1 => json!([
            {"read": "pager.py"}, {"read": "helper.py"}, {"read": "added.py"}, {"read": "loose.py"},
            {"read": ".git/COMMIT_EDITMSG"}, {"read": "AGENTS.md"}, {"list": ""}, {"list": ".git"},
        ]),
        3 => {
            json!([{"search": "hind"}, {"search": "s.ght", "regex": true}, {"read": "main:pager.py"}])
        }
        _ => return answer(request),
    };
    Reply::text(json!({"look": looks}).to_string())
}

#[test]
fn nothing_from_after_the_commit_reaches_a_reviewer() {
    let stage = Stage::answering(curious);
    let (path, faulty, fixed) = FAULTS[0];
    stage.commit(
        "Start",
        &[("helper.py", "earlier_helper = 1\n"), ("AGENTS.md", "An earlier rule.\n")],
    );
    let commit = stage.commit("Add the pager", &[(path, &source(faulty))]);
    let mended = source(&format!("{fixed}  # {LATER}"));
    let added = format!("{LATER}.py");
    let later = [
        (path, &*mended),
        ("helper.py", LATER),
        ("added.py", LATER),
        (&added, ""),
        ("AGENTS.md", LATER),
    ];
    let fix = stage.commit(&format!("Round up, in {LATER}\n\nFixes: {commit}"), &later);
    stage.git(&["switch", "--create", LATER]);
    stage.git(&["tag", &format!("{LATER}-tag"), &commit]);
    stage.git(&["notes", "add", "--message", LATER, &commit]);
    stage.scratch.write("staged.py", LATER);
    stage.git(&["add", "staged.py"]);
    stage.scratch.write("loose.py", LATER);
    stage.scratch.write("helper.py", format!("{LATER} again"));
    let instructions = format!("Mind the last page, says {LATER}.");
    stage.configure("defaults", json!({"instructions": instructions}));

    let project = || {
        let files =
            stage.scratch.files().into_iter().filter(|it| it.starts_with(stage.scratch.project()));
        std::collections::BTreeMap::from_iter(
            files.map(|it| (it.clone(), std::fs::read(it).unwrap())),
        )
    };
    let before = project();
    assert_eq!(counts(&stage.audition("sharp", &[])), json!([[1, 1, 0, 0]]));
    assert!(project() == before, "the working tree or the repository was changed");

    let reviews = stage.requests(false, 0);
    assert_contains(
        &reviews[2].prompt,
        &[faulty, "earlier_helper", "An earlier rule.", "Add the pager"],
    );
    for request in reviews {
        assert_lacks(&request.body, &[LATER, fixed, &fix[..7]]);
    }
    assert_contains(&stage.requests(true, 0)[0].prompt, &[LATER, fixed, "Round up"]);
}

#[test]
fn the_judge_is_not_told_whose_findings_it_reads() {
    let prompts = |models| {
        let stage = Stage::usual();
        stage.audition(models, &["--judge", "lab:umpire"]);
        let mut prompts =
            Vec::from_iter(stage.requests(true, 0).iter().map(|it| it.prompt.clone()));
        prompts.sort();
        prompts
    };
    let in_order = prompts("sharp noisy");
    assert_eq!(in_order.len(), FAULTS.len());
    assert_lacks(&in_order.concat(), &["sharp", "noisy", "lab:"]);
    assert_eq!(in_order, prompts("noisy sharp"), "the findings' order tells their authors");
}

#[test]
fn a_later_dismissal_does_not_hide_a_block() {
    let stage = Stage::usual();
    let control = stage.git(&["rev-list", "--max-count=1", "HEAD", "--", "price.py"]);
    let review = stage
        .scratch
        .run(&["review", &format!("{control}^!"), "-m", "lab:noisy", "--format", "json"])
        .json();
    stage
        .scratch
        .run(&["dismiss", review["findings"][0]["id"].as_str().unwrap(), "--reason", "Fine."])
        .ok();
    assert_eq!(counts(&stage.audition("noisy", &[])), json!([[0, 3, 2, 2]]));
}

#[test]
fn the_configs_paths_hold_for_the_judge_and_for_commits_that_are_older_than_they() {
    let stage = Stage::empty();
    let (path, faulty, fixed) = FAULTS[0];
    stage.commit("Start", &[("README.md", "A shop.\n")]);
    let commit = stage.commit("Add the pager", &[(path, &source(faulty))]);
    let mended = [(path, &*source(fixed)), ("other.py", "unwanted = 1\n")];
    stage.commit(&format!("Round up\n\nFixes: {commit}"), &mended);
    stage.commit("Add an app", &[("app/main.py", "run()\n")]);
    stage.configure("defaults", json!({"paths": [path, "app"]}));

    assert_eq!(stage.audition("sharp", &[])["models"][0]["caught"], 1);
    assert_lacks(&stage.requests(true, 0)[0].prompt, &["unwanted"]);
    stage.configure("defaults", json!({"paths": [path, "ap"]}));
    assert_contains(stage.run(&["--yes", "-m", "lab:sharp"]).err(), &["`paths` names `ap`"]);
}
