//! What every view says of a finding or a remark.

use brainstorm_core::flow::review::{
    Novelty, Remark, RemarkStanding, ReviewFinding, ReviewResult, Ruling, Stance, Standing,
};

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
        Standing::Dismissed => "dismissed",
        Standing::Lone if finding.is_secret() => "certain",
        Standing::Lone => "lone",
    };
    let change = match finding.change {
        Some(Novelty::Fixed) => return "fixed".into(),
        Some(Novelty::New) => ", new",
        Some(Novelty::Open) => ", still open",
        None => "",
    };
    let unplaced =
        if finding.grounded { String::new() } else { format!(", {}", finding.place.label()) };
    format!("{standing}{change}{unplaced}")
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
        None => format!("Dismissed: {}", it.reason),
    });
    finding.rulings.iter().map(ruling).chain(dismissed).collect()
}

pub fn ruling(Ruling { model, ruling, reason, file, quote, flaw, .. }: &Ruling) -> String {
    match (ruling, flaw) {
        (Stance::Upheld, _) => format!("{model} upheld it: {reason}"),
        (Stance::Unsure, _) => format!("{model} was unsure: {reason}"),
        (Stance::NoFault, _) => format!("{model} found no fault in it: {reason}"),
        (Stance::Refuted, None) => format!("{model} refuted it: {reason} ({file}: {quote})"),
        (Stance::Refuted, Some(flaw)) => {
            format!("{model} would refute it, which doesn't count, as {flaw}: {reason}")
        }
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
