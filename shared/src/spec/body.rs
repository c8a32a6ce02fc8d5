//! A request's body, and the inputs that it breaks into.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::document::Document;
use super::input::{Input, Place, Writing};
use super::media::{self, Encoding, Media};
use super::prose::text;
use super::shape::{Property, Shape};

pub struct Body<'a> {
    pub media: Media<'a>,
    content: Content<'a>,
}

enum Content<'a> {
    Schema {
        /// The request body or the body parameter.
        owner: &'a Value,
        /// What holds the `schema` and perhaps an `encoding`.
        holder: &'a Value,
    },
    /// Swagger 2's `formData` parameters.
    Fields(Vec<Input<'a>>),
}

impl<'a> Body<'a> {
    pub fn from_content(document: &'a Document, owner: &'a Value) -> Option<Body<'a>> {
        let (media, holder) = Media::of_content(document, owner)?;
        Some(Body { media, content: Content::Schema { owner, holder } })
    }

    pub fn from_parameter(document: &'a Document, definition: &'a Value, owner: &'a Value) -> Self {
        let media = Media::listed(document, definition, "consumes", owner);
        Body { media, content: Content::Schema { owner, holder: owner } }
    }

    pub fn from_form(document: &'a Document, definition: &'a Value, form: Vec<Input<'a>>) -> Self {
        let consumes = |encoding| {
            Media::names(document, definition, "consumes")
                .any(|name| Media::new(name).encoding == encoding)
        };
        let mut schemas = form.iter().flat_map(|field| &field.schemas);
        let has_file = schemas.any(|schema| Shape::of(document, schema).files() != (false, false));
        let is_multipart = has_file || consumes(Encoding::Multipart) && !consumes(Encoding::Form);
        let media = Media::new(if is_multipart { media::MULTIPART } else { media::FORM });
        Body { media, content: Content::Fields(form) }
    }

    pub fn schemas(&self) -> Vec<&'a Value> {
        match &self.content {
            Content::Schema { holder, .. } => vec![&holder["schema"]],
            Content::Fields(form) => form.iter().flat_map(|field| field.schemas.clone()).collect(),
        }
    }

    /// The schema of properties besides the named ones, where the body invites any.
    pub fn extras(&self, document: &'a Document) -> Option<&'a Value> {
        let Content::Schema { holder, .. } = self.content else { return None };
        let extras = Shape::of(document, &holder["schema"]).get("additionalProperties");
        (extras.is_object() || extras == true).then_some(extras)
    }

    /// The named properties that a client may send, or else the one input `body`.
    pub fn inputs(&self, document: &'a Document) -> Vec<Input<'a>> {
        let (owner, holder) = match &self.content {
            Content::Schema { owner, holder } => (*owner, *holder),
            Content::Fields(form) => return form.clone(),
        };
        let shape = Shape::of(document, &holder["schema"]);
        let mut fields = match self.media.encoding {
            Encoding::Verbatim => Vec::new(),
            _ if shape.types() == ["array"] => Vec::new(),
            _ => fields(&shape),
        };
        if self.media.encoding != Encoding::Json {
            for field in &mut fields {
                let rules = &holder["encoding"][&field.name];
                field.writing = Writing::styled(rules, &shape.inner(field.schemas[0]));
            }
        }
        if !fields.is_empty() {
            return fields;
        }
        let description = Some(text(&owner["description"])).filter(|own| !own.is_empty());
        vec![Input {
            name: "body".into(),
            place: Place::WholeBody,
            required: owner["required"] == true,
            description: description.unwrap_or(shape.description()),
            schemas: vec![&holder["schema"]],
            writing: Writing::Plain,
        }]
    }
}

/// The shape's own properties and those of its variants. One that every variant requires is
/// required.
fn fields<'a>(shape: &Shape<'a>) -> Vec<Input<'a>> {
    let own = shape.properties();
    let own_names: HashSet<&str> = own.iter().map(|property| property.name).collect();
    let mut variants = Vec::new();
    collect_variants(shape, &mut variants);
    variants.retain(|variant| variant.types().iter().all(|&name| name == "object"));
    let of_variants = variants.iter().flat_map(Shape::properties);
    let of_variants = of_variants.filter(|property| !own_names.contains(property.name));

    let required = shape.required();
    let required_by_variants: Vec<_> = variants.iter().map(Shape::required).collect();
    let is_required = |name| {
        required.contains(name)
            || !variants.is_empty() && required_by_variants.iter().all(|set| set.contains(name))
    };

    let mut fields: Vec<Input> = Vec::new();
    let mut positions = HashMap::new();
    let mut properties: Vec<_> = own.into_iter().chain(of_variants).collect();
    properties.extend(undeclared(&required, &properties));
    for Property { name, schema, .. } in properties {
        let property = shape.inner(schema);
        if property.is_read_only() {
            continue;
        }
        let position = *positions.entry(name).or_insert(fields.len());
        match fields.get_mut(position) {
            Some(field) if field.schemas.contains(&schema) => {}
            Some(field) => field.schemas.push(schema),
            None => fields.push(Input {
                name: name.to_owned(),
                place: Place::Field,
                required: is_required(name) && !schema.is_null(),
                description: property.description(),
                schemas: vec![schema],
                writing: Writing::Plain,
            }),
        }
    }
    fields
}

/// Names that are listed as required beside the declared properties. The API may need them or
/// they may be slips, so a caller is free to give them.
fn undeclared<'a>(required: &HashSet<&'a str>, declared: &[Property<'a>]) -> Vec<Property<'a>> {
    let declared: HashSet<&str> = declared.iter().map(|property| property.name).collect();
    if declared.is_empty() {
        return Vec::new();
    }
    let names: BTreeSet<&str> = required.difference(&declared).copied().collect();
    names.into_iter().map(|name| Property { name, schema: &Value::Null, required: false }).collect()
}

/// Variants, with one that is only a choice among others replaced by those. Null is no body.
fn collect_variants<'a>(shape: &Shape<'a>, variants: &mut Vec<Shape<'a>>) {
    for variant in shape.variants().filter(|variant| variant.get("type") != "null") {
        let nested: Vec<_> = variant.variants().collect();
        if nested.is_empty() || variant.get("properties").is_object() {
            variants.push(variant);
        } else {
            variants.extend(nested);
        }
    }
}
