//! The HTML reports, read as text and laid out by Chromium.

use std::process::Command;

use brainstorm_testkit::{
    Endpoint, Reply, Scratch, Value, Wire, assert_contains, assert_in_order, assert_lacks, json,
};

use crate::BINARY;

const DIFF: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-let a = 1;\n+let a = 2;\n";

/// The debate, quick and review pages, with markup that points at `outside` in every text.
fn hostile_pages(outside: &Endpoint) -> [String; 3] {
    let url = outside.url();
    let hostile = format!(
        "</title><script>document.title='ran'</script> <img src=\"{url}/a\"> ![b]({url}/b) [c](javascript:d)\n\n\
         <h2>Verdict</h2>\n\n## Synthesis\n\n```\"><img src=x>\n{}\n```",
        "wide".repeat(100)
    );
    let said = hostile.clone();
    let endpoint = Endpoint::new(move |request| match request.model.as_str() {
        "broken" => Reply::error(400, &said),
        _ if request.prompt.contains("let a = 2") => {
            let finding = json!({"title": said, "severity": "high", "category": said, "file": "a.rs",
                "line": 1, "description": said, "suggestion": said});
            Reply::text(json!({"findings": [finding]}).to_string())
        }
        _ => Reply::text(format!("## Recommendation\nUse Postgres.\n\n{said}\n\nCHOICE: Postgres")),
    });
    let mut scratch = Scratch::new(BINARY);
    scratch.provider("p", endpoint.provider(Wire::Chat));
    let options = ["--models", "p:one,p:<b>two,p:broken", "--format", "html"];
    let run = |start: &[&str], stdin: &str| {
        scratch.run_with_stdin(&[start, &options].concat(), stdin).stdout
    };
    [
        run(&["debate", &hostile, "--rounds", "2", "--choices", "Postgres,<b>SQLite"], ""),
        run(&["quick", &hostile], ""),
        run(&["review", "-", "--title", &hostile], DIFF),
    ]
}

#[test]
fn each_page_leads_with_its_verdict_and_keeps_text_as_text() {
    let [debate, quick, review] = hostile_pages(&Endpoint::saying(""));
    assert_in_order(
        &debate,
        &["<h2>Synthesis", "Use Postgres.", "<h2>Round 1", "<h2>Round 2", "<h2>Time and cost"],
    );
    assert_in_order(
        &quick,
        &["<h2>Answers", "p:&lt;b&gt;two", "Failed: HTTP 400", "<h2>Time and cost"],
    );
    assert_in_order(
        &review,
        &["needs changes", "<h2>Who found what", "●", "●", ">?<", "<h2>Time and cost"],
    );
    for page in [debate, quick, review] {
        assert!(page.contains("&lt;script&gt;"));
        assert_lacks(&page, &["<script", "<img", "<a ", "<b>"]);
    }
}

#[test]
fn nothing_that_a_model_or_the_user_wrote_is_lost() {
    const CODE: &str = r"__init__ computes w*h*2, so match \d+\.\d+";
    const LOSSY: &str =
        "| op | use |\n|---|---|\n| `a || b` | never |\n\n[1]: https://example.com/a";
    let endpoint = Endpoint::new(|request| match request.model.as_str() {
        "code" => Reply::text(CODE),
        "lossy" => Reply::text(LOSSY),
        "plain" => Reply::text("Use Postgres.\n\nIt scales."),
        model => {
            let finding = json!({"title": "Wrong area", "severity": "high", "description": CODE,
                "suggestion": "Pass `*args` and **kwargs"});
            let served = if model == "swapped" { "another" } else { model };
            Reply::text(json!({"reviewed": true, "findings": [finding]}).to_string())
                .served_by(served)
        }
    });
    let mut scratch = Scratch::new(BINARY);
    scratch.provider("p", endpoint.provider(Wire::Chat));
    let page = |start: [&str; 2], models: &str| {
        let options = ["--models", models, "--format", "html"];
        scratch.run_with_stdin(&[&start[..], &options].concat(), DIFF).stdout
    };
    let topic = format!("{}Which one?", "Some background. ".repeat(30));
    let quick = page(["quick", &topic], "p:code,p:lossy,p:plain");
    assert_in_order(&quick, &[&topic, "<details>", CODE, "<details open>", LOSSY]);
    assert_eq!(quick.matches("As written").count(), 2);

    let review = page(["review", "-"], "p:true,p:swapped");
    assert_in_order(&review, &[CODE, "Pass <code>*args</code> and **kwargs", "●", "○"]);
    assert_contains(&review, &["No answer that counts came from p:swapped."]);
}

/// A browser that prints the page which it is given, and keeps its files in `home`.
pub fn chromium(home: &std::path::Path) -> Command {
    let mut chromium = Command::new("chromium");
    chromium.env("HOME", home).args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    #[cfg(unix)]
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", home.join("profile").display()));
    chromium
}

/// Loads `page` in a frame of the given width, and reports what the browser made of it.
fn measure(page: &str, width: u32, is_dark: bool) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let frame = format!(
        r#"<iframe src="page.html" style="width:{width}px;height:800px;border:0" onload="
            const page = this.contentDocument, root = page.documentElement;
            const tops = [...page.querySelector('.cards').children].map(card => card.offsetTop);
            document.body.textContent = JSON.stringify({{
                overflow: root.scrollWidth - root.clientWidth,
                rows: new Set(tops).size,
                active: page.querySelectorAll('script,img,a,iframe,link,object').length,
                red: +getComputedStyle(page.body).backgroundColor.match(/\d+/)[0],
            }});"></iframe>"#
    );
    std::fs::write(folder.path().join("page.html"), page).unwrap();
    std::fs::write(folder.path().join("frame.html"), frame).unwrap();
    let mut chromium = chromium(folder.path());
    chromium.args(is_dark.then_some("--force-dark-mode"));
    let output =
        chromium.arg(folder.path().join("frame.html")).output().expect("chromium is on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let measured = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    serde_json::from_str(measured.expect("chromium printed the page").0).unwrap()
}

#[test]
#[ignore = "needs Chromium; .ci/run browser installs it"]
fn pages_fit_a_phone_and_a_desk_in_light_and_dark_and_load_nothing() {
    let outside = Endpoint::saying("");
    for page in hostile_pages(&outside) {
        let (phone, desk) = (measure(&page, 360, true), measure(&page, 1280, false));
        for seen in [&phone, &desk] {
            assert_eq!((&seen["overflow"], &seen["active"]), (&json!(0), &json!(0)), "{seen}");
        }
        assert_eq!((&phone["rows"], &desk["rows"]), (&json!(3), &json!(1)));
        assert!(
            phone["red"].as_u64() < Some(50) && desk["red"].as_u64() > Some(200),
            "{phone} {desk}"
        );
    }
    assert_eq!(outside.connections(), 0);
}
