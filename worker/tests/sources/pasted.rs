use sandbox::SCRUB_MARKER;
use serde_json::json;
use shared::pasted::{Curl, without_credentials};

/// `§` stands for the secret.
const PLACES: &[&str] = &[
    "curl -H 'Authorization: Bearer §' https://a.test",
    "curl -H \"authorization: token §\" \\\n  -H \"Accept: */*\"",
    "curl --header=X-Api-Key:§ a.test",
    "curl -H $'PRIVATE-TOKEN: §' -sH 'apikey: §'",
    "GET /a HTTP/1.1\r\nAuthorization: Basic §\r\nHost: a.test",
    r#"{"headers": {"X-Auth-Token": "§", "Authorization": "Bearer §"}}"#,
    "curl 'https://a.test/b?page=2&access_token=§&q=c'",
    "https://a.test/?key=§#top",
    "curl a.test -d grant_type=password -d client_secret=§",
    "export SHOP_API_KEY=\"§\"",
    "git clone https://§@a.test/b",
    "curl a.test \\\n  --user '§'",
    "curl -u '§' a.test --next -u \"§\" b.test --proxy-user '§'",
    r#"{"client_id": "app", "client_secret": "§", "refreshToken":"§"}"#,
    r#"curl -d "{\"password\": \"§\"}" a.test"#,
];

#[test]
fn any_token_is_replaced_wherever_it_stands() {
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..50 {
        let tail: String = (0..random.usize(20..60)).map(|_| random.alphanumeric()).collect();
        let secret = format!("{}{tail}", random.choice(["", "sk_live_", "ey.J-"]).unwrap());
        for place in PLACES {
            let cleaned = without_credentials(&place.replace('§', &secret));
            assert_eq!(cleaned, place.replace('§', SCRUB_MARKER), "{secret}");
            assert_eq!(without_credentials(&cleaned), cleaned);
        }
    }
}

#[test]
fn short_secrets_and_cookies_are_replaced_where_their_place_is_certain() {
    let cases = [
        ("curl -su § a.test", "admin:admin"),
        ("curl -gGu § a.test", "admin:admin"),
        ("curl a.test -u §", "sk_test_4eC39HqLyjWD"),
        ("curl a.test -u §", "sk_test_4eC39HqLyjWD:"),
        ("curl -u \"§\" a.test", "ann:two words"),
        ("curl -H 'X-Api-Key: §'", "sesame"),
        ("curl -H 'Cookie: §' a.test", "theme=dark; sid=abc"),
        ("curl -b '§' a.test", "sid=abc; b=c"),
        ("Cookie: §\nAccept: */*", "sid=abc; b=c"),
        ("postgres://§@db.test/a", "ann:p@ss"),
        ("curl -u § a.test -u §", "ann:sesame"),
        (r#"{"user": "ann", "password": "§"}"#, r#"open \" sesame"#),
        ("{'new_password': '§'}", "sesame"),
        ("/a?api_key=§&b=1", "sesame"),
        ("curl a.test -d user=ann -d password=§", "sesame"),
        ("curl a.test --data-urlencode 'password=§'", "open & sesame"),
        ("curl a.test -F \"client_secret=§\"", "sesame"),
        ("curl a.test --oauth2-bearer § --pass '§'", "sesame"),
        ("curl a.test -u '§'", r"ann:it'\''s open"),
        ("curl a.test -u $'§'", r"ann:it\'s open\u0021"),
        ("curl a.test -H \"X-Api-Key: §\"", r#"open\"sesame"#),
        ("curl a.test \\ \r\n-u §", r"ann:open\!sesame"),
    ];
    for (place, secret) in cases {
        assert_eq!(
            without_credentials(&place.replace('§', secret)),
            place.replace('§', SCRUB_MARKER)
        );
    }
}

#[test]
fn placeholders_prose_and_sample_data_stay() {
    let texts = [
        "curl -H \"Authorization: Bearer $TOKEN\" -H 'X-Api-Key: <your key>' -u me:${PASS} a.test",
        "curl -H 'Authorization: Bearer YOUR_API_KEY' 'a.test?token={{token}}&api_key=$KEY'",
        "curl -H \"Authorization: Bearer $(cat token.txt)\" -u \"$USER:$PASSWORD\"",
        "curl -H 'Idempotency-Key: 4f9a7c21-77aa' 'a.test?page_token=Cg8xMjM0NTY3&key=PROJ-12'",
        "Authorization: handled by the connection. Bearer authentication is used. Cookie: chocolate.",
        "Write to ann@a.test or see https://a.test/@ann?max_tokens=100&author=Ann2024Smith.",
        r#"{"token": "a1b2c3d4e5", "key": "PROJ-1234", "next_page_token": "Cg8xMjM0NTY3"}"#,
        r#"{"password": "string", "client_secret": "<yours>", "is_secret": true, "secret": ""}"#,
        "Keep the curly “quotes”.",
        "docker run -u 1000:1000 app",
    ];
    for text in texts {
        assert_eq!(without_credentials(text), text);
    }
}

/// One request, as each of these copies it: Chrome for bash and for Windows, Firefox for Windows,
/// Postman, PowerShell, and a word processor.
const COPIES: &[&str] = &[
    "curl 'https://a.test/b?q=1&token=sesame' \\\n  -H 'accept: */*' \\\n  -H 'x-api-key: sesame' \\\n  \
     -b $'sid=sesame\\u0021' \\\n  -u 'ann:sesame' \\\n  --data-raw $'{\"a\":\"it\\'s\",\"password\":\"sesame\"}'",
    "curl ^\"https://a.test/b?q=1^&token=sesame^\" ^\n  -H ^\"x-api-key: sesame^\" ^\n  -b ^\"sid=sesame^!^\" ^\n  \
     -u ^\"ann:sesame^\" ^\n  --data-raw ^\"^{^\\^\"password^\\^\":^\\^\"sesame^\\^\"^}^\"",
    "curl.exe \"https://a.test/b?q=1&token=sesame\" -X post -H \"x-api-key: sesame\" \
     -H \"Cookie: sid=sesame!\" -u ann:sesame",
    "$ curl --location --request POST 'https://ann:sesame@a.test/b?q=1&token=sesame' \\\n\
     --header 'x-api-key: sesame' \\\n--header 'Cookie: sid=sesame!' \\\n--form 'password=\"sesame\"'\n",
    "curl.exe -sSXPOST `\n  'https://a.test/b?q=1&token=sesame' `\n  -H 'x-api-key: sesame' `\n  \
     --cookie 'sid=sesame!' `\n  -uann:sesame",
    "Curl\u{a0}-d a=1 ‘https://a.test/b?q=1&token=sesame’ -H “x-api-key: sesame” -b ‘sid=sesame!’ -u ‘ann:sesame’",
];

#[test]
fn a_command_is_the_same_however_it_was_copied() {
    let auth = json!([
        {"type": "header", "name": "x-api-key", "value": "sesame"},
        {"type": "header", "name": "Cookie", "value": "sid=sesame!"},
        {"type": "query", "name": "token", "value": "sesame"},
        {"type": "basic", "username": "ann", "password": "sesame"},
    ]);
    for text in COPIES.iter().flat_map(|copy| [copy.to_string(), copy.replace('\n', " \r\n")]) {
        let curl = Curl::first(&text).unwrap();
        assert_eq!((&*curl.method, &*curl.origin().unwrap()), ("POST", "https://a.test"), "{text}");
        assert_eq!(json!(curl.auth().unwrap()), auth, "{text}");

        let cleaned = without_credentials(&text);
        assert!(!cleaned.contains("sesame"), "{cleaned}");
        assert!(Curl::first(&cleaned).unwrap().url.contains("a.test/b?q=1&token="), "{cleaned}");
    }
}

#[test]
fn a_credential_is_found_under_a_vendors_own_name_or_in_a_flag_for_the_query() {
    let secret = "Zq81hT0pLm4Xw9Kd2Rb7Yv";
    let others = format!("-H 'Idempotency-Key: a{secret}' -H 'X-Request-Id: b{secret}' -d q=1");
    for (flag, kind, name) in [
        ("-H 'Vendor-Key: §'", "header", "Vendor-Key"),
        ("-H 'VENDOR-API-KEY-ID: §'", "header", "VENDOR-API-KEY-ID"),
        ("-H 'X-Vendor-Team: §'", "header", "X-Vendor-Team"),
        ("-d 'a=1&api_key=§' -G", "query", "api_key"),
        ("--url-query api_key=§", "query", "api_key"),
    ] {
        let with = |value| format!("curl https://a.test/b {} {others}", flag.replace('§', value));
        let auth = Curl::first(&with(secret)).unwrap().auth().unwrap();
        assert_eq!(auth, [json!({"type": kind, "name": name, "value": secret})]);
        assert_eq!(without_credentials(&with(secret)), with(SCRUB_MARKER));
    }
}

#[test]
fn an_ordinary_header_is_not_taken_for_a_credential() {
    for (login, header) in [
        ("", "vendor-beta: prompt-caching-2024-07-31"),
        ("", "X-Delivery: 72d3162e-cc78-11e3-81ab-4c9367dc0958"),
        ("", "Idempotence-Key: 72d3162e-cc78-11e3"),
        ("-u ann:sesame", "X-Telemetry: eyJ2IjpbMCwxXSwiZCI6eyJ0eSI6"),
    ] {
        let curl = Curl::first(&format!("curl https://a.test/b {login} -H '{header}'")).unwrap();
        assert!(curl.auth().unwrap().iter().all(|part| part["type"] == "basic"), "{header}");
    }
}

#[test]
fn a_placeholder_is_not_taken_for_a_credential() {
    for flag in ["-H \"Authorization: Bearer $TOKEN\"", "-H 'X-Api-Key: <your key>'", "-u me:$PASS"]
    {
        let refusal = Curl::first(&format!("curl https://a.test/b {flag}")).unwrap().auth();
        assert!(refusal.unwrap_err().contains("placeholder"), "{flag}");
    }
    assert_eq!(Curl::first("curl https://$HOST/b").unwrap().origin(), None);
}

#[test]
fn secrets_in_and_after_a_body_of_several_lines_are_removed() {
    let secret = "Hunter2Secret0";
    for place in [
        "curl https://a.example -d '{\n  \"a\": 1\n}' -u bob:§",
        "curl https://a.example -d '{\n\"token\": \"§\"\n}'",
        "Use `curl` if it's there:\ncurl https://a.example -d '{\n\"a\": 1\n}' -u bob:§",
        "curl\n  https://a.example?a=1;b=2 \\\n-u bob:§",
        "curl https://a.example -d ^\"^{^\n\n^}^\" -H ^\"X-Api-Key: §^\"",
        "curl https://a.example -H 'X-Session-Id: §'",
    ] {
        assert!(!without_credentials(&place.replace('§', secret)).contains(secret), "{place}");
    }
}
