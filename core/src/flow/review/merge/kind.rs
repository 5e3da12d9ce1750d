//! What sort of fault a finding reports. A bug, its missing test and its stale comment are told in
//! much the same words, and are three things to fix.

use super::names;
use crate::read::finding::Finding;

/// How each category's name may start.
const CATEGORIES: [&[&str]; 5] = [
    &["test", "coverage"],
    &["correct", "bug", "logic"],
    &["secur"],
    &["perf"],
    &["maintain", "style", "doc", "readab"],
];
const TESTS: usize = 0;
const UPKEEP: usize = 4;
const DOCS: usize = 1;
/// The words for tests, and those for documentation.
const TOPICS: [&str; 2] = [
    "test tests tested untested testing coverage testfall ungetestet testé prueba pruebas teste \
     testes тест теста тестов тесты 测试 測試 テスト 테스트",
    "doc docs docstring documentation documented undocumented comment comments javadoc readme \
     kommentar dokumentation commentaire comentario documentación комментарий документация \
     注释 文档 コメント 주석",
];

fn mentions(title: &str, words: &str) -> bool {
    let title = title.to_lowercase();
    words.split(' ').any(|word| {
        let is_unspaced = word.starts_with(|c| c >= '\u{3000}');
        if is_unspaced { title.contains(word) } else { names::split(&title).any(|it| it == word) }
    })
}

pub fn is_about_docs(title: &str) -> bool {
    mentions(title, TOPICS[DOCS])
}

/// Whether the category is about maintaining the code, such as style or docs, and not its behaviour.
pub fn is_about_upkeep(category: &str) -> bool {
    place_of(category) == Some(UPKEEP)
}

/// The category's place in [`CATEGORIES`].
fn place_of(category: &str) -> Option<usize> {
    CATEGORIES.iter().position(|starts| starts.iter().any(|start| category.starts_with(start)))
}

pub struct Kind {
    category: Option<usize>,
    topics: [bool; 2],
}

impl Kind {
    /// `title` is empty for a whole sentence, which mentions tests or comments in passing.
    pub fn of(finding: &Finding, title: &str) -> Self {
        let category = place_of(&finding.category);
        let mut topics = TOPICS.map(|words| mentions(title, words));
        topics[TESTS] |= category == Some(TESTS);
        Self { category, topics }
    }

    /// Reviewers file one fault under different categories too, so that alone rules nothing out.
    pub fn likeness(&self, other: &Self) -> f32 {
        let differs = self.category.zip(other.category).is_some_and(|(a, b)| a != b);
        match (self.topics != other.topics, differs) {
            (true, _) => 0.25,
            (_, true) => 0.5,
            _ => 1.0,
        }
    }
}
