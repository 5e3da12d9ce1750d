//! One request from its first review to its approval.

use std::sync::Arc;

use brainstorm_testkit::assert_contains;

use super::gitea::{self, Gitea};
use super::*;

fn story(job: &Job) {
    let mut empty = division("high");
    empty["category"] = "correctness".into();
    empty["description"] = "With no rows, `len(rows)` is 0 and the report crashes.".into();
    empty["suggestion"] = "Divide by at least 1.".into();
    empty["replacement"] = FIX.into();
    let mut slow = slow_guard();
    slow["description"] =
        "`check_not_empty` counts all rows before the sum reads them again.".into();
    slow["suggestion"] = "Look at the first row only.".into();
    job.find(&[empty, slow]);
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
    job.find(&[]);
    let thread = |title| job.threads().into_iter().find(|it| it.body.contains(title)).unwrap();

    let reason =
        "No. `check_not_empty` only logs a warning, so an empty list reaches the division.";
    job.script
        .lock()
        .unwrap()
        .rulings
        .push((DIVIDES, json!({"ruling": "upheld", "reason": reason})));
    job.server.say("owner", Some(&thread(DIVIDES)), "Doesn't the line above rule this out?");
    job.run_expecting(1);
    assert_contains(&job.answers()[0], &["The finding stands", reason]);

    job.server.say(
        "owner",
        Some(&thread("Guard")),
        "brainstorm dismiss A report has 50 rows at most.",
    );
    job.run_expecting(1);
    assert_contains(&job.summary(), &["1 finding blocks", "Dismissed by owner"]);
    look_at_page(job, "needs changes", &["Dismissed by owner", "Each model", "Who found it"]);

    job.push_fix();
    job.run_expecting(0);
    assert_contains(&thread(DIVIDES).body, &["Fixed in"]);

    job.reviewers.git(&["reset", "--soft", "main"]);
    job.reviewers.git(&["commit", "--message", "Average the rows"]);
    job.server.push(&job.reviewers.scratch);
    assert_contains(&job.run_expecting(0).stdout, &["as after a rebase"]);
    job.assert_says("approved", "success");
    assert_contains(&job.summary(), &["Fixed in", "Dismissed by owner"]);
    assert_eq!((job.threads().len(), job.answers().len()), (2, 2));
    look_at_page(job, "approved with warnings", &["Fixed in"]);
}

/// With `PAGE_PICTURES` set to a folder, a picture of the page is saved there.
fn look_at_page(job: &Job, verdict: &str, texts: &[&str]) {
    if job.kind != Kind::Gitea {
        return;
    }
    let url = format!("{}/{}/pulls/{}", *gitea::URL, job.server.project(), job.server.number());
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = crate::html::chromium(profile.path());
    if let Ok(folder) = std::env::var("PAGE_PICTURES") {
        chromium.args([
            &format!("--screenshot={folder}/{verdict}.png"),
            "--window-size=1200,2400",
            "--hide-scrollbars",
        ]);
    }
    let page = String::from_utf8(chromium.arg(url).output().unwrap().stdout).unwrap();
    assert_contains(
        &page,
        &[&format!("brainstorm review: {verdict}</h2>"), "<details><summary>How it was reviewed"],
    );
    assert_contains(&page, texts);
}

#[test]
fn a_request_goes_from_its_first_review_to_its_approval() {
    for kind in [Kind::GitHub, Kind::GitLab] {
        story(&Job::new(kind));
    }
}

#[test]
#[ignore = "needs a real Gitea and Chromium: run .ci/steps/65-gitea"]
fn a_request_goes_from_its_first_review_to_its_approval_on_gitea() {
    let mut job = Job::on(Kind::Gitea, Arc::new(Gitea::named("shop")));
    job.scratch().env("GITEA_API_URL", format!("{}/api/v1", *gitea::URL));
    story(&job);
}
