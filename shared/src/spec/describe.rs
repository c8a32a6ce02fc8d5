//! An operation in a few lines. It starts from what a caller cannot do without, and adds detail in
//! order of worth for as long as there is room.

use std::collections::{BTreeMap, HashSet, VecDeque};

use sandbox::Style;
use serde_json::Value;

use super::document::Document;
use super::notation::{Closed, Direction, Notation, label, literal, type_name};
use super::outline::{Outline, Phrase, Slot, phrase};
use super::prose::{brief, cut, length, text};
use super::request::{Input, Place, Request, Writing};
use super::shape::Shape;
use super::{Operation, media, path, response};
use crate::search::Stems;

const SHORT_NOTE_CHARS: usize = 70;
const LONG_NOTE_CHARS: usize = 200;
const MAX_DEPTH: usize = 8;
/// A response with no more fields than this is taken for a wrapper around what matters.
const MAX_WRAPPER_FIELDS: usize = 6;

/// What is added first comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    RequiredObject,
    OptionalInput,
    Response,
    ResponseNames,
    OptionalObject,
    ShortNote,
    ResponseTypes,
    Details,
    NestedObject,
    LongNote,
    DeepObject,
}

enum Step<'a> {
    /// Fills a slot, and then goes on to the steps within it.
    Fill(Slot, Phrase, Vec<(Worth, Step<'a>)>),
    Open {
        object: Closed<'a>,
        direction: Direction,
        depth: usize,
    },
}

struct Writer<'a> {
    document: &'a Document,
    outline: Outline,
    steps: BTreeMap<Worth, VecDeque<Step<'a>>>,
    /// Named objects whose fields are shown already.
    opened: HashSet<(Vec<*const Value>, Direction)>,
    stems: Stems,
    /// The terms of the operation's name and summary. A note must add to them.
    context: Vec<String>,
}

pub fn describe(document: &Document, operation: &Operation, max_chars: usize) -> String {
    let mut stems = Stems::default();
    let mut writer = Writer {
        document,
        outline: Outline::new(max_chars),
        steps: BTreeMap::new(),
        opened: HashSet::new(),
        context: stems.terms(&format!("name id {} {}", operation.path, operation.summary)),
        stems,
    };
    let request = Request::read(document, operation);
    let inputs = request.inputs(document);
    let heading = writer.heading(operation, &inputs);
    let (sections, optional_slots) = writer.sections(&request, &inputs);
    let omitted = writer.outline.slot(phrase(omission(optional_slots.len())));
    let responses = writer.responses(operation);

    let root = writer.outline.slot(Phrase::default());
    writer.outline.force(root, heading.then(sections).slot(omitted).then(responses));
    writer.take_steps(Worth::OptionalInput);
    let is_empty = |slot: &&Slot| writer.outline.render(&Phrase::default().slot(**slot)).is_empty();
    let left_out = optional_slots.iter().filter(is_empty).count();
    writer.outline.force(omitted, phrase(omission(left_out)));
    writer.take_steps(Worth::DeepObject);
    cut(&writer.outline.render(&Phrase::default().slot(root)), max_chars)
}

fn omission(count: usize) -> String {
    if count == 0 { String::new() } else { format!("\n…{count} more optional inputs") }
}

impl<'a> Writer<'a> {
    fn plan(&mut self, steps: impl IntoIterator<Item = (Worth, Step<'a>)>) {
        for (worth, step) in steps {
            self.steps.entry(worth).or_default().push_back(step);
        }
    }

    /// An empty slot, to be filled when its turn comes.
    fn later(&mut self, worth: Worth, content: Phrase, within: Vec<(Worth, Step<'a>)>) -> Slot {
        let slot = self.outline.slot(Phrase::default());
        self.plan([(worth, Step::Fill(slot, content, within))]);
        slot
    }

    fn take_steps(&mut self, last: Worth) {
        while let Some((worth, step)) =
            self.steps.range_mut(..=last).find_map(|(&worth, it)| Some((worth, it.pop_front()?)))
        {
            match step {
                Step::Fill(slot, content, within) => {
                    if self.outline.fill(slot, content) {
                        self.plan(within);
                    }
                }
                Step::Open { object, direction, depth } => {
                    self.open(object, direction, depth, worth)
                }
            }
        }
    }

    fn heading(&mut self, operation: &Operation, inputs: &[Input]) -> Phrase {
        let definition = operation.definition(self.document);
        let path = path::fill(&operation.path, |name| {
            let spans = inputs.iter().any(|it| it.name == name && it.writing == Writing::Segments);
            format!("{{{name}{}}}", if spans { "+" } else { "" })
        });
        let mut heading = phrase(format!("{} {path}", operation.method));
        if definition["deprecated"] == true {
            heading = heading.text(" (deprecated)");
        }
        let remarks = [
            (Worth::OptionalInput, " // ", operation.summary.as_str()),
            (Worth::Details, "\n// ", &operation.details(self.document, LONG_NOTE_CHARS)),
            (Worth::Response, "\nserver: ", text(&definition["servers"][0]["url"])),
            (Worth::Response, "\nincomplete: ", operation.problem.as_deref().unwrap_or_default()),
        ];
        for (worth, lead, remark) in remarks.into_iter().filter(|(.., it)| !it.is_empty()) {
            heading = heading.slot(self.later(worth, phrase(lead).text(remark), Vec::new()));
        }
        heading
    }

    /// The inputs under a line for each place, and the slots of those that are optional.
    fn sections(&mut self, request: &Request, inputs: &[Input<'a>]) -> (Phrase, Vec<Slot>) {
        use Place::*;
        let mut sections = Phrase::default();
        let mut optional_slots = Vec::new();
        let media = request.body.as_ref().map_or(media::JSON, |body| body.media.name);
        for place in [Path, Query, Header, Cookie, Field, WholeBody] {
            for (position, input) in inputs.iter().filter(|it| it.place == place).enumerate() {
                sections = sections.text(match place {
                    _ if position > 0 => String::new(),
                    Field => format!("\nbody ({media}), an object:"),
                    WholeBody => format!("\nbody ({media}):"),
                    _ => format!("\n{place}:"),
                });
                let (line, within) = self.input(input);
                if input.required || place == WholeBody {
                    sections = sections.then(line);
                    self.plan(within);
                } else {
                    let slot = self.later(Worth::OptionalInput, line, within);
                    optional_slots.push(slot);
                    sections = sections.slot(slot);
                }
            }
        }
        (sections, optional_slots)
    }

    fn input(&mut self, input: &Input<'a>) -> (Phrase, Vec<(Worth, Step<'a>)>) {
        let shapes: Vec<_> = input.schemas.iter().map(|it| Shape::of(self.document, it)).collect();
        let mut notation = Notation::new(&mut self.outline, Direction::Sent);
        let kind = notation.any_of(&shapes);
        let is_needed = input.required || input.place == Place::WholeBody;
        let worth = if is_needed { Worth::RequiredObject } else { Worth::OptionalObject };
        let open = |object| (worth, Step::Open { object, direction: Direction::Sent, depth: 0 });
        let mut within: Vec<_> = notation.closed.into_iter().map(open).collect();

        let note = self.outline.slot(Phrase::default());
        for (worth, max_chars) in
            [(Worth::ShortNote, SHORT_NOTE_CHARS), (Worth::LongNote, LONG_NOTE_CHARS)]
        {
            let remark = brief(input.description, max_chars);
            let own = self.stems.terms(&input.name);
            let is_new = |term: &String| !own.contains(term) && !self.context.contains(term);
            if self.stems.terms(&remark).iter().any(is_new) {
                let remark = phrase(" // ").text(remark.trim_end_matches('.'));
                within.push((worth, Step::Fill(note, remark, Vec::new())));
            }
        }
        let lead = match (input.place, input.required) {
            (Place::WholeBody, _) => " ".to_owned(),
            (_, true) => format!("\n {}: ", label(&input.name)),
            (_, false) => format!("\n {}?: ", label(&input.name)),
        };
        (phrase(lead).then(kind).text(qualifiers(input, &shapes[0])).slot(note), within)
    }

    fn responses(&mut self, operation: &Operation) -> Phrase {
        let mut lines = Phrase::default();
        for response in response::successes(self.document, operation.definition(self.document)) {
            let mut line = phrase(format!("\nreturns {}", response.status));
            if !response.paging_headers.is_empty() {
                line = line.text(format!(" (headers {})", response.paging_headers.join(", ")));
            }
            let mut notation = Notation::new(&mut self.outline, Direction::Received);
            if let Some((media, schema)) = response.content {
                if media.name != media::JSON {
                    line = line.text(format!(" ({})", media.name));
                }
                line = line.text(": ").then(notation.any_of(&[Shape::of(self.document, schema)]));
            } else if response.is_unknown {
                line = line.text(": any");
            }
            let within = notation.closed.into_iter().map(|object| {
                (
                    Worth::ResponseNames,
                    Step::Open { object, direction: Direction::Received, depth: 0 },
                )
            });
            lines = lines.slot(self.later(Worth::Response, line, within.collect()));
        }
        lines
    }

    /// Shows an object's fields, or as much of them as fits.
    fn open(&mut self, object: Closed<'a>, direction: Direction, depth: usize, worth: Worth) {
        let Closed { slot, shape, .. } = object;
        let name = shape.name().map(type_name);
        let key = (shape.identity(), direction);
        if depth == MAX_DEPTH || name.is_some() && self.opened.contains(&key) {
            return;
        }
        let unseen = if direction == Direction::Sent { "readOnly" } else { "writeOnly" };
        let mut properties = shape.properties();
        properties.retain(|property| shape.inner(property.schema).get(unseen) != true);
        let braced = |fields: Vec<Phrase>| {
            let lead = phrase(name.clone().unwrap_or_default()).text("{");
            lead.then(Phrase::join(fields, ",")).text("}")
        };
        let is_main = worth == Worth::ResponseNames;
        let is_wrapper = is_main && depth < 2 && properties.len() <= MAX_WRAPPER_FIELDS;
        let typed = |outline: &mut Outline, properties: &[_]| {
            let mut notation = Notation::new(outline, direction);
            let fields = notation.fields(&shape, properties);
            let within = notation.closed.into_iter().map(|object| {
                let worth = match worth {
                    Worth::RequiredObject if object.is_required => worth,
                    Worth::RequiredObject => Worth::OptionalObject,
                    _ if is_wrapper => worth,
                    _ if worth < Worth::NestedObject => Worth::NestedObject,
                    _ => Worth::DeepObject,
                };
                (worth, Step::Open { object, direction, depth: depth + 1 })
            });
            (fields, within.collect::<Vec<_>>())
        };

        let (fields, within) = typed(&mut self.outline, &properties);
        // Optional fields wait their turn, and so do the types of a large response.
        let is_deferred = match worth {
            Worth::RequiredObject => properties.iter().any(|property| !property.required),
            _ => is_main && !is_wrapper,
        };
        if !is_deferred && self.outline.fill(slot, braced(fields.clone())) {
            self.plan(within);
        } else if worth == Worth::RequiredObject {
            properties.retain(|property| property.required);
            let (mut required, _) = typed(&mut self.outline, &properties);
            required.push(phrase("…"));
            self.outline.fill(slot, braced(required));
            self.plan([(Worth::OptionalInput, Step::Fill(slot, braced(fields), within))]);
        } else {
            let names: Vec<_> = properties.iter().map(|property| label(property.name)).collect();
            // The main response is worth a part of its names. Other objects are whole or closed.
            let room = if is_main { self.outline.room() } else { usize::MAX };
            if !self.outline.fill(slot, braced(names_within(names, room))) {
                return;
            }
            self.plan([(
                worth.max(Worth::ResponseTypes),
                Step::Fill(slot, braced(fields), within),
            )]);
        }
        if name.is_some() {
            self.opened.insert(key);
        }
    }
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

/// The default, the limits and the style.
fn qualifiers(input: &Input, shape: &Shape) -> String {
    let mut remarks = Vec::new();
    for (keyword, name) in [("maximum", "max"), ("maxItems", "max")] {
        // The bounds of machine integers say nothing.
        if shape.get(keyword).as_f64().is_some_and(|bound| bound < 1e9) {
            remarks.push(format!("{name} {}", shape.get(keyword)));
        }
    }
    let style = match input.writing {
        Writing::Styled(Style::Comma) => "comma-separated",
        Writing::Styled(Style::Space) => "space-separated",
        Writing::Styled(Style::Pipe) => "pipe-separated",
        Writing::Styled(Style::Tab) => "tab-separated",
        Writing::Styled(Style::DeepObject) => "as name[key]=value",
        Writing::Label { .. } => "as .value",
        Writing::Matrix { .. } => "as ;name=value",
        Writing::Json => "as JSON",
        Writing::Plain if input.place == Place::Query && shape.may_be("array") => "repeated",
        Writing::Plain | Writing::Segments => "",
    };
    remarks.extend((!style.is_empty()).then(|| style.to_owned()));
    let default = match shape.get("default") {
        Value::Null => String::new(),
        value => format!(" = {}", literal(value)),
    };
    if remarks.is_empty() { default } else { format!("{default} ({})", remarks.join(", ")) }
}
