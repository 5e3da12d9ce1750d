//! The summary and the status always describe the newest commit, and no blocker is forgotten.

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{assert_contains, assert_lacks, wait_until};

use super::super::examination::DIVISION;
use super::front::{Fault, is_write, outage};
use super::*;

on_each_forge!(
    a_commit_is_shown_as_being_reviewed_and_then_with_its_verdict,
    a_push_that_is_not_reviewed_says_why_and_keeps_the_blockers,
    work_is_skipped_only_on_state_that_the_jobs_secret_signed,
    a_blocker_outlives_any_loss_of_the_state,
    comments_that_cannot_be_read_approve_nothing,
    a_job_that_fails_leaves_the_same_commits_verdict,
    an_older_job_leaves_the_newer_commits_result,
    an_older_jobs_late_write_is_repaired,
    a_push_during_the_review_is_not_given_the_old_verdict,
    two_jobs_on_one_commit_keep_each_others_blockers,
    a_fork_that_is_pushed_to_during_its_review_must_be_asked_for_again,
    a_job_for_the_old_target_sets_no_status,
    a_reply_is_not_asked_again_because_another_job_posted_meanwhile,
    the_clone_is_told_what_to_fetch_and_from_where,
);

impl Job {
    /// Runs a job whose models answer only after `meanwhile`.
    fn run_around(&self, meanwhile: impl FnOnce()) -> Output {
        let (gate, calls) = (Gate::new(), self.calls());
        self.script.lock().unwrap().gate = Some(gate.clone());
        std::thread::scope(|scope| {
            let run = scope.spawn(|| self.run());
            self.reviewers.endpoint.wait_for_requests(calls + 3);
            // The third answer may still be in the making.
            wait_until("three answers to be held", || self.reviewers.endpoint.in_flight() == 3);
            self.script.lock().unwrap().gate = None;
            meanwhile();
            gate.open();
            run.join().unwrap()
        })
    }
}

fn a_commit_is_shown_as_being_reviewed_and_then_with_its_verdict(kind: Kind) {
    let job = Job::reviewed(kind);
    job.push_fix();
    let output = job.run_around(|| {
        job.assert_says("being reviewed", "pending");
        assert_contains(&job.summary(), &["Still open", DIVIDES]);
    });
    assert_eq!(output.code, Some(0));
    job.assert_says("approved", "success");
}

fn a_push_that_is_not_reviewed_says_why_and_keeps_the_blockers(kind: Kind) {
    let job = Job::new(kind);
    job.find(&[]);
    job.run_expecting(0);
    job.push(&[("big.py", &"size = 1\n".repeat(400))]);
    assert_eq!(job.run_with(&["--post", "--max-diff-kb", "1"]).code, Some(2));
    job.assert_says("not reviewed", "error");
    assert_contains(&job.summary(), &["--max-diff-kb"]);
    assert_lacks(&job.summary(), &["approve"]);

    job.find(&[division("high")]);
    job.run_expecting(1);
    job.find(&[]);
    job.push(&[("big.py", &"size = 2\n".repeat(400))]);
    job.run_with(&["--post", "--max-diff-kb", "1"]);
    job.run_expecting(1);

    job.reply("owner", "brainstorm dismiss It is checked.");
    job.script.lock().unwrap().is_down = true;
    job.push(&[("big.py", "size = 3\n")]);
    job.run_expecting(2);
    job.assert_says("not reviewed in full", "error");
    assert_contains(&job.summary(), &["fake:m0 failed"]);
}

#[test]
fn a_change_with_no_paths_passes_only_where_that_is_allowed() {
    let job = Job::new(Kind::GitHub);
    job.push(&[("stats.py", BEFORE)]);
    job.run_expecting(2);
    job.assert_says("not reviewed", "error");
    job.run_with(&["--post", "--allow-empty"]).ok();
    job.assert_says("nothing to review", "success");
}

fn work_is_skipped_only_on_state_that_the_jobs_secret_signed(kind: Kind) {
    let mut job = Job::reviewed(kind);
    job.push(&[("other.py", "unrelated = 1\n")]);
    job.run_expecting(1);
    assert_lacks(&job.reviewers.last_review(), &[DIVISION]);

    let summary = job.posted("summary").remove(0);
    job.server.rewrite(&summary, Some(&summary.body.replace("state eyJ", "state eyK")));
    assert_contains(&job.run_expecting(1).stdout, &["is not signed with this job's secret"]);
    assert_contains(&job.reviewers.last_review(), &[DIVISION]);
    job.scratch().unset("BRAINSTORM_STATE_SECRET");
    assert_contains(&job.run_expecting(1).stdout, &["BRAINSTORM_STATE_SECRET is not set"]);
    assert_eq!(job.threads().len(), 1);
}

#[test]
fn a_file_that_one_push_marks_as_generated_is_read_when_the_next_edits_it() {
    let job = Job::new(Kind::GitHub);
    job.find(&[]);
    for file in [(".gitattributes", "stats.py linguist-generated\n"), ("stats.py", "wipe(home)\n")]
    {
        job.push(&[file]);
        job.run_expecting(0);
    }
    assert_contains(&job.reviewers.last_prompt(), &["+wipe(home)"]);
    assert_contains(&job.summary(), &["2 read"]);
}

/// The reviewers overlook the blocker from the second review on.
fn a_blocker_outlives_any_loss_of_the_state(kind: Kind) {
    type Loss = fn(&mut Job, &Posted);
    let losses: [Loss; 5] = [
        |job, _| _ = job.scratch().unset("BRAINSTORM_STATE_SECRET"),
        |job, _| _ = job.scratch().env("BRAINSTORM_STATE_SECRET", "another-made-up-secret-0123"),
        |job, _| job.server.rewrite(&job.posted("summary")[0], None),
        |job, approval| job.server.rewrite(&job.posted("summary")[0], Some(&approval.body)),
        |job, _| {
            job.server.rewrite(&job.threads()[0], None);
            job.scratch().unset("BRAINSTORM_STATE_SECRET");
        },
    ];
    for (number, lose) in losses.into_iter().enumerate() {
        let mut job = Job::new(kind);
        job.find(&[]);
        job.run_expecting(0);
        let approval = job.posted("summary").remove(0);
        job.find(&[division("high")]);
        job.push(&[("other.py", "unrelated = 1\n")]);
        job.run_expecting(1);

        lose(&mut job, &approval);
        job.find(&[]);
        job.push(&[("other.py", "unrelated = 2\n")]);
        assert_eq!(job.run().code, Some(1), "loss {number}");
        assert_contains(&job.reviewers.last_prompt(), &["from_earlier_review", DIVIDES]);
        job.push_fix();
        for _ in 0..2 {
            assert_eq!(job.run().code, Some(0), "loss {number}");
        }
        assert_contains(&job.threads()[0].body, &["Fixed in"]);
        assert_eq!(job.threads().len(), 1);
    }
}

fn comments_that_cannot_be_read_approve_nothing(kind: Kind) {
    let job = Job::reviewed(kind);
    job.push(&[("other.py", "unrelated = 1\n")]);
    let lists = |it: &Request| {
        !is_write(it) && ["/comments", "/discussions"].iter().any(|end| it.path.contains(end))
    };
    let calls = job.calls();
    job.front.refuse(usize::MAX, lists, outage());
    assert_contains(job.run().err(), &["which hold its open blocking findings"]);
    assert_eq!(job.server.status(&job.head()).as_deref(), Some(kind.spelling_of("error")));
    assert_eq!(job.calls(), calls);
    job.front.refuse(1, lists, outage());
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
}

fn a_job_that_fails_leaves_the_same_commits_verdict(kind: Kind) {
    let job = Job::reviewed(kind);
    assert_contains(job.run_with(&["--post", "--min-agreement", "9"]).err(), &["min_agreement"]);
    job.assert_says("needs changes", "failure");
}

fn an_older_job_leaves_the_newer_commits_result(kind: Kind) {
    let job = Job::new(kind);
    job.find(&[]);
    let old = job.head();
    job.run_around(|| {
        job.find(&[division("high")]);
        job.push(&[("other.py", "unrelated = 1\n")]);
        job.run_expecting(1);
    });
    job.assert_says("needs changes", "failure");
    assert_eq!(job.server.status(&old).as_deref(), Some("success"));
}

fn an_older_jobs_late_write_is_repaired(kind: Kind) {
    let job = Job::new(kind);
    job.find(&[]);
    let (gate, held) = (Gate::new(), Arc::new(Mutex::new(None)));
    let (waiting, store) = (gate.clone(), held.clone());
    job.front.fail(move |request| {
        let is_verdict =
            request.body.contains("review: approved") && store.lock().unwrap().is_none();
        is_verdict.then(|| {
            *store.lock().unwrap() = Some(request.clone());
            Fault::Before(Reply::json(200, json!({})).behind(&waiting))
        })
    });
    std::thread::scope(|scope| {
        scope.spawn(|| job.run());
        wait_until("the older job's verdict", || held.lock().unwrap().is_some());
        job.find(&[division("high")]);
        job.push(&[("other.py", "unrelated = 1\n")]);
        job.run_expecting(1);
        job.find(&[]);
        job.server.answer(held.lock().unwrap().as_ref().unwrap());
        gate.open();
    });
    job.assert_says("needs changes", "failure");
    assert_eq!(job.threads().len(), 1);
}

fn a_push_during_the_review_is_not_given_the_old_verdict(kind: Kind) {
    let mut job = Job::new(kind);
    let output = job.run_around(|| job.push(&[("other.py", "unrelated = 1\n")]));
    assert_eq!(output.code, Some(1));
    assert_contains(&job.summary(), &["not reviewed", &job.head()[..10], "pushed to or", DIVIDES]);
    assert_eq!((job.server.status(&job.head()), job.threads().len()), (None, 0));
    // The push's own job was waiting, and a comment's job has taken its place.
    job.find(&[]);
    if kind != Kind::GitLab {
        job.started_by("issue_comment", "owner");
    }
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
    assert_eq!(job.threads().len(), 1);
}

fn a_fork_that_is_pushed_to_during_its_review_must_be_asked_for_again(kind: Kind) {
    let mut job = Job::new(kind);
    job.server.fork(&job.reviewers.scratch);
    job.server.say("owner", None, "brainstorm review");
    job.started_by("pull_request_target", "guest");
    job.run_around(|| job.push_fix());
    assert_contains(&job.answers()[0], &["needs a new comment"]);
    job.run_expecting(2);
    assert_eq!(job.calls(), 3);

    // Where jobs don't take turns, the push's job starts during the review.
    job.server.say("owner", None, "brainstorm review");
    job.run_around(|| {
        job.push(&[("other.py", "unrelated = 1\n")]);
        assert_contains(job.run().err(), &["until a maintainer asks"]);
    });
}

fn a_job_for_the_old_target_sets_no_status(kind: Kind) {
    let job = Job::new(kind);
    job.find(&[]);
    job.run_around(|| {
        job.server.retarget();
        job.find(&[division("high")]);
        job.run_expecting(1);
    });
    job.assert_says("needs changes", "failure");
}

fn a_reply_is_not_asked_again_because_another_job_posted_meanwhile(kind: Kind) {
    let job = Job::reviewed(kind);
    job.refute(DIVIDES, GUARD, "The guard raises first.");
    job.reply("owner", "The line above checks it.");
    let reply = job.server.comments().pop().unwrap();
    let output = job.run_around(|| {
        // The other job read the page before there was a reply.
        job.server.rewrite(&reply, Some(" "));
        job.run_expecting(1);
        job.server.rewrite(&reply, Some(&reply.body));
    });
    assert_eq!((output.code, job.calls(), job.answers().len()), (Some(0), 6, 1));
    assert_contains(&job.reviewers.last_prompt(), &["<description>"]);
}

#[test]
fn a_comments_job_that_cannot_read_the_page_leaves_the_status() {
    let mut job = Job::reviewed(Kind::GitHub);
    job.started_by("issue_comment", "guest");
    job.front.refuse(usize::MAX, |it| it.path.contains("/comments"), outage());
    job.run_expecting(2);
    job.assert_says("needs changes", "failure");
}

fn two_jobs_on_one_commit_keep_each_others_blockers(kind: Kind) {
    for has_secret in [true, false] {
        let mut job = Job::new(kind);
        if !has_secret {
            job.scratch().unset("BRAINSTORM_STATE_SECRET");
        }
        job.run_around(|| {
            job.find(&[slow_guard()]);
            job.run_expecting(1);
        });
        assert_contains(&job.summary(), &["2 findings block"]);
        assert_eq!(job.threads().len(), 2);
    }
}

fn the_clone_is_told_what_to_fetch_and_from_where(kind: Kind) {
    let job = Job::new(kind);
    let head = job.head();
    job.reviewers.git(&["remote", "set-url", "origin", "git@forge.example.invalid:guest/copy.git"]);
    let upstream = format!("git@forge.example.invalid:{}.git", job.server.project());
    job.reviewers.git(&["remote", "add", "upstream", &upstream]);
    job.reviewers.git(&["switch", "--quiet", "main"]);
    std::fs::remove_file(
        job.reviewers.scratch.project().join(".git/objects").join(&head[..2]).join(&head[2..]),
    )
    .unwrap();
    assert_contains(
        job.run().err(),
        &["git fetch upstream", &format!("/{}/head", job.server.number())],
    );
    assert_contains(&job.summary(), &["not reviewed", "lacks the commits"]);
}
