//! Tells a product's code from its docs, tests and build files, by their names.

use std::sync::LazyLock;

use globset::GlobSet;

use crate::admit::globs_at_any_depth;

const DOCS: &str = "{doc,docs,documentation,man,example,examples,sample,samples,.changeset}/** \
    *.{md,mdx,rst,adoc,txt,pod,texi,1,2,3,5,7,8,po,pot,svg} \
    {readme,changelog,changes,news,authors,thanks,license,copying,notice,release-notes,todo}";
const TESTS: &str = "{test,tests,t,testing,testdata,spec,specs,e2e,__tests__,__mocks__,fixtures}/** \
    {fuzz,bench,benches,benchmark,benchmarks,playground,playwright,cypress}/** {test_,test-}* \
    conftest.py {test,tests}.* *[._-]{test,tests,spec,e2e,stories}.* *.snap";
const BUILD: &str = ".* {.github,.gitlab,.circleci,.ci,ci,cmake,m4,debian,packaging}/** \
    {makefile,gnumakefile,dockerfile,docker-compose}* {configure,jenkinsfile,gemfile,rakefile,justfile,build} \
    *.{mk,am,ac,m4,cmake,gradle,gradle.kts,bazel,bzl,gn,gni,gemspec,csproj,vcxproj,sln,spec,map,def} \
    {package.json,tsconfig*.json,turbo.json,pnpm-workspace.yaml,cargo.toml,go.mod,pom.xml,pyproject.toml} \
    {setup.py,setup.cfg,tox.ini,manifest.in,meson.build,build.rs} *.config.{js,cjs,mjs,ts}";
/// Files that belong to the product, but whose changes a code review can seldom judge.
const DATA_AND_STYLE: &str =
    "*.{json,yml,yaml,toml,ini,xml,csv,css,scss,less,d.ts,pyi} {scripts,tools}/**";

/// Returns whether the path is not that of a doc, a test or a build file.
pub fn is_product_code(path: &str) -> bool {
    static OTHERS: LazyLock<GlobSet> =
        LazyLock::new(|| globs_at_any_depth(&[DOCS, TESTS, BUILD].join(" ")));
    !OTHERS.is_match(path.to_lowercase())
}

pub fn is_test(path: &str) -> bool {
    static PATTERNS: LazyLock<GlobSet> = LazyLock::new(|| globs_at_any_depth(TESTS));
    PATTERNS.is_match(path.to_lowercase())
}

pub fn is_data_or_style(path: &str) -> bool {
    static PATTERNS: LazyLock<GlobSet> = LazyLock::new(|| globs_at_any_depth(DATA_AND_STYLE));
    PATTERNS.is_match(path.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docs_tests_and_build_files_are_no_product_code() {
        let code = "src/main.rs lib/url.c app/contest.py src/build/plan.ts bin/deploy src/latest.go \
            db/001_users.sql src/attest.rs src/news.py src/config.ts src/license.js";
        let other = "README README.md docs/conf.py man/ls.1 CHANGES.rst tests/a.py src/a.test.ts \
            pkg/a_test.go src/test_a.py src/test/java/A.java src/rules/tests.rs Makefile lib/Makefile.am \
            CMakeLists.txt configure configure.ac .github/workflows/ci.yml web/package.json Cargo.toml \
            .eslintrc.js vite.config.ts Dockerfile requirements.txt";
        for (paths, expected) in [(code, true), (other, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(is_product_code(path), expected, "{path}");
            }
        }
    }
}
