use serde_json::json;
use shared::spec::Spec;

use crate::{describe, openapi, reference};

fn tracker() -> Spec {
    let string = json!({ "type": "string" });
    let schemas = json!({
        "User": { "properties": { "login": string, "team": { "properties": { "slug": string } } } },
        "Issue": { "required": ["title", "due"], "properties": {
            "id": { "type": "integer", "readOnly": true },
            "body": { "type": "string", "nullable": true, "description": "In [Markdown](https://x.example)." },
            "title": string,
            "due": { "required": ["day"], "properties": { "day": { "type": "string", "format": "date" }, "zone": string } },
            "author": reference("User"),
            "assignees": { "type": "array", "items": reference("User") },
            "votes": { "additionalProperties": { "type": "integer" } },
        } },
    });
    let content = json!({ "application/json": { "schema": reference("Issue") } });
    let post = json!({
        "summary": "Open an issue",
        "description": "Notifies the watchers.",
        "parameters": [
            { "name": "repo", "in": "path", "description": "Name of the repo", "schema": string },
            { "name": "mode", "in": "query", "schema": { "enum": ["draft", "live"], "default": "live" } },
            { "name": "labels", "in": "query", "explode": false, "schema": { "type": "array", "items": string } },
        ],
        "requestBody": { "content": content },
        "responses": {
            "404": { "description": "No such repo" },
            "201": { "content": content, "headers": { "Link": {}, "ETag": {} } },
        },
    });
    openapi(json!({ "/repos/{repo}/issues": { "post": post } }), json!({ "schemas": schemas }))
}

#[test]
fn with_room_everything_is_shown_and_a_repeated_type_is_named() {
    assert_eq!(
        describe(&tracker(), 2000),
        r#"POST /repos/{repo}/issues // Open an issue
// Notifies the watchers
path:
 repo: string
query:
 mode?: "draft"|"live" = "live"
 labels?: string[] (comma-separated)
body (application/json), an object:
 body?: string|null // In Markdown
 title: string
 due: {day:date,zone?:string}
 author?: User{login?:string,team?:{slug?:string}}
 assignees?: [User]
 votes?: {[key]:int}
returns 201 (headers Link): Issue{id:int,body:string|null,title:string,due:{day:date,zone:string},author:User{login:string,team:{slug:string}},assignees:[User],votes:{[key]:int}}"#
    );
}

#[test]
fn required_inputs_are_the_last_to_go() {
    let spec = tracker();
    for max_chars in 0..600 {
        let text = describe(&spec, max_chars);
        assert!(text.chars().count() <= max_chars);
        if max_chars >= 150 {
            for required in ["\n repo: string", "\n title: string", "\n due: {day:date"] {
                assert!(text.contains(required), "{max_chars}: {text}");
            }
            let shown = text.lines().filter(|line| line.starts_with(' ')).count();
            assert_eq!(
                shown < 9,
                text.contains(&format!("…{} more optional", 9 - shown)),
                "{text}"
            );
        }
    }
}

#[test]
fn a_response_gives_its_names_before_their_types() {
    let text = describe(&tracker(), 440);
    assert!(text.ends_with("Issue{id,body,title,due,author,assignees,votes}"), "{text}");
}

#[test]
fn html_is_dropped_from_prose_but_placeholders_stay() {
    let description =
        "<p>Send <code>Bearer <token></code> if 1 < 2.</p><p>See <a href=\"/x\">it</a>.<br/></p>";
    let spec = openapi(json!({ "/a": { "get": { "description": description } } }), json!({}));
    assert_eq!(spec.operations()[0].summary, "Send Bearer <token> if 1 < 2. See it.");
}
