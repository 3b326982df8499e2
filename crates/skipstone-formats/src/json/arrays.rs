//! Builds arrays of a settled type, nested or not, from JSON values.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, MapArray, NullBufferBuilder, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use arrow::error::ArrowError;

use super::tape::{Token, Value};
use crate::error::shown;
use crate::options::DateOrder;
use crate::schema::strict_cast;
use crate::text::{self, Request};
use crate::value::{Builder, Style};

/// The columns of rows, or the fields of a struct.
pub(super) struct Members<'a> {
    nodes: Vec<(&'a str, Node<'a>)>,
    positions: HashMap<&'a str, usize>,
    pub(super) count: usize,
}

impl<'a> Members<'a> {
    pub(super) fn new(nodes: impl Iterator<Item = (&'a str, Node<'a>)>) -> Self {
        let nodes: Vec<_> = nodes.collect();
        let positions = nodes.iter().map(|(key, _)| *key).zip(0..).collect();
        Self { nodes, positions, count: 0 }
    }

    pub(super) fn push(&mut self, object: Value, request: &Request) -> Result<(), String> {
        let mut guess = 0;
        for (key, value) in object.entries() {
            let in_order = self.nodes.get(guess).is_some_and(|(name, _)| *name == key);
            let position = if in_order { Some(guess) } else { self.positions.get(key).copied() };
            let position = position.ok_or_else(|| {
                let remedy = request.told.remedy().unwrap_or_default();
                format!("the key {} is not a field of its column's type{remedy}", shown(key))
            })?;
            let node = &mut self.nodes[position].1;
            if node.count > self.count {
                return Err(format!("an object has the key {} twice", shown(key)));
            }
            node.push(value, request)?;
            guess = position + 1;
        }
        self.end_object();
        Ok(())
    }

    /// Gives NULL to the members that the object lacked.
    fn end_object(&mut self) {
        self.count += 1;
        self.nodes
            .iter_mut()
            .filter(|(_, node)| node.count < self.count)
            .for_each(|(_, node)| node.push_null());
    }

    pub(super) fn finish(self) -> impl Iterator<Item = Result<ArrayRef, ArrowError>> {
        self.nodes.into_iter().map(|(_, node)| node.finish())
    }
}

/// Builds the array at one path.
pub(super) struct Node<'a> {
    path: String,
    data_type: &'a DataType,
    count: usize,
    /// Of a nested type. A scalar's builder keeps its own.
    nulls: NullBufferBuilder,
    lengths: Vec<usize>,
    content: Content<'a>,
}

enum Content<'a> {
    Scalar(Builder),
    /// Any value, as it is written.
    Json(Builder),
    List(&'a FieldRef, Box<Node<'a>>),
    Struct(&'a Fields, Members<'a>),
    Map(&'a FieldRef, &'a Fields, Box<[Node<'a>; 2]>),
}

impl<'a> Node<'a> {
    pub(super) fn new(path: String, field: &'a Field, order: Option<DateOrder>) -> Self {
        let data_type = field.data_type();
        let inner =
            |suffix: &str, field: &'a FieldRef| Self::new(format!("{path}{suffix}"), field, order);
        let scalar =
            || Content::Scalar(Builder::new(data_type, Style { order, ..Style::default() }, 0));
        let content = match data_type {
            _ if skipstone_json::is_json(field) => {
                Content::Json(Builder::new(data_type, Style::default(), 0))
            }
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                Content::List(item, Box::new(inner("[]", item)))
            }
            DataType::Struct(fields) => Content::Struct(
                fields,
                Members::new(fields.iter().map(|field| {
                    (field.name().as_str(), inner(&format!(".{}", field.name()), field))
                })),
            ),
            DataType::Map(entries, _) => match entries.data_type() {
                DataType::Struct(pair) if pair.len() == 2 => Content::Map(
                    entries,
                    pair,
                    Box::new([inner("", &pair[0]), inner("[]", &pair[1])]),
                ),
                _ => scalar(),
            },
            _ => scalar(),
        };
        Self {
            path,
            data_type,
            count: 0,
            nulls: NullBufferBuilder::new(0),
            lengths: Vec::new(),
            content,
        }
    }

    fn push(&mut self, value: Value, request: &Request) -> Result<(), String> {
        let token = value.node().token;
        let text = &*value.node().text;
        let is_keyless =
            token == Token::Object && self.data_type.is_null() && value.items().next().is_none();
        if token == Token::Null
            || is_keyless
            || (token == Token::String && super::is_told_null(text, request))
        {
            self.push_null();
            return Ok(());
        }
        let misfit = || text::misfit(&self.path, text, self.data_type, request);
        self.count += 1;
        match (&mut self.content, token) {
            (Content::Scalar(builder), _) => return builder.push(text).ok_or_else(misfit),
            (Content::Json(builder), Token::String) => {
                let mut quoted = String::new();
                skipstone_json::write_string(text, &mut quoted);
                return builder.push(&quoted).ok_or_else(misfit);
            }
            (Content::Json(builder), _) => {
                // This parser takes a little more than JSON.
                return text::malformed(&self.path, text)
                    .map_or_else(|| builder.push(text).ok_or_else(misfit), Err);
            }
            (Content::List(_, item), Token::Array) => {
                let before = item.count;
                value.items().try_for_each(|value| item.push(value, request))?;
                if matches!(self.data_type, DataType::FixedSizeList(_, size) if *size as usize != item.count - before)
                {
                    return Err(misfit());
                }
                self.lengths.push(item.count - before);
            }
            (Content::Struct(_, members), Token::Object) => members.push(value, request)?,
            (Content::Map(_, _, pair), Token::Object) => {
                let before = pair[0].count;
                value
                    .items()
                    .enumerate()
                    .try_for_each(|(index, value)| pair[index % 2].push(value, request))?;
                self.lengths.push(pair[0].count - before);
            }
            _ => return Err(misfit()),
        }
        self.nulls.append_non_null();
        Ok(())
    }

    fn push_null(&mut self) {
        self.count += 1;
        match &mut self.content {
            Content::Scalar(builder) | Content::Json(builder) => return builder.push_null(),
            Content::List(..) | Content::Map(..) => self.lengths.push(0),
            Content::Struct(_, members) => members.end_object(),
        }
        self.nulls.append_null();
    }

    fn finish(mut self) -> Result<ArrayRef, ArrowError> {
        let nulls = self.nulls.finish();
        let offsets = OffsetBuffer::from_lengths(self.lengths);
        match self.content {
            Content::Scalar(builder) | Content::Json(builder) => builder.finish(),
            Content::List(item, node) => strict_cast(
                &ListArray::try_new(Arc::clone(item), offsets, node.finish()?, nulls)?,
                self.data_type,
            ),
            Content::Struct(fields, members) => {
                let children = members.finish().collect::<Result<_, _>>()?;
                Ok(Arc::new(StructArray::try_new_with_length(
                    fields.clone(),
                    children,
                    nulls,
                    self.count,
                )?))
            }
            Content::Map(entries, fields, pair) => {
                let children = (*pair).into_iter().map(Self::finish).collect::<Result<_, _>>()?;
                let pairs = StructArray::try_new(fields.clone(), children, None)?;
                let sorted = matches!(self.data_type, DataType::Map(_, true));
                Ok(Arc::new(MapArray::try_new(Arc::clone(entries), offsets, pairs, nulls, sorted)?))
            }
        }
    }
}
