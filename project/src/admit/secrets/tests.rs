//! Tests which added strings the secret check reports, in whole files and in diffs.

use super::*;

/// A made-up key. The cases write `§` for it, so that this file holds no key-shaped assignment.
const RANDOM: &str = "q7Zk2Vn9XbT4mW8sLd3RfY6hJc5Pg1Ae";

fn filled(text: &str) -> String {
    text.replace('§', RANDOM)
}

#[test]
fn a_file_is_judged_whole_and_only_by_what_it_gains() {
    let sealed = "kind: SealedSecret\nspec:\n  encryptedData:\n";
    let far = "  # A comment\n".repeat(5);
    for (path, unchanged, old, new, expected) in [
        ("app.yml", format!("- name: TOKEN\n{far}"), "  value: a", "  value: §", vec![7]),
        ("app.yml", format!("{sealed}{far}"), "", "    password: §", vec![]),
        ("secrets.yaml", format!("{sealed}{far}"), "", "    password: §", vec![]),
        ("app.yml", format!("{sealed}---\n"), "", "password: §", vec![5]),
        ("app.py", "token = '§'\n".into(), "a", "b", vec![]),
        ("app.py", String::new(), "token = '§'", "\nlogin(token='§')", vec![]),
        ("app.py", String::new(), "token = '§'", "token = 'a§'\nf('ghp_§', 'sk-§')", vec![1, 2]),
        ("tests/app.py", String::new(), "", "token = '§'\nf('ghp_§')", vec![2]),
        ("docs/setup/login.md", String::new(), "", "token: §\nghp_§", vec![2]),
        ("shop/tests.py", String::new(), "", "token = '§'", vec![]),
        (".github/workflows/tests.yml", String::new(), "", "token: §", vec![1]),
        (
            "app.yml",
            "kind: Secret\nowner:\n  kind: SealedSecret\n".into(),
            "",
            "password: §",
            vec![4],
        ),
        (".env.production", String::new(), "", "API_KEY=\"encrypted:§\"", vec![]),
        (".env", "# The public key is {{ there }}\n".into(), "", "LOGIN=hunter2", vec![2]),
        ("README.md", String::new(), "", "token: §", vec![1]),
        (".env", "A=hunter2\n".into(), "", "B=hunter3\nPORT=80", vec![2]),
    ] {
        let old = filled(&format!("{unchanged}{old}\n"));
        let new = filled(&format!("{unchanged}{new}\n"));
        let lines = in_file(path, &old, &new, false).map(|secret| secret.lines);
        assert_eq!(lines.unwrap_or_default(), expected, "{path}: {new}");
    }
}

#[test]
fn a_diff_is_judged_by_its_added_lines() {
    for (path, diff, expected) in [
        ("a.yml", "@@ -4,2 +4,2 @@\n - name: TOKEN\n-  value: §\n+  value: a§\n", Some(vec![5])),
        ("a.py", "@@ -4,2 +4,2 @@\n token = '§'\n-a\n+b\n", None),
        ("a.py", "@@ -4 +4 @@\n-f('ghp_§')\n+g('ghp_§')\n", None),
        ("a.py", "@@ -1 +1 @@\n-a\n+b\n@@ -9 +9 @@ token = '§'\n-a\n+b\n", None),
        (".env", "@@ -1 +1,2 @@\n A=hunter2\n+B=hunter3\n", Some(vec![2])),
        ("a.py", "@@\n+f('ghp_§')\n", Some(vec![])),
        ("a.yml", "@@ -0,0 +1,3 @@\n+kind: ExternalSecret\n+---\n+password: §\n", Some(vec![3])),
    ] {
        let lines = in_diff(path, &filled(diff), false).map(|secret| secret.lines);
        assert_eq!(lines, expected, "{diff}");
    }
}
