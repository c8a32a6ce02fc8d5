use serde_json::{Value, json};

use crate::world::{TOKEN, World, assert_bounded, assert_holds, kinds};

fn reference(name: &str) -> Value {
    match (name.strip_suffix('!'), name.strip_prefix('[')) {
        (Some(inner), _) => json!({ "kind": "NON_NULL", "ofType": reference(inner) }),
        (_, Some(inner)) => {
            json!({ "kind": "LIST", "ofType": reference(&inner[..inner.len() - 1]) })
        }
        _ => json!({ "kind": "OBJECT", "name": name }),
    }
}

fn field(name: &str, of: &str, args: &[Value]) -> Value {
    json!({ "name": name, "type": reference(of), "args": args })
}

fn schema() -> Value {
    let object =
        |name, fields: &[Value]| json!({ "kind": "OBJECT", "name": name, "fields": fields });
    json!({ "data": { "__schema": {
        "queryType": { "name": "Root" },
        "mutationType": { "name": "Changes" },
        "types": [
            object("Root", &[
                field("film", "Film", &[field("id", "ID!", &[])]),
                field("films", "[Film!]!", &[field("genre", "Genre", &[])]),
                field("cinemas", "[Cinema]", &[]),
            ]),
            object("Changes", &[field("rateFilm", "Film", &[field("rating", "Rating!", &[])])]),
            object("Film", &[field("title", "String!", &[]), field("director", "Person", &[])]),
            object("Person", &[field("films", "[Film]", &[])]),
            object("Cinema", &[field("seats", "Int", &[])]),
            { "kind": "ENUM", "name": "Genre", "enumValues": [{ "name": "NOIR" }, { "name": "EPIC" }] },
            { "kind": "INPUT_OBJECT", "name": "Rating", "inputFields": [field("stars", "Int!", &[])] },
        ],
    }}})
}

#[tokio::test]
async fn a_field_comes_with_the_types_that_it_reaches() {
    let world = World::start().await;
    world.api.json("/api/graphql", &schema());
    let urls =
        json!({ "base_url": world.api.url("/api"), "graphql_url": world.api.url("/api/graphql") });
    let library = world.library(urls).await;
    assert_eq!(kinds(&library), ["GraphQL schema"]);
    let seen = world.api.take_seen();
    assert!(seen.len() == 1 && seen[0].headers["authorization"] == format!("Bearer {TOKEN}"));

    let source = &library.sources[0];
    assert_eq!(
        source.map("", 500),
        "Query fields: film:Film films:[Film] cinemas:[Cinema]\nMutation fields: rateFilm:Film"
    );
    for name in ["Query.films", "films", "query FILMS", "films:[Film]"] {
        assert_eq!(
            source.read(name, 500).unwrap(),
            "GraphQL at POST /graphql, with the JSON body {query, variables}\n\
             Query.films(genre: Genre): [Film!]!\nenum Genre {NOIR EPIC}\n\
             type Film {title: String!, director: Person}\ntype Person {films: [Film]}"
        );
    }
    assert_holds(&source.read("Film", 500).unwrap(), &["type Film", "Person"], &["Query."]);
    assert_holds(&source.read("rateFilm", 170).unwrap(), &["input Rating", "not shown"], &[]);
    assert_eq!(source.read("Query.popcorn", 500), None);
    assert_holds(&source.whole(1000).unwrap(), &["Mutation.rateFilm", "seats"], &["Root"]);
    assert_eq!(source.search("rate", 500), "Mutation.rateFilm(rating: Rating!): Film");

    let pasted =
        r#"curl -d '{"query":"mutation R($r: Rating!) {\n rateFilm(rating: $r) { title } }"}'"#;
    assert_eq!(source.named_in(pasted), ["Mutation.rateFilm"]);
    let text = "Query.cinemas, or { one: film(id: 1) { director { films { title } } } }";
    assert_eq!(source.named_in(text), ["Query.cinemas", "Query.film"]);
    assert_eq!(source.named_in(r#"List {films} in cinemas, as {"film": {"a": 1}}"#), [""; 0]);
    assert_bounded(&**source, &["films", "Film", "Mutation.rateFilm"]);
}

#[tokio::test]
async fn refused_introspection_is_a_problem_unless_a_copy_is_stored() {
    let world = World::start().await;
    let refusal = json!({ "errors": [{ "message": "introspection is off" }] });
    world.api.json("/graphql", &refusal);
    let link = world.connect(json!({ "graphql_url": world.api.url("/graphql") })).await;
    let problems = world.open(&link).await.problems.concat();
    assert_holds(&problems, &["POST /graphql", "introspection is off"], &[]);

    for answer in [schema(), refusal] {
        world.api.json("/graphql", &answer);
        shared::documents::expire(&world.app, &link).await.unwrap();
        assert_eq!(kinds(&world.open(&link).await), ["GraphQL schema"]);
    }
}
