//! The question that an examiner is asked, and how its rulings are read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::case::Case;
use super::docket::RemarkCase;
use super::{Ruling, Stance};
use crate::Reply;
use crate::limits::size;
use crate::look::Allowance;
use crate::read::finding::{as_text, field};
use crate::read::review::items_of;
use crate::text::{fill, json, quote, shorten};

const LONGEST_TEXT: usize = 2000;
const ABOUT_REMARKS: &str = "An entry with \"remark\" is what a reviewer wrote outside its list of \
    findings. Rule \"no_fault\" if it reports no fault in the change, or only one that is not \
    real, and \"upheld\" if it reports a real one. Neither needs a quote.\n\n";

/// The findings are labelled first, and the remarks after them. None says who made it.
pub fn question(cases: &[&Case], remarks: &[&RemarkCase], lookups: Option<Allowance>) -> String {
    let remark = |it: &&RemarkCase| json!({"finding": "", "remark": it.text});
    let entries = cases.iter().map(|case| entry(case)).chain(remarks.iter().map(remark));
    let line = |(mut entry, number): (Value, usize)| {
        entry["finding"] = format!("F{number}").into();
        entry.to_string()
    };
    let lines: Vec<_> = entries.zip(1..).map(line).collect();
    let findings = quote::material("findings", &lines.join("\n"));
    let about_remarks = if remarks.is_empty() { "" } else { ABOUT_REMARKS };
    let offer = |it: Allowance| {
        format!("You may look things up first, and read {} more.\n\n", size(it.bytes))
    };
    let offer = lookups.map(offer).unwrap_or_default();
    let values = [("findings", &*findings), ("remarks", about_remarks), ("lookups", &offer)];
    fill(include_str!("prompts/examination.txt"), &values)
}

fn entry(Case { finding, votes, may_be_fixed, .. }: &Case) -> Value {
    let short = |text| shorten(text, LONGEST_TEXT);
    let mut entry = json!({
        "finding": "", "title": short(&finding.title), "severity": finding.severity,
        "file": finding.file, "line": finding.line, "evidence": short(&finding.evidence),
        "description": short(&finding.description),
    });
    if *may_be_fixed {
        entry["from_earlier_review"] = true.into();
    }
    let objection = votes.rulings().find(|it| it.counts && it.ruling == Stance::Refuted);
    if let Some(Ruling { reason, file, quote, .. }) = objection {
        entry["objection"] = json!({"reason": reason, "file": file, "quote": quote});
    }
    entry
}

/// The ruling on each of `count` entries, by its place. Of two, the one in its favour stands.
pub fn read(reply: &Reply, count: usize) -> BTreeMap<usize, Ruling> {
    let mut rulings: BTreeMap<usize, Ruling> = BTreeMap::new();
    let one = |item: &Value| {
        let object = item.as_object()?;
        let text = |key| {
            let written = field(object, &[key]).map(as_text).unwrap_or_default();
            shorten(&written, LONGEST_TEXT).into_owned()
        };
        let label: usize = text("finding").trim_start_matches(['F', 'f']).parse().ok()?;
        let stance = text("ruling").to_lowercase().replace([' ', '-'], "_");
        let ruling = Ruling {
            model: reply.id.clone(),
            ruling: serde_json::from_value(stance.into()).unwrap_or(Stance::Unsure),
            reason: text("reason"),
            file: text("file"),
            quote: text("quote"),
            counts: true,
            flaw: None,
        };
        Some((label.checked_sub(1).filter(|place| *place < count)?, ruling))
    };
    // An object with a key twice has lost what it said first.
    let objects = json::find(reply.text().filter(|_| reply.counts()).unwrap_or_default());
    for found in objects.filter(|found| !found.repeats_key) {
        let listed = found.value.as_object().and_then(|object| field(object, &["rulings"]));
        for (place, ruling) in listed.map(items_of).unwrap_or_default().iter().filter_map(one) {
            if rulings.get(&place).is_none_or(|held| ruling.ruling < held.ruling) {
                rulings.insert(place, ruling);
            }
        }
    }
    rulings
}
