//! Turns a finding's text into weighted word stems, which `similarity` compares.
//!
//! Findings' ids depend on the three word lists here, so changing a list changes ids that people
//! have stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use rust_stemmers::{Algorithm, Stemmer};

use super::kind::FaultKind;
use super::names::{self, split};
use crate::parse::finding::Finding;

/// Words that findings about quite different faults share.
pub const COMMON: &str = "a an the and or but if then else of in on at to for from by with without as \
    is are was were be been being it its this that these those which who what when where while \
    will would can could should may might must do does did has have had so than into also there \
    their they we you no longer not missing check error potential possible issue bug problem risk \
    incorrect wrong lack use code function method value handle cause need add instead \
    der die das den dem ein eine einen und ist wird nicht kein keine für von zu bei mit im \
    le la les un une des du de est ne pas dans pour el los las una en del es se que para \
    не в на для 的 了 在 中 不 の に を は が";
/// The weight of a word in [`COMMON`]. Any other word has a weight of 1.
const COMMON_WEIGHT: f32 = 0.4;
/// Words that say nothing at all of a fault.
pub const EMPTY: &str =
    "a an the in of is bug issue problem potential possible function method line";
/// Words that follow the name of a fault, as "in" does in "Race condition in cache", where a verb
/// would follow the name of a location. They also end the name of a location.
const LINKING: &str = "in on at to for from by with via through when while if due because and or \
    of after allows enables causes leads vulnerability risk";
/// The most words in a short title. A longer one is a sentence, in which a name may only be
/// mentioned in passing and need not be the subject.
const SHORT_TITLE_WORDS: usize = 14;

/// The number that a [`Vocabulary`] gives to a word stem.
pub type WordId = u32;

/// Words with their weights, sorted by id.
pub type Bag = Vec<(WordId, f32)>;

/// A finding's text as weighted words.
pub struct WeightedText {
    pub title: Bag,
    /// The words of the title and the description together.
    pub all: Bag,
}

/// One finding's words, in each of the forms that the comparison needs.
pub struct FindingWords {
    /// All of the text.
    pub whole: WeightedText,
    /// The text without the words that name the location, or that say nothing.
    pub fault: WeightedText,
    pub kind: FaultKind,
    /// The title's structure. It is empty unless the title is short.
    pub headline: Headline,
}

/// The structure of a short title. Common words are left out.
#[derive(Default)]
pub struct Headline {
    /// The code that the title says it is about: `parse` in "Leak in parse".
    subject: Vec<WordId>,
    /// What the title says is wrong there: `leak` in "Leak in parse".
    claim: Vec<WordId>,
    /// The claim's words in order, each with whether a linking word follows it.
    sequence: Vec<(WordId, bool)>,
    /// False if the title was too long to analyse, in which case the other fields are empty.
    pub is_short: bool,
}

/// Returns true if `word` is one of the [`LINKING`] words, in any letter case.
pub fn is_linking(word: &str) -> bool {
    LINKING.split(' ').any(|linking| word.eq_ignore_ascii_case(linking))
}

/// Returns true if `bag` has the word `id`.
fn has(bag: &Bag, id: WordId) -> bool {
    bag.binary_search_by_key(&id, |word| word.0).is_ok()
}

impl FindingWords {
    /// Returns true if the two findings seem to be about different things. That is so if both
    /// titles name a subject, or both make a claim, and neither finding mentions the other's. It is
    /// also so if the titles share only their opening words.
    pub fn is_about_something_else_than(&self, other: &Self) -> bool {
        let ours = &self.headline;
        let theirs = &other.headline;
        let lacks = |words: &Self, named: &[WordId]| {
            !named.is_empty() && !named.iter().any(|id| has(&words.whole.all, *id))
        };
        lacks(self, &theirs.subject) && lacks(other, &ours.subject)
            || lacks(self, &theirs.claim) && lacks(other, &ours.claim)
            || self.only_opens_like(other)
    }

    /// Returns true if the two titles start with the same words and then have nothing in common, as
    /// "The retry loop never ends" and "The retry loop logs the card" do. An opening that a linking
    /// word follows is the name of a fault, and does not count.
    fn only_opens_like(&self, other: &Self) -> bool {
        let ours = &self.headline.sequence;
        let theirs = &other.headline.sequence;
        let shared = ours.iter().zip(theirs).take_while(|(a, b)| a.0 == b.0).count();
        let diverges = |title: &[(WordId, bool)], other: &Self| {
            let (_, opening_is_linked) = title[shared - 1];
            let rest = &title[shared..];
            !opening_is_linked
                && !rest.is_empty()
                && !rest.iter().any(|(id, _)| has(&other.whole.all, *id))
        };

        shared > 0
            && ours.len() + theirs.len() > 2 * shared + 2
            && diverges(ours, other)
            && diverges(theirs, self)
    }

    /// Returns true if this finding's title has every word of the claim in the other's title.
    pub fn restates(&self, other: &Self) -> bool {
        let claim = &other.headline.claim;
        !claim.is_empty() && claim.iter().all(|id| has(&self.whole.title, *id))
    }
}

/// Gives each word stem a number, and turns findings into weighted words.
pub struct Vocabulary {
    stemmer: Stemmer,
    /// A cache, so that each spelling is stemmed only once.
    by_spelling: HashMap<String, WordId>,
    by_stem: HashMap<String, WordId>,
    /// The ids of the [`COMMON`] words.
    common: HashSet<WordId>,
    /// The ids of the [`EMPTY`] words.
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

    /// Returns the words of `finding` in each of the forms that the comparison needs.
    pub fn read(&mut self, finding: &Finding) -> FindingWords {
        let Finding { title, description, evidence, file, .. } = finding;
        let in_title = self.count(title);
        let mut in_all = self.count(description);
        // A description often repeats its title, which is no further evidence, so the counts are
        // not added.
        for (id, count) in &in_title {
            let total = in_all.entry(*id).or_default();
            *total = (*total).max(*count);
        }
        let whole = WeightedText { title: self.weigh(in_title), all: self.weigh(in_all) };
        let headline = self.headline(title);

        // The location is named by code in the title and the description, by the quote, by the
        // path, and by the title's subject.
        let in_title = names::in_code(title);
        let around =
            in_title.chain(split(evidence)).chain(file.iter().flat_map(|path| split(path)));
        let named = around.flat_map(|name| names::parts(name).chain([name]));
        let mut location_words: HashSet<_> =
            named.chain(names::in_code(description)).map(|name| self.id(name)).collect();
        location_words.extend(&headline.subject);
        let without_location = |bag: &Bag| {
            let is_informative = |id| !location_words.contains(id) && !self.empty.contains(id);
            bag.iter().filter(|(id, _)| is_informative(id)).copied().collect()
        };
        let fault = WeightedText {
            title: without_location(&whole.title),
            all: without_location(&whole.all),
        };

        let kind = FaultKind::new(finding, if headline.is_short { title } else { "" });
        FindingWords { whole, fault, kind, headline }
    }

    /// Returns the id of a word's stem, and assigns one if the stem is new. `user_id` and `userId`
    /// get one id, and so do `leaks` and `leaked`.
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

    /// Counts how often each word stem occurs in `text`.
    fn count(&mut self, text: &str) -> BTreeMap<WordId, u32> {
        let mut counts = BTreeMap::new();
        for word in split(text) {
            *counts.entry(self.id(word)).or_default() += 1;
        }
        counts
    }

    /// Turns word counts into weights. A weight grows with the logarithm of the count, and is lower
    /// for a common word.
    fn weigh(&self, counts: BTreeMap<WordId, u32>) -> Bag {
        let weight = |id| if self.common.contains(&id) { COMMON_WEIGHT } else { 1.0 };
        counts
            .into_iter()
            .map(|(id, count)| (id, weight(id) * (1.0 + (count as f32).ln())))
            .collect()
    }

    /// Splits a short `title` into its subject and its claim. A long title gives an empty headline.
    fn headline(&mut self, title: &str) -> Headline {
        if title.split_whitespace().count() > SHORT_TITLE_WORDS || title.len() > 200 {
            return Headline::default();
        }

        let words: Vec<_> = split(title).collect();
        let location = names::after_in(&words, is_linking).iter().copied();
        let mut subject: Vec<_> =
            names::in_code(title).chain(location).map(|word| self.id(word)).collect();
        subject.retain(|id| !self.common.contains(id));

        let next_links = |index: usize| words.get(index + 1).is_some_and(|next| is_linking(next));
        let mut sequence: Vec<_> = words
            .iter()
            .enumerate()
            .map(|(index, word)| (self.id(word), next_links(index)))
            .collect();
        sequence.retain(|(id, _)| !self.common.contains(id) && !subject.contains(id));
        let claim = sequence.iter().map(|(id, _)| *id).collect();
        Headline { subject, claim, sequence, is_short: true }
    }
}
