//! What every view says of a finding or a remark.

use brainstorm_core::flow::review::{
    Novelty, Remark, RemarkStanding, ReviewFinding, ReviewResult, Ruling, Stance, Standing,
};
use brainstorm_core::read::finding::Edit;

use crate::text::markdown;

/// As `file:line`. Empty for a finding with neither.
pub fn place(finding: &ReviewFinding) -> String {
    match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (None, Some(line)) => format!("line {line}"),
        (file, None) => file.clone().unwrap_or_default(),
    }
}

/// How it fared, in a few words.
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

/// How it fared, and who stands behind it.
pub fn standing(finding: &ReviewFinding) -> String {
    let by = if finding.is_secret() { "code".into() } else { finding.models.join(", ") };
    format!("{}; found by {by}", outcome(finding))
}

/// Each ruling on it, and its dismissal, as sentences.
pub fn reasons(finding: &ReviewFinding) -> Vec<String> {
    let dismissed = finding.dismissal.iter().map(|it| match &it.by {
        Some(who) => format!("Dismissed by {who}: {}", it.reason),
        None if it.local => {
            format!("Dismissed: {} (only on this machine, until the base branch has it)", it.reason)
        }
        None => format!("Dismissed: {}", it.reason),
    });
    let worded = |it: &Ruling| match it {
        Ruling { ruling: Stance::Refuted, counts: true, model, reason, .. }
            if finding.change == Some(Novelty::Fixed) =>
        {
            format!("{model} found it fixed: {reason}")
        }
        _ => ruling(it),
    };
    // The merge has said all that such a ruling does.
    let is_news = |it: &&Ruling| it.ruling != Stance::Duplicate || finding.members.len() < 2;
    finding.rulings.iter().filter(is_news).map(worded).chain(dismissed).collect()
}

pub fn ruling(
    Ruling { model, ruling, severity, of, reason, file, quote, flaw, .. }: &Ruling,
) -> String {
    let graded = severity.map(|grade| format!(" as {grade}")).unwrap_or_default();
    let quote = markdown::span(quote.trim());
    match (ruling, flaw) {
        (Stance::Upheld, None) => format!("{model} upheld it{graded}: {reason}"),
        (Stance::Upheld, Some(flaw)) => {
            format!("{model} would lower its grade, which doesn't count, as {flaw}: {reason}")
        }
        (Stance::Duplicate, _) => {
            format!(
                "{model} took it for a repeat of \"{}\": {reason}",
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

/// A fix as the lines that it takes out and puts in, under each one's place.
pub fn edits(edits: &[Edit]) -> String {
    let mut lines = Vec::new();
    for Edit { file, line, old, new, .. } in edits {
        lines.push(format!("@@ {file}:{line}"));
        // An edit that only adds lines repeats one that is there.
        let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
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

/// The code of its fix. It is empty if it has none.
pub fn fix_code(finding: &ReviewFinding) -> String {
    if finding.fix.is_empty() { finding.replacement.trim().to_owned() } else { edits(&finding.fix) }
}

/// The findings of a result under a report's headings. A re-review's leading ones are sorted by their age.
pub fn sections(result: &ReviewResult) -> Vec<(Section, Vec<&ReviewFinding>)> {
    let (open, new) = result.leading().into_iter().partition(|it| it.change == Some(Novelty::Open));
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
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

    pub fn leads(self) -> bool {
        matches!(self, Self::Leading | Self::StillOpen | Self::New)
    }
}

/// How a re-review's findings compare with the earlier ones. It is empty for a first review.
pub fn progress(result: &ReviewResult) -> String {
    let Some(fixed) = &result.fixed else { return String::new() };
    let standing =
        |age| result.findings.iter().filter(|it| it.stands() && it.change == Some(age)).count();
    let counts = [
        (fixed.len(), "fixed"),
        (standing(Novelty::Open), "still open"),
        (standing(Novelty::New), "new"),
    ];
    let counts = Vec::from_iter(
        counts.iter().filter(|it| it.0 > 0).map(|(number, what)| format!("{number} {what}")),
    );
    if counts.is_empty() {
        String::new()
    } else {
        format!("Since the earlier review: {}.", counts.join(", "))
    }
}

/// What leads a remark's text.
pub fn remark_lead(remark: &Remark) -> String {
    let outcome = match remark.standing {
        RemarkStanding::Open => "It has not been cleared",
        RemarkStanding::Cleared => "Two other models cleared it",
        RemarkStanding::Restated => "Its plain answer took its place",
    };
    format!("{} wrote this outside its list of findings. {outcome}:", remark.model)
}

/// Where a tool that needs a place is to show it, as a line of the new file. One that has none
/// goes on the first changed file.
pub fn anchor<'a>(finding: &'a ReviewFinding, result: &'a ReviewResult) -> Option<(&'a str, u32)> {
    if !finding.grounded {
        return Some((result.subject.files.first()?, 1));
    }
    let line = finding.position.as_ref().map(|position| position.new_line).or(finding.line);
    Some((finding.file.as_deref()?, line.unwrap_or(1)))
}
