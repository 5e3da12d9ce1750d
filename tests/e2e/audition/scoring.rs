//! From the answers to scores, reports and a saved panel.

use brainstorm_testkit::{assert_contains, assert_in_order, assert_lacks};

use super::*;

const ALL: &str = "sharp cheap niche noisy";

#[test]
fn the_judge_decides_the_catches_and_the_cheapest_panel_that_keeps_them_is_recommended() {
    let result = Stage::usual().audition(ALL, &[]);
    assert_eq!(counts(&result), json!([[3, 3, 0, 2], [2, 3, 0, 2], [1, 3, 0, 2], [0, 3, 2, 2]]));
    assert_eq!(result["recommended"]["models"], json!(["lab:cheap", "lab:niche"]));
    assert_eq!(
        (&result["status"], result["panels"].as_array().unwrap().len()),
        (&json!("complete"), 15)
    );
    for (figure, usd) in [
        (&result["models"][0]["cost_usd"], 0.5),
        (&result["recommended"]["cost_per_review_usd"], 0.03),
        (&result["spent_usd"], 5.0 * 0.14 + 0.003),
    ] {
        assert!((figure.as_f64().unwrap() - usd).abs() < 1e-9, "{figure} is not {usd}");
    }
}

#[test]
fn a_report_shows_each_match_with_its_fix_and_says_how_far_to_trust_the_counts() {
    let stage = Stage::usual();
    let report =
        |format| stage.run(&["--yes", "--models", &panel(ALL), "--format", format]).ok().to_owned();
    let (markdown, page) = (report("markdown"), report("html"));
    assert_in_order(
        &markdown,
        &[
            "Add pager.py",
            "Mend pager.py",
            "lab:cheap: caught. pager.py:2 (high)",
            "| lab:cheap | 2 of 3 (21–94%)",
        ],
    );
    assert_in_order(
        &page,
        &[
            "<svg",
            "class=\"chosen\"",
            "2 of 3 (21–94%)",
            "Mend pager.py",
            "The real &lt;b&gt;fault",
        ],
    );
    assert_eq!(page.matches("<circle class=\"model\"").count(), 4);
    for text in [markdown, page] {
        assert_contains(
            &text,
            &[
                "can't be told apart",
                "model-labelled by lab:sharp",
                "seen its fixes",
                "lab:cheap + lab:niche is the cheapest",
            ],
        );
        assert_lacks(&text.replace("\\<", ""), &["<b>", "<script"]);
    }
}

#[test]
fn a_failed_review_or_judge_is_neither_a_catch_nor_a_miss() {
    let stage = Stage::answering(|request| match (&*request.model, is_for_judge(request)) {
        (_, true) if request.prompt.contains("login.py") => Reply::text("The first one, I think."),
        ("cheap", false) if request.prompt.contains("pager.py") => Reply::error(400, "No."),
        ("niche", false) => answer(request).served_by("another"),
        ("noisy", false) => Reply::error(401, "Bad key."),
        _ => answer(request),
    });
    stage.add_usual_history();
    let result = stage.audition(ALL, &[]);
    assert_eq!(counts(&result), json!([[2, 2, 0, 2], [0, 1, 0, 2], [0, 0, 0, 0], [0, 0, 0, 0]]));
    assert_eq!(
        (&result["status"], &result["recommended"]["models"]),
        (&json!("partial"), &json!(["lab:sharp"]))
    );
    assert_contains(
        &result.to_string(),
        &["The judge failed.", "lab:noisy was not asked again", "13 reviews could not be scored"],
    );

    let nobody = stage.run(&["--yes", "--models", "lab:noisy"]);
    assert_eq!(nobody.code, Some(2));
    assert_lacks(&nobody.stdout, &["Recommended"]);
}

#[test]
fn the_recommended_panel_is_saved_only_on_request() {
    let stage = Stage::usual();
    let config = || stage.scratch.read(stage.scratch.config_path());
    let before = config();
    stage.audition(ALL, &[]);
    assert_eq!(config(), before);

    stage.audition(ALL, &["--save-panel", "Best"]);
    let review = stage
        .scratch
        .run(&["review", "HEAD^!", "--panel", "best", "--dry-run", "--format", "json"])
        .json();
    assert_eq!(
        crate::review::column(&review["participants"], "id"),
        json!(["lab:cheap", "lab:niche"])
    );
}
