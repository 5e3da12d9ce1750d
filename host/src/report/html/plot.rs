//! Draws an SVG scatter plot of an audition: each panel's share of faults caught, against its cost.

use brainstorm_core::audition::{AuditionResult, PanelScore, Score};
use maud::{Markup, html};

use crate::report::audition::words;
use crate::text::shorten;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 400.0;
/// The edges of the area in which points are drawn.
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 32.0;
const BOTTOM: f64 = HEIGHT - 56.0;
/// The number of intervals on each axis.
const TICKS: u8 = 4;
const LINE_HEIGHT: f64 = 15.0;
/// The width of a letter in a label. It is an average, since the font is the reader's own.
const LETTER_WIDTH: f64 = 6.6;
const NAME_BYTES: usize = 40;

/// A panel's place in the image. A single model is a panel of one.
struct Point<'a> {
    panel: &'a PanelScore,
    x: f64,
    y: f64,
}

/// A model's name beside its point.
struct Label {
    text: String,
    left: f64,
    baseline: f64,
}

/// Draws the plot and its caption. Single models get a large dot with a name and a confidence
/// interval, larger panels get a small dot, and the recommended one gets a ring. Models without a
/// price or a score are only named in the caption.
pub fn catches_against_cost(result: &AuditionResult) -> Markup {
    let has_place = |score: &Score| score.cost_per_review_usd.is_some() && score.faults > 0;
    let placed = Vec::from_iter(result.panels.iter().filter(|panel| has_place(&panel.score)));
    let unplaced = result.models.iter().filter(|model| !has_place(&model.score));
    let unplaced = Vec::from_iter(unplaced.map(|model| model.id.as_str())).join(", ");

    let step = tick_step(placed.iter().map(|panel| panel.score.price.usd).fold(0.0, f64::max));
    let decimals = (1.0 - step.log10().floor()).max(0.0) as usize;
    // These map a cost, and a share of faults from 0 to 1, to coordinates in the image.
    let x = |usd: f64| LEFT + (RIGHT - LEFT) * usd / (step * f64::from(TICKS));
    let y = |share: f64| BOTTOM - (BOTTOM - TOP) * share;

    let points = placed.iter().map(|panel| {
        let Score { price, caught, faults, .. } = panel.score;
        Point { panel, x: x(price.usd).round(), y: y(caught as f64 / faults as f64).round() }
    });
    let (models, panels): (Vec<_>, Vec<_>) =
        points.partition(|point| point.panel.models.len() == 1);
    let is_chosen = |point: &&Point| {
        result.recommended.as_ref().is_some_and(|best| best.models == point.panel.models)
    };

    html! {
        div.scroll { svg.plot viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label="Faults caught against the cost of a review. The tables have the figures." {
            @for tick in (0..=TICKS).map(f64::from) {
                @let share = tick / f64::from(TICKS);
                @let usd = tick * step;
                line x1=(LEFT) x2=(RIGHT) y1=(y(share)) y2=(y(share)) {}
                text x=(LEFT - 12.0) y=(y(share) + 4.0) text-anchor="end" { (share * 100.0) "%" }
                text x=(x(usd).round()) y=(BOTTOM + 22.0) text-anchor="middle" { (format!("${usd:.decimals$}")) }
            }
            text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 12.0) text-anchor="middle" { "Cost of one review" }
            text transform=(format!("translate(16 {}) rotate(-90)", (TOP + BOTTOM) / 2.0)) text-anchor="middle" { "Faults caught" }
            @for point in &panels { circle.panel cx=(point.x) cy=(point.y) r="4" { (tooltip(point.panel)) } }
            @for point in &models {
                @if let Some([low, high]) = point.panel.score.caught_interval {
                    line.interval x1=(point.x) x2=(point.x) y1=(y(low).round()) y2=(y(high).round()) {}
                }
                circle.model cx=(point.x) cy=(point.y) r="6" { (tooltip(point.panel)) }
            }
            @for point in models.iter().chain(&panels).filter(is_chosen) {
                circle.chosen cx=(point.x) cy=(point.y) r="10" {}
            }
            @for label in labels(&models) { text.name x=(label.left.round()) y=(label.baseline) { (label.text) } }
        } }
        p.facts {
            "Large dots are models, with their 95% intervals, and small ones are panels of them. The ring marks the recommended panel."
            @if placed.iter().any(|panel| panel.score.price.subscriptions > 0) { " A subscription counts as no cost." }
            @if !unplaced.is_empty() { " Not shown, because they have no price or no score: " (unplaced) "." }
        }
    }
}

/// Returns the SVG `<title>` of a dot, which a browser shows on hover: its models, catches and
/// cost.
fn tooltip(PanelScore { models, score }: &PanelScore) -> Markup {
    let [name, caught, _, _, cost] = words::cells(&models.join(" + "), score);
    html! { title { (name) ": " (caught) ", " (cost) } }
}

/// Returns the distance between ticks on the cost axis, in dollars. It is the smallest round amount
/// at which the last tick reaches `most_usd`.
fn tick_step(most_usd: f64) -> f64 {
    let least = if most_usd > 0.0 { most_usd / f64::from(TICKS) } else { 0.01 };
    let power = 10_f64.powf(least.log10().floor());
    let round = [1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5].into_iter().map(|factor| factor * power);
    round.into_iter().find(|step| *step >= least).unwrap_or(10.0 * power)
}

/// Places each model's name to the right of its point, or to the left if it would leave the image.
/// A name that would overlap an earlier one moves, a line at a time, towards the vertical middle.
fn labels(models: &[Point]) -> Vec<Label> {
    let width = |text: &str| text.chars().count() as f64 * LETTER_WIDTH;
    let mut labels: Vec<Label> = Vec::new();
    for Point { panel, x, y } in models {
        let text = shorten(&panel.models[0], NAME_BYTES).into_owned();
        let left = if x + 14.0 + width(&text) < WIDTH { x + 14.0 } else { x - 14.0 - width(&text) };
        let shift = if *y < (TOP + BOTTOM) / 2.0 { LINE_HEIGHT } else { -LINE_HEIGHT };
        let mut baseline = y - 6.0;
        let overlaps_horizontally = |other: &&Label| {
            left < other.left + width(&other.text) && other.left < left + width(&text)
        };
        while labels
            .iter()
            .filter(overlaps_horizontally)
            .any(|other| (other.baseline - baseline).abs() < LINE_HEIGHT)
        {
            baseline += shift;
        }
        labels.push(Label { text, left, baseline });
    }
    labels
}
