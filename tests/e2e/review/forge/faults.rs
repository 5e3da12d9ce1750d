//! A forge that is busy, moved or down. Nothing is lost, and nothing is posted twice.

use std::sync::Arc;

use brainstorm_testkit::assert_contains;

use super::front::{Fault, is_write, outage, refusal};
use super::gitea::Gitea;
use super::*;

on_each_forge!(
    a_busy_forge_is_waited_for,
    whichever_request_of_a_first_review_fails_the_next_run_ends_right,
    whichever_request_of_a_later_run_fails_the_next_run_ends_right,
    what_two_jobs_posted_at_once_is_kept_once,
);

fn a_busy_forge_is_waited_for(kind: Kind) {
    type Trouble = (usize, fn(&Request) -> bool, Reply);
    let limited =
        refusal(403, "You have exceeded a secondary rate limit").header("retry-after", "0");
    let troubles: [Trouble; 4] = [
        (2, is_write, refusal(503, "Unavailable")),
        (3, is_write, limited),
        (2, is_write, refusal(429, "Slow down").header("retry-after", "0")),
        (2, |it| it.path.ends_with("/user"), outage()),
    ];
    for (times, is_hit, reply) in troubles {
        let job = Job::new(kind);
        for _ in 0..2 {
            job.front.refuse(times, is_hit, reply.clone());
            assert_contains(&job.run_expecting(1).stderr, &["Posted the review."]);
            job.assert_says("needs changes", "failure");
            assert_eq!(job.threads().len(), 1);
        }
    }
}

/// Fails each request of a run in turn. A write fails once before it takes effect and once after.
/// The seed decides whether the forge then recovers, or stays down as if the job had been killed.
fn fail_each_request(prepare: impl Fn() -> Job, check: impl Fn(&Job)) {
    let job = prepare();
    let before = job.front.endpoint.count();
    job.run();
    check(&job);
    let requests = job.front.endpoint.requests().split_off(before);
    let mut random = fastrand::Rng::with_seed(1);
    // A case on the real forge takes seconds, so the seed picks some of them there.
    let share = if job.kind == Kind::Gitea { 0.15 } else { 1.0 };
    for (place, request) in requests.iter().enumerate() {
        for takes_effect in [false, true].into_iter().filter(|it| !it || is_write(request)) {
            if random.f32() >= share {
                continue;
            }
            let stays_down = random.bool();
            let reply = if stays_down || random.bool() { outage() } else { Reply::cut() };
            println!("{place}: {} {}, {takes_effect}, {stays_down}", request.method, request.path);
            let job = prepare();
            let failing = job.front.endpoint.count() + place;
            job.front.fail(move |request| match request.index {
                index if index == failing && takes_effect => Some(Fault::After(reply.clone())),
                index if index == failing || index > failing && stays_down => {
                    Some(Fault::Before(reply.clone()))
                }
                _ => None,
            });
            assert_ne!(job.run().code, Some(0));
            assert_ne!(job.server.status(&job.head()).as_deref(), Some("success"));
            if !stays_down {
                check(&job);
            }
            job.front.mend();
            job.run_expecting(1);
            check(&job);
            assert!(
                job.front.endpoint.requests().iter().all(|it| it.method != "DELETE"),
                "a copy was posted"
            );
        }
    }
}

fn whichever_request_of_a_first_review_fails_the_next_run_ends_right(kind: Kind) {
    let prepare = || {
        let job = Job::new(kind);
        job.find(&[division("high"), slow_guard()]);
        job
    };
    fail_each_request(prepare, |job| {
        job.assert_says("needs changes", "failure");
        assert_eq!(job.threads().len(), 2);
    });
}

/// The run finds one blocker fixed, withdraws one after a reply, makes a new one and answers a command.
fn whichever_request_of_a_later_run_fails_the_next_run_ends_right(kind: Kind) {
    let prepare = || {
        let job = Job::new(kind);
        job.find(&[division("high"), slow_guard()]);
        job.run_expecting(1);
        let guard = job.threads().into_iter().find(|it| it.body.contains("Guard"));
        job.server.say("owner", guard.as_ref(), "It stops at the first row.");
        job.server.say("owner", None, "brainstorm review");
        let mut misnamed = finding_at("Name hides the mean", "high", "stats.py", 1);
        misnamed["evidence"] = "def total(rows):".into();
        job.find(&[misnamed]);
        job.push_fix();
        job.script.lock().unwrap().yields_to_replies = true;
        job
    };
    fail_each_request(prepare, |job| {
        job.assert_says("needs changes", "failure");
        assert_contains(&job.summary(), &["1 finding blocks"]);
        let threads = job.threads();
        for (title, mark) in
            [(DIVIDES, "Fixed in"), ("Guard", "Withdrawn"), ("Name hides", "blocks the merge")]
        {
            assert_contains(
                &threads.iter().find(|it| it.body.contains(title)).unwrap().body,
                &[mark],
            );
        }
        assert_eq!((threads.len(), job.answers().len()), (3, 2));
    });
}

fn what_two_jobs_posted_at_once_is_kept_once(kind: Kind) {
    let job = Job::new(kind);
    let server = job.server.clone();
    job.front.fail(move |request| {
        if request.method == "POST" && request.body.contains("<!-- brainstorm:") {
            server.answer(request);
        }
        None
    });
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
    assert_eq!(job.threads().len(), 1);
}

#[test]
fn a_renamed_repository_is_followed() {
    let mut job = Job::new(Kind::GitHub);
    job.scratch().env("GITHUB_REPOSITORY", "acme/store");
    job.front.fail(|request| {
        let moved = format!("/repos/acme/shop{}", request.path.strip_prefix("/repos/acme/store")?);
        let status = if is_write(request) { 307 } else { 301 };
        Some(Fault::Before(refusal(status, "Moved Permanently").header("location", &moved)))
    });
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
}

#[test]
#[ignore = "needs a real Gitea: run .ci/steps/65-gitea"]
fn a_renamed_repository_is_followed_on_gitea() {
    let old = Gitea::named("old-name");
    old.as_owner("PATCH", "", json!({"name": "new-name"}));
    let mut job = Job::on(Kind::Gitea, Arc::new(Gitea::of("owner", "new-name")));
    job.scratch().env("GITEA_REPOSITORY", "owner/old-name");
    job.run_expecting(1);
    job.assert_says("needs changes", "failure");
    assert_eq!(job.threads().len(), 1);
}
