//! A finding's text as weighted words.

use std::collections::{BTreeMap, HashMap, HashSet};

use rust_stemmers::{Algorithm, Stemmer};

use super::kind::Kind;
use super::names::{self, split};
use crate::read::finding::Finding;

/// Words that findings about quite different faults share.
pub const COMMON: &str = "a an the and or but if then else of in on at to for from by with without as \
    is are was were be been being it its this that these those which who what when where while \
    will would can could should may might must do does did has have had so than into also there \
    their they we you no longer not missing check error potential possible issue bug problem risk \
    incorrect wrong lack use code function method value handle cause need add instead \
    der die das den dem ein eine einen und ist wird nicht kein keine für von zu bei mit im \
    le la les un une des du de est ne pas dans pour el los las una en del es se que para \
    не в на для 的 了 在 中 不 の に を は が";
const COMMON_WEIGHT: f32 = 0.4;
/// Words that say nothing at all of a fault.
pub const EMPTY: &str =
    "a an the in of is bug issue problem potential possible function method line";
/// What follows the name of a fault, where a verb would follow the name of a place.
const LINKING: &str = "in on at to for from by with via through when while if due because and or \
    of after allows enables causes leads vulnerability risk";
/// A longer title is a sentence, in which a name is mentioned rather than given as the subject.
const SHORT_TITLE_WORDS: usize = 14;

pub type WordId = u32;

/// Words with their weights, in the order of their ids.
pub type Bag = Vec<(WordId, f32)>;

pub struct Text {
    pub title: Bag,
    /// The title and the description.
    pub all: Bag,
}

pub struct Words {
    pub whole: Text,
    /// Without the names of the place.
    pub fault: Text,
    pub kind: Kind,
    /// Empty unless the title is short.
    pub headline: Headline,
}

/// A short title's words. Common ones are left out.
#[derive(Default)]
pub struct Headline {
    /// The code that it says it is about: `parse` in "Leak in parse".
    subject: Vec<WordId>,
    /// What it says is wrong there: `leak`.
    claim: Vec<WordId>,
    /// In order, each with whether a linking word follows it.
    sequence: Vec<(WordId, bool)>,
    pub is_short: bool,
}

pub fn is_linking(word: &str) -> bool {
    LINKING.split(' ').any(|it| word.eq_ignore_ascii_case(it))
}

fn has(bag: &Bag, id: WordId) -> bool {
    bag.binary_search_by_key(&id, |word| word.0).is_ok()
}

impl Words {
    /// Whether both name a subject, or both make a claim, and neither mentions the other's.
    pub fn is_about_something_else_than(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.headline, &other.headline);
        let lacks = |words: &Self, named: &[WordId]| {
            !named.is_empty() && !named.iter().any(|id| has(&words.whole.all, *id))
        };
        lacks(self, &theirs.subject) && lacks(other, &ours.subject)
            || lacks(self, &theirs.claim) && lacks(other, &ours.claim)
            || self.only_opens_like(other)
    }

    /// As "The retry loop never ends" and "The retry loop logs the card" do.
    fn only_opens_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.headline.sequence, &other.headline.sequence);
        let shared = ours.iter().zip(theirs).take_while(|(a, b)| a.0 == b.0).count();
        let goes_its_own_way = |title: &[(WordId, bool)], other: &Self| {
            let rest = &title[shared..];
            !title[shared - 1].1
                && !rest.is_empty()
                && !rest.iter().any(|(id, _)| has(&other.whole.all, *id))
        };
        shared > 0
            && ours.len() + theirs.len() > 2 * shared + 2
            && goes_its_own_way(ours, other)
            && goes_its_own_way(theirs, self)
    }

    /// Whether this title makes all of the other's claim.
    pub fn restates(&self, other: &Self) -> bool {
        let claim = &other.headline.claim;
        !claim.is_empty() && claim.iter().all(|id| has(&self.whole.title, *id))
    }
}

pub struct Vocabulary {
    stemmer: Stemmer,
    by_spelling: HashMap<String, WordId>,
    by_stem: HashMap<String, WordId>,
    common: HashSet<WordId>,
    empty: HashSet<WordId>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let mut vocabulary = Self {
            stemmer: Stemmer::create(Algorithm::English),
            by_spelling: HashMap::new(),
            by_stem: HashMap::new(),
            common: HashSet::new(),
            empty: HashSet::new(),
        };
        vocabulary.common = COMMON.split(' ').map(|word| vocabulary.id(word)).collect();
        vocabulary.empty = EMPTY.split(' ').map(|word| vocabulary.id(word)).collect();
        vocabulary
    }

    pub fn read(&mut self, finding: &Finding) -> Words {
        let Finding { title, description, evidence, file, .. } = finding;
        let in_title = self.count(title);
        let mut in_all = self.count(description);
        // A description often repeats its title, which is no further evidence.
        for (id, count) in &in_title {
            let total = in_all.entry(*id).or_default();
            *total = (*total).max(*count);
        }
        let whole = Text { title: self.weigh(in_title), all: self.weigh(in_all) };
        let headline = self.headline(title);
        let in_title = names::in_code(title);
        let around = in_title.chain(split(evidence)).chain(file.iter().flat_map(|it| split(it)));
        let named = around.flat_map(|name| names::parts(name).chain([name]));
        let mut place: HashSet<_> =
            named.chain(names::in_code(description)).map(|name| self.id(name)).collect();
        place.extend(&headline.subject);
        let without_place = |bag: &Bag| {
            let tells = |id| !place.contains(id) && !self.empty.contains(id);
            bag.iter().filter(|(id, _)| tells(id)).copied().collect()
        };
        let fault = Text { title: without_place(&whole.title), all: without_place(&whole.all) };
        let kind = Kind::of(finding, if headline.is_short { title } else { "" });
        Words { whole, fault, kind, headline }
    }

    /// `user_id` and `userId` are one word, and so are `leaks` and `leaked`.
    fn id(&mut self, spelling: &str) -> WordId {
        if let Some(id) = self.by_spelling.get(spelling) {
            return *id;
        }
        let stem = self.stemmer.stem(&spelling.to_lowercase().replace('_', "")).into_owned();
        let next = self.by_stem.len() as WordId;
        let id = *self.by_stem.entry(stem).or_insert(next);
        self.by_spelling.insert(spelling.to_owned(), id);
        id
    }

    fn count(&mut self, text: &str) -> BTreeMap<WordId, u32> {
        let mut counts = BTreeMap::new();
        split(text).for_each(|word| *counts.entry(self.id(word)).or_default() += 1);
        counts
    }

    fn weigh(&self, counts: BTreeMap<WordId, u32>) -> Bag {
        let weight = |id| if self.common.contains(&id) { COMMON_WEIGHT } else { 1.0 };
        counts
            .into_iter()
            .map(|(id, count)| (id, weight(id) * (1.0 + (count as f32).ln())))
            .collect()
    }

    fn headline(&mut self, title: &str) -> Headline {
        if title.split_whitespace().count() > SHORT_TITLE_WORDS || title.len() > 200 {
            return Headline::default();
        }
        let words: Vec<_> = split(title).collect();
        let place = names::after_in(&words, is_linking).iter().copied();
        let mut subject: Vec<_> =
            names::in_code(title).chain(place).map(|it| self.id(it)).collect();
        subject.retain(|id| !self.common.contains(id));
        let next_links = |index: usize| words.get(index + 1).is_some_and(|it| is_linking(it));
        let mut sequence: Vec<_> =
            words.iter().enumerate().map(|(index, it)| (self.id(it), next_links(index))).collect();
        sequence.retain(|(id, _)| !self.common.contains(id) && !subject.contains(id));
        let claim = sequence.iter().map(|(id, _)| *id).collect();
        Headline { subject, claim, sequence, is_short: true }
    }
}
