use sandbox::{FailureCode, Pattern};
use serde_json::json;

use crate::api::Api;
use crate::tool::Tool;

fn pattern(text: &str) -> Pattern {
    text.parse().unwrap()
}

#[test]
fn a_pattern_is_read_leniently_and_written_one_way() {
    let read = pattern("  get   /repos/{owner}/contents/{path+} ");
    assert_eq!((read.method(), read.path()), ("GET", "/repos/{owner}/contents/{path+}"));
    assert_eq!(json!(read), "GET /repos/{owner}/contents/{path+}");
    assert_eq!(serde_json::from_value::<Pattern>(json!(read)).unwrap(), read);
    for text in [
        "",
        "/a",
        "GET",
        "GET a",
        "GOT /a",
        "GET /a?b=1",
        "GET /{a",
        "GET /a}",
        "GET /{}",
        "GET /{{a}}",
        "GET /a/../b",
    ] {
        assert!(text.parse::<Pattern>().is_err(), "{text}");
    }
}

#[test]
fn covering_means_matching_all_that_the_other_matches() {
    for (wide, narrow, covers) in [
        ("GET /a/{x}", "GET /a/b", true),
        ("GET /a/{x}", "HEAD /a/{y}/", true),
        ("HEAD /a", "GET /a", false),
        ("GET /a", "POST /a", false),
        ("GET /a/b", "GET /a/{x}", false),
        ("GET /a/{x}", "GET /a", false),
        ("GET /a/{x}", "GET /a/b/c", false),
        ("GET /a/{x}", "GET /a/b%2Fc", true),
        ("GET /a/b/c", "GET /a/b%2Fc", false),
        ("GET /a/{x}", "GET /a/{y+}", false),
        ("GET /a/{x+}", "GET /a/{y}/b/{z+}", true),
        ("GET /a/{x+}/raw", "GET /a/b/raw/c/raw", true),
        ("GET /{index}.{type}", "GET /1.2.diff", true),
        ("GET /{index}.{type}", "GET /1.", false),
        ("POST /{name}:cancel", "POST /job%3Acancel", true),
        ("POST /{name}:cancel", "POST /{name}:delete", false),
        ("GET /", "GET /a", false),
    ] {
        assert_eq!(pattern(wide).covers(&pattern(narrow)), covers, "{wide} over {narrow}");
    }
}

#[test]
fn matching_agrees_with_trying_every_split() {
    fn by_splitting(pieces: &[&str], path: &str) -> bool {
        match pieces {
            [] => path.is_empty(),
            [wild @ ("{x}" | "{x+}"), rest @ ..] => (1..=path.len()).any(|end| {
                (*wild == "{x+}" || !path[..end].contains('/')) && by_splitting(rest, &path[end..])
            }),
            [literal, rest @ ..] => {
                path.strip_prefix(literal).is_some_and(|path| by_splitting(rest, path))
            }
        }
    }
    let (mut random, mut matched) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..5000 {
        let mut pick = |choices: &[&'static str], most| -> Vec<_> {
            (0..random.usize(1..most)).map(|_| choices[random.usize(..choices.len())]).collect()
        };
        let (pieces, path) =
            (pick(&["a", "b", "a/b", "{x}", "{x+}"], 5), pick(&["a", "b", "a/b"], 6).concat());
        let covers =
            pattern(&format!("GET /{}", pieces.concat())).covers(&pattern(&format!("GET /{path}")));
        assert_eq!(covers, by_splitting(&pieces, &path), "{pieces:?} over {path}");
        matched += usize::from(covers);
    }
    assert!(matched > 500);
}

#[test]
fn many_wildcards_do_not_backtrack() {
    let wide = pattern(&format!("GET /{}b", "{x+}a".repeat(150)));
    assert!(!wide.covers(&pattern(&format!("GET /{}", "a".repeat(1000)))));
}

#[test]
fn a_pattern_is_a_read_only_if_all_of_it_is() {
    let reads = [pattern("POST /{index}/_search")];
    let verdicts =
        ["GET /a", "HEAD /a", "POST /logs/_search", "POST /{index}/{verb}", "PUT /logs/_search"];
    assert_eq!(
        verdicts.map(|text| pattern(text).is_read(&reads)),
        [true, true, true, false, false]
    );
}

#[tokio::test]
async fn an_undeclared_request_is_refused_with_the_declared_ones() {
    let api = Api::ok().await;
    let outcome = Tool::get(&api, "/admin/users")
        .declaring(&["GET /repos/{repo}", "POST /admin/users"])
        .run()
        .await;
    let failure = outcome.result.unwrap_err();
    assert_eq!(failure.code, FailureCode::RequestNotAllowed);
    assert!(
        ["GET /admin/users", "GET /repos/{repo}", "POST /admin/users"]
            .iter()
            .all(|it| failure.message.contains(it))
    );
    assert_eq!(outcome.requests[0].error, Some(failure.message));
    Tool::get(&api, "/a").declaring(&[]).fails(FailureCode::RequestNotAllowed).await;
    assert!(api.seen().is_empty());

    Tool::get(&api, "/admin/users").with(|job| job.operations = None).output().await;
    assert_eq!(api.lines(), ["GET /v1/admin/users"]);
}
