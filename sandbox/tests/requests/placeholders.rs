use percent_encoding::percent_decode_str;
use sandbox::{FailureCode, Implementation};
use serde_json::{Value, json};

use crate::api::Api;
use crate::tool::{Tool, awkward_text, sandbox, template};

#[tokio::test]
async fn a_path_input_is_one_encoded_segment() {
    let api = Api::ok().await;
    for (value, segment) in [
        (json!("a?b=1"), "a%3Fb%3D1"),
        (json!("a#b"), "a%23b"),
        (json!("50%"), "50%25"),
        (json!("{{input.y}}"), "%7B%7Binput.y%7D%7D"),
        (json!("group/project"), "group%2Fproject"),
        (json!("%2e%2e"), "%252e%252e"),
        (json!(".gitignore"), ".gitignore"),
        (json!(["a,b", 2]), "a%2Cb,2"),
        (json!(9007199254740993_u64), "9007199254740993"),
        (json!(false), "false"),
    ] {
        Tool::get(&api, "/repos/{{ input.x }}/issues")
            .input(json!({"x": value, "y": "no"}))
            .output()
            .await;
        assert_eq!(api.last().uri, format!("/v1/repos/{segment}/issues"));
    }
}

#[tokio::test]
async fn a_path_input_that_would_reach_another_endpoint_is_refused() {
    let api = Api::ok().await;
    for path in ["/repos/{{input.x}}/issues", "/repos/{{input.x}}", "/files/{{input.x+}}"] {
        for value in
            json!(["../x", "..", ".", "a/../b", "..\\x", "..;", "", [], null]).as_array().unwrap()
        {
            let message = Tool::get(&api, path)
                .input(json!({"x": value}))
                .fails(FailureCode::InvalidInput)
                .await;
            assert!(message.contains("`x`"), "{message}");
        }
        assert!(Tool::get(&api, path).fails(FailureCode::InvalidInput).await.contains("missing"));
    }
    let halves = Tool::get(&api, "/a/{{input.x}}.{{input.y}}/b");
    halves.input(json!({"x": "a/", "y": "/b"})).fails(FailureCode::InvalidInput).await;
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn a_file_path_keeps_its_folders() {
    let api = Api::ok().await;
    let tool =
        |path: &str| Tool::get(&api, "/contents/{{input.path+}}").input(json!({"path": path}));
    for path in ["README.md", "docs/a b.md", "/docs/50%2F.md"] {
        tool(path).output().await;
    }
    tool("docs//a.md").fails(FailureCode::InvalidInput).await;
    assert_eq!(
        api.lines(),
        [
            "GET /v1/contents/README.md",
            "GET /v1/contents/docs/a%20b.md",
            "GET /v1/contents/docs/50%252F.md"
        ]
    );
}

#[tokio::test]
async fn the_base_path_is_kept() {
    let api = Api::ok().await;
    for (base, path, uri) in [
        ("/api/v1", "/user", "/api/v1/user"),
        ("/api/v1/", "/user", "/api/v1/user"),
        ("/api/v1/", "user/", "/api/v1/user/"),
        ("/api/v1", "/", "/api/v1"),
        ("/api/v1/", "?a=1", "/api/v1/?a=1"),
        ("", "/user", "/user"),
        ("", "/", "/"),
    ] {
        Tool::get(&api, path).on(|target| target.base_url = api.url(base)).output().await;
        assert_eq!(api.last().uri, uri);
    }
}

#[tokio::test]
async fn any_text_arrives_as_one_value_or_is_refused() {
    let (api, mut random) = (Api::ok().await, fastrand::Rng::with_seed(1));
    let mut sent = 0;
    for _ in 0..300 {
        let text = awkward_text(&mut random);
        let input = json!({"x": text, "y": "no"});
        let fields = json!({
            "method": "POST", "path": "/a?first=is:{{input.x}}", "query": {"q": "{{input.x}}"},
            "body": {"alone": "{{input.x}}", "within": "<{{input.x}}>"},
        });
        Tool::template(&api, fields).input(input.clone()).output().await;
        let query: Vec<_> = api.url(&api.last().uri).query_pairs().into_owned().collect();
        assert_eq!(query, [("first".into(), format!("is:{text}")), ("q".into(), text.clone())]);
        assert_eq!(api.last().json(), json!({"alone": text, "within": format!("<{text}>")}));

        match Tool::get(&api, "/a/{{input.x}}/b").input(input).run().await.result {
            Ok(_) => {
                let uri = api.last().uri;
                let segments: Vec<_> = uri
                    .split('/')
                    .map(|it| percent_decode_str(it).decode_utf8().unwrap())
                    .collect();
                assert_eq!(segments, ["", "v1", "a", &text, "b"]);
                sent += 1;
            }
            Err(failure) => assert!(text.is_empty() || text.contains('.'), "{text:?}: {failure}"),
        }
    }
    assert!(sent > 200);
}

#[tokio::test]
async fn lists_and_objects_follow_their_style() {
    let api = Api::ok().await;
    let (list, object) = (json!(["a b", "c,d"]), json!({"k": 1, "n": null, "l": [2, 3]}));
    for (style, value, query) in [
        (None, &list, "x=a%20b&x=c%2Cd"),
        (None, &object, "k=1&l=2&l=3"),
        (Some("comma"), &list, "x=a%20b,c%2Cd"),
        (Some("comma"), &json!({"r": 1, "g": 2}), "x=r,1,g,2"),
        (Some("space"), &json!([1, 2]), "x=1%202"),
        (Some("pipe"), &json!([1, 2]), "x=1%7C2"),
        (Some("tab"), &json!([1, 2]), "x=1%092"),
        (Some("deep_object"), &object, "x[k]=1&x[l][]=2&x[l][]=3"),
        (Some("deep_object"), &json!([{"a": {"b": 1}}]), "x[0][a][b]=1"),
    ] {
        let styles = style.map_or(json!({}), |style| json!({"x": style}));
        for (path, fields) in [("/a", json!({"x": "{{input.x}}"})), ("/a?x={{input.x}}", json!({}))]
        {
            let fields = json!({"method": "GET", "path": path, "query": fields, "styles": styles});
            Tool::template(&api, fields).input(json!({"x": value})).output().await;
            assert_eq!(
                api.last().uri,
                format!("/v1/a?{}", query.replace('[', "%5B").replace(']', "%5D"))
            );
        }
    }
}

#[tokio::test]
async fn absent_inputs_drop_their_keys() {
    let api = Api::ok().await;
    let fields = json!({
        "method": "POST", "path": "/a?fixed=1&gone={{input.gone}}&flag",
        "query": {"null": "{{input.null}}", "tag": "tag:{{input.gone}}", "empty": "{{input.empty}}", "n": 0},
        "headers": {"X-Gone": "{{input.gone}}", "X-Null": "{{input.null}}", "X-List": "{{input.list}}"},
        "body": {"gone": "{{input.gone}}", "null": "{{input.null}}", "list": ["{{input.gone}}", 1], "some": "{{input.list[0]}}-{{input.gone}}"},
    });
    Tool::template(&api, fields)
        .input(json!({"null": null, "empty": "", "list": ["a", 2]}))
        .output()
        .await;
    let seen = api.last();
    assert_eq!(seen.uri, "/v1/a?fixed=1&flag&empty=&n=0");
    assert_eq!(
        ["x-gone", "x-null", "x-list"].map(|name| seen.header(name)),
        [None, None, Some("a,2")]
    );
    assert_eq!(seen.json(), json!({"null": null, "list": [1], "some": "a-"}));
}

#[tokio::test]
async fn placeholders_reach_into_the_input() {
    let api = Api::ok().await;
    let input = json!({"a": {"b": [true]}, "odd.name}}": 1, "per-page": 2, "key": "k"});
    let body = json!({
        "nested": "{{input.a.b}}", "odd": "{{input[\"odd.name}}\"]}}", "dash": "{{input.per-page}}", "all": "{{input}}",
        "{{input.key}}": "{{{input.key}}}", "literal": "Hi \\{{name}} {{}}",
    });
    Tool::post(&api, "/a", body).input(input.clone()).output().await;
    let expected = json!({"nested": [true], "odd": 1, "dash": 2, "all": input, "k": "{k}", "literal": "Hi {{name}} {{}}"});
    assert_eq!(api.last().json(), expected);
}

#[tokio::test]
async fn a_newline_in_a_header_is_refused() {
    let api = Api::ok().await;
    let fields = json!({"method": "GET", "path": "/a", "headers": {"X-Note": "{{input.x}}"}});
    let tool = |text: &str| Tool::template(&api, fields.clone()).input(json!({"x": text}));
    assert!(tool("a\r\nX-Admin: 1").fails(FailureCode::InvalidInput).await.contains("x-note"));
    assert!(api.seen().is_empty());
    tool("日本").output().await;
    assert_eq!(api.last().header("x-note"), Some("日本"));
}

#[test]
fn a_template_names_its_pattern_and_inputs() {
    let template = template(json!({
        "method": "put", "path": "repos/{{input.repo.owner}}/{{input.file+}}:raw?ref={{input.ref}}",
        "headers": {"If-Match": "{{input.etag}}"}, "body": ["{{input[\"a.b\"]}}", "{{input.ref}}", "{{input}}"],
    }));
    assert_eq!(template.pattern().unwrap().to_string(), "PUT /repos/{owner}/{file+}:raw");
    assert_eq!(template.inputs(), ["repo", "file", "ref", "etag", "a.b"]);
}

#[tokio::test]
async fn the_free_checks_name_the_mistake() {
    let check = async |field: &str, value: Value| {
        let mut fields = json!({"method": "GET", "path": "/a"});
        fields[field] = value;
        sandbox().check(&Implementation::Template(Box::new(template(fields)))).await.unwrap()
    };
    assert_eq!(check("output", json!("$.items[?@.open == true].name")).await, Ok(()));
    for (field, value, cause) in [
        ("method", json!("FETCH"), "not a method"),
        ("method", json!("TRACE"), "not a method"),
        ("path", json!("/repos/{owner}"), "single brace"),
        ("path", json!("/repos/{{owner}}"), "`{{owner}}` is not a placeholder"),
        ("path", json!("https://example.com/a"), "whole URL"),
        ("path", json!("//example.com/a"), "empty segment"),
        ("path", json!("/a/%2e%2e/b"), "`..` segment"),
        ("query", json!({"n": "{{input.n | default(1)}}"}), "no filter or default"),
        ("body", json!({"n": ["{{input.n"]}), "not a placeholder"),
        ("headers", json!({"X Y": "1"}), "not a header name"),
        ("headers", json!({"X": "a\nb"}), "line break"),
        ("output", json!("items.0"), "JSONPath"),
        ("output", json!("$..*..*..*"), "at most 2"),
    ] {
        let failure = check(field, value).await.unwrap_err();
        assert_eq!(failure.code, FailureCode::InvalidImplementation);
        assert!(failure.message.contains(cause), "{failure}");
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let pieces = [
        "{{", "}}", "{", "input", ".", "a", "[", "]", "\"", "0", "+", " ", "\\", "é", "/", "?", "&",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let readable = (0..5000).filter(|_| {
        let path: String =
            (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let Ok(pattern) = template(json!({"method": "GET", "path": path})).pattern() else {
            return false;
        };
        assert_eq!(pattern.to_string().parse().as_ref(), Ok(&pattern));
        true
    });
    assert!(readable.count() > 500);
}
