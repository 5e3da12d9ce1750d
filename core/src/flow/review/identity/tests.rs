//! Tests that ids stay stable, and that a dismissal covers its own fault and no other.

use serde_json::{Value, json};

use super::*;
use crate::flow::review::testing::*;
use crate::flow::review::{Dismissal, Spec, Standing};

#[test]
fn an_id_says_what_it_names() {
    for (text, expected) in [
        ("3fa85f6457b2h1k9x0000a7c4e2", Some(IdKind::Finding)),
        ("3fa85f6457b2h1k9x0000a7c4e", None),
        ("3fa85f6457b2z1k9x0000a7c4e2", None),
        ("3fa85f6457b2", Some(IdKind::Finding)),
        ("3fa85f6457b2-2", Some(IdKind::Finding)),
        ("x3fa85f6457b2", Some(IdKind::Finding)),
        ("s3fa85f6457b2", Some(IdKind::Secret)),
        ("u3fa85f6457b23fa85f6457b23fa85f64", Some(IdKind::UnreadFile)),
        ("u3fa85f6457b2", None),
        ("3fa85f6457b", None),
        ("3fa85f6457b2-", None),
        ("uu3fa85f6457b2", None),
    ] {
        assert_eq!(kind_of(text), expected, "{text}");
    }
}

/// Returns a finding on the line [`DIVISION`] with this title and severity.
fn titled(title: &str, severity: &str) -> Value {
    with_fields(division(severity), json!({"title": title}))
}

/// Reviews `diff` with one seat that lists `findings`, while the ids in `dismissed` are dismissed,
/// and returns the result's findings.
fn findings_of(diff: &str, findings: &[Value], dismissed: &[&str]) -> Vec<ReviewFinding> {
    let dismissal = |id: &&str| Dismissal { id: id.to_string(), ..Dismissal::default() };
    let dismissals = dismissed.iter().map(dismissal).collect();
    let spec = Spec { change: change(diff), dismissals, ..deep_spec() };
    play(spec, &[says(&review_json(findings))]).review.decision.findings
}

/// Returns the id that `finding` gets in a review of [`STATS`].
fn id_of(finding: Value) -> String {
    findings_of(STATS, &[finding], &[]).remove(0).id
}

fn dismissed_titles(findings: &[ReviewFinding]) -> Vec<&str> {
    let dismissed = findings.iter().filter(|finding| finding.standing == Standing::Dismissed);
    dismissed.map(|finding| finding.title.as_str()).collect()
}

/// People have these in their repositories, so no change to the words or digests may alter them.
#[test]
fn ids_stay_as_they_were_given_out() {
    let fixed =
        with_fields(division("medium"), json!({"replacement": "return 0", "category": "security"}));
    assert_eq!(
        [division("high"), fixed].map(id_of),
        ["53db262e4e1ah8blw000000f0t9", "a9c2db55338fm8blwcf0000f0t9"]
    );
}

#[test]
fn an_id_does_not_depend_on_the_other_findings() {
    let faults =
        [division("high"), titled("Floats lose precision", "high"), titled("Slow sum", "low")];
    let mut alone = faults.clone().map(id_of);
    alone.sort();
    for order in [[0, 1, 2], [2, 1, 0]] {
        let listed = findings_of(STATS, &order.map(|index| faults[index].clone()), &[]);
        let mut ids = Vec::from_iter(listed.into_iter().map(|finding| finding.id));
        ids.sort();
        assert_eq!(ids, alone);
    }
}

#[test]
fn a_dismissal_covers_its_own_fault_and_no_other() {
    let fix = json!({"replacement": "return sum(rows) / max(1, len(rows))"});
    let id = id_of(with_fields(division("medium"), fix.clone()));
    let described = |title, description| {
        with_fields(titled(title, "medium"), json!({"description": description}))
    };
    for (name, finding, is_covered) in [
        ("the same", division("medium"), true),
        ("a lower grade", division("low"), true),
        ("other words", titled("total() divides by zero on empty input", "medium"), true),
        ("its words further down", described("Crash with zero rows", "It divides by 0."), true),
        ("the same fix", with_fields(titled("Empty input crashes", "medium"), fix), true),
        ("a worse grade", division("high"), false),
        ("no grade", division("grave"), false),
        ("a second fault", titled("Floats lose precision in total", "medium"), false),
        ("one word in common", titled("Division of integers in total", "medium"), false),
        (
            "only a mention",
            described("Floats lose precision", "Unlike the division by zero."),
            false,
        ),
        (
            "another line",
            with_fields(division("medium"), json!({"line": 2, "evidence": GUARD})),
            false,
        ),
    ] {
        let findings = findings_of(STATS, &[finding], &[&id]);
        assert_eq!(findings[0].standing == Standing::Dismissed, is_covered, "{name}");
        assert_eq!(findings[0].id == id, is_covered, "{name}");
    }
}

#[test]
fn a_dismissal_stays_with_its_fault_beside_others_on_the_line() {
    let own = titled("Division of the sum is inexact", "high");
    let alike = titled("Division of the sum is inexact for large integers", "high");
    let findings = findings_of(STATS, &[division("critical"), alike, own.clone()], &[&id_of(own)]);
    assert_eq!(dismissed_titles(&findings), ["Division of the sum is inexact"]);
}

#[test]
fn a_dismissal_does_not_cover_a_new_copy_of_its_line() {
    let id = id_of(division("high"));
    let copy_above = STATS
        .replace("@@ -1,2 +1,3 @@\n", &format!("@@ -1,2 +1,5 @@\n+def mean(rows):\n+{DIVISION}\n"));
    let at = |line: u32| with_fields(division("high"), json!({"line": line}));
    let findings = findings_of(&copy_above, &[at(2), at(5)], &[&id]);
    let standings = Vec::from_iter(findings.iter().map(|finding| (finding.line, finding.standing)));
    assert_eq!(standings, [(Some(2), Standing::Lone), (Some(5), Standing::Dismissed)]);
    assert!(findings_of(&copy_above, &[at(2)], &[&id])[0].blocks);
}

#[test]
fn a_finding_with_no_line_is_dismissed_only_for_its_own_change() {
    let missing = [json!({"title": "The migration is missing", "severity": "high"})];
    let id = id_of(missing[0].clone());
    assert_eq!(dismissed_titles(&findings_of(STATS, &missing, &[&id])).len(), 1);
    assert!(
        dismissed_titles(&findings_of(&STATS.replace("sum", "max"), &missing, &[&id])).is_empty()
    );
}

#[test]
fn an_id_of_the_first_format_covers_its_line_until_that_has_more_findings() {
    let line = &id_of(division("high"))[..DIGEST_DIGITS];
    let second = &*format!("{line}-2");
    let worst = titled("Worst", "high");
    let mild = titled("Mild", "low");
    let new = titled("New", "high");
    for (dismissed, findings, expected) in [
        (&[line][..], vec![worst.clone()], &["Worst"][..]),
        (&[line], vec![titled("Worst", "critical")], &[]),
        (&[line], vec![new.clone(), mild.clone()], &[]),
        (&[second], vec![worst.clone(), mild.clone()], &["Mild"]),
        (&[line, second], vec![worst.clone(), mild.clone()], &["Worst", "Mild"]),
        (&[second], vec![worst.clone()], &[]),
        (&[second], vec![worst.clone(), new, mild], &[]),
    ] {
        let findings = findings_of(STATS, &findings, dismissed);
        assert_eq!(dismissed_titles(&findings), expected, "{dismissed:?}");
    }
}
