//! Groups items by average-link clustering of their pairwise scores. It uses the nearest-neighbour
//! chain algorithm, which takes quadratic time where the plain algorithm takes cubic time.

/// The score of a pair that must not share a group. Any average that includes it is `NEVER` too.
pub const NEVER: f32 = f32::NEG_INFINITY;

/// A symmetric matrix with a similarity score for each pair of different items.
pub struct Scores {
    /// The number of items.
    items: usize,
    /// The lower triangle of the matrix, row by row.
    triangle: Vec<f32>,
}

impl Scores {
    /// Returns a matrix for `items` items in which every score is 0.
    pub fn new(items: usize) -> Self {
        Self { items, triangle: vec![0.0; items * items.saturating_sub(1) / 2] }
    }

    pub fn set(&mut self, a: usize, b: usize, score: f32) {
        self.triangle[triangle_index(a, b)] = score;
    }

    fn get(&self, a: usize, b: usize) -> f32 {
        self.triangle[triangle_index(a, b)]
    }
}

/// Returns the index in [`Scores::triangle`] of the score for two different items.
fn triangle_index(a: usize, b: usize) -> usize {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    high * (high - 1) / 2 + low
}

/// Returns the items' indices in groups. Each item starts alone, and groups are joined for as long
/// as two of them have an average score of at least `lowest`.
pub fn cluster(mut scores: Scores, lowest: f32) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = (0..scores.items).map(|item| vec![item]).collect();
    // The groups that may still be joined to another.
    let mut open: Vec<usize> = (0..scores.items).collect();
    // Each group in the chain is the nearest neighbour of the one before it.
    let mut chain: Vec<usize> = Vec::new();
    while let Some(&first) = open.first() {
        let group = chain.pop().unwrap_or(first);
        let previous = chain.last().copied();

        // The previous link wins a tie, so the chain cannot go in a circle.
        let mut nearest = previous.map(|previous| (previous, scores.get(group, previous)));
        for &other in open.iter().filter(|other| **other != group) {
            let score = scores.get(group, other);
            if nearest.is_none_or(|(_, best)| score > best) {
                nearest = Some((other, score));
            }
        }

        match nearest.filter(|(_, score)| *score >= lowest).map(|(other, _)| other) {
            // No group is near enough, so this one is final.
            None => open.retain(|other| *other != group),
            // The two groups are each other's nearest, so join them.
            Some(other) if Some(other) == previous => {
                chain.pop();
                open.retain(|open| *open != group);
                let share =
                    groups[group].len() as f32 / (groups[group].len() + groups[other].len()) as f32;
                for &third in open.iter().filter(|third| **third != other) {
                    let a = scores.get(group, third);
                    let b = scores.get(other, third);
                    // Rounding must not lift an average above both of its parts.
                    scores.set(other, third, (a * share + b * (1.0 - share)).min(a.max(b)));
                }
                let members = std::mem::take(&mut groups[group]);
                groups[other].extend(members);
            }
            Some(other) => chain.extend([group, other]),
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}
