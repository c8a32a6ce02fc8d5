//! Reads JSON faster than QuickJS does, above all the lists of like objects that APIs answer with.
//!
//! It refuses a little that is valid, such as lone surrogates, deep nesting and numbers beyond 64
//! bits, so the caller falls back on QuickJS's parser, whose errors are also the ones that a tool
//! expects.

use std::fmt;

use rquickjs::{Ctx, TypedArray, Value, qjs};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Bounds on what is remembered, for objects that are dictionaries and never repeat their keys.
const MAX_LAYOUTS: usize = 4096;
const MAX_LAYOUT_KEYS: usize = 128;
const MAX_BRANCHES: usize = 32;

/// A layout that this many objects have had is worth an exemplar.
const COMMON_USES: u32 = 16;

/// Parsed values take up to about this many times the room of their text.
const HEAP_PER_BYTE: usize = 5;
/// Half of a run's usual memory. Past it, garbage is collected however large the text was.
const MAX_UNCOLLECTED_BYTES: usize = 32 * 1024 * 1024;

/// Gives `undefined` for what it refuses.
pub fn parse_body<'js>(ctx: Ctx<'js>, body: TypedArray<'js, u8>) -> Option<Value<'js>> {
    // SAFETY: no JavaScript runs while the buffer is borrowed.
    parse(&ctx, unsafe { body.as_bytes() }?)
}

pub fn parse_any<'js>(ctx: &Ctx<'js>, bytes: Vec<u8>) -> rquickjs::Result<Value<'js>> {
    parse(ctx, &bytes).map_or_else(|| ctx.json_parse(bytes), Ok)
}

fn parse<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Option<Value<'js>> {
    let mut source = serde_json::Deserializer::from_str(str::from_utf8(bytes).ok()?);
    let ctx_pointer = ctx.as_raw().as_ptr();
    let mut builder =
        Builder { ctx: ctx_pointer, layouts: vec![Layout::default()], unfinished: Vec::new() };
    // SAFETY: the context is alive, and the builder gives a value that it no longer owns.
    unsafe {
        // Parsing makes no garbage, so each collection would walk the whole heap for nothing.
        let runtime = qjs::JS_GetRuntime(ctx_pointer);
        let threshold = qjs::JS_GetGCThreshold(runtime);
        qjs::JS_SetGCThreshold(runtime, qjs::size_t::MAX);
        let value = (&mut builder).deserialize(&mut source);
        let room_bytes = bytes.len().saturating_mul(HEAP_PER_BYTE).min(MAX_UNCOLLECTED_BYTES);
        qjs::JS_SetGCThreshold(runtime, threshold.max(room_bytes as _));
        let value = Value::from_raw(ctx.clone(), value.ok()?);
        source.end().ok().map(|()| value)
    }
}

/// A sequence of keys with which an object has begun. Layouts form a tree, with no keys at its root.
#[derive(Default)]
struct Layout {
    last_key: Box<str>,
    last_atom: qjs::JSAtom,
    key_count: usize,
    parent: usize,
    branches: Vec<usize>,
    uses: u32,
    /// QuickJS forgets a shape that no object has, and then builds it anew for each one that passes
    /// through it. This object keeps it.
    exemplar: Option<qjs::JSValue>,
}

/// Owns every value and atom in its fields. Each `unsafe` below calls QuickJS with a live context,
/// and either lends it such a value or hands one over. No call fails, as the host ends a run that
/// has no more memory.
struct Builder {
    ctx: *mut qjs::JSContext,
    layouts: Vec<Layout>,
    /// The objects being filled, and the items of the arrays being read.
    unfinished: Vec<qjs::JSValue>,
}

impl Builder {
    fn string(&self, text: &str) -> qjs::JSValue {
        unsafe { qjs::JS_NewStringLen(self.ctx, text.as_ptr().cast(), text.len() as _) }
    }

    /// By way of a string, because `JS_NewAtomLen` confuses UTF-8 with Latin-1.
    fn atom(&self, key: &str) -> qjs::JSAtom {
        let string = self.string(key);
        unsafe {
            let atom = qjs::JS_ValueToAtom(self.ctx, string);
            qjs::JS_FreeValue(self.ctx, string);
            atom
        }
    }

    /// Unlike assigning, this makes `__proto__` an ordinary key.
    fn define(&self, object: qjs::JSValue, atom: qjs::JSAtom, value: qjs::JSValue) {
        unsafe {
            qjs::JS_DefinePropertyValue(self.ctx, object, atom, value, qjs::JS_PROP_C_W_E as _)
        };
    }

    /// The layout that `key` makes of `parent`, unless that is past the bounds.
    fn extend(&mut self, parent: usize, key: &str) -> Option<usize> {
        let Layout { branches, key_count, .. } = &self.layouts[parent];
        if let Some(&known) = branches.iter().find(|&&it| *self.layouts[it].last_key == *key) {
            self.layouts[known].uses += 1;
            if self.layouts[known].uses == COMMON_USES {
                self.layouts[known].exemplar = Some(self.object_with(known));
            }
            return Some(known);
        }
        let new = self.layouts.len();
        if new == MAX_LAYOUTS || *key_count == MAX_LAYOUT_KEYS || branches.len() == MAX_BRANCHES {
            return None;
        }
        self.layouts.push(Layout {
            last_key: key.into(),
            last_atom: self.atom(key),
            key_count: key_count + 1,
            parent,
            ..Layout::default()
        });
        self.layouts[parent].branches.push(new);
        Some(new)
    }

    fn object_with(&self, layout: usize) -> qjs::JSValue {
        if layout == 0 {
            return unsafe { qjs::JS_NewObject(self.ctx) };
        }
        let object = self.object_with(self.layouts[layout].parent);
        self.define(object, self.layouts[layout].last_atom, qjs::JS_NULL);
        object
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        let exemplars = self.layouts.iter().filter_map(|layout| layout.exemplar);
        for value in exemplars.chain(self.unfinished.drain(..)) {
            unsafe { qjs::JS_FreeValue(self.ctx, value) };
        }
        for layout in &self.layouts[1..] {
            unsafe { qjs::JS_FreeAtom(self.ctx, layout.last_atom) };
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = qjs::JSValue;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = qjs::JSValue;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(qjs::JS_NULL)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(if value { qjs::JS_TRUE } else { qjs::JS_FALSE })
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        match value.unsigned_abs() > MAX_SAFE_INTEGER {
            true => Ok(unsafe { qjs::JS_NewBigInt64(self.ctx, value) }),
            false => self.visit_f64(value as f64),
        }
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        match value > MAX_SAFE_INTEGER {
            true => Ok(unsafe { qjs::JS_NewBigUint64(self.ctx, value) }),
            false => self.visit_f64(value as f64),
        }
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        if value >= u64::MAX as f64 || value <= i64::MIN as f64 {
            return Err(E::custom("this may be an integer, whose digits are gone"));
        }
        let whole = value as i32;
        let is_whole = f64::from(whole).to_bits() == value.to_bits();
        Ok(if is_whole { qjs::JS_MKVAL(qjs::JS_TAG_INT, whole) } else { qjs::JS_NewFloat64(value) })
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(self.string(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let first = self.unfinished.len();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            self.unfinished.push(item);
        }
        let items = &self.unfinished[first..];
        let array = unsafe { qjs::JS_NewArrayFrom(self.ctx, items.len() as _, items.as_ptr()) };
        self.unfinished.truncate(first);
        Ok(array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (object, mut layout) = (self.object_with(0), Some(0));
        self.unfinished.push(object);
        while let Some(key) = fields.next_key_seed(KeyAfter(self, layout))? {
            let value = fields.next_value_seed(&mut *self)?;
            layout = key.as_ref().ok().copied();
            match key {
                Ok(layout) => self.define(object, self.layouts[layout].last_atom, value),
                Err(text) => {
                    let atom = self.atom(&text);
                    self.define(object, atom, value);
                    unsafe { qjs::JS_FreeAtom(self.ctx, atom) };
                }
            }
        }
        self.unfinished.pop();
        Ok(object)
    }
}

/// Reads a key as the layout that it leads to, or failing that as text.
struct KeyAfter<'a>(&'a mut Builder, Option<usize>);

impl<'de> DeserializeSeed<'de> for KeyAfter<'_> {
    type Value = Result<usize, Box<str>>;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        source.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyAfter<'_> {
    type Value = Result<usize, Box<str>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.1.and_then(|layout| self.0.extend(layout, key)).ok_or_else(|| key.into()))
    }
}
