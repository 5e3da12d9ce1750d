#![no_main]

use brainstorm_core::parse::revision::{PlanRevision, keeps};
use brainstorm_core::parse::verdict::{PlanVerdict, parse};

const APPROVAL: &str = "VERDICT: APPROVE";
const PLAN: &str = "1. Add the column.\n2. Backfill it.\n3. Switch the readers.";

fn approves(first: &str, second: &str) -> bool {
    parse(first).followed_by(parse(second)).verdict == Some(PlanVerdict::Approve)
}

/// What an approval must look like, stated apart from the reader.
fn may_be_plain(text: &str) -> bool {
    let last = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let letters = last.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let qualifier = ["final", "my", "overall"].iter().find_map(|it| letters.strip_prefix(it));
    let word = qualifier.unwrap_or(&letters).trim_start_matches("verdict");
    ["approve", "approved"].contains(&word) || (text.contains('{') && text.contains('}'))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let review = parse(text);
    assert!(review.issues.iter().all(|issue| !issue.description.trim().is_empty()));

    // Only the plain statement approves, on either try.
    assert!(may_be_plain(text) || !approves(text, text));
    assert!(may_be_plain(text) || !approves("Fine.", text));
    let conditional = format!("{text}\n{APPROVAL}\nIf you add a backup.");
    assert!(!approves(&conditional, &conditional));
    let quoted: String = text.lines().map(|line| format!("> {line}\n")).collect();
    assert!(!approves(&quoted, &quoted));

    // Neither later text nor the follow-up takes back a rejection or an issue.
    assert!(!approves(&format!("VERDICT: REJECT\n{text}"), APPROVAL));
    assert!(!approves(&format!("{text}\n\nVERDICT: REJECT"), APPROVAL));
    let settled = review.clone().followed_by(parse(APPROVAL));
    assert_eq!(settled.issues, review.issues);

    // Unless it is confirmed, a revision holds the plan.
    assert!(PlanRevision::read(text, None, PLAN).is_none_or(|revision| keeps(revision.plan, PLAN)));
});
