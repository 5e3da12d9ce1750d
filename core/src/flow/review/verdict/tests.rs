//! Tests which verdict and which obstacles follow from a panel's answers.

use serde_json::{Value, json};

use super::Obstacle::*;
use super::Verdict::*;
use super::*;
use crate::Admitted;
use crate::change::Reason;
use crate::change::{Change, ChangedFile, Secret};
use crate::failure::FailureKind::{Auth, Budget, RateLimit, Timeout, TooLong, Unavailable};
use crate::flow::review::testing::*;
use crate::flow::review::{Dismissal, Examine};
use crate::parse::finding::Severity;

/// An answer that reports a fault only in prose.
const PROSE: &str = "This change wipes the user's folder when the list is empty.";
/// An answer that only asks to read a file.
const LOOKUP: &str = r#"{"look": [{"read": "main.py"}]}"#;

fn decided(spec: Spec, scripts: &[Script]) -> Decision {
    play(spec, scripts).review.decision
}

/// Reviews [`STATS`] under `gate` once for each case, which has a name, a panel, and the expected
/// verdict and obstacles.
fn check<const N: usize>(gate: Gate, cases: [(&str, Vec<Script>, Verdict, &[Obstacle]); N]) {
    for (name, scripts, verdict, obstacles) in cases {
        let decision = decided(Spec { gate, ..deep_spec() }, &scripts);
        assert_eq!((decision.verdict, &*decision.obstacles), (verdict, obstacles), "{name}");
    }
}

fn default_gate() -> Gate {
    deep_spec().gate
}

/// Returns a seat that reports one high finding.
fn high() -> Script {
    finds(division("high"))
}

#[test]
fn an_approval_needs_whole_reviews_from_two_models_or_from_every_seat() {
    let sorry = || says("Sorry, I cannot help with that. VERDICT: APPROVE");
    let cut = || Script::from(ScriptedAnswer::RunsOut(review_json(&[])));
    let swapped = || Script::from(ScriptedAnswer::Swapped(review_json(&[])));
    let too_few = &[TooFewModels][..];
    check(
        default_gate(),
        [
            ("all are clean", vec![clean(), clean()], Approve, &[]),
            ("a panel of one", vec![clean()], Approve, &[]),
            ("two of three", vec![clean(), clean(), fails(Auth)], Approve, &[]),
            ("one of three", vec![clean(), fails(Auth), fails(Auth)], Inconclusive, too_few),
            ("none", vec![fails(Auth), fails(Auth)], Inconclusive, too_few),
            (
                "one model twice",
                vec![clean(), clean().twin_of(0), fails(Auth)],
                Inconclusive,
                too_few,
            ),
            ("answers that ran out", vec![cut(), cut()], Inconclusive, too_few),
            ("another model answers", vec![swapped()], Inconclusive, too_few),
            ("refusals", vec![sorry(), sorry()], Inconclusive, &[OpenRemark, TooFewModels]),
            ("one survivor can block", vec![high(), fails(Auth)], NeedsChanges, too_few),
        ],
    );
}

#[test]
fn the_gate_says_which_findings_block() {
    for (severity, fail_on, verdict) in [
        ("critical", Severity::High, NeedsChanges),
        ("high", Severity::High, NeedsChanges),
        ("medium", Severity::High, ApproveWithWarnings),
        ("high", Severity::Critical, ApproveWithWarnings),
        ("medium", Severity::Medium, NeedsChanges),
        ("low", Severity::Medium, ApproveWithWarnings),
        ("low", Severity::Low, NeedsChanges),
        ("puzzling", Severity::High, Inconclusive),
        ("puzzling", Severity::Low, NeedsChanges),
    ] {
        let spec = Spec { gate: Gate { fail_on, ..default_gate() }, ..deep_spec() };
        let decision = decided(spec, &[finds(division(severity)), clean()]);
        assert_eq!(decision.verdict, verdict, "{severity} against {fail_on:?}");
    }
}

#[test]
fn a_failure_never_lets_a_finding_fall_short_of_min_agreement() {
    check(
        Gate { min_agreement: 2, ..default_gate() },
        [
            ("one finds it", vec![high(), clean(), clean()], ApproveWithWarnings, &[]),
            ("two find it", vec![high(), high(), clean()], NeedsChanges, &[]),
            (
                "one upholds it",
                vec![high(), clean().ruling(ruled_quoting_guard("upheld"))],
                NeedsChanges,
                &[],
            ),
            (
                "one model twice",
                vec![high(), high().twin_of(0), clean()],
                Inconclusive,
                &[MissingVotes],
            ),
            (
                "an examiner failed",
                vec![high(), clean().ruling(ScriptedAnswer::Fails(Timeout))],
                Inconclusive,
                &[MissingVotes],
            ),
            ("a seat failed", vec![high(), clean(), fails(Auth)], Inconclusive, &[MissingVotes]),
        ],
    );
}

#[test]
fn a_serious_finding_never_passes_for_want_of_a_place() {
    let missing = || finds(json!({"title": "The migration is missing", "severity": "critical"}));
    let caller = || {
        finds(json!({
            "title": "The caller adds an offset to a mean", "severity": "critical",
            "file": "main.py", "line": 40, "evidence": CALLER,
        }))
    };
    let ruled = |stance| clean().ruling(ruled_quoting_guard(stance));
    for examine in [Examine::Notable, Examine::Unplaced] {
        check(
            Gate { examine, ..default_gate() },
            [
                ("an unchanged caller", vec![caller(), clean()], NeedsChanges, &[]),
                ("two make it", vec![missing(), missing(), clean()], NeedsChanges, &[]),
                ("another upholds it", vec![missing(), ruled("upheld")], NeedsChanges, &[]),
                (
                    "two refute it",
                    vec![missing(), ruled("refuted"), ruled("refuted")],
                    ApproveWithWarnings,
                    &[],
                ),
                ("nobody is sure", vec![missing(), clean()], Inconclusive, &[UnplacedFinding]),
                ("nobody can examine it", vec![missing()], Inconclusive, &[UnplacedFinding]),
            ],
        );
    }
}

#[test]
fn nothing_that_a_reviewer_wrote_is_lost() {
    let ruled = |stance| clean().ruling(ruled_quoting_guard(stance));
    let summary =
        |text| says(&json!({"reviewed": true, "findings": [], "summary": text}).to_string());
    let praise = summary("A small and tidy change.").ruling(ruled_quoting_guard("no_fault"));
    let fragment = format!(r#"{{"findings": [{}, {{"title": "#, division("high"));
    let open = &[OpenRemark][..];
    check(
        default_gate(),
        [
            ("prose, twice", vec![says(PROSE), clean(), clean()], Inconclusive, open),
            ("one clears it", vec![says(PROSE), ruled("no_fault"), clean()], Inconclusive, open),
            ("two clear it", vec![says(PROSE), ruled("no_fault"), ruled("no_fault")], Approve, &[]),
            (
                "a third upholds it",
                vec![says(PROSE), ruled("no_fault"), ruled("no_fault"), ruled("upheld")],
                Inconclusive,
                open,
            ),
            ("prose, then a list", vec![says(PROSE).then(high()), clean()], NeedsChanges, &[]),
            ("all have a summary", vec![summary(PROSE); 3], Inconclusive, open),
            ("all have a harmless summary", vec![praise; 3], Approve, &[]),
            (
                "a retry takes it back",
                vec![says(&fragment).then(clean()), clean()],
                NeedsChanges,
                &[OpenRemark, TooFewModels],
            ),
            (
                "it ran out",
                vec![ScriptedAnswer::RunsOut(fragment.clone()).into(), clean(), clean()],
                NeedsChanges,
                open,
            ),
            (
                "it broke off",
                vec![ScriptedAnswer::BreaksOff(fragment.clone()).into(), clean(), clean()],
                NeedsChanges,
                open,
            ),
        ],
    );
    let remarks = decided(deep_spec(), &[says(PROSE), clean(), clean()]).remarks;
    assert!(remarks[0].text.contains(PROSE), "{remarks:?}");
}

#[test]
fn rulings_in_a_review_and_findings_beside_a_lookup_approve_nothing() {
    let ruling = |ruling: Value| {
        says(
            &json!({"look": [], "reviewed": true, "findings": [], "rulings": [ruling]}).to_string(),
        )
    };
    let in_words = ruling(json!({"ruling": "upheld", "reason": PROSE}));
    let graded = ruling(json!({"finding": "F1", "reason": PROSE, "severity": "high"}));
    let draft = json!({"look": [{"read": "main.py"}], "findings": [division("high")]});
    let draft = || says(&draft.to_string());
    for (name, script, verdict, findings) in [
        ("a ruling with no grade", in_words, Inconclusive, 0),
        ("a ruling with a grade", graded, Inconclusive, 1),
        ("a draft that is left out", draft().then(clean()), NeedsChanges, 1),
        ("a draft that is given again", draft().then(high()), NeedsChanges, 1),
        ("a draft before a failure", draft().then(fails(Auth)), NeedsChanges, 1),
        ("a draft in every round", draft(), NeedsChanges, 1),
    ] {
        let decision = decided(deep_spec(), &[script, clean(), clean()]);
        assert_eq!((decision.verdict, decision.findings.len()), (verdict, findings), "{name}");
        if verdict == Inconclusive {
            let kept = json!([decision.findings, decision.remarks]).to_string();
            assert!(kept.contains(PROSE), "{name}: {kept}");
        }
    }
}

#[test]
fn a_try_that_broke_off_keeps_what_it_said() {
    let in_file = |file| json!({"title": "Injection", "severity": "high", "file": file});
    let begun = |findings: &str| format!(r#"{{"findings": [{findings}"#);
    let odd_escape = r#"{"title": "Loose pattern", "severity": "high", "description": "^\w+$", "replacement": "if a"#;
    for (fragment, retry, titles, obstacles) in [
        (
            format!("{}, {}, {{", in_file("a.py"), in_file("b.py")),
            vec![in_file("a.py")],
            2,
            &[UnplacedFinding][..],
        ),
        (format!("{}, {{", division("grave")), vec![division("low")], 1, &[]),
        (odd_escape.to_owned(), Vec::new(), 1, &[]),
        (r#"{"title": "Unsafe qu"#.to_owned(), Vec::new(), 0, &[OpenRemark]),
    ] {
        let script = Script::from(ScriptedAnswer::Retries(begun(&fragment), review_json(&retry)));
        let decision = decided(deep_spec(), &[script]);
        assert_eq!(decision.findings.len(), titles, "{fragment}");
        assert!(
            obstacles.iter().all(|obstacle| decision.obstacles.contains(obstacle)),
            "{decision:?}"
        );
        assert!(!decision.obstacles.contains(&UngradedFinding), "{fragment}");
        assert!(
            decision.findings.iter().all(|finding| finding.replacement.is_empty()),
            "{fragment}"
        );
    }
}

#[test]
fn an_acceptance_covers_only_what_was_accepted() {
    let patch =
        |version: &str| ChangedFile { version: version.into(), ..unsent("a", Reason::CutOff) };
    let whole = change(STATS).files.remove(0);
    let prose = Admitted::literal("wipe(home)");
    for (accepted, files, rest, verdict) in [
        (patch("1"), vec![patch("1")], Admitted::default(), ApproveWithWarnings),
        (patch("1"), vec![patch("2")], Admitted::default(), Inconclusive),
        (patch("1"), vec![patch("1"), patch("2")], Admitted::default(), Inconclusive),
        (whole.clone(), vec![whole.clone()], Admitted::default(), ApproveWithWarnings),
        (whole.clone(), vec![whole], prose, Inconclusive),
    ] {
        let id = crate::flow::review::identity::of_unread(&[&accepted]);
        let dismissals = vec![Dismissal { id, ..Dismissal::default() }];
        let change = Change { files, rest, ..Change::default() };
        let spec = Spec { change, dismissals, ..deep_spec() };
        assert_eq!(decided(spec, &[fails(Auth), fails(Auth)]).verdict, verdict);
    }
}

#[test]
fn a_file_that_is_sent_in_part_is_not_named_as_one_to_pass_over() {
    let mut spec = deep_spec();
    spec.change.files[0].reason = Some(Reason::CutOff);
    let prompt = format!("{:?}", play(spec, &[clean()]).turns[0].prompt.messages);
    assert!(prompt.contains("len(rows)") && !prompt.contains("not asked to review"), "{prompt}");
}

#[test]
fn a_review_that_runs_into_its_cap_keeps_what_it_has_and_approves_nothing() {
    let capped = || says(LOOKUP).then(fails(Budget));
    let medium = || finds(division("medium"));
    let unpaid = || clean().ruling(ScriptedAnswer::Fails(Budget));
    check(
        default_gate(),
        [
            ("in a lookup", vec![clean(), clean(), capped()], Inconclusive, &[CostCap]),
            ("in the examination", vec![medium(), unpaid()], Inconclusive, &[CostCap]),
            ("with a blocker", vec![high(), unpaid()], NeedsChanges, &[CostCap]),
            ("a seat never starts", vec![clean(), clean(), fails(Budget)], Approve, &[]),
        ],
    );
}

#[test]
fn each_fate_caps_the_verdict_whether_or_not_anything_is_sent() {
    for (reason, is_accepted, verdict) in [
        (Reason::Exclude, false, Approve),
        (Reason::OutsidePaths, false, Approve),
        (Reason::LockFile, false, ApproveWithWarnings),
        (Reason::Binary, false, ApproveWithWarnings),
        (Reason::SecretName, false, Inconclusive),
        (Reason::ExcludedByChange, false, Inconclusive),
        (Reason::CutOff, false, Inconclusive),
        (Reason::SecretName, true, ApproveWithWarnings),
    ] {
        for (mut change, calls) in [(change(STATS), 2), (Change::default(), 0)] {
            let file = unsent("other", reason);
            let acceptance = Dismissal {
                id: crate::flow::review::identity::of_unread(&[&file]),
                ..Dismissal::default()
            };
            let dismissals = if is_accepted { vec![acceptance] } else { Vec::new() };
            change.files.push(file);
            let played = play(Spec { change, dismissals, ..deep_spec() }, &[clean(), clean()]);
            let outcome = (played.review.decision.verdict, played.turns.len());
            assert_eq!(outcome, (verdict, calls), "{reason:?}, accepted: {is_accepted}");
        }
    }
}

#[test]
fn a_file_that_too_few_models_read_is_unread() {
    let coverage = decided(deep_spec(), &[clean(), fails(Auth)]).coverage;
    assert_eq!(coverage.files_by_fate.unread, ["stats.py"]);
    assert_eq!(coverage.omissions[0].reason, Reason::TooFewModels);
}

#[test]
fn a_secret_is_neither_examined_nor_outvoted() {
    let mut spec = deep_spec();
    spec.gate = Gate { min_agreement: 2, examine: Examine::All, ..spec.gate };
    spec.change.secrets.push(Secret {
        path: "stats.py".into(),
        lines: vec![2],
        ..Secret::default()
    });
    let played = play(spec, &[clean(), clean()]);
    assert_eq!((played.review.decision.verdict, played.turns.len()), (NeedsChanges, 2));
}

#[test]
fn it_is_an_outage_only_if_nothing_but_the_providers_stands_in_the_way() {
    for (name, scripts, is_outage) in [
        ("all are down", vec![fails(Unavailable), fails(Timeout)], true),
        ("one is busy", vec![fails(RateLimit), clean()], true),
        ("enough answered", vec![fails(Unavailable), clean(), clean()], false),
        ("a blocker", vec![fails(Unavailable), high()], false),
        ("a refusal", vec![fails(Unavailable), says("I cannot review this.")], false),
        ("a bad key", vec![fails(Auth), clean()], false),
        ("too large", vec![fails(TooLong), fails(TooLong)], false),
    ] {
        assert_eq!(decided(deep_spec(), &scripts).is_outage, is_outage, "{name}");
    }
    let mut spec = deep_spec();
    spec.change.files.push(unsent(".envrc", Reason::SecretName));
    assert!(!decided(spec, &[fails(Unavailable), clean()]).is_outage);
}

#[test]
fn the_best_findings_lead_and_a_panel_of_two_is_never_filtered() {
    let low =
        |title: &&str| json!({"title": title, "severity": "low", "file": "stats.py", "line": 3});
    let lists = |titles: &[&str]| says(&review_json(&Vec::from_iter(titles.iter().map(low))));
    let first = || lists(&["Vague name", "Stale comment", "Query is concatenated"]);
    let second = || lists(&["Query is concatenated"]);
    for (scripts, leading) in [
        (vec![first(), second()], &["Query is concatenated", "Vague name", "Stale comment"][..]),
        (vec![first(), second(), clean()], &["Query is concatenated", "Vague name"]),
        (vec![first(), second(), clean(), clean()], &["Query is concatenated"]),
    ] {
        let findings = decided(deep_spec(), &scripts).findings;
        let titles: Vec<_> = findings
            .iter()
            .take_while(|finding| finding.lead)
            .map(|finding| &finding.title)
            .collect();
        assert_eq!(titles, leading, "a panel of {}", scripts.len());
        assert_eq!(findings.len(), 3);
    }
}
