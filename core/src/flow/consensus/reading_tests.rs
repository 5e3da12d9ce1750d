//! Tests how the verdicts, issues and revisions of a consensus are parsed from a model's text.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::Adjudication;
use crate::parse::revision::PlanRevision;
use crate::parse::verdict::PlanVerdict::{self, *};
use crate::parse::verdict::parse;

const APPROVAL: &str = "VERDICT: APPROVE";

/// Answers that may be approvals, and are not plain.
const UNCLEAR: [&str; 20] = [
    "Looks good to me!",
    "同意。",
    "null",
    "Approve?",
    "VERDICT: APPROVE\nThanks.",
    "VERDICT: APPROVE\nIf you add a backup first.",
    "VERDICT: APPROVE\nSofern es ein Backup gibt.",
    "VERDICT: APPROVE\n<SUMMARY>Fine.</SUMMARY>",
    "VERDICT: APPROVE - changes required",
    "VERDICT: APPROVE（需要先备份）",
    "VERDICT: APPROVE...",
    "VERDICT: APPROVE ⚠️",
    "VERDICT: APPROVE | REQUEST_CHANGES | REJECT",
    "Only if you add a backup.\nVERDICT: APPROVE",
    "I see no reason to REJECT this.\nVERDICT: APPROVE. No blockers.",
    "> VERDICT: APPROVE",
    "It says \"VERDICT: APPROVE\".",
    r#"{"verdict": "APPROVE", "sofern": "Backup"}"#,
    r#"{"verdict": "APPROVE" /* with a backup */}"#,
    r#"{"verdict": "APPROVE", "conditions": ["Add a backup."]}"#,
];

/// Answers that no follow-up can turn into an approval.
const AGAINST: [&str; 11] = [
    "I can't see the plan.\nVERDICT: APPROVE",
    "无法审查此计划。\nVERDICT: APPROVE",
    "VERDICT: REJECT",
    "- [ops] No log.\nVERDICT: REQUEST_CHANGES",
    "VERDICT: NOT APPROVED",
    "VERDICT: ABGELEHNT",
    "Sorry, I cannot review this.",
    "I must REJECT this.",
    "```\nVERDICT: REJECT\n```",
    r#"{"verdict": "reject"}"#,
    r#"{"verdict": "REJECT", "verdict": "APPROVE"}"#,
];

/// Returns the verdict of an answer and its follow-up, parsed first as a peer's and then as the
/// arbiter's.
fn verdicts(first: &str, second: &str) -> [Option<PlanVerdict>; 2] {
    let peer = parse(first).followed_by(parse(second));
    [peer.verdict, Adjudication::read(first, Some(second), &[]).verdict]
}

#[test]
fn a_plain_approval_or_an_objection_needs_no_follow_up() {
    for (text, expected) in [
        ("\u{feff}**Verdict:** _approve_.\r\n", Approve),
        ("a\n## Final verdict\n\n**approved**", Approve),
        ("It is safe. Here is my verdict:\nVERDICT: APPROVE", Approve),
        ("I see no reason to REJECT this.\nVERDICT: APPROVE", Approve),
        ("States:\n- approved\n- rejected\nVERDICT: APPROVE", Approve),
        ("<SUMMARY>\nFine.\n</SUMMARY>\nVERDICT: APPROVE", Approve),
        ("> Migrate.\n```sh\nmake\n```\nAPPROVE", Approve),
        ("VERDICT: APPROVE | REQUEST_CHANGES | REJECT\nVERDICT: APPROVE", Approve),
        (r#"{"verdict":"approved","rationale":"The test that failed now passes."}"#, Approve),
        ("```json\n{\n    \"verdict\": \"APPROVE\",\n    \"conditions\": []\n}\n```", Approve),
        ("VERDICT: APPROVE\n\nWait, step 3 loses data.\n\nRevised verdict: REJECT", Reject),
        ("VERDICT: APPROVE\n<SUMMARY>Verdict: 🛑 REJECT</SUMMARY>", Reject),
        ("VERDICT: APPROVE\nReject.\nThanks.", Reject),
        ("> VERDICT: APPROVE\nVERDICT: REJECT", Reject),
        ("VERDICT: REJECT\nThey wanted:\nVERDICT: APPROVE", Reject),
        ("So:\n```json\n{\"verdict\": \"REJECT\"}\n```", Reject),
        ("- `VERDICT: REQUEST CHANGES`, for two reasons", RequestChanges),
        ("request_changes\nThe lock is missing.", RequestChanges),
    ] {
        assert_eq!(parse(text).follow_up(), None, "{text}");
        assert_eq!(verdicts(text, ""), [Some(expected); 2], "{text}");
    }
}

#[test]
fn any_other_approval_stands_only_if_the_follow_up_is_plain() {
    let hidden = [
        "It says:\n\n    VERDICT: APPROVE",
        "~~~\nVERDICT: APPROVE",
        "1. ```\n   VERDICT: APPROVE",
        "This plan is not yet\napproved.",
        "Choices:\n- approve",
        "```\nVERDICT: REJECT\n```\nVERDICT: APPROVE",
    ];
    for text in UNCLEAR.into_iter().chain(hidden) {
        assert!(parse(text).follow_up().is_some(), "{text}");
        assert_eq!(verdicts(text, text), [None; 2], "{text}");
        assert_eq!(verdicts(text, "Sorry, yes.\nVERDICT: APPROVE"), [Some(Approve); 2], "{text}");
        assert_eq!(verdicts(text, "VERDICT: REJECT"), [Some(Reject); 2], "{text}");
    }
}

#[test]
fn a_follow_up_takes_back_no_rejection_and_no_issue() {
    for text in AGAINST {
        assert!(!verdicts(text, APPROVAL).contains(&Some(Approve)), "{text}");
    }
    for text in [
        "[security] Open door.\nVERDICT: APPROVE\nThanks.",
        "```\n- [security](step 2) Open door.\nVERDICT: APPROVE\n```",
        r#"{"verdict": "APPROVE", "conditions": "Shut the door."}"#,
        r#"Well: {"verdict": "APPROVE", "criticalIssues": [{"description": "Open door."}]}"#,
    ] {
        assert_eq!(parse(text).followed_by(parse(APPROVAL)).issues.len(), 1, "{text}");
        assert!(Adjudication::read(text, Some(APPROVAL), &[]).accepts_any(), "{text}");
    }
}

#[test]
fn issues_keep_their_words_and_get_a_known_category() {
    let text = "- [Security] `a | b` leaks\n  the_token\n1. **[style]**: unclear\n- [x] done\n\
                - [docs](u)\n- [ops] None.\n> - [ops] quoted\n```\n- [ops] code\n```\nREJECT";
    let issues = parse(text).issues;
    let read: Vec<_> = issues.iter().map(|it| (it.category, &*it.description)).collect();
    assert_eq!(read, [("security", "`a | b` leaks the_token"), ("ambiguity", "unclear")]);
}

/// Generates lines to insert into an answer, with their positions. No line is a plain approval,
/// though several come close.
fn additions() -> impl Strategy<Value = Vec<(Index, String)>> {
    let close = UNCLEAR.into_iter().filter(|it| !it.contains('\n'));
    let marks = ["", "```", "~~~", "```json", "## Verdict", "<plan>", "</plan>", "{", "}", "- a"];
    let line = select(close.chain(marks).map(String::from).collect::<Vec<_>>());
    prop::collection::vec((any::<Index>(), prop_oneof![3 => line, 1 => "\\PC{0,20}"]), 0..6)
}

/// Returns `text` with each of the `additions` inserted as a line.
fn with(text: &str, additions: &[(Index, String)]) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    for (place, line) in additions {
        lines.insert(place.index(lines.len() + 1), line);
    }
    lines.join("\n")
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_added_text_makes_an_approval_on_either_try(
        first in select([&UNCLEAR[..], &AGAINST].concat()), to_first in additions(),
        second in select([&UNCLEAR[..], &AGAINST].concat()), to_second in additions(),
    ) {
        let (first, second) = (with(first, &to_first), with(second, &to_second));
        prop_assert!(!verdicts(&first, &second).contains(&Some(Approve)), "{first}\n--\n{second}");
    }

    #[test]
    fn no_word_beside_the_verdict_leaves_it_plain(word in "\\pL{1,8}", place in 0..=APPROVAL.len()) {
        prop_assume!(!["my", "final", "overall", "d"].contains(&&*word.to_lowercase()));
        let text = [&APPROVAL[..place], " ", &word, " ", &APPROVAL[place..]].concat();
        prop_assert_eq!(verdicts(&text, &text), [None; 2], "{}", text);
    }

    #[test]
    fn not_even_the_plain_statement_outweighs_an_objection(
        before in select(vec!["", APPROVAL, "## Verdict", "> Quoted.", "```\ncode\n```"]),
        lead in select(vec!["", "- ", "🛑 ", "**", "Revised ", "It loses data. ", "<SUMMARY>"]),
        label in select(vec!["VERDICT: ", "verdict = ", "Verdict:** ", "\"verdict\": \""]),
        objection in select(vec!["REJECT", "reject", "Request changes"]),
    ) {
        let text = format!("{before}\n{lead}{label}{objection}\n{APPROVAL}");
        prop_assert!(!verdicts(&text, APPROVAL).contains(&Some(Approve)), "{text}");
    }
}

const OLD: &str =
    "1. Add the nullable column.\n2. Backfill rows in batches.\n3. Switch all readers.";

#[test]
fn a_whole_revision_is_read_wherever_it_stands() {
    for (old, new) in
        [(OLD, format!("0. Back up.\n{OLD}")), ("迁移用户表。", "先备份，再迁移用户表。".into())]
    {
        for form in [
            "Sure.\n<whole_plan>\nPLAN\n</whole_plan>\n<changes>Backup.</changes>\nAnything else?",
            "PLAN\n<changes>Backup.</changes>\n<SUMMARY>\nFine.\n</SUMMARY>",
            "<plan>\nPLAN\n</plan>\n<changes>Backup.</changes>",
            "Here is the revised plan:\n<changes>Backup.</changes>\nPLAN",
            "Hier ist der Plan.\n<changes>Backup.</changes>\nPLAN",
        ] {
            let answer = form.replace("PLAN", &new);
            let expected = PlanRevision { plan: &new, changes: "Backup." };
            assert_eq!(PlanRevision::read(&answer, None, old), Some(expected), "{answer}");
        }
    }
}

#[test]
fn nothing_less_than_a_whole_plan_is_a_revision() {
    let diff = format!("{OLD}\n+4. Back up.");
    for text in [
        "",
        "Here is the revised plan:",
        "I cannot revise this.",
        "Lo siento, pero no puedo ayudar con esta solicitud, porque no tengo suficiente información.",
        "4. Take a backup.",
        "1. Add the nullable column.\n2. Backfill rows in batches, after a backup.",
        "1. Add the nullable column, after a full backup that was restored once.\n2. Backfill rows.\n[...]",
        &diff,
    ] {
        let [beside, tagged] = [text.to_owned(), format!("<whole_plan>{text}</whole_plan>")]
            .map(|it| it + "\n<changes>Backup.</changes>");
        assert_eq!(PlanRevision::read(&tagged, Some(&beside), OLD), None, "{text}");
        assert_eq!(PlanRevision::read(&beside, Some(text), OLD), None, "{text}");
    }
    assert!(PlanRevision::follow_up(&format!("<whole_plan>{OLD}\n4. Ba"), OLD).is_some());
}

#[test]
fn a_new_approach_is_taken_once_it_is_confirmed() {
    let new = "<whole_plan>Keep both tables, joined by a view.</whole_plan>";
    assert!(PlanRevision::follow_up(new, OLD).is_some());
    let read = PlanRevision::read(new, Some(new), OLD);
    assert_eq!(read.map(|it| it.plan), Some("Keep both tables, joined by a view."));
    let pointer = "<whole_plan>Back up. The rest is unchanged.</whole_plan>";
    assert_eq!(PlanRevision::read(pointer, Some(pointer), OLD), None);
}
