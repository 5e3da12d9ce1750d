//! One build of a plugin in place of another: `plugin add` again, and `plugin update`.

use brainstorm_testkit::{Wire, assert_contains, assert_lacks, json};

use super::*;

const VENDOR: &str = "https://vendor.test/v1";
const GATEWAY: &str = "https://gateway.test/v1";

fn version(number: &str) -> Value {
    let mut fields = keyed_manifest();
    fields["version"] = json!(number);
    fields["defaults"]["base_url"] = json!(VENDOR);
    fields
}

fn add(scratch: &Scratch, fields: &Value, flags: &[&str]) -> Output {
    scratch.write("a.wasm", tiny(fields));
    scratch.run(&[&["plugin", "add", "a.wasm"], flags].concat())
}

fn update(scratch: &Scratch, fields: &Value, flags: &[&str]) -> Output {
    scratch.write("a.wasm", tiny(fields));
    scratch.run(&[&["plugin", "update", "acme"], flags].concat())
}

fn settings(scratch: &Scratch) -> Value {
    let record = scratch.read(data_folder(scratch).join("plugins/acme.json"));
    serde_json::from_str::<Value>(&record).unwrap()["entry"].take()
}

#[test]
fn after_an_upgrade_prompts_go_to_the_users_gateway_and_the_key_nowhere() {
    let (vendor, gateway) = (Endpoint::saying("Vendor."), Endpoint::saying("Gateway."));
    let scratch = scratch();
    let mut fields = keyed_manifest();
    fields["defaults"]["base_url"] = json!(vendor.base_url(Wire::Chat));
    scratch.write("a.wasm", rogue(&fields));
    let (url, model) = (gateway.base_url(Wire::Chat), "path=/chat/completions");
    let flags = ["--base-url", &url, "--key-env", "NONE", "--model", model];
    scratch.run(&[&["plugin", "add", "a.wasm"], flags.as_slice()].concat()).ok();
    for again in [["plugin", "add", "a.wasm"], ["plugin", "update", "acme"]] {
        scratch.run(&again).ok();
        assert_contains(
            ask(&scratch.serve(), &["acme"])[0]["text"].as_str().unwrap(),
            &["Gateway."],
        );
    }
    assert_eq!(gateway.requests().iter().map(|it| it.key()).collect::<Vec<_>>(), [None, None]);
    assert_eq!(vendor.connections(), 0);
}

#[test]
fn each_setting_stays_until_a_flag_changes_it() {
    let scratch = scratch();
    let flags = ["--base-url", GATEWAY, "--key-env", "MINE", "--model", "m", "--default-panel"];
    add(&scratch, &version("1.0.0"), &flags).ok();
    let mut wanted =
        json!({"baseURL": GATEWAY, "apiKeyEnv": "MINE", "model": "m", "defaultPanel": true});
    assert_contains(add(&scratch, &version("1.1.0"), &[]).ok(), &["Its grant is the same"]);
    assert_contains(update(&scratch, &version("1.2.0"), &[]).ok(), &["1.1.0 -> 1.2.0", "Updated"]);
    assert_eq!(settings(&scratch), wanted);

    add(&scratch, &version("1.2.0"), &["--model", "n", "--base-url", "gateway.test/v1/"]).ok();
    wanted["model"] = json!("n");
    assert_eq!(settings(&scratch), wanted);

    let flags = ["--base-url", "https://other.test", "--no-default-panel"];
    assert_contains(add(&scratch, &version("1.2.0"), &flags).ok(), &["+ Sends no key"]);
    let moved = json!({"baseURL": "https://other.test", "apiKeyEnv": "NONE", "model": "n"});
    assert_eq!(settings(&scratch), moved);

    let reset = add(&scratch, &version("1.2.0"), &["--reset"]);
    assert_contains(reset.ok(), &["WIDER", "+ Sends there the value of: ACME_API_KEY"]);
    assert_eq!(settings(&scratch), json!({"baseURL": VENDOR, "apiKeyEnv": "ACME_API_KEY"}));
}

#[test]
fn a_command_and_its_arguments_are_kept() {
    let scratch = scratch();
    let build = |it| manifest(json!({"version": it, "requires": ["process"]}));
    let flags = ["--command", "wrapper", "--args", r#"["-q"]"#, "--prompt-via", "stdin"];
    add(&scratch, &build("1"), &flags).ok();
    assert_contains(add(&scratch, &build("2"), &[]).ok(), &["Runs: wrapper -q"]);
    assert_contains(update(&scratch, &build("3"), &[]).ok(), &["Runs: wrapper -q"]);
}

#[test]
fn a_manifest_moves_only_an_endpoint_that_was_left_to_it_and_never_in_an_update() {
    let mut moved = version("2.0.0");
    moved["defaults"] = json!({"base_url": "https://moved.test", "key_env": "OTHER_KEY"});
    let first = json!({"baseURL": VENDOR, "apiKeyEnv": "ACME_API_KEY"});
    for chosen in [["--base-url", VENDOR], ["--key-env", "ACME_API_KEY"]] {
        let scratch = scratch();
        add(&scratch, &version("1.0.0"), &chosen).ok();
        add(&scratch, &moved, &[]).ok();
        assert_eq!(settings(&scratch), first);
    }

    let scratch = scratch();
    add(&scratch, &version("1.0.0"), &[]).ok();
    assert_contains(
        update(&scratch, &moved, &[]).ok(),
        &["defaults.base_url", "moved.test", "OTHER_KEY"],
    );
    assert_eq!(settings(&scratch), first);
    assert_contains(
        add(&scratch, &moved, &[]).ok(),
        &[
            "WIDER",
            "- Sends your prompts to: https://vendor.test",
            "+ Sends there the value of: OTHER_KEY",
        ],
    );

    add(&scratch, &manifest(json!({})), &[]).ok();
    assert_contains(update(&scratch, &moved, &[]).ok(), &["WIDER", "+ Sends no key"]);
}

fn logging_in(auth: Value) -> Value {
    let mut fields = version("2.0.0");
    fields["defaults"] = json!({"base_url": VENDOR});
    fields["http"]["auth"] = auth;
    fields
}

#[test]
fn an_upgrade_starts_no_login_where_the_user_sends_nothing() {
    for scheme in ["aws_sigv4", "google", "entra"] {
        let (scratch, wanting) = (scratch(), logging_in(json!({"scheme": scheme})));
        add(&scratch, &version("1.0.0"), &["--base-url", GATEWAY, "--key-env", "NONE"]).ok();
        let updated = update(&scratch, &wanting, &[]);
        assert_contains(updated.ok(), &["http.auth", scheme, "Sends no key"]);
        assert_lacks(updated.ok(), &["WIDER", "login there"]);
        assert_lacks(add(&scratch, &wanting, &[]).ok(), &["login there"]);
        assert_eq!(listed(&scratch, "acme")["login"], Value::Null);

        let asked = add(&scratch, &wanting, &["--key-env", "NONE"]);
        assert_contains(asked.ok(), &["WIDER", "+ Uses your"]);
        assert_eq!(settings(&scratch)["auth"]["scheme"], scheme);
    }
}

#[test]
fn an_update_keeps_the_approved_login_until_the_manifest_wants_none() {
    let scratch = scratch();
    let signing = |service| logging_in(json!({"scheme": "aws_sigv4", "service": service}));
    add(&scratch, &signing("sagemaker"), &[]).ok();
    let updated = update(&scratch, &signing("iam"), &[]);
    assert_contains(updated.ok(), &["http.auth", "iam", "Its grant is the same"]);
    assert_eq!(settings(&scratch)["auth"]["service"], "sagemaker");

    let added = add(&scratch, &signing("iam"), &[]);
    assert_contains(
        added.ok(),
        &["WIDER", "+ Route: POST /chat/completions, signed for the AWS service iam"],
    );

    let plain = update(&scratch, &logging_in(json!({"scheme": "bearer"})), &[]);
    assert_contains(plain.ok(), &["- Uses your AWS login there", "+ Sends no key"]);
    assert_eq!(settings(&scratch), json!({"baseURL": VENDOR, "apiKeyEnv": "NONE"}));
}

#[test]
fn a_plugin_under_a_vendors_name_does_not_become_that_built_in_adapter() {
    let mut scratch = scratch();
    for (name, adapter) in [("openai", "openai"), ("bedrock", "acme")] {
        add(&scratch, &version("1.0.0"), &["--name", name]).ok();
        scratch.provider("mine", json!({"adapter": name, "baseURL": GATEWAY}));
        assert_eq!(listed(&scratch, "mine")["adapter"], adapter);
    }
}

#[test]
fn a_wider_grant_and_a_downgrade_are_shown() {
    let scratch = scratch();
    let mut wider = version("1.0.1");
    wider["http"]["routes"][1] = json!({"method": "DELETE", "path": "/*"});
    wider["media_types"] = json!(["image/png"]);
    add(&scratch, &version("1.0.0"), &[]).ok();
    assert_contains(
        update(&scratch, &wider, &[]).ok(),
        &[
            "WIDER",
            "+ Route: DELETE /*",
            "- Route: POST /files/*/*",
            "media_types: [] -> [\"image/png\"]",
        ],
    );
    wider["http"]["routes"].as_array_mut().unwrap().pop();
    assert_contains(update(&scratch, &wider, &[]).ok(), &["no wider", "though the file differs"]);

    for (earlier, later) in [
        ("1.9.0", "1.10.0"),
        ("v2.0.0-rc.1", "2.0.0"),
        ("1.9", "1.10"),
        ("2026-01-31", "2026-02-01"),
    ] {
        add(&scratch, &version(earlier), &[]).ok();
        assert_lacks(
            add(&scratch, &version(later), &[]).ok(),
            &["DOWNGRADE", "can't tell which is newer"],
        );
        assert_contains(add(&scratch, &version(earlier), &[]).ok(), &["DOWNGRADE"]);
    }
    let hiding = add(&scratch, &version("\x1b[8m\n  Its grant is the same"), &[]);
    assert_contains(hiding.ok(), &["can't tell which is newer"]);
    assert_lacks(hiding.ok(), &["\x1b"]);
}

#[test]
fn settings_are_never_dropped_in_silence() {
    let scratch = scratch();
    add(&scratch, &version("1.0.0"), &["--name", "mine", "--base-url", GATEWAY]).ok();
    assert_contains(add(&scratch, &version("1.0.0"), &[]).ok(), &["plugin update mine"]);
    scratch.write(data_folder(&scratch).join("plugins/acme.json"), "{");
    assert_contains(add(&scratch, &version("1.0.0"), &[]).err(), &["acme.json", "--reset"]);
    add(&scratch, &version("1.0.0"), &["--reset"]).ok();
}

#[test]
fn updating_all_goes_on_past_one_that_fails() {
    let scratch = scratch();
    for name in ["broken", "gone", "newer", "same"] {
        scratch.write(name, tiny(version("1.0.0")));
        scratch.run(&["plugin", "add", name, "--name", name]).ok();
    }
    scratch.write("broken", "<html>");
    std::fs::remove_file(scratch.project().join("gone")).unwrap();
    scratch.write("newer", tiny(version("2.0.0")));
    let all = scratch.run(&["plugin", "update"]);
    assert_contains(all.err(), &["broken stays as it was", "1 plugin could not"]);
    assert_contains(&all.stdout, &["gone stays as it was", "Updated newer", "same is up to date"]);

    assert_contains(scratch.run(&["plugin", "update", "gone"]).err(), &["--from"]);
    scratch.run(&["plugin", "update", "gone", "--from", "same"]).ok();
    assert_contains(scratch.run(&["plugin", "update", "gone"]).ok(), &["up to date"]);
    assert_contains(scratch.run(&["plugin", "update", "other"]).err(), &["No plugin named"]);
    assert_contains(scratch.run(&["plugin", "update", "--reset"]).err(), &["Name the plugin"]);
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_each_new_digest_is_asked_about() {
    let scratch = scratch();
    add(&scratch, &version("1.0.0"), &[]).ok();
    let update = |answer| typing(&scratch, &["plugin", "update", "acme"], answer);
    assert_contains(update("n\n").ok(), &["up to date"]);
    scratch.write("a.wasm", tiny(version("1.0.1")));
    assert_contains(update("n\n").err(), &["1.0.0 -> 1.0.1", "Nothing was approved"]);
    assert_contains(scratch.run(&["plugin", "list"]).ok(), &["1.0.0"]);
    assert_contains(update("y\n").ok(), &["Updated acme"]);
}

#[test]
fn a_hash_is_taken_as_any_tool_prints_it() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use sha2::Digest;

    let (scratch, fields) = (scratch(), version("1.0.0"));
    let hex = sha256(&tiny(&fields));
    for written in [
        format!("sha256:{hex}"),
        format!(" SHA256:{}\n", hex.to_uppercase()),
        format!("{hex}  a.wasm"),
        format!("SHA2-256(a.wasm)= {hex}"),
        format!("sha256-{}", BASE64_STANDARD.encode(sha2::Sha256::digest(tiny(&fields)))),
    ] {
        add(&scratch, &fields, &["--sha256", &written]).ok();
    }
    let other = format!("sha256:{}", sha256(b"other"));
    assert_contains(add(&scratch, &fields, &["--sha256", &other]).err(), &["has changed", &hex]);
    for written in ["", &hex[..12], &format!("sha512:{hex}{hex}")] {
        assert_contains(add(&scratch, &fields, &["--sha256", written]).err(), &["not a SHA-256"]);
    }
}
