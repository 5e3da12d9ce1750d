//! Classifies files by their paths alone: files of secrets, lock files, generated files and binary
//! formats.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::Regex;

/// At the top of a repository, these hold other people's code. Further down they may be a module.
const VENDOR_FOLDERS: [&str; 2] = ["vendor/", "third_party/"];
/// The extensions of binary formats. They are needed because a given diff shows nothing of a binary
/// file but its name, and a small image may be mostly text.
const BINARY_ENDINGS: &str = "png jpg jpeg gif webp avif bmp ico icns tif tiff heic psd pdf mp3 mp4 \
    m4a mov avi mkv webm ogg wav flac ttf otf woff woff2 eot zip gz tgz bz2 xz zst 7z rar jar \
    wasm exe dll so dylib class pyc bin db sqlite sqlite3 parquet docx xlsx pptx";

/// Compiles whitespace-separated globs so that each matches in any folder. Panics on an invalid
/// glob, so `patterns` must be a constant.
pub fn globs_at_any_depth(patterns: &str) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.split_whitespace() {
        let pattern = format!("**/{pattern}");
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        set.add(glob.expect("the pattern is a constant"));
    }
    set.build().expect("the patterns are constants")
}

static SECRETS: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        ".env .env[._-]* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore \
         *.kdbx id_rsa id_dsa id_ecdsa id_ed25519 .netrc _netrc .npmrc .pypirc .pgpass .htpasswd \
         .git-credentials credentials credentials.json credentials.toml secrets.json secrets.yml \
         secrets.yaml secrets.toml client_secret*.json service-account*.json *.tfvars \
         *.tfvars.json *.tfstate kubeconfig .git/** .ssh/** .aws/** .gnupg/** .kube/** \
         .docker/config.json .compare/config.json",
    )
});
/// Names that match [`SECRETS`] but are templates, such as `.env.example`.
static TEMPLATES: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        ".env*[._-]{example,sample,template,tmpl,tpl,dist} .env[._-]{example,sample,template}[._-]* \
         {example,sample,template}.{env,tfvars} *[._-]{example,sample,template}.{env,tfvars}",
    )
});
/// What editors, file managers and browsers add to the name of a copy.
static COPY_MARKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"( -)? copy( [0-9]+)?| ?\([0-9]+\)|(~|\.(bak|backup|old|orig|save|swp|tmp|txt))+$")
        .expect("the pattern is a constant")
});
static LOCKS: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        "*.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum \
         go.work.sum packages.lock.json package.resolved .terraform.lock.hcl",
    )
});
static GENERATED: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        "*.min.js *.min.css *.js.map *.css.map *.pb.go *.pb.cc *.pb.h *_pb2.py *_pb2_grpc.py \
         *.g.dart *.generated.* *.designer.cs node_modules/** __pycache__/** .venv/**",
    )
});

/// Returns the path in lower case, without what marks a copy, such as `.bak` or ` (1)`.
pub fn original_name(path: &str) -> String {
    let path = path.to_lowercase();
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}{}", COPY_MARKS.replace_all(name, ""))
}

/// Returns whether the path names a file that may hold secrets, or a copy of one. Templates don't
/// count.
pub fn is_secret(path: &str) -> bool {
    let path = original_name(path);
    SECRETS.is_match(&path) && !TEMPLATES.is_match(&path)
}

pub fn is_lock_file(path: &str) -> bool {
    LOCKS.is_match(path.to_lowercase())
}

/// Returns whether the path names a generated, minified or vendored file.
pub fn is_generated(path: &str) -> bool {
    GENERATED.is_match(path.to_lowercase())
        || VENDOR_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Returns whether the path's extension is that of a binary format.
pub fn is_binary(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    BINARY_ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_secrets_lock_files_and_generated_files_from_the_rest() {
        for (path, expected) in [
            (".env", "secret"),
            ("api/.ENV.production", "secret"),
            (".git/config", "secret"),
            ("deploy/tls.key", "secret"),
            ("terraform.tfstate.backup", "secret"),
            ("web/pnpm-lock.yaml", "lock"),
            ("Cargo.lock", "lock"),
            ("static/app.min.js", "generated"),
            ("third_party/zlib/inflate.c", "generated"),
            ("docs/Logo.PNG", "binary"),
            (".env.example", ""),
            (".env-sample.bak", ""),
            (".envoy.yaml", ""),
            ("notes (1).txt", ""),
            ("src/secrets.rs", ""),
            ("src/credentials/mod.rs", ""),
            ("src/lock.rs", ""),
            ("src/vendor/mod.rs", ""),
            ("bin/run", ""),
        ] {
            let kinds = [
                ("secret", is_secret(path)),
                ("lock", is_lock_file(path)),
                ("generated", is_generated(path)),
                ("binary", is_binary(path)),
            ];
            let matching = kinds.iter().filter(|(_, is_match)| *is_match);
            let got: String = matching.map(|(kind, _)| *kind).collect();
            assert_eq!(got, expected, "{path}");
        }
    }
}
