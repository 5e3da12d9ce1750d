//! Classifies a finding by the kind of fault that it reports. A bug, its missing test and its stale
//! comment are described in much the same words, but are three things to fix and must not be
//! merged.

use super::names;
use crate::parse::finding::Finding;

/// The families of categories. Each lists the prefixes with which a category's name may start.
const CATEGORIES: [&[&str]; 5] = [
    &["test", "coverage"],
    &["correct", "bug", "logic"],
    &["secur"],
    &["perf"],
    &["maintain", "style", "doc", "readab"],
];
/// The index of the family for tests in [`CATEGORIES`], and of the words for tests in [`TOPICS`].
const TESTS: usize = 0;
/// The index of the family for maintainability in [`CATEGORIES`].
const UPKEEP: usize = 4;
/// The index of the words for documentation in [`TOPICS`].
const DOCS: usize = 1;
/// The words for tests and the words for documentation, in several languages.
const TOPICS: [&str; 2] = [
    "test tests tested untested testing coverage testfall ungetestet testé prueba pruebas teste \
     testes тест теста тестов тесты 测试 測試 テスト 테스트",
    "doc docs docstring documentation documented undocumented comment comments javadoc readme \
     kommentar dokumentation commentaire comentario documentación комментарий документация \
     注释 文档 コメント 주석",
];

/// Returns true if `title` has one of the space-separated `words`. A word in a script with no
/// spaces, such as Chinese, may occur anywhere in the title.
fn mentions(title: &str, words: &str) -> bool {
    let title = title.to_lowercase();
    words.split(' ').any(|word| {
        let is_unspaced = word.starts_with(|c| c >= '\u{3000}');
        if is_unspaced {
            title.contains(word)
        } else {
            names::split(&title).any(|title_word| title_word == word)
        }
    })
}

/// Returns true if `title` mentions documentation or comments.
pub fn is_about_docs(title: &str) -> bool {
    mentions(title, TOPICS[DOCS])
}

/// Returns true if `category` is about maintaining the code, such as its style or documentation,
/// and not about its behaviour.
pub fn is_about_upkeep(category: &str) -> bool {
    category_family(category) == Some(UPKEEP)
}

/// Returns the index of the category's family in [`CATEGORIES`], or None if it is in none.
fn category_family(category: &str) -> Option<usize> {
    CATEGORIES.iter().position(|starts| starts.iter().any(|start| category.starts_with(start)))
}

/// The kind of fault that a finding reports.
pub struct FaultKind {
    /// The index of its category's family in [`CATEGORIES`].
    category: Option<usize>,
    /// Whether it is about each of the [`TOPICS`].
    topics: [bool; 2],
}

impl FaultKind {
    /// Classifies `finding` by its category and by `title`. The caller passes an empty `title` if
    /// the real one is a long sentence, which may mention tests or comments only in passing.
    pub fn new(finding: &Finding, title: &str) -> Self {
        let category = category_family(&finding.category);
        let mut topics = TOPICS.map(|words| mentions(title, words));
        topics[TESTS] |= category == Some(TESTS);
        Self { category, topics }
    }

    /// Returns the factor by which a difference in kind lowers two findings' similarity. Different
    /// topics lower it most. Different categories only halve it, since reviewers also file one
    /// fault under different categories.
    pub fn likeness(&self, other: &Self) -> f32 {
        let categories_differ = self.category.zip(other.category).is_some_and(|(a, b)| a != b);
        if self.topics != other.topics {
            0.25
        } else if categories_differ {
            0.5
        } else {
            1.0
        }
    }
}
