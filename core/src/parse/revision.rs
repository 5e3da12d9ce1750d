//! Parses the arbiter's revision of a plan in the `consensus` flow. A revision replaces the plan,
//! so it is accepted only if it is a whole plan, and not a summary, a diff or a refusal.

use std::collections::HashSet;

const FOLLOW_UP: &str = include_str!("../flow/consensus/prompts/revision_follow_up.md");
/// The words with which a refusal starts.
const REFUSALS: [&str; 6] = ["sorry", "i'm sorry", "i cannot", "i can't", "i won't", "i am unable"];
/// Phrases that stand in for steps that were not written out.
const ELISIONS: [&str; 8] =
    ["...", "…", "as before", "as above", "omitted", "rest of the", "the same", "unchanged"];

/// A revised plan, with the arbiter's summary of what it changed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PlanRevision<'a> {
    pub plan: &'a str,
    pub changes: &'a str,
}

impl<'a> PlanRevision<'a> {
    /// Returns the follow-up question for an arbiter whose `first` answer is not clearly a whole
    /// revision of the plan `old`. Returns None if the answer is clear.
    pub fn follow_up(first: &str, old: &str) -> Option<&'static str> {
        PlanRevision::read(first, None, old).is_none().then_some(FOLLOW_UP)
    }

    /// Parses a revision of the plan `old` from the arbiter's `first` answer, or else from
    /// `second`, its answer to the follow-up. Returns None if neither holds a whole plan.
    ///
    /// A plan that drops much of `old` is accepted only from the follow-up, and only inside
    /// `<whole_plan>` tags.
    pub fn read(first: &'a str, second: Option<&'a str>, old: &str) -> Option<Self> {
        let read_if_clear = |answer| {
            let revision = Self::from_plan_tags(answer)
                .or_else(|| Self::from_text_beside_changes(answer, old));
            revision.filter(|revision| is_plan(revision.plan, old) && keeps(revision.plan, old))
        };
        let confirmed =
            || Self::from_plan_tags(second?).filter(|revision| is_plan(revision.plan, old));
        read_if_clear(first).or_else(confirmed).or_else(|| read_if_clear(second?))
    }

    /// Parses an answer that has the plan in `<whole_plan>` tags. Returns None if it has no such
    /// tags.
    fn from_plan_tags(answer: &'a str) -> Option<Self> {
        let (before, rest) = answer.split_once("<whole_plan>")?;
        let (plan, after) = rest.rsplit_once("</whole_plan>")?;
        let changes = split_at_tag(after, "changes").or(split_at_tag(before, "changes"));
        Some(Self { plan: plan.trim(), changes: changes.map_or("", |[_, inside, _]| inside) })
    }

    /// Parses an answer that has `<changes>` tags, with the plan on one side of them and at most
    /// one line of chat on the other. Returns None for any other answer.
    fn from_text_beside_changes(answer: &'a str, old: &str) -> Option<Self> {
        let [before, changes, mut after] = split_at_tag(answer, "changes")?;
        // A closing `<SUMMARY>` block is neither plan nor chat.
        if let Some([before_summary, _, ""]) = split_at_tag(after, "SUMMARY") {
            after = before_summary;
        }

        let rank = |side: &str| (is_plan(side, old), share_kept(side, old));
        let (plan, chat) =
            if rank(after) > rank(before) { (after, before) } else { (before, after) };
        let unwrapped = plan.strip_prefix("<plan>").and_then(|rest| rest.strip_suffix("</plan>"));
        (!chat.contains('\n')).then_some(Self { plan: unwrapped.unwrap_or(plan).trim(), changes })
    }
}

/// Returns the trimmed text before, inside and after the last `<tag>…</tag>` in `text`, or None if
/// there is no such pair.
fn split_at_tag<'a>(text: &'a str, tag: &str) -> Option<[&'a str; 3]> {
    let (start, after) = text.rsplit_once(&format!("</{tag}>"))?;
    let (before, inside) = start.rsplit_once(&format!("<{tag}>"))?;
    Some([before.trim(), inside.trim(), after.trim()])
}

/// Returns true if `new` can stand as a plan in place of `old`. It can't if it is empty, if it is a
/// lead-in, a refusal or a diff while `old` is not, or if it elides steps and has under half of
/// `old`'s words.
pub fn is_plan(new: &str, old: &str) -> bool {
    let has_other_form = |text: &str| {
        let opening = text.chars().take(20).collect::<String>().to_lowercase().replace('’', "'");
        let is_diff =
            ["@@", "--- ", "diff --git", "```diff"].iter().any(|start| text.starts_with(start));
        is_diff
            || text.ends_with([':', '：'])
            || REFUSALS.iter().any(|refusal| opening.starts_with(refusal))
    };

    let changes_form = has_other_form(new) && !has_other_form(old);
    let is_part = adds_elision(new, old) && share_kept(new, old) < 0.5;
    !(new.is_empty() || changes_form || is_part)
}

/// Returns true if `new` keeps most of `old`, in any language. It must be at least half as long,
/// must not have turned into a diff, and must have half of `old`'s words. If it is shorter or
/// elides steps, it must have nine tenths of them.
pub fn keeps(new: &str, old: &str) -> bool {
    let has_diff =
        |text: &str| text.lines().any(|line| line.starts_with('+') || line.starts_with("@@"));
    let least = if new.len() < old.len() || adds_elision(new, old) { 0.9 } else { 0.5 };
    share_kept(new, old) >= least && new.len() >= old.len() / 2 && (!has_diff(new) || has_diff(old))
}

/// Returns true if `new` has a phrase such as "as before" that `old` does not have.
fn adds_elision(new: &str, old: &str) -> bool {
    let new = new.to_lowercase();
    let old = old.to_lowercase();
    ELISIONS.iter().any(|gap| new.contains(gap) && !old.contains(gap))
}

/// Returns the fraction of `old`'s distinct words that `new` also has, ignoring letter case.
fn share_kept(new: &str, old: &str) -> f64 {
    let new = new.to_lowercase();
    let old = old.to_lowercase();
    let old_words = words(&old);
    old_words.intersection(&words(&new)).count() as f64 / old_words.len().max(1) as f64
}

/// Returns the distinct words of `text`. Most scripts from Thai (U+0E00) upwards have no spaces, so
/// each of their characters ends a word.
fn words(text: &str) -> HashSet<&str> {
    let runs = text.split(|c: char| !c.is_alphanumeric());
    runs.flat_map(|run| run.split_inclusive(|c| c >= '\u{e00}')).collect()
}
