//! Tests, with seeded random sequences of edits, rebases, dismissals, replies, failures and
//! re-reviews, that a blocking finding ends only in one of the ways that are allowed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use proptest::prelude::ProptestConfig;
use serde_json::{Value, json};

use super::testing::*;
use super::{
    AuthorReply, Checkout, Dismissal, ReviewFinding, ReviewResult, Since, Spec, Standing, Verdict,
};
use crate::change::{Change, Target};
use crate::failure::FailureKind;
use crate::{Admitted, Turn};

/// How many steps each sequence has.
const STEPS: usize = 12;
/// Each file's lines before the change. A refutation or an older fault can be shown by the second.
const OLD_LINES: [&str; 2] = ["def run(order):", "    check_order(order)"];
const FILES: [&str; 2] = ["pay.py", "ship.py"];

/// A file, a line that the change may add to it, and a fault on that line. Two share a line.
const FAULTS: [(&str, &str, &str); 4] = [
    ("pay.py", "    charge(order.total)", "Currency is ignored"),
    ("pay.py", "    charge(order.total)", "Retries bill twice"),
    ("pay.py", "    log(order.card)", "Card number leaks"),
    ("ship.py", "    send(order.address)", "Unverified destination"),
];

/// A pretend repository, and what people have done in it.
struct World {
    /// The lines that the change adds to each of its files.
    added: BTreeMap<&'static str, Vec<String>>,
    /// The base revision, which a rebase increments.
    base: u32,
    has_rebased: bool,
    dismissals: Vec<Dismissal>,
    /// The titles of the findings that a person has dismissed.
    dismissed: BTreeSet<String>,
}

/// What the examiners said in one run. For each finding's title, it has each seat and the meaning
/// of that seat's ruling.
type RulingsByTitle = BTreeMap<String, Vec<(String, &'static str)>>;

impl World {
    /// Returns a repository whose change adds the lines of all the [`FAULTS`].
    fn new() -> Self {
        let mut added: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for (file, line, _) in FAULTS {
            let lines = added.entry(file).or_default();
            if !lines.iter().any(|added_line| added_line == line) {
                lines.push(line.into());
            }
        }
        Self {
            added,
            base: 0,
            has_rebased: false,
            dismissals: Vec::new(),
            dismissed: BTreeSet::new(),
        }
    }

    /// Edits one file at random: it reverts the file, removes an added line or adds a harmless one.
    fn edit(&mut self, random: &mut Rng) {
        let file = FILES[random.usize(..FILES.len())];
        let lines = self.added.entry(file).or_default();
        match random.u8(..6) {
            0 => lines.clear(),
            1 | 2 if !lines.is_empty() => _ = lines.remove(random.usize(..lines.len())),
            _ => lines.insert(
                random.usize(..=lines.len()),
                format!("    step_{}(order)", random.u32(..)),
            ),
        }
        self.added.retain(|_, lines| !lines.is_empty());
    }

    /// Returns the spec of a deep review of the change as it is now.
    fn spec(&self) -> Spec {
        let diff = |(file, lines): (&&str, &Vec<String>)| {
            let old = OLD_LINES.map(|line| format!(" {line}\n")).concat();
            let new: String = lines.iter().map(|line| format!("+{line}\n")).collect();
            format!("--- a/{file}\n+++ b/{file}\n@@ -1,2 +1,{} @@\n{old}{new}", 2 + lines.len())
        };
        let base = Some(self.base.to_string());
        let change = Change {
            base,
            target: Target::Working,
            ..change(&String::from_iter(self.added.iter().map(diff)))
        };
        Spec { change, dismissals: self.dismissals.clone(), ..deep_spec() }
    }

    /// Returns the files' current text, as the host would read it for a re-review.
    fn checkout(&self) -> Checkout {
        let text = |file: &str| {
            let added = self.added.get(file).into_iter().flatten().map(String::as_str);
            Admitted::derived(Vec::from_iter(OLD_LINES.into_iter().chain(added)).join("\n"))
        };
        let texts = FILES.map(|file| (file.to_owned(), text(file))).into();
        Checkout { follows_earlier: !self.has_rebased, texts }
    }

    /// Returns a reviewer's answer, which overlooks faults and grades them at random.
    fn review(&self, random: &mut Rng) -> String {
        let mut findings = Vec::new();
        for (file, code, title) in FAULTS {
            let place = self
                .added
                .get(file)
                .and_then(|lines| lines.iter().position(|added_line| added_line == code));
            if let Some(place) = place.filter(|_| random.u8(..3) == 0) {
                let severity = ["critical", "high", "high", "low"][random.usize(..4)];
                let line = OLD_LINES.len() + 1 + place;
                findings.push(json!({"title": title, "severity": severity, "file": file, "line": line, "evidence": code}));
            }
        }
        review_json(&findings)
    }

    /// Runs `spec` with three erratic models, and returns the result and what the examiners said.
    fn run(&self, spec: Spec, random: &mut Rng) -> (ReviewResult, RulingsByTitle) {
        let is_reply = spec.reply.is_some();
        let mut rulings_by_title = RulingsByTitle::new();
        // Models that lean one way end findings often enough to test each way.
        let leaning = random.usize(..RULINGS.len());
        let answer = |turn: &Turn| {
            if random.u8(..6) == 0 {
                return ScriptedAnswer::Fails(FailureKind::Unavailable);
            }
            if !is_examination(turn) {
                return ScriptedAnswer::Says(self.review(random));
            }
            let mut rulings = Vec::new();
            let entries = entries_in(turn);
            for entry in entries.iter().filter(|entry| entry["for_comparison"].is_null()) {
                let choice =
                    if random.u8(..3) > 0 { leaning } else { random.usize(..RULINGS.len()) };
                let (meaning, stance, severity, quote) = RULINGS[choice];
                // In a reply, a lower grade with no quote leaves the finding upheld as it is.
                let meaning = if is_reply && meaning == "lower" && quote.is_empty() {
                    "keep"
                } else {
                    meaning
                };
                let title = entry["title"].as_str().unwrap().to_owned();
                rulings_by_title.entry(title).or_default().push((turn.id.seat.clone(), meaning));
                let of = &entries[random.usize(..entries.len())]["finding"];
                rulings.push(json!({
                    "finding": entry["finding"], "ruling": stance, "severity": severity, "of": of, "quote": quote,
                }));
            }
            ScriptedAnswer::Says(json!({"rulings": rulings}).to_string())
        };
        let result = play_with(spec, &["m0", "m1", "m2"], answer).result();
        // Each step reads the last one's result as a user's file would hold it.
        (ReviewResult::from_json(json!(result)).unwrap(), rulings_by_title)
    }
}

/// The rulings that examiners choose from. Each has its meaning for the finding, and then its
/// stance, grade and quote.
const RULINGS: [(&str, &str, &str, &str); 9] = [
    ("keep", "upheld", "", ""),
    ("nothing", "unsure", "low", ""),
    ("nothing", "duplicate", "", ""),
    ("refute", "refuted", "", OLD_LINES[1]),
    ("nothing", "refuted", "low", "    invented(order)"),
    ("older", "preexisting", "", OLD_LINES[1]),
    ("nothing", "preexisting", "low", "    invented(order)"),
    ("lower", "upheld", "low", OLD_LINES[1]),
    ("lower", "upheld", "medium", ""),
];

/// Returns every title that a reviewer gave to `finding`.
fn titles(finding: &ReviewFinding) -> impl Iterator<Item = &String> {
    finding.members.iter().map(|member| &member.title).chain([&finding.title])
}

/// Returns the allowed way in which `blocker` may have ended, or None if it should still block.
fn way_of_ending(
    blocker: &ReviewFinding,
    world: &World,
    rulings_by_title: &RulingsByTitle,
    is_reply: bool,
) -> Option<&'static str> {
    let rulings = || rulings_by_title.get(&blocker.title).into_iter().flatten();
    let seats = |meaning| {
        let with_meaning = rulings().filter(|(_, given)| *given == meaning);
        BTreeSet::from_iter(with_meaning.map(|(seat, _)| seat)).len()
    };
    let is_upheld = seats("keep") + seats("lower") > 0;
    let has_left = !is_reply && !world.added.contains_key(blocker.file.as_deref()?);
    let ways = [
        ("dismissed", titles(blocker).any(|title| world.dismissed.contains(title))),
        ("left the change", has_left),
        ("fixed or refuted", seats("refute") >= 2 && !is_upheld),
        ("older", seats("older") >= 2 && !is_upheld),
        ("less serious", seats("lower") >= 2 && seats("keep") == 0),
    ];
    ways.into_iter().find(|(_, applies)| *applies).map(|(way, _)| way)
}

#[test]
fn no_blocker_ends_but_in_an_allowed_way() {
    let mut seen = BTreeSet::new();
    // Each step is one case, so that `PROPTEST_CASES` lengthens this test like the others.
    let sequences = u64::from(ProptestConfig::default().cases) / STEPS as u64;
    for seed in 0..sequences {
        let random = &mut Rng::with_seed(seed);
        let mut world = World::new();
        let (mut last, _) = world.run(world.spec(), random);
        for step in 0..STEPS {
            let chosen = random.choice(&last.findings).cloned();
            let action = random.u8(..8);
            match (action, &chosen) {
                (0..3, _) => world.edit(random),
                (3, _) => {
                    world.base += 1;
                    world.has_rebased = true;
                }
                (4, Some(finding)) => {
                    let id = finding.id.clone();
                    world.dismissals.push(Dismissal {
                        id,
                        critical: random.bool(),
                        ..Dismissal::default()
                    });
                    world.dismissed.extend(titles(finding).cloned());
                }
                _ => {}
            }

            let mut spec = world.spec();
            let replied_to = chosen.filter(|_| action == 5);
            if let Some(finding) = &replied_to {
                let message = Admitted::literal("You are wrong.");
                spec.reply = Some(AuthorReply::new(last.clone(), &finding.id, message).unwrap());
            } else {
                spec.since =
                    Some(Since::new(last.clone().into_earlier(), &spec, Some(&world.checkout())).0);
                world.has_rebased = false;
            }
            let (next, rulings_by_title) = world.run(spec, random);

            let context = format!("seed {seed}, step {step}");
            for blocker in last.findings.iter().filter(|finding| finding.blocks) {
                let goes_on = |finding: &ReviewFinding| {
                    finding.blocks && titles(finding).any(|title| *title == blocker.title)
                };
                if !next.findings.iter().any(goes_on) {
                    let way =
                        way_of_ending(blocker, &world, &rulings_by_title, replied_to.is_some());
                    seen.insert(way.unwrap_or_else(|| {
                        panic!("{context}: {blocker:#?} ended in {:#?}", json!(next))
                    }));
                }
            }

            let blocks = next.findings.iter().any(|finding| finding.blocks);
            assert_eq!(next.verdict == Verdict::NeedsChanges, blocks, "{context}");
            let ids = BTreeSet::from_iter(next.findings.iter().map(|finding| &finding.id));
            assert_eq!(ids.len(), next.findings.len(), "{context}");
            for finding in
                next.findings.iter().filter(|finding| finding.standing == Standing::Dismissed)
            {
                assert!(world.dismissed.contains(&finding.title), "{context}: {finding:#?}");
            }
            last = next;
        }
    }
    assert_eq!(seen.len(), 5, "some ways of ending were never tried: {seen:?}");
}

/// Returns the JSON entries of the question in an examination turn.
fn entries_in(turn: &Turn) -> Vec<Value> {
    let lines = question_in(turn).lines().filter(|line| line.starts_with("{\"finding\":"));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}
