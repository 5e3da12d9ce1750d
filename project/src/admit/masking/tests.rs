//! Tests the masking rules on tables of examples, and on random text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A made-up key. The cases write `§` for it, so that this file holds no key-shaped assignment.
const RANDOM: &str = "q7Zk2Vn9XbT4mW8sLd3RfY6hJc5Pg1Ae";
const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// Texts with credentials that must be masked and must block. Each is between `«` and `»`.
const CREDENTIALS: &[&str] = &[
    // Assignments
    "const API_KEY: &'static str = \"«§»\";",
    "api_key: Optional[str] = '«§»'",
    "var password string = \"«§»\"",
    "Dim password As String = \"«§»\"",
    "char password[] = \"«§»\";",
    "apiKey := `«§»`",
    "api_key <- \"«§»\"",
    "'secret' => '«§»',",
    "env[\"API_KEY\"] = \"«§»\"",
    "SECRET_KEY = b\"«§»\"",
    "let token = String::from(\"«§»\");",
    "var jwtKey = []byte(\"«§»\")",
    "NSString *apiKey = @\"«§»\";",
    "if (password === '«§»') {",
    "if password == \"«§»\":",
    "if headers['X-Api-Key'] != '«§»':",
    "FACEBOOK_PAGE_TOKEN=«§»",
    "API_KEYS=«§,a§»",
    "api_keys: [«§», «a§»]",
    "API_KEYS = [\"«§»\", \"«a§»\"]",
    "GITHUB_TOKEN_CI=«§»",
    "#define API_KEY \"«§»\"",
    "@api_key \"«§»\"",
    "TOKEN\t?= «§»",
    "$env:API_KEY = '«§»'",
    "STRIPE_KEY = '«§»'",
    "GITHUB_PAT=«§»",
    "public string Password { get; set; } = \"«§»\";",
    "const TOKEN: &str = r#\"«§»\"#;",
    "password = isLive ? other : '«§»'",
    "password = isLive ? '«§»' : '«a§»'",
    "func password() string { return \"«§»\" }",
    "**Password:** «§»",
    // Calls
    "define('DB_PASSWORD', '«§»');",
    "source.setPassword(\"«§»\");",
    "properties.put(\"password\", \"«§»\");",
    "request.Header.Set(\"Authorization\", \"Bearer «§»\")",
    "connect(user='app', password='«§»', host='db')",
    "get(url, auth=(\"deploy\", \"«§»\"))",
    "set :secret_key_base, '«§»'",
    "storePassword '«§»'",
    // Defaults
    "os.environ.get('SECRET_KEY', '«§»')",
    "SECRET_KEY = os.getenv('SK', default='«§»')",
    "KEY = os.environ.get(\n    'API_TOKEN',\n    '«§»',\n)",
    "os.getenv('API_TOKEN') or '«§»'",
    "ENV.fetch('API_TOKEN', '«§»')",
    "ENV.fetch('API_TOKEN') { '«§»' }",
    "process.env.JWT_SECRET || '«§»'",
    "process.env.JWT_SECRET\n  ?? '«§»'",
    "env::var(\"API_TOKEN\").unwrap_or_else(|_| \"«§»\".into())",
    "System.getenv(\"API_TOKEN\") ?: \"«§»\"",
    "add_argument('--token', type=str, default='«§»')",
    "url=db://app:${DB_PASSWORD:-«§»}@host",
    "PASSWORD=\"${1:-«§»}\"",
    "password: ${DB:«§»}",
    "@Value(\"${db.password:«§»}\")",
    // Config files
    "API_SECRET=«+§»",
    "aws_secret_access_key = «/§/a»",
    "spring.datasource.password=«§» # production",
    "password: «kX9mQ2vL7p4w»",
    "password: «§abc=»",
    "password: «a&b*#§!»",
    "spring.datasource.password=«aB3{x9Kq2Lm7Zp»",
    "password: «xK9mQ2vL.7p4wZr8T»",
    "{user: app, password: «§», port: 1}",
    "APP_KEY=«base64:§abc=»",
    "auth: \"«deploy:§»\"",
    "client_secret: \"«3f9a1c7e-5b2d-4e8f-a6c1-0d7b9e2f4a35»\"",
    "ENV API_TOKEN «§»",
    "ENV TOKEN «§»",
    "ARG API_TOKEN=«§»",
    "password: &shared !!str «§»",
    "<Password encrypted=\"false\">«§»</Password>",
    "requirepass «§»",
    "<password>«§»</password>",
    "<password>\n  «§»\n</password>",
    "<password><![CDATA[«§»]]></password>",
    "<string name=\"api_key\">«§»</string>",
    "Server=db;User Id=app;Password=«§»;Encrypt=true",
    "AccountName=a;AccountKey=«§ab==»;EndpointSuffix=core",
    // A value on another line
    "password: >-\n  «§»\nnext: 1",
    "token: |\n  «§»\n  «a§»\nsha: §",
    "args:\n  - --password\n  - «§»",
    "api_keys:\n  - «§»\n  - «a§»\n",
    "const token =\n  '«§»';",
    "API_TOKEN = (\n  '«§»'\n  '«a§»'\n)",
    "password = <<-EOT\n  «§»\nEOT",
    "--password \\\n  «§»",
    // A name in one field and its value in another
    "- name: DB_PASSWORD\n  value: «§»\n- name: COMMIT\n  value: §",
    "- name: COMMIT\n  value: §\n- value: \"«§»\"\n  name: DB_PASSWORD",
    "- name: DB_PASSWORD # main\n  value: |\n    «§»",
    "[{\"name\": \"API_KEY\", \"value\": \"«§»\"}, {\"value\": \"§\", \"name\": \"ID\"}]",
    "{\n  \"value\": \"«§»\",\n  \"name\": \"API_KEY\"\n}",
    "<add key=\"ApiKey\" value=\"«§»\" />",
    "<property value=\"«§»\" name=\"password\"/>",
    "<name>db.password</name>\n<value>«§»</value>",
    "<key>API_KEY</key>\n<string>«§»</string>",
    "variable \"db_password\" {\n  type = string\n  default = \"«§»\"\n}",
    "variable \"db_password\" {\n  validation {\n  }\n\n  default = \"«§»\"\n}",
    "kind: Secret\ndata:\n  dsn: >-\n    «§»\n    «§»\nid: §",
    "data:\n  dsn: «§»\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  id: §",
    // Commands, SQL and URLs
    "login --password «§» --verbose",
    "fetch -u deploy:«§» https://host",
    "mysql -uroot -p«§» shop",
    "fetch -H 'X-Api-Key: «§»' https://host",
    "Authorization: Basic «§»",
    "CREATE USER app IDENTIFIED BY '«§»';",
    "ALTER ROLE app WITH PASSWORD '«§»';",
    "https://host/v1?api_key=«§»&q=1",
    "postgres://app:«a#§»@db/x",
    "postgres://app:«$a_§»@db/x",
    "https://x-access-token:«§»@host/a/b",
    "app:«§»@tcp(db:3306)/shop",
    "app:«a@b:§»@tcp(db:3306)/shop",
    "https://hooks.slack.com/services/«T01/B02/§»",
    // Vendors
    "f(«sk-proj-§»)",
    "é «ghp_§». é",
    "a\\n«glpat-§»",
    "https://api.telegram.org/bot«5839201746:AA§b»/getMe",
    "«Ab18Q~§.a»",
    concat!("«AKIA", "QWERTZUIOPLKJHGF»"),
];

/// Returns the text of a case before masking.
fn plain(case: &str) -> String {
    case.replace(['«', '»'], "").replace('§', RANDOM)
}

/// Returns the text that masking a case should give.
fn expected(case: &str) -> String {
    let parts = case.split(['«', '»']).enumerate();
    let parts = parts.map(|(index, part)| if index % 2 == 1 { MASK } else { part });
    parts.collect::<String>().replace('§', RANDOM)
}

fn as_hunk(mark: char, text: &str) -> String {
    text.lines().fold("@@ -1 +1 @@\n".into(), |diff, line| format!("{diff}{mark}{line}\n"))
}

/// Asserts that each case is masked as marked, and that masking again changes nothing. Reports
/// every case that fails.
fn assert_masks(cases: impl IntoIterator<Item = String>) {
    let is_wrong = |case: &String| {
        let masked = mask(&plain(case));
        masked != expected(case) || mask(&masked) != masked
    };
    let wrong = cases.into_iter().filter(is_wrong);
    let wrong: Vec<_> = wrong.map(|case| mask(&plain(&case)).replace(RANDOM, "§")).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn made_up(random: &mut fastrand::Rng, alphabet: &str, length: usize) -> String {
    (0..length).filter_map(|_| random.choice(alphabet.bytes()).map(char::from)).collect()
}

/// Returns whether `text` has a secret that is certain enough to block a commit.
fn blocks(text: &str) -> bool {
    let is_real = |secret: &SecretSpan| secret.kind > SecretKind::Doubtful;
    find(text)
        .into_iter()
        .any(|secret| is_real(&secret) && !values::is_placeholder(&text[secret.span]))
}

#[test]
fn a_credential_is_masked_in_a_file_and_in_a_diff_with_either_line_end() {
    assert_masks(CREDENTIALS.iter().flat_map(|case| {
        let hunks = ['+', '-', ' '].map(|mark| as_hunk(mark, case));
        [case.to_string(), case.replace('\n', "\r\n")].into_iter().chain(hunks)
    }));
    let passed: Vec<_> = CREDENTIALS.iter().filter(|case| !blocks(&plain(case))).collect();
    assert!(passed.is_empty(), "{passed:#?}");
}

#[test]
fn a_credential_is_masked_in_text_that_json_has_escaped() {
    let cases = [
        "{\"password\": \"«§»\", \"id\": \"§\"}",
        "a: 1\npassword: «§»\nb: 2",
        "put(\"token\", \"«§»\")",
        "- name: API_KEY\n  value: «§»\n",
        "{\"name\": \"API_KEY\", \"value\": \"«§»\"}",
    ];
    assert_masks(cases.map(|case| serde_json::Value::from(case).to_string()));
}

#[test]
fn both_sides_of_an_edited_value_are_masked() {
    let cases = [
        "@@ -1,2 +1,2 @@\n - name: API_KEY\n-  value: «§»\n+  value: «a§»\n",
        "@@ -1,2 +1,2 @@ token = '«b§»'\n password =\n-  '«§»'\n+  '«a§»'\n",
        "+- name: API_KEY\n+  value: «§»\n",
    ];
    assert_masks(cases.map(String::from));
}

#[test]
fn what_may_be_a_secret_is_masked_and_does_not_block() {
    let cases = [
        "key: «§»",
        "password = \"«Summer2024!»\"",
        "password = \"«Summer-2024!»\"",
        "PASSWORD_ADMIN = \"«Winter_2024»\"",
        "password = \"«*Summer2024»\"",
        "POSTGRES_PASSWORD: «Welcome123»",
        "mysql -uroot -p«Summer2024!» shop",
        "db.password.admin=«§»",
        "HEROKU_KEY=«3f9a1c7e-5b2d-4e8f-a6c1-0d7b9e2f4a35»",
        "https://«§»:@host",
        "postgres://app:«%40Summer24»@db postgres://app:«$ummer2024»@db",
        "Password=«P@ssw0rd99»;",
        "postgres://app:«hunter2»@db/x",
        "why is the token «§» refused?",
        "«eyJ§.eyJ§.§»",
        "password: '«$2b$10$§»'",
        "NEXT_PUBLIC_API_KEY=«§»",
        "kind: Secret\ndata:\n  name: «YWRtaW4=»",
    ];
    assert_masks(cases.map(String::from));
    assert_eq!(cases.iter().find(|case| blocks(&plain(case))), None);
}

#[test]
fn ordinary_code_is_untouched() {
    let cases = [
        "let task-runner-configuration-2 = npm_package_config_port;",
        "let token = read_sha256_token_from_file(path);",
        "token = settings.oauth2.v10.access_token",
        "def sign(private_key: ed25519.Ed25519PrivateKey, secret: Bytes32): pass",
        "e.token=t[n]||f(a1,b2),q.x=9",
        "password = form.password1",
        "`OAuth2Token`, `OAuth2ClientCredentialsConverter`",
        "newSecretKey(\"PBKDF2WithHmacSHA256\", spec)",
        "#define DEPTH_PASS 0xce534351UL",
        "const FIRST_PASS: u32 = 34819u32;",
        "key: ffi::RISCV_HWPROBE_KEY_IMA_EXT_0",
        "_token = r'(?:[%s]+|%s)'",
        "password: ${{ secrets.DB_PW_2 }}",
        "password: \"${DB_PW_X1}\" token=$GH_PAT_V2",
        "commit = \"0a19381f0a19381f0a19381f0a19381f0a19381f\"",
        "{\"token\": null, \"sha\": \"§\"}",
        "check(token, \"§\")",
        "PASSWORD=\nCOMMIT=§",
        "secret:\n  id: §",
        "golang.org/x/oauth2 v0.0.0-20190604053449-0f29369cfe45",
        "`YANDEX360_OAUTH_TOKEN`, `YANDEX360_ORG_ID`",
        "- name: API_KEY\n  valueFrom: {}\n- name: ID\n  value: §",
        "<input name=\"token\" id=\"§\">",
        "key: 3f9a1c7e-5b2d-4e8f-a6c1-0d7b9e2f4a35",
        "key: v1-deps-2024-01-15-linux-x64",
        "secret_id = \"§\"; public_key = \"§\"; password_hash = \"§\"",
        "private_key = \"/etc/ssl/private/3f9a1c7e5b2d.pem\"",
        "token = \"[a-zA-Z0-9_]{20,40}\"",
        "\"password\": \"Passwort vergessen?\", \"token\": \"auth.errors.invalidToken\"",
        "password: \"パスワードを入力してください\"",
        "https://user:password@host postgres://u:$PASSWORD@db http://localhost:8080/a@b",
        "postgres://u:$(PGSQL_DB_PWD)@db postgres://u:%(pw)s@db mysql://%s:%s@db",
        "secret: \"db-secret-v2\"",
        "variable \"db_password\" {\n}\nvariable \"ami\" {\n  default = \"§\"\n}",
        "git log -p 3f9a1c7e5b2d9e8f; docker run -u 1000:1000 -p 8080:80",
        "ASIA_PACIFIC_REGION_NAME sk-fading-circle-12-child",
        "if line.contains(\"BEGIN PRIVATE KEY\") { return parse_the_private_key(line); }",
        "-----BEGIN CERTIFICATE-----\n§§\n-----END CERTIFICATE-----",
    ];
    assert_masks(cases.map(String::from));
}

#[test]
fn a_private_key_is_masked_line_by_line_in_any_wrapping() {
    let indented = format!("{}\"«§§»\\n\" +\n", " ".repeat(240)).repeat(3);
    let cases = [
        "-----BEGIN RSA KIND-----\n«§§»\n«§§»\n«Ab0=»\n-----END RSA KIND-----\nnext\n",
        "+-----BEGIN KIND-----\n+«§§»\n+«Ab0=»\n+-----END KIND-----\n+next\n",
        "\"-----BEGIN KIND-----\\n«§\\/§»\\n«Ab0x»\\n-----END KIND-----\\n\"",
        "-----BEGIN KIND----- «§§» «Ab0=» -----END KIND-----",
        "add(\"-----BEGIN KIND-----\");\nadd(\"«§§»\");\nadd(\"«Ab0=»\");\nadd(\"-----END KIND-----\");",
        "-----BEGIN RSA KIND-----\nProc-Type: 4,ENCRYPTED\n\n«§§»\n-----END RSA KIND-----",
        "-----BEGIN PGP KIND BLOCK-----\n\n«§§»\n«Ab0=»\n«=x7Qz»\n-----END PGP KIND BLOCK-----",
        "Public-Lines: 1\n§§\nPrivate-Lines: 2\n«§§»\n«Ab0=»\nComment: deploy",
        &format!("-----BEGIN KIND-----\n{indented}"),
        "@@ -1 +1 @@\n-a\n+b\n\n-----BEGIN KIND-----\n«§§»\n+«§§»\n«Ab0=»\n-----END KIND-----\n",
        // These hunks show only a part of a key.
        "@@ -9,4 +9,4 @@ «§§»\n «§§»\n «Ab0=»\n -----END KIND-----\n-old\n+new\n",
        "@@ -9,4 +9,4 @@\n   \"«Ab0x»\\n\" +\n   \"-----END KIND-----\"\n-old\n+new\n",
        "@@ -9,3 +9,3 @@\n «§§»\n-«a§§»\n+«b§§»\n «§§»\n",
        "@@ -9,2 +9,2 @@ «§§»\n next\n-old\n+new\n",
    ];
    let cases = cases.map(|case| case.replace("KIND", "PRIVATE KEY"));
    assert_masks(cases.iter().flat_map(|case| [case.clone(), case.replace('\n', "\r\n")]));
}

#[test]
fn every_key_that_django_makes_is_masked_whole_and_blocks() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut cases = Vec::new();
    for _ in 0..200 {
        let key = made_up(&mut random, "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)", 50);
        for prefix in ["", "django-insecure-"] {
            cases.push(format!("SECRET_KEY = '«{prefix}{key}»'"));
            cases.push(format!("SECRET_KEY = os.environ.get(\"SECRET_KEY\", \"«{prefix}{key}»\")"));
            cases.push(format!("  SECRET_KEY: «{prefix}a{key}»"));
        }
    }
    assert_eq!(cases.iter().find(|case| !blocks(&plain(case))), None);
    assert_masks(cases);
}

#[test]
fn few_random_passwords_are_missed() {
    let mut random = fastrand::Rng::with_seed(1);
    let with_signs = format!("{ALPHANUMERIC}!@#$%^&*()-_=+[]{{}}<>,.;:?/|~");
    for (alphabet, length, most_in_10_000) in [
        (ALPHANUMERIC, 12, 200),
        (ALPHANUMERIC, 20, 40),
        (ALPHANUMERIC, 32, 5),
        (&ALPHANUMERIC[..26], 16, 100),
        ("0123456789abcdef", 32, 5),
        (&with_signs, 20, 150),
    ] {
        let mut line = || format!("password: \"{}\"", made_up(&mut random, alphabet, length));
        let missed = (0..10_000).filter(|_| find(&line()).is_empty()).count();
        assert!(missed <= most_in_10_000, "{missed} of {length} characters from {alphabet}");
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "password", "api_key", "token", "name: ", "value", "=", ": ", " ", "\"", "'", "\\", "\\n", "\n",
    "\r\n", "+", "-", "(", ")", ",", ";", "${", "}", "<", ">", "/", "@", "://u:", " -u ", " -p",
    "sk-", "Q~", "Bearer ", "\n@@ -1 +1 @@", "-----BEGIN ", "-----END ", "PRIVATE KEY-----",
    "kind: Secret\ndata:\n  a: ", "Ab0=", "語", RANDOM, RANDOM, RANDOM, MASK,
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_text_keeps_its_lines_and_is_masked_once(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24)
    ) {
        let text = pieces.concat();
        let masked = mask(&text);
        prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(mask(&masked), masked);
    }
}
