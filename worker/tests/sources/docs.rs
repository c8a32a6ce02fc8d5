use std::sync::Arc;

use serde_json::json;
use worker::sources::Source;

use crate::world::{World, assert_bounded, assert_holds};

pub const REFERENCE: &str = r#"---
title: hidden front matter
---
# Parcel API

## Pagination

Pass `cursor` from the last answer.

## List parcels

Lists the parcels of an
account, each in a [state](#states).

Our couriers are proud of this endpoint, which has served a great many happy customers for years.

### HTTP Request

`GET https://api.parcels.test/v1/parcels`

### Query parameters

| Name | Meaning |
|------|---------|
| `depot` | Only those at a depot |

```sh
# not a heading
{
    "parcels" : [
        { "id": 1 }
    ]
}
```

## Redirect a parcel

    POST /v1/parcels/:id/redirect

- `address`: where it goes instead

## States

One of `waiting` and `delivered`.
"#;

async fn docs_at(world: &World, path: &str) -> Arc<dyn Source> {
    let connector = json!({ "base_url": world.api.url("/v1"), "docs_url": world.other.url(path) });
    let mut library = world.library(connector).await;
    assert_eq!(library.problems, [""; 0]);
    library.sources.remove(0)
}

#[tokio::test]
async fn markdown_is_mapped_and_read_by_heading_or_endpoint() {
    let world = World::start().await;
    world.other.markdown("/api.md", REFERENCE);
    let docs = docs_at(&world, "/api.md").await;
    assert_eq!(
        docs.map("", 500),
        "Pagination\nList parcels: GET /parcels\nRedirect a parcel: POST /parcels/{id}/redirect\nStates"
    );
    for name in ["list PARCELS", "GET /parcels", "/v1/parcels", "List parcels: GET /parcels"] {
        let present = ["`depot`", r#"{"parcels":[{ "id":1 }]}"#, "`waiting`", "`cursor`"];
        assert_holds(&docs.read(name, 1000).unwrap(), &present, &["`address`", "](#"]);
    }
    let short = docs.read("List parcels", 280).unwrap();
    assert_holds(&short, &["GET https", "`depot`", "shortened"], &["proud"]);
    assert_eq!(docs.read("Refunds", 1000), None);
    assert_holds(&docs.search("change the address", 500), &["/redirect"], &["depot"]);
    assert_eq!(docs.search("zebra", 500), "");
    assert_holds(&docs.map("depot", 85), &["Trimmed", "List"], &["Redirect"]);
    assert_holds(&docs.whole(2000).unwrap(), &["proud", "`address`"], &["front matter"]);
    assert_eq!(docs.named_in("curl -d a=1 $HOST/v1/parcels/7/redirect"), ["Redirect a parcel"]);
    assert_bounded(&*docs, &["List parcels", "States", "Parcel API"]);
}

fn page(title: &str, navigation: &str) -> String {
    format!(
        "<html><body><nav>Menu {navigation}</nav><main><div class='toc'>Contents</div>
         <h1>{title}<a class='headerlink' href='#x'>¶</a></h1>
         <p>Returns each of the {title} that the account can see, with the newest of them first.</p>
         <pre>GET /v1/{title}</pre><script>track()</script></main><footer>Imprint</footer>"
    )
}

#[tokio::test]
async fn follows_llms_txt_and_reference_links_on_the_same_site() {
    let world = World::start().await;
    let links = ["/docs/api/depots", "/blog/api-news", "/team", &world.api.url("/docs/api/away")];
    let links = links.map(|link| format!("<a href=\"{link}\">link</a>")).concat();
    world.other.html("/docs/start", &page("parcels", &links));
    world.other.html("/docs/api/depots", &page("depots", "<a href='vans'>vans</a>"));
    world.other.html("/docs/api/vans", &page("vans", ""));
    world.other.put("/llms.txt", 200, "text/plain", "- [Labels](/docs/labels.md): printing");
    world.other.markdown("/docs/labels.md", "# Labels\n`POST /v1/labels` prints one.");

    let docs = docs_at(&world, "/docs/start").await;
    let endpoints = ["GET /parcels", "GET /depots", "GET /vans", "POST /labels"];
    assert_holds(&docs.map("", 1000), &endpoints, &[]);
    assert_holds(&docs.whole(5000).unwrap(), &[], &["Menu", "Contents", "Imprint", "track", "¶"]);
    let seen = [world.other.take_seen(), world.api.take_seen()].concat();
    let paths: Vec<_> = seen.iter().map(|request| request.uri.path()).collect();
    assert_holds(&paths.join(" "), &[], &["blog", "team", "away"]);
}

#[tokio::test]
async fn a_large_site_and_a_deep_page_are_bounded() {
    let world = World::start().await;
    let links: String = (0..200).map(|n| format!("<a href='/api/{n}'>{n}</a>")).collect();
    world.other.html("/api", &(page("parcels", &links) + &"<div>".repeat(1000)));
    docs_at(&world, "/api").await;
    assert_eq!(world.other.take_seen().len(), 25, "24 pages and llms.txt");
}

/// One page, which also draws a form that draws itself.
fn pdf(lines: &[&str]) -> String {
    let text: String = lines.iter().map(|line| format!("({line}) Tj 0 -20 Td ")).collect();
    let stream = |fields: &str, content: &str| {
        format!("<< {fields} /Length {} >>\nstream\n{content}\nendstream", content.len())
    };
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R \
         /Resources << /Font << /F 5 0 R >> /XObject << /X 6 0 R >> >> >>"
            .to_owned(),
        stream("", &format!("/X Do BT /F 12 Tf 50 700 Td {text}ET")),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        stream("/Subtype /Form", "/X Do"),
    ];
    let (mut file, mut table) =
        ("%PDF-1.4\n".to_owned(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{}\n%%EOF", file.len())
}

#[tokio::test]
async fn a_pdf_is_split_at_its_endpoints() {
    let world = World::start().await;
    let lines = [
        "GET /v1/parcels",
        "Lists every parcel that is waiting at a depot.",
        "POST /v1/labels",
        "Prints a label for one of them.",
    ];
    world.other.put("/manual", 200, "application/pdf", pdf(&lines));
    let docs = docs_at(&world, "/manual").await;
    assert_holds(&docs.read("POST /labels", 500).unwrap(), &["Prints a label"], &["depot"]);
}

#[tokio::test]
async fn unreadable_docs_are_a_problem_and_not_an_error() {
    let world = World::start().await;
    world.other.html("/app", "<div id='root'>Loading</div><script src='app.js'></script>");
    world.other.put("/broken.pdf", 200, "application/pdf", "%PDF-1.4 and no more");
    world.other.put(
        "/sizeless.pdf",
        200,
        "application/pdf",
        pdf(&["a"]).replace("MediaBox", "MediaBax"),
    );
    world.other.put("/logo", 200, "image/png", [137, 80, 0, 0]);
    let cases = [
        ("/app", "no text"),
        ("/broken.pdf", "malformed"),
        ("/sizeless.pdf", "no text"),
        ("/logo", "not HTML"),
        ("/gone", "404"),
    ];
    for (path, cause) in cases {
        let library = world.library(json!({ "docs_url": world.other.url(path) })).await;
        assert!(library.sources.is_empty());
        assert_holds(&library.problems.concat(), &[path, cause], &[]);
    }
}

#[tokio::test]
async fn a_long_example_keeps_its_shape_and_leaves_room_for_remarks() {
    let world = World::start().await;
    let rows = vec![json!({ "note": "word ".repeat(50), "pair": [1, "a"] }); 20];
    let example = format!("```json\n{:#}\n```", json!({ "rows": rows, "next": null }));
    let remark = "Pass `state` to narrow the list to the vans that are on the road.";
    world.other.markdown("/a.md", &format!("# Vans\nGET /v1/vans\n{example}\n{remark}"));
    let text = docs_at(&world, "/a.md").await.read("/vans", 400).unwrap();
    assert_holds(&text, &[r#"…","pair":[1,"a"]}],"next":null}"#, remark], &[]);
}
