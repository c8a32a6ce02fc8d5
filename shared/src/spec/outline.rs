//! Text with slots that are filled in later, as long as the whole stays within a size.

use super::prose::length;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(usize);

#[derive(Clone)]
enum Piece {
    Text(String),
    Slot(Slot),
}

/// A run of text and slots.
#[derive(Clone, Default)]
pub struct Phrase(Vec<Piece>);

impl Phrase {
    pub fn text(mut self, text: impl Into<String>) -> Phrase {
        self.0.push(Piece::Text(text.into()));
        self
    }

    pub fn slot(mut self, slot: Slot) -> Phrase {
        self.0.push(Piece::Slot(slot));
        self
    }

    pub fn then(mut self, other: Phrase) -> Phrase {
        self.0.extend(other.0);
        self
    }

    pub fn has_slots(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Slot(_)))
    }

    pub fn join(phrases: impl IntoIterator<Item = Phrase>, separator: &str) -> Phrase {
        phrases.into_iter().reduce(|all, next| all.text(separator).then(next)).unwrap_or_default()
    }
}

pub fn phrase(text: impl Into<String>) -> Phrase {
    Phrase::default().text(text)
}

pub struct Outline {
    slots: Vec<Phrase>,
    used_chars: usize,
    max_chars: usize,
}

impl Outline {
    pub fn new(max_chars: usize) -> Outline {
        Outline { slots: Vec::new(), used_chars: 0, max_chars }
    }

    /// A new slot. Its content counts once the slot is part of a phrase that is placed.
    pub fn slot(&mut self, content: Phrase) -> Slot {
        self.slots.push(content);
        Slot(self.slots.len() - 1)
    }

    pub fn room(&self) -> usize {
        self.max_chars.saturating_sub(self.used_chars)
    }

    /// Replaces a placed slot's content if the whole still fits, and says whether it did.
    pub fn fill(&mut self, slot: Slot, content: Phrase) -> bool {
        let freed = length(&self.text(slot));
        let fits = length(&self.render(&content)).saturating_sub(freed) <= self.room();
        if fits {
            self.force(slot, content);
        }
        fits
    }

    /// Replaces a placed slot's content whether or not it fits.
    pub fn force(&mut self, slot: Slot, content: Phrase) {
        self.used_chars += length(&self.render(&content));
        self.used_chars -= length(&self.text(slot));
        self.slots[slot.0] = content;
    }

    pub fn text(&self, slot: Slot) -> String {
        self.render(&self.slots[slot.0])
    }

    pub fn render(&self, phrase: &Phrase) -> String {
        let pieces = phrase.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Slot(slot) => self.text(*slot),
        });
        pieces.collect()
    }
}
