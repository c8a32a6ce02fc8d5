//! A connector with all that describes it. A large description takes long to go through, so that
//! happens off the runtime's threads.

use std::ops::RangeInclusive;

use shared::connections::Link;
use shared::{Result, blocking};

use super::Excerpt;
use super::choice::MAX_NAMES;
use crate::sources::{Library, Source};

const EXCERPT_CHARS: RangeInclusive<usize> = 900..=2400;

pub(super) struct Api {
    pub link: Link,
    pub library: Library,
}

impl Api {
    pub fn excerpt(&self, name: String, text: String) -> Excerpt {
        Excerpt { connector: self.link.key().to_owned(), name, text }
    }

    /// None unless all of every source fits.
    pub async fn whole(&self, max_chars: usize) -> Result<Option<Vec<Excerpt>>> {
        let share = self.share(max_chars);
        let wholes =
            self.ask_each(move |source| Some((source.kind(), source.whole(share)?))).await?;
        let excerpt = |(kind, text)| self.excerpt(format!("the whole {kind}"), text);
        Ok(wholes.into_iter().map(|whole| whole.map(excerpt)).collect())
    }

    pub async fn named_in(&self, text: String) -> Result<Vec<String>> {
        Ok(self.ask_each(move |source| source.named_in(&text)).await?.concat())
    }

    pub async fn map(&self, topic: &str, max_chars: usize) -> Result<String> {
        if self.library.sources.is_empty() {
            let none = "No documentation. If the tool needs this API, give it an empty list.";
            return Ok(none.to_owned());
        }
        let (topic, share) = (topic.to_owned(), self.share(max_chars));
        Ok(self.ask_each(move |source| source.map(&topic, share)).await?.join("\n"))
    }

    pub async fn read(&self, names: &[String], max_chars: usize) -> Result<Vec<Excerpt>> {
        let names = &names[..names.len().min(MAX_NAMES)];
        let each =
            (max_chars / names.len().max(1)).clamp(*EXCERPT_CHARS.start(), *EXCERPT_CHARS.end());
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for name in names {
            let asked = name.clone();
            let texts = self.ask_each(move |source| source.read(&asked, each)).await?;
            for text in texts.into_iter().flatten() {
                if excerpts.iter().all(|excerpt| excerpt.text != text) {
                    excerpts.push(self.excerpt(name.clone(), text));
                }
            }
        }
        Ok(excerpts)
    }

    pub async fn search(&self, query: &str, max_chars: usize) -> Result<Vec<Excerpt>> {
        let (query, share) = (query.to_owned(), self.share(max_chars));
        let found =
            self.ask_each(move |source| (source.kind(), source.search(&query, share))).await?;
        let excerpt = |(kind, text)| self.excerpt(format!("keyword matches in the {kind}"), text);
        Ok(found.into_iter().map(excerpt).filter(|excerpt| !excerpt.text.is_empty()).collect())
    }

    fn share(&self, max_chars: usize) -> usize {
        max_chars / self.library.sources.len().max(1)
    }

    async fn ask_each<T: Send + 'static>(
        &self,
        ask: impl Fn(&dyn Source) -> T + Send + 'static,
    ) -> Result<Vec<T>> {
        let sources = self.library.sources.clone();
        blocking::run(move || sources.iter().map(|source| ask(&**source)).collect()).await
    }
}
