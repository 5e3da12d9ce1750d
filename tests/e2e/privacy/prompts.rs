//! Masking in the text that is no file, and the dry run that shows what is sent.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

#[test]
fn a_token_in_a_callers_words_is_masked_and_the_result_says_where() {
    let lab = Lab::new();
    let words = format!("Why is {TOKEN} refused?");
    let quick = lab.scratch.run(&["quick", &words, "--context", &words]);
    assert_contains(quick.ok(), &["masked in: the context, the topic"]);
    let arguments = json!({"code": format!("token = '{TOKEN}'"), "issue": words});
    let compared = lab.scratch.serve().call("compare_run", arguments);
    assert_contains(compared.ok(), &["masked in the code", "masked in the issue"]);
    assert_contains(&lab.sent(), &["Why is [masked secret] refused?"]);
    assert_lacks(&lab.sent(), &[TOKEN]);
}

#[test]
fn a_token_in_an_answer_is_shown_to_the_user_and_to_no_other_model() {
    let lab = Lab::answering(|_| Reply::text(format!("A token looks like {TOKEN}.")));
    let report = lab.scratch.run(&["debate", "Tokens?", "--rounds", "2", "--save"]);
    assert_contains(report.ok(), &["q7Zk2Vn9", "earlier answers were masked"]);
    lab.scratch.run(&["debate", "And then?", "--continue", "last"]).ok();
    assert_contains(&lab.sent(), &["A token looks like [masked secret]."]);
    assert_lacks(&lab.sent(), &[TOKEN]);
}

#[test]
fn a_dry_run_shows_the_very_prompts_that_a_run_begins_with() {
    let lab = Lab::new();
    lab.commit(&[("a.py", "old\n"), ("AGENTS.md", "Never divide.\n")]);
    lab.write(&[("a.py", &format!("token = '{TOKEN}'\n"))]);
    for (command, first_calls) in [
        (&["review"][..], 2),
        (&["quick", "Why?", "-f", "a.py", "--stances", "for,against"], 2),
        (&["debate", "Why?", "-f", "a.py", "--deep"], 2),
        (&["ask", "Why?", "-f", "a.py", "--expert", "debugger"], 2),
        (&["consensus", "Why?", "-f", "a.py"], 1),
    ] {
        let before = lab.endpoint.count();
        let shown = lab.scratch.run(&[command, &["--show-prompts", "--format", "json"]].concat());
        let readable = lab.scratch.run(&[command, &["--dry-run", "--show-prompts"]].concat());
        assert_contains(readable.ok(), &["## First prompt to fake:a", "token = '[masked secret]'"]);
        assert_eq!(lab.endpoint.count(), before);

        lab.scratch.run(command);
        let prompts = shown.json()["prompts"].take();
        for request in &lab.endpoint.requests()[before..before + first_calls] {
            let seat = json!(format!("fake:{}", request.model));
            let is_its = |it: &&Value| it["participants"].as_array().unwrap().contains(&seat);
            let prompt = prompts.as_array().unwrap().iter().find(is_its).unwrap();
            assert_eq!(prompt["system"], request.system, "{command:?}");
            assert_eq!(prompt["messages"], json!([request.last_message()]), "{command:?}");
        }
    }
}
