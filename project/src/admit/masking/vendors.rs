//! Finds API keys by their vendor's format. Each format has a *mark*, which is a fixed string such
//! as the prefix `ghp_`.

use std::ops::Range;
use std::sync::LazyLock;

use super::bytes::{
    byte_at, byte_before, contains, is_base64, is_in_name, is_in_token, run_end, run_start,
    starts_word,
};
use super::cues::Cues;
use super::randomness::is_random;
use super::{SecretKind, SecretSpan};

/// The length of the shortest key, including its mark.
const SHORTEST_KEY: usize = 20;

/// What the key around a mark looks like.
#[derive(Clone, Copy)]
enum KeyFormat {
    /// After the mark come at least this many letters, digits, `-` and `_`.
    Token(usize),
    /// Like `Token`, and dots are allowed too.
    Dotted(usize),
    /// Like `Token`, and the punctuation of base64 is allowed too.
    Base64(usize),
    /// After the mark come only letters and digits, between the first and the second number of
    /// them.
    Letters(usize, usize),
    /// The mark is inside the key. `before` is the least and the most characters before it, and
    /// `after` is the least after it.
    Within { before: (usize, usize), after: usize },
    /// A JSON Web Token, which may be public or have expired.
    WebToken,
}

/// Each row has marks that are separated by spaces, and their form.
const VENDORS: &[(&str, KeyFormat)] = &[
    // OpenAI, Anthropic, OpenRouter and DeepSeek; xAI, Groq, Hugging Face, Perplexity and NVIDIA
    ("sk- xai- gsk_ hf_ api_org_ pplx- nvapi-", KeyFormat::Token(16)),
    // Replicate, Cerebras, Fireworks, Tavily, LangSmith and Pinecone
    ("r8_ csk- fw_ tvly- lsv2_pt_ lsv2_sk_ pcsk_", KeyFormat::Token(24)),
    // GitHub
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", KeyFormat::Token(16)),
    // GitLab
    ("glpat- glrt- gldt- glptt- glcbt- glft- glffct- glimt- gloas- glsoat-", KeyFormat::Dotted(16)),
    ("glagent- GR1348941", KeyFormat::Token(20)),
    // Slack
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xapp-", KeyFormat::Token(15)),
    // Stripe, Square, Shopify, Shippo, Duffel and Flutterwave
    ("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", KeyFormat::Token(12)),
    ("sq0atp- sq0csp- shpat_ shpca_ shppa_ shpss_", KeyFormat::Token(22)),
    ("shippo_live_ duffel_live_ FLWSECK-", KeyFormat::Token(32)),
    // npm, PyPI, RubyGems, Clojars and Docker Hub
    ("npm_ pypi- rubygems_ CLOJARS_ dckr_pat_ dckr_oat_", KeyFormat::Token(16)),
    // AWS, Bedrock and Alibaba Cloud
    ("AKIA ASIA ABIA", KeyFormat::Letters(16, 16)),
    ("ABSK bedrock-api-key-", KeyFormat::Base64(100)),
    ("LTAI", KeyFormat::Letters(16, 20)),
    // Google
    ("AIza", KeyFormat::Token(30)),
    ("GOCSPX-", KeyFormat::Token(20)),
    ("ya29.", KeyFormat::Dotted(20)),
    // Microsoft Entra
    ("Q~", KeyFormat::Within { before: (4, 4), after: 31 }),
    // DigitalOcean, Heroku, Fly.io, Netlify, Supabase, Tailscale, Pulumi and OpenShift
    (
        "dop_v1_ doo_v1_ dor_v1_ HRKU- fo1_ nfp_ sbp_ sb_secret_ tskey- pul- sha256~",
        KeyFormat::Token(24),
    ),
    ("fm1a_ fm1r_ fm2_", KeyFormat::Base64(100)),
    // Vault, Doppler, Terraform Cloud, 1Password and age
    ("hvs. hvb. hvr. dp.st. dp.pt. dp.sa. dp.ct.", KeyFormat::Dotted(16)),
    (".atlasv1.", KeyFormat::Within { before: (14, 14), after: 60 }),
    ("ops_eyJ", KeyFormat::Base64(100)),
    ("AGE-SECRET-KEY-1", KeyFormat::Letters(58, 58)),
    // Grafana, Sentry, New Relic, Dynatrace and SonarQube
    ("glc_ sntrys_ eyJrIjoi", KeyFormat::Base64(32)),
    ("glsa_ sntryu_ NRAK- squ_ sqp_ sqa_", KeyFormat::Token(24)),
    ("dt0c01.", KeyFormat::Dotted(80)),
    // SendGrid, Brevo, Mailgun, Telegram and Facebook
    ("SG.", KeyFormat::Dotted(32)),
    ("xkeysib-", KeyFormat::Token(64)),
    ("key-", KeyFormat::Letters(32, 32)),
    (":AA", KeyFormat::Within { before: (8, 12), after: 30 }),
    ("EAAC EAAM", KeyFormat::Letters(100, 400)),
    // Databricks, PlanetScale, Artifactory and Atlassian
    ("dapi", KeyFormat::Letters(32, 32)),
    ("pscale_tkn_ pscale_pw_ pscale_oauth_", KeyFormat::Dotted(32)),
    ("AKCp", KeyFormat::Letters(69, 69)),
    ("ATATT3", KeyFormat::Base64(100)),
    // Linear, Notion, Figma, Postman, Prefect, ReadMe, Sourcegraph and Adobe
    ("lin_api_ ntn_ figd_ PMAK- pnu_ rdme_ sgp_ p8e-", KeyFormat::Token(32)),
    ("eyJ", KeyFormat::WebToken),
];

/// A searcher for all the marks in [`VENDORS`].
struct MarkSearcher {
    searcher: Cues,
    /// The form of each mark, in the searcher's order.
    forms: Vec<KeyFormat>,
}

static MARKS: LazyLock<MarkSearcher> = LazyLock::new(|| {
    let rows =
        VENDORS.iter().flat_map(|(marks, form)| marks.split(' ').map(move |mark| (mark, *form)));
    let (marks, forms): (Vec<_>, Vec<_>) = rows.unzip();
    MarkSearcher { searcher: Cues::exact(marks), forms }
});

/// Adds to `found` each key in `text` that has a known vendor's format.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    let mut at = 0;
    while let Some(run) = next_long_run(text, at) {
        at = run.start;
        while let Some(mark) = MARKS.searcher.find(&text[..run.end], at) {
            at = mark.span.end;
            let form = MARKS.forms[mark.index];
            let Some(start) = form.start(text, mark.span.clone()) else { continue };
            at = form.end(text, mark.span.end);
            if let Some(kind) = form.judge(&text[mark.span.end..at], byte_at(text, at)) {
                found.push(SecretSpan { span: start..at, kind });
            }
        }
        at = run.end;
    }
}

/// Returns the next run of at least [`SHORTEST_KEY`] key characters from `start` on, or None.
/// Little of a text is in such a run, so this jumps ahead and scans backwards, and never looks at
/// most bytes.
fn next_long_run(text: &[u8], mut start: usize) -> Option<Range<usize>> {
    let is_in_key = |byte| is_in_name(byte) || matches!(byte, b'+' | b'/' | b'=' | b'~' | b':');
    while start + SHORTEST_KEY <= text.len() {
        let probe = start + SHORTEST_KEY;
        let run_start = run_start(text, probe, SHORTEST_KEY, is_in_key);
        if run_start == start {
            return Some(start..run_end(text, probe, is_in_key));
        }
        start = run_start;
    }
    None
}

impl KeyFormat {
    /// Returns the offset at which the key with this `mark` starts, or None if the mark is only a
    /// part of something else.
    fn start(self, text: &[u8], mark: Range<usize>) -> Option<usize> {
        if let Self::Within { before: (fewest, most), .. } = self {
            // Telegram's URLs put `bot` right before a token's number.
            let is_inside = |byte: u8| match text[mark.start] {
                b':' => byte.is_ascii_digit(),
                _ => is_in_name(byte) || byte == b'~',
            };
            let start = run_start(text, mark.start, most, is_inside);
            return (mark.start - start >= fewest).then_some(start);
        }

        let before = byte_before(text, mark.start);
        if !starts_word(text, mark.start) {
            return None;
        }
        // A short mark turns up within names such as `cache-key-…`, and within long encoded data.
        let joined = mark.start
            - run_start(text, mark.start, 32, |byte| is_base64(byte) || is_in_token(byte));
        let is_in_name = matches!(before, b'-' | b'_') && joined > 1;
        let is_in_data = joined == 32 && is_random(&text[mark.start - joined..mark.start]);
        (!is_in_name && !is_in_data).then_some(mark.start)
    }

    /// Returns the offset at which the key ends. `body_start` is the offset just after its mark.
    fn end(self, text: &[u8], body_start: usize) -> usize {
        let end = match self {
            Self::Token(_) => run_end(text, body_start, is_in_token),
            Self::Letters(..) => run_end(text, body_start, |byte| byte.is_ascii_alphanumeric()),
            Self::Base64(_) => run_end(text, body_start, |byte| {
                is_base64(byte) || is_in_token(byte) || byte == b'='
            }),
            Self::Dotted(_) | Self::Within { .. } | Self::WebToken => {
                run_end(text, body_start, |byte| is_in_name(byte) || byte == b'~')
            }
        };
        // A sentence may end right after a key.
        run_start(text, end, end - body_start, |byte| byte == b'.')
    }

    /// Returns the kind of a key from its `body`, which follows the mark, and the `next` byte after
    /// that. A random body is a vendor's key, and a readable one with a long part may be doubtful.
    /// Returns None for any other, or if the length does not fit this format.
    fn judge(self, body: &[u8], next: u8) -> Option<SecretKind> {
        let fits = match self {
            Self::Token(fewest) | Self::Dotted(fewest) | Self::Base64(fewest) => {
                body.len() >= fewest
            }
            Self::Within { after, .. } => body.len() >= after,
            Self::Letters(fewest, most) => (fewest..=most).contains(&body.len()) && next != b'+',
            Self::WebToken => {
                let is_web_token = body.len() >= 30 && contains(body, ".ey");
                return is_web_token.then_some(SecretKind::Doubtful);
            }
        };
        if !fits {
            return None;
        }

        // Sixteen capitals may be readable by chance.
        let is_aws_id =
            matches!(self, Self::Letters(16, 16)) && !body.iter().any(u8::is_ascii_lowercase);
        if is_aws_id || is_random(body) {
            return Some(SecretKind::VendorKey);
        }
        // A name such as `npm_package_config_port` has short parts throughout.
        let has_long_part = body.split(|byte| b"-_.".contains(byte)).any(|part| part.len() >= 16);
        (has_long_part && matches!(self, Self::Token(_) | Self::Dotted(_)))
            .then_some(SecretKind::Doubtful)
    }
}
