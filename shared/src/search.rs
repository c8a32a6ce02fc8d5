//! Keyword search: BM25 over English stems, with identifiers split into their words.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

/// BM25's `k1`: how soon a repeated term stops adding to a score.
const SATURATION: f32 = 1.2;
/// BM25's `b`: how much a long document is marked down.
const LENGTH_PENALTY: f32 = 0.75;
/// Anything longer is an id or encoded data.
const MAX_WORD_BYTES: usize = 64;
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "i", "in", "is", "it", "its",
    "of", "on", "or", "s", "that", "the", "this", "to", "was", "we", "with", "you",
];

/// Documents are known by their position, in the order in which they were given.
#[derive(Debug, Default)]
pub struct Index {
    /// For each term, the documents that hold it and its weighted count in each.
    postings: HashMap<String, Vec<(usize, f32)>>,
    lengths: Vec<f32>,
}

impl Index {
    /// Each document is a list of `(text, weight)`. A word in a text of weight 2 counts twice.
    pub fn new<Document, Text>(documents: impl IntoIterator<Item = Document>) -> Index
    where
        Document: IntoIterator<Item = (Text, f32)>,
        Text: AsRef<str>,
    {
        let mut index = Index::default();
        let mut stems = Stems::default();
        for (position, document) in documents.into_iter().enumerate() {
            let mut length = 0.0;
            for (text, weight) in document {
                for term in stems.terms(text.as_ref()) {
                    let postings = index.postings.entry(term).or_default();
                    match postings.last_mut() {
                        Some((last, count)) if *last == position => *count += weight,
                        _ => postings.push((position, weight)),
                    }
                    length += weight;
                }
            }
            index.lengths.push(length);
        }
        index
    }

    /// The positions of the documents that share a term with `query`, best first, ties in their
    /// own order. A blank query lists the documents in order.
    pub fn search(&self, query: &str, limit: usize) -> Vec<usize> {
        let positions = 0..self.lengths.len();
        if query.trim().is_empty() {
            return positions.take(limit).collect();
        }
        let mut terms = Stems::default().terms(query);
        terms.sort_unstable();
        terms.dedup();

        let total = self.lengths.len() as f32;
        let mean_length = self.lengths.iter().sum::<f32>() / total;
        let mut scores = vec![0.0_f32; self.lengths.len()];
        for postings in terms.iter().filter_map(|term| self.postings.get(term)) {
            let holders = postings.len() as f32;
            let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(position, count) in postings {
                let bulk = 1.0 + LENGTH_PENALTY * (self.lengths[position] / mean_length - 1.0);
                scores[position] += rarity * count / (count + SATURATION * bulk);
            }
        }
        let mut matches: Vec<usize> = positions.filter(|&at| scores[at] > 0.0).collect();
        matches.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        matches.truncate(limit);
        matches
    }
}

/// Turns text into search terms, stemming each distinct word once.
#[derive(Default)]
pub(crate) struct Stems(HashMap<String, Option<String>>);

impl Stems {
    pub fn terms(&mut self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for run in runs(text) {
            let parts = split_run(run);
            // "GitHub" is also found as "github".
            let whole = (parts.len() > 1).then_some(run);
            terms.extend(parts.into_iter().chain(whole).filter_map(|word| self.stem(word)));
        }
        terms
    }

    fn stem(&mut self, word: &str) -> Option<String> {
        if let Some(stem) = self.0.get(word) {
            return stem.clone();
        }
        let lower = word.to_lowercase();
        let stem = (word.len() <= MAX_WORD_BYTES && !STOP_WORDS.contains(&lower.as_str()))
            .then(|| Stemmer::create(Algorithm::English).stem(&lower).into_owned());
        self.0.insert(word.to_owned(), stem.clone());
        stem
    }
}

/// The words of a sentence or an identifier: `listHTTPRoutes_v2` is `list HTTP Routes v2`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    runs(text).flat_map(split_run)
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty())
}

fn split_run(run: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (before, (at, letter)) in run.chars().zip(run.char_indices().skip(1)) {
        let rest = &run[at + letter.len_utf8()..];
        // The last capital of `HTTPRoutes` starts a word, but not that of `URLs`.
        let follows_acronym =
            || rest.strip_prefix('s').unwrap_or(rest).starts_with(char::is_lowercase);
        let is_hump = letter.is_uppercase() && (!before.is_uppercase() || follows_acronym());
        if is_hump || is_unspaced(before) || is_unspaced(letter) {
            parts.push(&run[start..at]);
            start = at;
        }
    }
    parts.push(&run[start..]);
    parts
}

/// Chinese and Japanese put no space between words, so each character is a term.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}')
}
