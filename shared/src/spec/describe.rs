//! An operation in a few lines. It starts from what a caller cannot do without, and the rest is
//! added by [`Plan`] for as long as there is room.

use sandbox::Style;
use serde_json::Value;

use super::document::Document;
use super::input::{Input, Place, Writing};
use super::notation::{Direction, label, literal};
use super::outline::{Phrase, Slot, phrase};
use super::plan::{NOTE_CHARS, Plan, Step, Steps, Worth};
use super::prose::{cut, text};
use super::request::Request;
use super::shape::Shape;
use super::{Operation, media, path, response};

const MAX_CHARS: usize = 50_000;
const SHORT_NOTE_CHARS: usize = 70;

struct Writer<'a> {
    document: &'a Document,
    plan: Plan<'a>,
}

pub fn describe(document: &Document, operation: &Operation, max_chars: usize) -> String {
    let max_chars = max_chars.min(MAX_CHARS);
    let context = format!("{} {}", operation.path, operation.summary);
    let mut writer = Writer { document, plan: Plan::new(max_chars, &context) };
    let request = Request::read(document, operation);
    let inputs = request.inputs(document);
    let heading = writer.heading(operation, &inputs);
    let (sections, optional_slots) = writer.sections(&request, &inputs);
    let responses = writer.responses(operation);

    let mut plan = writer.plan;
    // The notice keeps its room until it is known how many inputs fit.
    let omitted = plan.outline.slot(omission(optional_slots.len()));
    let root = plan.outline.slot(Phrase::default());
    plan.outline.force(root, heading.then(sections).slot(omitted).then(responses));
    plan.take_steps_up_to(Worth::OptionalInput);
    let left_out = optional_slots.into_iter().filter(|&slot| plan.outline.text(slot).is_empty());
    plan.outline.force(omitted, omission(left_out.count()));
    plan.take_steps_up_to(Worth::DeepObject);
    cut(&plan.outline.text(root), max_chars)
}

fn omission(count: usize) -> Phrase {
    if count == 0 {
        Phrase::default()
    } else {
        phrase(format!("\n…{count} more optional inputs"))
    }
}

impl<'a> Writer<'a> {
    fn heading(&mut self, operation: &Operation, inputs: &[Input]) -> Phrase {
        let definition = operation.definition(self.document);
        // A drafter copies this path, so it holds only what is sent.
        let (path, query) = path::split_query(&operation.path);
        let path = path::fill(path, |name| {
            let spans = inputs.iter().any(|it| it.name == name && it.writing == Writing::Segments);
            format!("{{{name}{}}}", if spans { "+" } else { "" })
        });
        let mark = if query.is_empty() { "" } else { "?" };
        let mut heading = phrase(format!("{} {path}{mark}{query}", operation.method));
        if definition["deprecated"] == true {
            heading = heading.text(" (deprecated)");
        }
        let details = self.plan.note("", &operation.details(self.document, NOTE_CHARS), NOTE_CHARS);
        let remarks = [
            (Worth::OptionalInput, " // ", operation.summary.as_str()),
            (Worth::Details, "\n// ", &details.unwrap_or_default()),
            (Worth::Response, "\nserver: ", text(&definition["servers"][0]["url"])),
            (Worth::Response, "\nincomplete: ", operation.problem.as_deref().unwrap_or_default()),
        ];
        for (worth, lead, remark) in remarks.into_iter().filter(|(.., it)| !it.is_empty()) {
            heading = heading.slot(self.plan.later(worth, phrase(lead).text(remark), Vec::new()));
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
                    self.plan.add(within);
                } else {
                    let slot = self.plan.later(Worth::OptionalInput, line, within);
                    optional_slots.push(slot);
                    sections = sections.slot(slot);
                }
            }
        }
        (sections, optional_slots)
    }

    fn input(&mut self, input: &Input<'a>) -> (Phrase, Steps<'a>) {
        let shapes: Vec<_> = input.schemas.iter().map(|it| Shape::of(self.document, it)).collect();
        let (lead, worth) = match (input.place, input.required) {
            (Place::WholeBody, _) => (" ".to_owned(), Worth::RequiredObject),
            (_, true) => (format!("\n {}: ", label(&input.name)), Worth::RequiredObject),
            (_, false) => (format!("\n {}?: ", label(&input.name)), Worth::OptionalObject),
        };
        let (kind, mut within) = self.plan.kind(&shapes, Direction::Sent, worth, 0);

        let quotes_values = || {
            let quotes = cut(input.description, NOTE_CHARS).matches(['"', '`']).count();
            quotes >= 4 && shapes[0].types() == ["string"] && shapes[0].get("enum").is_null()
        };
        let notes: &[_] = match (input.place, input.writing) {
            // These are nearly always the plain name or id of something.
            (Place::Path, Writing::Plain) => &[(Worth::LongNote, NOTE_CHARS / 2)],
            _ if input.required || quotes_values() => &[(Worth::NeededNote, NOTE_CHARS)],
            _ => &[(Worth::ShortNote, SHORT_NOTE_CHARS), (Worth::LongNote, NOTE_CHARS)],
        };
        let slot = self.plan.outline.slot(Phrase::default());
        for &(worth, max_chars) in notes {
            if let Some(note) = self.plan.note(&input.name, input.description, max_chars) {
                within.push((worth, Step::Fill(slot, phrase(" // ").text(note), Vec::new())));
            }
        }
        (phrase(lead).then(kind).text(qualifiers(input, &shapes[0])).slot(slot), within)
    }

    fn responses(&mut self, operation: &Operation) -> Phrase {
        let mut lines = Phrase::default();
        for response in response::successes(self.document, operation.definition(self.document)) {
            let mut line = phrase(format!("\nreturns {}", response.status));
            let mut within = Vec::new();
            if !response.paging_headers.is_empty() {
                line = line.text(format!(" (headers {})", response.paging_headers.join(", ")));
            }
            if let Some((media, schema)) = response.content {
                if media.name != media::JSON {
                    line = line.text(format!(" ({})", media.name));
                }
                let shape = [Shape::of(self.document, schema)];
                let (kind, steps) =
                    self.plan.kind(&shape, Direction::Received, Worth::ResponseNames, 0);
                line = line.text(": ").then(kind);
                within = steps;
            } else if response.is_unknown {
                line = line.text(": any");
            }
            lines = lines.slot(self.plan.later(Worth::Response, line, within));
        }
        lines
    }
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
        Writing::Pairs => "as key=value,key=value",
        Writing::Json | Writing::Styled(Style::Json) => "as JSON",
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
