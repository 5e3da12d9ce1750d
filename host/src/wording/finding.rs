//! Words a review's findings and remarks, and sorts the findings into a report's sections.

use brainstorm_core::flow::review::{
    Novelty, Remark, RemarkStanding, ReviewFinding, ReviewResult, Ruling, Stance, Standing,
};
use brainstorm_core::parse::finding::Edit;

use crate::text::markdown;

/// Returns where a finding is, as `file:line`, or whichever of the two it has. Empty if it has
/// neither.
pub fn place(finding: &ReviewFinding) -> String {
    match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (None, Some(line)) => format!("line {line}"),
        (file, None) => file.clone().unwrap_or_default(),
    }
}

/// Says in a few words how a finding came out, such as `upheld, lowered from high, still open`. A
/// finding that code could not place also says so.
pub fn outcome(finding: &ReviewFinding) -> String {
    let standing = match finding.standing {
        Standing::Agreed => "agreed",
        Standing::Upheld => "upheld",
        Standing::Disputed => "disputed",
        Standing::Refuted => "refuted",
        Standing::Preexisting => "older than the change",
        Standing::Dismissed => "dismissed",
        Standing::Lone if finding.is_secret() => "certain",
        Standing::Lone => "lone",
    };

    let change = match finding.change {
        Some(Novelty::Fixed) if finding.standing == Standing::Refuted || finding.is_secret() => {
            return "fixed".into();
        }
        Some(Novelty::Fixed) => return "its code is gone".into(),
        Some(Novelty::New) if finding.late => ", new, on code that has not changed",
        Some(Novelty::New) => ", new",
        Some(Novelty::Open) if finding.stands() => ", still open",
        Some(Novelty::Open) | None => "",
    };

    let unplaced =
        if finding.grounded { String::new() } else { format!(", {}", finding.place.label()) };
    let lowered = finding.lowered_from.map(|grade| format!(", lowered from {grade}"));
    format!("{standing}{}{change}{unplaced}", lowered.unwrap_or_default())
}

/// Returns a finding's [`outcome`] and who found it, as in `agreed; found by a, b`.
pub fn standing(finding: &ReviewFinding) -> String {
    let by = if finding.is_secret() { "code".into() } else { finding.models.join(", ") };
    format!("{}; found by {by}", outcome(finding))
}

/// Returns a sentence for each ruling on a finding, and one for its dismissal if it has one.
pub fn reasons(finding: &ReviewFinding) -> Vec<String> {
    let mut sentences = Vec::new();
    for given in &finding.rulings {
        // A finding that was merged from several already shows that it had a duplicate.
        if given.ruling == Stance::Duplicate && finding.members.len() >= 2 {
            continue;
        }
        let found_it_fixed = given.ruling == Stance::Refuted
            && given.counts
            && finding.change == Some(Novelty::Fixed);
        if found_it_fixed {
            sentences.push(format!("{} found it fixed: {}", given.model, given.reason));
        } else {
            sentences.push(ruling(given));
        }
    }

    if let Some(dismissal) = &finding.dismissal {
        let reason = &dismissal.reason;
        sentences.push(match &dismissal.by {
            Some(who) => format!("Dismissed by {who}: {reason}"),
            None if dismissal.local => {
                format!("Dismissed: {reason} (only on this machine, until the base branch has it)")
            }
            None => format!("Dismissed: {reason}"),
        });
    }
    sentences
}

/// Words one examiner's ruling as a sentence with its reason. A ruling with a `flaw` is worded as
/// one that doesn't count.
pub fn ruling(
    Ruling { model, ruling, severity, of, reason, file, quote, flaw, .. }: &Ruling,
) -> String {
    let graded = severity.map(|grade| format!(" as {grade}")).unwrap_or_default();
    let quote = markdown::code_span(quote.trim());
    match (ruling, flaw) {
        (Stance::Upheld, None) => format!("{model} upheld it{graded}: {reason}"),
        (Stance::Upheld, Some(flaw)) => {
            format!("{model} would lower its grade, which doesn't count, as {flaw}: {reason}")
        }
        (Stance::Duplicate, _) => {
            format!(
                "{model} ruled it a duplicate of \"{}\": {reason}",
                of.as_deref().unwrap_or_default()
            )
        }
        (Stance::Preexisting, None) => {
            format!("{model} found it older than the change: {reason} ({file}: {quote})")
        }
        (Stance::Preexisting, Some(flaw)) => {
            format!(
                "{model} would call it older than the change, which doesn't count, as {flaw}: {reason}"
            )
        }
        (Stance::Unsure, _) => format!("{model} was unsure: {reason}"),
        (Stance::NoFault, _) => format!("{model} found no fault in it: {reason}"),
        (Stance::Refuted, None) => format!("{model} refuted it: {reason} ({file}: {quote})"),
        (Stance::Refuted, Some(flaw)) => {
            format!("{model} would refute it, which doesn't count, as {flaw}: {reason}")
        }
    }
}

/// Formats the edits of a fix like a diff: each has an `@@ file:line` header, and then its lines
/// marked with `-`, `+` or a space.
pub fn edits(edits: &[Edit]) -> String {
    let mut lines = Vec::new();
    for Edit { file, line, old, new, .. } in edits {
        lines.push(format!("@@ {file}:{line}"));

        // Lines that an edit repeats at its start or its end are shown as context. An edit that
        // only adds lines always repeats one.
        let old = Vec::from_iter(old.lines());
        let new = Vec::from_iter(new.lines());
        let above = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[above..].iter().rev().zip(new[above..].iter().rev());
        let below = ends.take_while(|(a, b)| a == b).count();

        let (removed, kept) = old[above..].split_at(old.len() - above - below);
        let added = &new[above..new.len() - below];
        for (sign, part) in [(' ', &old[..above]), ('-', removed), ('+', added), (' ', kept)] {
            lines.extend(part.iter().map(|line| format!("{sign}{line}")));
        }
    }
    lines.join("\n")
}

/// Returns the code of a finding's fix: its edits as a diff, or else its suggested replacement.
/// Empty if it has neither.
pub fn fix_code(finding: &ReviewFinding) -> String {
    if finding.fix.is_empty() { finding.replacement.trim().to_owned() } else { edits(&finding.fix) }
}

/// Sorts a result's findings into the sections of a report, leaving out empty ones. A re-review
/// splits the leading findings into those still open and the new ones.
pub fn sections(result: &ReviewResult) -> Vec<(Section, Vec<&ReviewFinding>)> {
    let (open, new) =
        result.leading().into_iter().partition(|finding| finding.change == Some(Novelty::Open));
    // Only a re-review has a list of fixed findings.
    let leading = if result.fixed.is_some() { Section::New } else { Section::Leading };
    let mut sections = vec![
        (Section::StillOpen, open),
        (leading, new),
        (Section::Other, result.others()),
        (Section::Fixed, result.fixed()),
    ];
    sections.retain(|(_, findings)| !findings.is_empty());
    sections
}

/// A heading under which a report lists findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    /// The findings that a first review shows first.
    Leading,
    StillOpen,
    New,
    Other,
    Fixed,
}

impl Section {
    pub fn title(self) -> &'static str {
        match self {
            Self::Leading => "Findings",
            Self::StillOpen => "Still open",
            Self::New => "New",
            Self::Other => "Other findings",
            Self::Fixed => "Fixed",
        }
    }

    /// Returns whether the section holds leading findings, which a report shows first.
    pub fn leads(self) -> bool {
        matches!(self, Self::Leading | Self::StillOpen | Self::New)
    }
}

/// Returns a sentence that counts a re-review's fixed, still open and new findings. Empty for a
/// first review, or if there are none.
pub fn progress(result: &ReviewResult) -> String {
    let Some(fixed) = &result.fixed else { return String::new() };
    let count_standing = |novelty| {
        let standing = result.findings.iter().filter(|finding| finding.stands());
        standing.filter(|finding| finding.change == Some(novelty)).count()
    };

    let mut counts = Vec::new();
    for (number, what) in [
        (fixed.len(), "fixed"),
        (count_standing(Novelty::Open), "still open"),
        (count_standing(Novelty::New), "new"),
    ] {
        if number > 0 {
            counts.push(format!("{number} {what}"));
        }
    }
    if counts.is_empty() {
        return String::new();
    }
    format!("Since the earlier review: {}.", counts.join(", "))
}

/// Returns the words that introduce a remark's text: who wrote it, and whether it was cleared.
pub fn remark_lead(remark: &Remark) -> String {
    let outcome = match remark.standing {
        RemarkStanding::Open => "It has not been cleared",
        RemarkStanding::Cleared => "Two other models cleared it",
        RemarkStanding::Restated => "Its plain answer took its place",
    };
    format!("{} wrote this outside its list of findings. {outcome}:", remark.model)
}

/// Returns the file and the line, in the new version, at which a format that needs a place shows a
/// finding. A finding that code could not place goes on line 1 of the first changed file. `None` if
/// there is no file to use.
pub fn anchor<'a>(finding: &'a ReviewFinding, result: &'a ReviewResult) -> Option<(&'a str, u32)> {
    if !finding.grounded {
        return Some((result.subject.files.first()?, 1));
    }
    let line = finding.position.as_ref().map(|position| position.new_line).or(finding.line);
    Some((finding.file.as_deref()?, line.unwrap_or(1)))
}
