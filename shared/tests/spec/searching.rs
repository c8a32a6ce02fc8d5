use shared::search::{Index, words};

fn index(texts: &[&str]) -> Index {
    Index::new(texts.iter().map(|text| [(text, 1.0)]))
}

#[test]
fn identifiers_split_into_words() {
    let split: Vec<_> = words("listHTTPRoutes_v2 userIDs, s3Bucket-Été").collect();
    assert_eq!(split, ["list", "HTTP", "Routes", "v2", "user", "IDs", "s3", "Bucket", "Été"]);
}

#[test]
fn words_match_across_spellings_and_inflections() {
    let index = index(&["createdInvoices", "delete_user", "GitHub status", "创建订单"]);
    for (query, expected) in [("creating an invoice", 0), ("Users", 1), ("github", 2), ("订单", 3)]
    {
        assert_eq!(index.search(query, 10), [expected], "{query}");
    }
}

#[test]
fn rare_terms_short_texts_and_heavy_fields_rank_first() {
    let plain = index(&["list users and their teams", "list teams", "list hooks"]);
    assert_eq!(plain.search("list hook", 1), [2]);
    assert_eq!(plain.search("team", 10), [1, 0]);
    let weighted = Index::new([[("cat", 1.0), ("dog", 3.0)], [("cat", 3.0), ("dog", 1.0)]]);
    assert_eq!(weighted.search("cat", 10), [1, 0]);
}

#[test]
fn a_blank_query_lists_and_a_stray_one_finds_nothing() {
    let letters = index(&["one", "two", "three"]);
    assert_eq!(letters.search(" ", 2), [0, 1]);
    assert!(letters.search("zebra?", 10).is_empty());
    assert!(index(&[]).search("one", 10).is_empty());
}
