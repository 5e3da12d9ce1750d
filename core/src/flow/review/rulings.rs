//! Words the question that an examiner is asked, and parses the rulings in its answer. The question
//! lists entries labelled `F1`, `F2` and so on, and the answer refers to them by those labels.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::finding_set::TrackedRemark;
use super::merged_finding::{MergedFinding, Reopened};
use super::{ReviewFinding, Ruling, Stance};
use crate::limits::size;
use crate::lookup::{self, Allowance};
use crate::parse::finding::{Severity, as_text, field};
use crate::parse::review::items_of;
use crate::text::{fill, json, quote, shorten};
use crate::{Admitted, Reply};

/// The most bytes of each text in an entry or a ruling.
const MAX_TEXT_BYTES: usize = 2000;
/// The most bytes of each text in an entry for comparison, which is enough to tell whether another
/// finding repeats it.
const MAX_COMPARED_BYTES: usize = 600;
// These paragraphs are added to the question when it has an entry of their kind.
const ABOUT_REMARKS: &str = "An entry with \"remark\" is what a reviewer wrote outside its list of \
    findings. Rule \"no_fault\" if it reports no fault in the change, or only one that is not \
    real, and \"upheld\" if it reports a real one. Neither needs a quote.";
const ABOUT_EARLIER: &str = "An entry with \"from_earlier_review\" was made before the latest edits, \
    and its fix may be in any file. Judge the code as it is now. Rule \"refuted\" if the fault has \
    been fixed, and quote a line of the fix or, if that only removed code, a line that now stands there.";
const ABOUT_COMPARED: &str = "An entry with \"for_comparison\" needs no ruling. It is there so that \
    you can name it in \"of\".";
const ABOUT_OWN: &str = "An entry with \"yours\" is a fault that your model reported on this \
    change, in this conversation or another. If others reported it too, the words may be theirs.";

/// What one examiner is asked. No entry says who reported it, unless that was the examiner itself.
pub struct ExaminerQuestion<'a> {
    /// The findings to rule on.
    pub to_rule_on: Vec<&'a MergedFinding>,
    /// The remarks to rule on.
    pub remarks: Vec<&'a TrackedRemark>,
    /// Findings that need no ruling, but that one of `to_rule_on` may repeat.
    pub compared: Vec<&'a MergedFinding>,
    /// The examiner's seat, if its own review is in this conversation.
    pub reviewer: Option<&'a str>,
    /// The author's message, if this run is a reply to the one finding.
    pub reply: Option<&'a Admitted>,
    /// How much the examiner may look up, or None if it may look up nothing.
    pub lookups: Option<Allowance>,
}

/// One examiner's parsed answer. Entries are given by their index in the question.
pub struct ExaminerAnswer {
    pub rulings: BTreeMap<usize, Ruling>,
    /// Each entry that the examiner calls a duplicate, with the entry that it repeats.
    pub links: Vec<(usize, usize)>,
}

impl ExaminerQuestion<'_> {
    /// Returns the question as a message. Each entry is one line of JSON. The findings are labelled
    /// first, then the remarks, and then the findings for comparison.
    pub fn text(&self) -> String {
        let mut entries = Vec::new();
        for merged in &self.to_rule_on {
            entries.push(self.marked_if_own(entry_to_rule_on(merged), merged));
        }
        for remark in &self.remarks {
            entries.push(json!({"finding": "", "remark": remark.text}));
        }
        for merged in &self.compared {
            let mut entry = describe(&merged.finding, MAX_COMPARED_BYTES);
            mark(&mut entry, "for_comparison");
            entries.push(self.marked_if_own(entry, merged));
        }

        let mut lines = Vec::new();
        for (mut entry, number) in entries.into_iter().zip(1_usize..) {
            entry["finding"] = format!("F{number}").into();
            lines.push(entry.to_string());
        }

        let findings = quote::material("findings", &lines.join("\n"));
        let more: String = self.extra_paragraphs().into_iter().map(|text| text + "\n\n").collect();
        fill(include_str!("prompts/examination.txt"), &[("findings", &findings), ("more", &more)])
    }

    /// Returns true if the examiner's model reported the finding in this review.
    fn is_own(&self, merged: &MergedFinding) -> bool {
        !merged.is_carried() && self.reviewer.is_some_and(|seat| merged.finding.is_found_by(seat))
    }

    /// Returns `entry`, with the flag `yours` if the examiner's model reported the finding.
    fn marked_if_own(&self, mut entry: Value, merged: &MergedFinding) -> Value {
        if self.is_own(merged) {
            mark(&mut entry, "yours");
        }
        entry
    }

    /// Returns the paragraphs that only some questions need: on each special kind of entry, on the
    /// author's reply, and on lookups.
    fn extra_paragraphs(&self) -> Vec<String> {
        let mut paragraphs = Vec::new();
        if self.to_rule_on.iter().any(|merged| merged.may_be_fixed()) {
            paragraphs.push(ABOUT_EARLIER.to_owned());
        }
        if !self.remarks.is_empty() {
            paragraphs.push(ABOUT_REMARKS.to_owned());
        }
        if !self.compared.is_empty() {
            paragraphs.push(ABOUT_COMPARED.to_owned());
        }
        if self.to_rule_on.iter().chain(&self.compared).any(|merged| self.is_own(merged)) {
            paragraphs.push(ABOUT_OWN.to_owned());
        }
        if let Some(reply) = self.reply {
            let reply = quote::material("reply", reply);
            paragraphs.push(fill(include_str!("prompts/reply.txt"), &[("reply", &reply)]));
        }
        if let Some(Allowance { bytes, .. }) = self.lookups {
            paragraphs.push(format!(
                "You may look things up first with \"look\", and read {} more.",
                size(bytes)
            ));
        }
        paragraphs
    }
}

/// Adds the flag `name` to `entry`. It goes right after the label, since examiners overlook a flag
/// at the end of a long line.
fn mark(entry: &mut Value, name: &str) {
    if let Some(fields) = entry.as_object_mut() {
        fields.shift_insert(1, name.into(), true.into());
    }
}

/// Returns the JSON entry that shows `finding` to an examiner, with each text cut to `max_bytes`.
/// The label under `finding` is left empty, to be filled in later.
fn describe(finding: &ReviewFinding, max_bytes: usize) -> Value {
    let short = |text| shorten(text, max_bytes);
    json!({
        "finding": "", "title": short(&finding.title), "severity": finding.severity,
        "file": finding.file, "line": finding.line, "evidence": short(&finding.evidence),
        "description": short(&finding.description),
    })
}

/// Returns the entry for a finding that needs a ruling. It also says if the finding is from an
/// earlier review, and gives the first objection to it if an examiner has made one.
fn entry_to_rule_on(MergedFinding { finding, votes, reopened, .. }: &MergedFinding) -> Value {
    let mut entry = describe(finding, MAX_TEXT_BYTES);
    match reopened {
        Some(Reopened::MayBeFixed | Reopened::Regraded) => {
            entry["from_earlier_review"] = true.into()
        }
        // The author may be asking about the fix.
        Some(Reopened::Replied) => {
            entry["suggestion"] = shorten(&finding.suggestion, MAX_TEXT_BYTES).into()
        }
        None => {}
    }

    if let Some(Ruling { ruling, severity, reason, file, quote, .. }) =
        votes.objection(finding.severity)
    {
        entry["objection"] = json!({
            "ruling": ruling, "severity": severity, "reason": reason, "file": file, "quote": quote,
        });
    }
    entry
}

/// Parses an examiner's rulings on a question with `entry_count` entries. A reply that does not
/// count gives none. A ruling that was given beside a lookup stands, unless the examiner later
/// rules on that entry again.
pub fn read(reply: &Reply, entry_count: usize) -> ExaminerAnswer {
    let mut latest = BTreeMap::new();
    if reply.counts() {
        for text in lookup::drafts(reply).chain(reply.text()) {
            latest.extend(read_message(text, &reply.id, entry_count));
        }
    }

    let mut answer = ExaminerAnswer { rulings: BTreeMap::new(), links: Vec::new() };
    for (entry_index, (ruling, original)) in latest {
        answer.rulings.insert(entry_index, ruling);
        if let Some(original) = original {
            answer.links.push((entry_index, original));
        }
    }
    answer
}

/// Parses the rulings in one message of `seat`. Returns, by entry, the ruling and for a duplicate
/// the entry that it repeats. Of two rulings on one entry, the one more in its favour stands.
fn read_message(
    text: &str,
    seat: &str,
    entry_count: usize,
) -> BTreeMap<usize, (Ruling, Option<usize>)> {
    let mut rulings = BTreeMap::new();
    // An object with a repeated key has lost what it said first, so it is ignored.
    for found in json::find(text).filter(|found| !found.repeats_key) {
        let listed = found.value.as_object().and_then(|object| field(object, &["rulings"]));
        for item in listed.map(items_of).unwrap_or_default() {
            let Some((entry_index, ruling, original)) = read_ruling(item, seat, entry_count) else {
                continue;
            };
            let favour = |ruling: &Ruling| (ruling.ruling, ruling.severity);
            if rulings.get(&entry_index).is_none_or(|(held, _)| favour(&ruling) < favour(held)) {
                rulings.insert(entry_index, (ruling, original));
            }
        }
    }
    rulings
}

/// Parses one item of an examiner's list. Returns the index of its entry, the ruling, and for a
/// duplicate the index of the entry that it repeats. Returns None if the item names no entry of the
/// question. An unknown ruling becomes `Unsure`.
fn read_ruling(
    item: &Value,
    seat: &str,
    entry_count: usize,
) -> Option<(usize, Ruling, Option<usize>)> {
    let object = item.as_object()?;
    let text = |key| {
        let written = field(object, &[key]).map(as_text).unwrap_or_default();
        shorten(&written, MAX_TEXT_BYTES).into_owned()
    };
    let entry_named_by = |key| {
        let label: usize = text(key).trim_start_matches(['F', 'f']).parse().ok()?;
        label.checked_sub(1).filter(|entry_index| *entry_index < entry_count)
    };

    let entry_index = entry_named_by("finding")?;
    let word = text("ruling").to_lowercase().replace([' ', '-', '_'], "");
    let original =
        entry_named_by("of").filter(|original| word == "duplicate" && *original != entry_index);
    let stance = match &*word {
        "upheld" => Stance::Upheld,
        "duplicate" if original.is_some() => Stance::Duplicate,
        "preexisting" => Stance::Preexisting,
        "refuted" => Stance::Refuted,
        "nofault" => Stance::NoFault,
        _ => Stance::Unsure,
    };

    let ruling = Ruling {
        model: seat.to_owned(),
        ruling: stance,
        severity: Some(Severity::read(&text("severity")))
            .filter(|grade| *grade != Severity::Ungraded),
        of: None,
        reason: text("reason"),
        file: text("file"),
        quote: text("quote"),
        counts: true,
        flaw: None,
    };
    Some((entry_index, ruling, original))
}
