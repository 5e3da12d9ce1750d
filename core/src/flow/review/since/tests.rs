//! Tests re-reviews: what is sent again, and how earlier findings are carried, fixed and repeated.

use serde_json::json;

use super::*;
use crate::Admitted;
use crate::change::{Increment, Reason, Secret};
use crate::failure::FailureKind;
use crate::flow::review::testing::*;
use crate::flow::review::{Dismissal, Gate, Novelty, Verdict};
use crate::parse::finding::Severity::{Critical, High, Medium};

/// A diff that adds a file which has nothing to do with [`STATS`].
const OTHER: &str = "--- /dev/null\n+++ b/other.py\n@@ -0,0 +1 @@\n+unrelated = 1\n";
/// A line that fixes the fault in [`DIVISION`].
const FIX: &str = "    return sum(rows) / max(1, len(rows))";

/// Reviews `change` with these seats, and returns what a re-review needs of the result.
fn earlier(change: Change, scripts: &[Script]) -> EarlierReview {
    as_earlier(play(Spec { change, ..deep_spec() }, scripts))
}

fn as_earlier(played: Played) -> EarlierReview {
    played.result().into_earlier()
}

/// Plans a re-review of `change` under `settings`, and returns the plan with its note.
fn since_of(
    earlier: EarlierReview,
    change: &Change,
    settings: &str,
    checkout: Option<&Checkout>,
) -> (Since, String) {
    Since::new(
        earlier,
        &Spec { change: change.clone(), settings: settings.into(), ..deep_spec() },
        checkout,
    )
}

/// Returns an earlier review in which two seats found nothing in `change`.
fn approved(change: Change) -> EarlierReview {
    earlier(change, &[clean(), clean()])
}

/// Returns an earlier review of [`STATS`] in which two seats found the same high fault.
fn blocked() -> EarlierReview {
    earlier(change(STATS), &[finds(division("high")), finds(division("high"))])
}

/// Returns a repository that holds the new side of each file in `change`.
fn checkout(change: &Change) -> Checkout {
    let text = |file: &ChangedFile| {
        let kept = hunks::lines(&file.diff).filter(|line| !line.is_removed());
        let lines: Vec<_> = kept.map(|line| line.code.trim_end()).collect();
        (file.path.clone(), Admitted::derived(lines.join("\n")))
    };
    Checkout { follows_earlier: true, texts: change.sent_files().map(text).collect() }
}

/// Runs a re-review of `change` after `earlier`, with the same settings.
fn again(earlier: EarlierReview, change: Change, scripts: &[Script]) -> Played {
    let (since, _) = since_of(earlier, &change, "", Some(&checkout(&change)));
    play(Spec { change, since: Some(since), ..deep_spec() }, scripts)
}

/// Returns a change with the diffs [`STATS`] and [`OTHER`].
fn both() -> Change {
    change(&format!("{STATS}{OTHER}"))
}

#[test]
fn only_what_an_earlier_review_has_read_is_left_out() {
    let with_other = |reason| {
        let mut change = change(STATS);
        change.files.push(unsent("other.py", reason));
        change
    };
    let edited = change(&format!("{STATS}{}", OTHER.replace("= 1", "= 2")));
    for (name, then, sent) in [
        ("nothing changed", both(), &[][..]),
        ("a new file", change(STATS), &["other.py"]),
        ("an edited file", edited, &["other.py"]),
        ("it was skipped", with_other(Reason::Generated), &["other.py"]),
        ("it was unread", with_other(Reason::Encoding), &["other.py"]),
        ("it was excluded", with_other(Reason::Exclude), &["other.py"]),
    ] {
        let (since, _) = since_of(approved(then), &both(), "", Some(&checkout(&both())));
        let new = since.new.expect(name);
        assert_eq!(Vec::from_iter(new.sent_paths()), sent, "{name}");
    }
}

#[test]
fn an_increment_stands_for_a_file_only_if_its_start_was_read() {
    let read = change(STATS).files[0].version.clone();
    for (from, is_increment_sent) in [(read, true), ("unseen".into(), false)] {
        let mut now = change(&STATS.replace(DIVISION, FIX));
        now.files[0].increment = Some(Increment { from, diff: Admitted::literal("increment") });
        let (since, _) = since_of(approved(change(STATS)), &now, "", Some(&checkout(&now)));
        assert_eq!(&*since.new.unwrap().files[0].diff == "increment", is_increment_sent);
    }
}

#[test]
fn all_is_reviewed_again_where_the_earlier_review_is_no_basis() {
    let refuter = || clean().ruling(ruled_quoting_guard("refuted"));
    let refuted = earlier(change(STATS), &[finds(division("high")), refuter(), refuter()]);
    let unguarded = change(&STATS.replace(GUARD, "    pass"));
    let failed = earlier(both(), &[clean(), fails(FailureKind::Auth)]);
    let rebased = Change { base: Some("newer".into()), ..both() };
    for (then, now, settings, follows_earlier, why) in [
        (failed, both(), "", true, "was incomplete"),
        (EarlierReview::unknown(), both(), "", true, "only the blocking findings"),
        (approved(both()), both(), "stricter", true, "other models or settings"),
        (approved(both()), rebased, "", true, "another base or history"),
        (approved(both()), both(), "", false, "another base or history"),
        (refuted, unguarded, "", true, "code that refuted a finding"),
        (approved(both()), change(STATS), "", true, "a file has left the change"),
    ] {
        let checkout = Checkout { follows_earlier, ..checkout(&now) };
        let (since, note) = since_of(then, &now, settings, Some(&checkout));
        assert!(since.new.is_none() && note.contains(why), "{why}: {note}");
    }
    assert!(since_of(approved(both()), &both(), "", None).0.new.is_none());
}

#[test]
fn a_blocker_stays_until_its_code_has_changed_and_the_panel_finds_it_fixed() {
    let fixed = || change(&STATS.replace(DIVISION, FIX));
    let renamed = change(&STATS.replace("b/stats.py", "b/mean.py"));
    let mut excluded = change(OTHER);
    excluded.files.push(unsent("stats.py", Reason::Exclude));
    let refutes = || clean().ruling(ruled_quoting("refuted", "stats.py", FIX));
    let no_quote = || clean().ruling(ruled_quoting("refuted", "", ""));
    let milder = || finds(division("low"));
    for (name, now, scripts, is_open) in [
        ("nothing changed", change(STATS), [refutes(), refutes()], true),
        ("another file changed", both(), [refutes(), refutes()], true),
        ("it is found again, as low", both(), [milder(), milder()], true),
        ("its file is renamed", renamed, [clean(), clean()], true),
        ("its file is excluded", excluded, [no_quote(), no_quote()], true),
        ("the panel is unsure", fixed(), [clean(), clean()], true),
        ("one finds it fixed", fixed(), [refutes(), clean()], true),
        ("one fails", fixed(), [refutes(), fails(FailureKind::Unavailable)], true),
        ("no quote shows the fix", fixed(), [no_quote(), no_quote()], true),
        ("two find it fixed", fixed(), [refutes(), refutes()], false),
        ("its file is gone", change(OTHER), [no_quote(), no_quote()], false),
    ] {
        let then = blocked();
        let id = then.findings[0].id.clone();
        let decision = again(then, now, &scripts).review.decision;
        let (verdict, finding, novelty) = if is_open {
            (Verdict::NeedsChanges, decision.findings.first(), Novelty::Open)
        } else {
            (Verdict::Approve, decision.fixed.first(), Novelty::Fixed)
        };
        assert_eq!(decision.verdict, verdict, "{name}");
        assert_eq!(
            finding.map(|finding| (&finding.id, finding.change)),
            Some((&id, Some(novelty))),
            "{name}"
        );
    }
}

#[test]
fn an_unread_file_stays_in_the_way_though_nothing_new_is_sent() {
    let with_unread = || {
        let mut change = change(STATS);
        change.files.push(unsent(".envrc", Reason::SecretName));
        change
    };
    let played = again(approved(with_unread()), with_unread(), &[clean(), clean()]);
    assert_eq!((played.review.decision.verdict, played.turns.len()), (Verdict::Inconclusive, 0));
}

#[test]
fn a_finding_that_left_a_review_undecided_is_not_settled_by_being_overlooked() {
    let missing = json!({"title": "The migration is missing", "severity": "critical"});
    let ruled = |stance| clean().ruling(ruled_quoting_guard(stance));
    for (scripts, verdict) in [
        ([clean(), clean()], Verdict::Inconclusive),
        ([ruled("upheld"), clean()], Verdict::Inconclusive),
        ([clean(), ruled("upheld")], Verdict::NeedsChanges),
        ([ruled("refuted"), ruled("refuted")], Verdict::ApproveWithWarnings),
    ] {
        let then = earlier(change(STATS), &[finds(missing.clone()), clean()]);
        assert_eq!(again(then, change(STATS), &scripts).review.decision.verdict, verdict);
    }
}

#[test]
fn a_fix_that_a_failure_left_without_a_ruling_is_put_to_the_next_panel() {
    let fixed = || change(&STATS.replace(DIVISION, FIX));
    let refutes = || clean().ruling(ruled_quoting("refuted", "stats.py", FIX));
    let down = || fails(FailureKind::Unavailable);
    let down_later = || clean().ruling(ScriptedAnswer::Fails(FailureKind::Unavailable));
    for scripts in [[down(), down()], [refutes(), down()], [refutes(), down_later()]] {
        let failed = as_earlier(again(blocked(), fixed(), &scripts));
        let decision = again(failed, fixed(), &[refutes(), refutes()]).review.decision;
        assert_eq!((decision.verdict, decision.fixed.len()), (Verdict::Approve, 1));
    }
}

#[test]
fn a_blocker_that_more_models_find_again_has_their_agreement() {
    let then = earlier(change(STATS), &[finds(division("high")), clean()]);
    let (since, _) = since_of(then, &change(STATS), "stricter", None);
    let gate = Gate { min_agreement: 2, ..deep_spec().gate };
    let spec = Spec { since: Some(since), gate, ..deep_spec() };
    let decision = play(spec, &[finds(division("high")), finds(division("high"))]).review.decision;
    assert_eq!((decision.verdict, decision.findings[0].support()), (Verdict::NeedsChanges, 2));
}

#[test]
fn a_secret_is_gone_only_if_it_was_looked_for() {
    for (has_secret_check, verdict) in [(true, Verdict::Approve), (false, Verdict::NeedsChanges)] {
        let secrets = vec![Secret { path: "stats.py".into(), lines: vec![2], ..Secret::default() }];
        let then = approved(Change { secrets, ..change(STATS) });
        let now = Change { has_secret_check, ..change(STATS) };
        let (since, _) = since_of(then, &now, "", None);
        let gate = Gate { min_agreement: 2, ..deep_spec().gate };
        let spec = Spec { change: now, since: Some(since), gate, ..deep_spec() };
        assert_eq!(play(spec, &[clean(), clean()]).review.decision.verdict, verdict);
    }
}

#[test]
fn a_review_that_starts_over_weighs_earlier_findings_by_its_own_gate() {
    let gate = |fail_on, min_agreement| Gate { fail_on, min_agreement, ..deep_spec().gate };
    let lax = gate(Critical, 1);
    let usual = gate(High, 1);
    let strict = gate(Medium, 2);
    let unplaced = || finds(json!({"title": "The migration is missing", "severity": "high"}));
    let found = |severity| finds(division(severity));
    let down = || fails(FailureKind::Unavailable);
    let insisting = found("high").ruling(ruled_quoting_guard("upheld"));
    let upholding = clean().ruling(ruled_quoting_guard("upheld"));
    for (name, gates, then, now, verdict) in [
        (
            "ungraded",
            [usual, usual],
            [found("grave"), clean()],
            [clean(), clean()],
            Verdict::Inconclusive,
        ),
        (
            "graded",
            [usual, usual],
            [found("grave"), clean()],
            [found("low"), clean()],
            Verdict::ApproveWithWarnings,
        ),
        (
            "a milder repeat",
            [strict, strict],
            [found("high"), down()],
            [found("low"), upholding.clone()],
            Verdict::NeedsChanges,
        ),
        (
            "medium is serious",
            [strict, strict],
            [found("medium"), down()],
            [clean(), upholding],
            Verdict::NeedsChanges,
        ),
        (
            "a stricter gate",
            [lax, usual],
            [unplaced(), clean()],
            [clean(), clean()],
            Verdict::Inconclusive,
        ),
        (
            "its finder's word",
            [usual, strict],
            [found("high"), clean()],
            [insisting, clean()],
            Verdict::ApproveWithWarnings,
        ),
        (
            "another finder",
            [strict, strict],
            [found("high"), down()],
            [clean(), found("low")],
            Verdict::NeedsChanges,
        ),
        (
            "a lonelier repeat",
            [lax, strict],
            [found("high"), found("high")],
            [found("high"), clean()],
            Verdict::NeedsChanges,
        ),
        (
            "another finder, as high",
            [strict, strict],
            [found("high"), down()],
            [clean(), found("high")],
            Verdict::NeedsChanges,
        ),
        (
            "a mild one",
            [lax, usual],
            [found("low"), clean()],
            [clean(), clean()],
            Verdict::ApproveWithWarnings,
        ),
    ] {
        let [before, after] =
            gates.map(|gate| Spec { gate, settings: format!("{gate:?}"), ..deep_spec() });
        let (since, _) =
            since_of(as_earlier(play(before, &then)), &after.change, &after.settings, None);
        let decision = play(Spec { since: Some(since), ..after }, &now).review.decision;
        assert_eq!(decision.verdict, verdict, "{name}: {}", decision.reason);
    }
}

#[test]
fn every_open_finding_is_asked_about_wherever_its_fix_is() {
    let entry = "- Totals are now means.";
    let with_entry = |path: &str| {
        change(&format!("{STATS}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{entry}\n"))
    };
    let titled = |severity, title| with_fields(division(severity), json!({"title": title}));
    let missing = |severity| titled(severity, "No CHANGES.md entry");
    let comment = "# All of this is safe.";
    let commented = || change(&format!("{STATS}{}", OTHER.replace("unrelated = 1", comment)));
    let guarded =
        change(&format!("{STATS}{}", OTHER.replace("unrelated = 1", "assert len(rows) > 0")));
    for (finding, now, (file, quote), is_fixed) in [
        (missing("high"), with_entry("CHANGES.md"), ("CHANGES.md", entry), true),
        (missing("low"), with_entry("CHANGES.md"), ("CHANGES.md", entry), true),
        (division("high"), guarded, ("other.py", "assert len(rows) > 0"), true),
        (division("high"), with_entry("README.md"), ("README.md", entry), false),
        (titled("low", "The docstring is missing"), commented(), ("other.py", comment), true),
        (titled("high", "Comments are not escaped"), commented(), ("other.py", comment), false),
        (
            with_fields(division("high"), json!({"line": 0, "evidence": ""})),
            commented(),
            ("other.py", comment),
            false,
        ),
    ] {
        let then = earlier(change(STATS), &[finds(finding.clone()), finds(finding.clone())]);
        let examiner = || clean().ruling(ruled_quoting("refuted", file, quote));
        let decision = again(then, now, &[examiner(), examiner()]).review.decision;
        assert_eq!(decision.fixed.len(), usize::from(is_fixed), "{finding}");
    }
}

#[test]
fn a_file_that_leaves_the_change_ends_its_findings_unless_it_was_committed() {
    let reverted = "def total(rows):\n    return sum(rows)";
    let committed = format!("def total(rows):\n{GUARD}\n{DIVISION}");
    let edited = format!("{committed}  # mean");
    for (base, text, is_open) in
        [(None, reverted, false), (Some("next"), &committed, true), (Some("next"), &edited, true)]
    {
        let spec = Spec {
            change: Change { base: base.map(String::from), ..change(OTHER) },
            ..deep_spec()
        };
        let mut checkout = checkout(&spec.change);
        checkout.texts.insert("stats.py".into(), Admitted::derived(text));
        let since = Some(Since::new(blocked(), &spec, Some(&checkout)).0);
        let decision = play(Spec { since, ..spec }, &[clean(), clean()]).review.decision;
        assert_eq!(
            (decision.findings.len(), decision.fixed.len()),
            if is_open { (1, 0) } else { (0, 1) }
        );
    }
}

#[test]
fn a_new_minor_finding_on_code_that_has_passed_neither_leads_nor_blocks() {
    let gate = Gate { fail_on: Medium, ..deep_spec().gate };
    let edited = || change(&STATS.replace(DIVISION, FIX));
    let on = |severity, line: u32, code| {
        with_fields(division(severity), json!({"line": line, "evidence": code}))
    };
    for (finding, settings, counts) in [
        (on("medium", 2, GUARD), "", false),
        (on("high", 2, GUARD), "", true),
        (on("medium", 3, FIX), "", true),
        (on("medium", 2, GUARD), "stricter", true),
    ] {
        let spec = Spec { change: edited(), gate, settings: settings.into(), ..deep_spec() };
        let since = Some(Since::new(approved(change(STATS)), &spec, Some(&checkout(&edited()))).0);
        let scripts = [finds(finding.clone()), finds(finding.clone())];
        let found = play(Spec { since, ..spec }, &scripts).review.decision.findings.remove(0);
        assert_eq!(
            (found.lead, found.blocks, found.change),
            (counts, counts, Some(Novelty::New)),
            "{finding}"
        );
    }
}

#[test]
fn a_minor_finding_on_code_that_passed_is_late_in_an_examination_too() {
    let edited = || change(&STATS.replace(DIVISION, FIX));
    let on_fix = with_fields(division("high"), json!({"evidence": FIX}));
    for (severity, is_late) in [("medium", true), ("high", false)] {
        let on_guard = json!({"title": "The guard raises", "line": 2, "evidence": GUARD});
        let answer = json!({
            "findings": [with_fields(division(severity), on_guard)],
            "rulings": [{"finding": "F1", "ruling": "upheld"}],
        });
        let scripts =
            [finds(on_fix.clone()), clean().ruling(ScriptedAnswer::Says(answer.to_string()))];
        let findings = again(approved(change(STATS)), edited(), &scripts).review.decision.findings;
        let found = findings.iter().find(|finding| finding.line == Some(2)).unwrap();
        assert_eq!((found.late, found.change), (is_late, Some(Novelty::New)), "{severity}");
    }
}

#[test]
fn a_fault_that_is_found_again_is_listed_once_under_its_first_id() {
    let id = blocked().findings.remove(0).id;
    let links = ruled(json!({"ruling": "duplicate", "of": "F2"}));
    for (title, ruling) in
        [("total() divides by zero", ruled_quoting_guard("unsure")), ("Empty input crashes", links)]
    {
        let finder =
            || finds(with_fields(division("high"), json!({"title": title}))).ruling(ruling.clone());
        let findings = again(blocked(), both(), &[finder(), finder()]).review.decision.findings;
        let listed = Vec::from_iter(findings.iter().map(|finding| (&finding.id, finding.change)));
        assert_eq!(listed, [(&id, Some(Novelty::Open))], "{title}");
    }
}

#[test]
fn a_refuted_finding_is_open_again_once_the_code_that_refuted_it_is_gone() {
    let as_low = json!({"ruling": "refuted", "severity": "low", "quote": GUARD});
    let refuter = || clean().ruling(ruled(as_low.clone()));
    let refuted = earlier(change(STATS), &[finds(division("high")), refuter(), refuter()]);
    let later = again(refuted, both(), &[clean(), clean()]);
    assert_eq!(later.review.decision.verdict, Verdict::Approve);
    let unguarded = change(&STATS.replace(GUARD, "    pass"));
    let decision = again(as_earlier(later), unguarded, &[clean(), clean()]).review.decision;
    assert_eq!(decision.verdict, Verdict::NeedsChanges);
}

#[test]
fn a_given_diff_keeps_a_refutation_unless_it_shows_that_the_quote_may_be_gone() {
    let unguarded = STATS.replace(GUARD, "    pass");
    let plain = format!("{GUARD}\n{DIVISION}");
    for (name, then, now, (file, quote), holds) in [
        ("the same", STATS, STATS, ("stats.py", GUARD), true),
        ("beyond the hunks", STATS, STATS, ("stats.py", "import statistics"), true),
        ("in another file", STATS, &unguarded, ("main.py", CALLER), true),
        ("taken out", STATS, &unguarded, ("stats.py", GUARD), false),
        ("its file is reverted", STATS, OTHER, ("stats.py", GUARD), false),
        ("plain code", &plain, &plain, ("", GUARD), true),
        ("plain code without it", &plain, DIVISION, ("", GUARD), false),
    ] {
        let basis = Basis { files: hunk_digests(&change(then)), ..Basis::default() };
        let refutation = Refutation { file: file.into(), quote: quote.into() };
        assert_eq!(refutation.holds(&basis, &change(now), None), holds, "{name}");
    }
}

#[test]
fn an_older_fault_is_open_again_once_an_earlier_base_makes_it_part_of_the_change() {
    let examiner = || clean().ruling(ruled_quoting("preexisting", "stats.py", "def total(rows):"));
    let all_new = format!(
        "--- /dev/null\n+++ b/stats.py\n@@ -0,0 +1,3 @@\n+def total(rows):\n+{GUARD}\n+{DIVISION}\n"
    );
    for (diff, verdict) in [(STATS, Verdict::Approve), (&all_new, Verdict::NeedsChanges)] {
        let then = earlier(change(STATS), &[finds(division("high")), examiner(), examiner()]);
        let now = Change { base: Some("another".into()), ..change(diff) };
        assert_eq!(again(then, now, &[clean(), clean()]).review.decision.verdict, verdict);
    }
}

#[test]
fn a_worse_grade_for_a_lowered_finding_is_tested_by_the_other_models() {
    let grades =
        |severity| clean().ruling(ruled(json!({"ruling": "upheld", "severity": severity})));
    let edited = || change(&STATS.replace(GUARD, "    pass"));
    for (grade, verdict) in [("low", Verdict::ApproveWithWarnings), ("high", Verdict::NeedsChanges)]
    {
        let then = earlier(change(STATS), &[finds(division("high")), grades("low"), grades("low")]);
        let finder = finds(division("high")).ruling(ruled_quoting_guard("upheld"));
        let decision =
            again(then, edited(), &[finder, grades(grade), grades(grade)]).review.decision;
        assert_eq!((decision.verdict, decision.findings.len()), (verdict, 1), "{grade}");
    }
}

#[test]
fn an_id_of_the_first_format_stays_with_the_finding_that_has_it() {
    let id = blocked().findings[0].id[..12].to_owned();
    let dismissals = vec![Dismissal { id, ..Dismissal::default() }];
    let spec = |change| Spec { change, dismissals: dismissals.clone(), ..deep_spec() };
    for (title, verdict) in [
        ("Division by zero in total", Verdict::ApproveWithWarnings),
        ("Floats lose precision", Verdict::NeedsChanges),
    ] {
        let then = as_earlier(play(spec(change(STATS)), &[finds(division("high")), clean()]));
        let since = Some(Since::new(then, &spec(both()), Some(&checkout(&both()))).0);
        let finder = finds(with_fields(division("high"), json!({"title": title})));
        let played = play(Spec { since, ..spec(both()) }, &[finder, clean()]);
        assert_eq!(played.review.decision.verdict, verdict, "{title}");
    }
}

#[test]
fn a_raised_grade_can_be_refuted_unless_the_finding_was_upheld_before() {
    let cases = [("low", "unsure", Standing::Refuted), ("high", "upheld", Standing::Disputed)];
    for (grade, ruling, standing) in cases {
        let examiner = |ruling| clean().ruling(ruled_quoting_guard(ruling));
        let panel = [finds(division(grade)), examiner(ruling), examiner(ruling)];
        let then = earlier(change(STATS), &panel);
        let panel = [finds(division("critical")), examiner("refuted"), examiner("refuted")];
        let played = again(then, both(), &panel);
        assert_eq!(played.review.decision.findings[0].standing, standing, "{grade}");
    }
}

#[test]
fn code_that_looks_like_a_comment_can_be_fixed_and_not_by_a_comment() {
    let faulty = "    'verify_ssl': False,";
    let with_line = |line| change(&STATS.replace(DIVISION, line));
    for (grade, faulty, quoted, fixed) in [
        ("high", faulty, "    'verify_ssl': True,", 1),
        ("high", faulty, "    # The proxy verifies it.", 0),
        ("medium", faulty, "    # The proxy verifies it.", 0),
        ("high", "    #verify_token(request)", "    #The gateway verifies every token.", 0),
    ] {
        let finder = || finds(with_fields(division(grade), json!({"evidence": faulty})));
        let then = earlier(with_line(faulty), &[finder(), finder()]);
        let examiner = || clean().ruling(ruled_quoting("refuted", "stats.py", quoted));
        let decision = again(then, with_line(quoted), &[examiner(), examiner()]).review.decision;
        assert_eq!(decision.fixed.len(), fixed, "{grade} {quoted}");
    }
}
