//! The order in which an operation's description gains detail while there is room.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::notation::{self, Closed, Direction, label, type_name};
use super::outline::{Outline, Phrase, Slot, phrase};
use super::prose::{brief, length};
use super::shape::{Property, Shape};
use crate::search::Stems;

pub const NOTE_CHARS: usize = 200;
const MAX_DEPTH: usize = 8;
/// A response with no more fields than this is taken for a wrapper around what matters.
const MAX_WRAPPER_FIELDS: usize = 6;

/// What is listed first is added first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    RequiredObject,
    OptionalInput,
    Response,
    ResponseNames,
    OptionalObject,
    /// On a required input, or on one whose allowed values are listed only in prose.
    NeededNote,
    ShortNote,
    ResponseTypes,
    Details,
    NestedNames,
    LongNote,
    NestedTypes,
    DeepObject,
}

pub type Steps<'a> = Vec<(Worth, Step<'a>)>;

pub enum Step<'a> {
    /// Fills a slot, and then goes on to the steps within it.
    Fill(Slot, Phrase, Steps<'a>),
    Open(Object<'a>),
}

pub struct Object<'a> {
    closed: Closed<'a>,
    direction: Direction,
    depth: usize,
}

pub struct Plan<'a> {
    pub outline: Outline,
    steps: BTreeMap<Worth, VecDeque<Step<'a>>>,
    /// Named objects whose fields are shown already.
    opened: HashSet<(Vec<*const Value>, Direction)>,
    stems: Stems,
    known_terms: Vec<String>,
}

impl<'a> Plan<'a> {
    /// A note has to say more than `context` does.
    pub fn new(max_chars: usize, context: &str) -> Plan<'a> {
        let mut stems = Stems::default();
        Plan {
            outline: Outline::new(max_chars),
            steps: BTreeMap::new(),
            opened: HashSet::new(),
            known_terms: stems.terms(&format!("name id parameter {context}")),
            stems,
        }
    }

    pub fn add(&mut self, steps: Steps<'a>) {
        for (worth, step) in steps {
            self.steps.entry(worth).or_default().push_back(step);
        }
    }

    /// An empty slot, to be filled when its turn comes.
    pub fn later(&mut self, worth: Worth, content: Phrase, within: Steps<'a>) -> Slot {
        let slot = self.outline.slot(Phrase::default());
        self.add(vec![(worth, Step::Fill(slot, content, within))]);
        slot
    }

    /// The shapes' type, and the steps that open the objects in it.
    pub fn kind(
        &mut self,
        shapes: &[Shape<'a>],
        direction: Direction,
        worth: Worth,
        depth: usize,
    ) -> (Phrase, Steps<'a>) {
        let (kind, closed) = notation::write(&mut self.outline, direction, shapes);
        let open = |closed| (worth, Step::Open(Object { closed, direction, depth }));
        (kind, closed.into_iter().map(open).collect())
    }

    /// The start of what is said about `name`, unless it only repeats what the reader knows.
    pub fn note(&mut self, name: &str, description: &str, max_chars: usize) -> Option<String> {
        let note = brief(description, max_chars);
        let own = self.stems.terms(name);
        let is_new = |term: &String| !own.contains(term) && !self.known_terms.contains(term);
        self.stems.terms(&note).iter().any(is_new).then(|| note.trim_end_matches('.').to_owned())
    }

    pub fn take_steps_up_to(&mut self, last: Worth) {
        while let Some((worth, step)) =
            self.steps.range_mut(..=last).find_map(|(&worth, it)| Some((worth, it.pop_front()?)))
        {
            match step {
                Step::Fill(slot, content, within) => {
                    if self.outline.fill(slot, content) {
                        self.add(within);
                    }
                }
                Step::Open(object) => self.open(&object, worth),
            }
        }
    }

    /// Shows the least that is useful of an object's fields, and plans the rest.
    fn open(&mut self, object: &Object<'a>, worth: Worth) {
        let Closed { slot, ref shape } = object.closed;
        let name = shape.name().map(type_name);
        let key = (shape.identity(), object.direction);
        if object.depth == MAX_DEPTH || name.is_some() && self.opened.contains(&key) {
            return;
        }
        let unseen = if object.direction == Direction::Sent { "readOnly" } else { "writeOnly" };
        let mut properties = shape.properties();
        properties.retain(|property| shape.inner(property.schema).get(unseen) != true);

        let is_wrapper = object.depth < 2 && properties.len() <= MAX_WRAPPER_FIELDS;
        // When the typed fields get their turn, and when the objects within them do.
        let (typed, inner) = match worth {
            Worth::RequiredObject => (Worth::OptionalInput, Worth::OptionalObject),
            Worth::OptionalObject => (worth, Worth::NestedNames),
            Worth::ResponseNames if is_wrapper => (worth, worth),
            Worth::ResponseNames => (Worth::ResponseTypes, Worth::NestedNames),
            Worth::NestedNames if object.direction == Direction::Sent => (worth, worth),
            Worth::NestedNames => (Worth::NestedTypes, Worth::DeepObject),
            _ => (worth, worth),
        };
        let (mut fields, mut least, mut within, mut urgent) = (vec![], vec![], vec![], vec![]);
        for property in &properties {
            let is_needed = worth == Worth::RequiredObject && property.required;
            let (field, steps) =
                self.field(object, property, if is_needed { worth } else { inner });
            least.extend(is_needed.then(|| field.clone()));
            if is_needed { &mut urgent } else { &mut within }.extend(steps);
            fields.push(field);
        }
        most_used_first(&mut within);
        if worth != Worth::RequiredObject {
            // The main response is worth a part of its names. Other objects are whole or closed.
            let room = if worth == Worth::ResponseNames { self.outline.room() } else { usize::MAX };
            least = names_within(properties.iter().map(|it| label(it.name)).collect(), room);
        } else if least.len() < fields.len() {
            least.push(phrase("…"));
        }

        let braced = |fields| {
            phrase(name.clone().unwrap_or_default())
                .text("{")
                .then(Phrase::join(fields, ","))
                .text("}")
        };
        if self.outline.fill(slot, braced(least)) {
            urgent.push((typed, Step::Fill(slot, braced(fields), within)));
            self.add(urgent);
            self.opened.extend(name.is_some().then_some(key));
        }
    }

    /// `name?:type`. Whether a received field is optional is rarely recorded well, so is not said.
    fn field(
        &mut self,
        owner: &Object<'a>,
        property: &Property<'a>,
        worth: Worth,
    ) -> (Phrase, Steps<'a>) {
        let shape = [owner.closed.shape.inner(property.schema)];
        let (kind, mut steps) = self.kind(&shape, owner.direction, worth, owner.depth + 1);
        let is_sent = owner.direction == Direction::Sent;
        let mark = if is_sent && !property.required { "?:" } else { ":" };
        let mut field = phrase(label(property.name)).text(mark).then(kind);
        if is_sent
            && let Some(note) = self.note(property.name, shape[0].description(), NOTE_CHARS / 2)
        {
            let slot = self.outline.slot(Phrase::default());
            let worth = if owner.depth == 0 { Worth::ShortNote } else { Worth::LongNote };
            steps.push((worth, Step::Fill(slot, phrase(format!("/*{note}*/")), vec![])));
            field = field.slot(slot);
        }
        (field, steps)
    }
}

/// Opening a type that several fields share tells the reader the most.
fn most_used_first<'a>(steps: &mut Steps<'a>) {
    let name = |step: &Step<'a>| match step {
        Step::Open(object) => object.closed.shape.name(),
        Step::Fill(..) => None,
    };
    let mut uses: HashMap<&str, usize> = HashMap::new();
    steps
        .iter()
        .filter_map(|(_, step)| name(step))
        .for_each(|it| *uses.entry(it).or_default() += 1);
    steps.sort_by_cached_key(|(_, step)| Reverse(name(step).map_or(1, |it| uses[it])));
}

/// As many names as fit. Links go first, since a tool rarely reads them.
fn names_within(mut names: Vec<String>, max_chars: usize) -> Vec<Phrase> {
    let cost = |name: &String| length(name) + 1;
    if names.iter().map(cost).sum::<usize>() >= max_chars {
        names.sort_by_key(|name| name.to_ascii_lowercase().ends_with("url"));
        let mut used = length("{…}");
        names.retain(|name| {
            used += cost(name);
            used <= max_chars
        });
        names.push("…".into());
    }
    names.into_iter().map(phrase).collect()
}
