//! Stand-ins: documents that have the kept values of some paths, and nothing else.

use std::sync::Arc;

use arrow::array::{ArrayRef, MapArray, NullBufferBuilder, StringBuilder, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use async_trait::async_trait;
use hashbrown::HashMap;
use skipstone_json::{Reading, Style, write_string};

use super::format::{List, Page, Root, load_sets};
use super::route::{Hop, Route};
use super::token::{Class, Token};
use super::{JsonIndex, Source, rows};
use crate::key::{Key, Keys};
use crate::secondary::{Rows, Segment, StandInPlan, StandIns, Term};
use crate::{Error, Result};

/// A stand-in for an array has as many nulls as that has items, up to so many.
const MOST_ITEMS: i64 = 1024;

/// Whether `readings` make the same of a stand-in for `token` as of the value itself.
pub(super) fn is_faithful(token: Token, readings: &[Reading]) -> bool {
    readings.iter().all(|reading| match (token.class(), reading) {
        (None, _) | (Some(Class::Array | Class::Object), Reading::Json(_) | Reading::Text) => false,
        (Some(Class::Array), Reading::Length) => token.number().is_some_and(|it| it <= MOST_ITEMS),
        (Some(Class::LongText | Class::LongNumber), _) => {
            matches!(reading, Reading::Exists | Reading::Length)
        }
        _ => true,
    })
}

/// The values of one document, in the order of their routes.
type Members<'a> = [(&'a Route, Token<'a>)];

/// Builds an array of stand-ins.
pub(super) struct Documents<'a> {
    index: &'a JsonIndex,
    texts: StringBuilder,
    text: String,
    /// For maps.
    entries: Vec<[Option<Key>; 2]>,
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

impl<'a> Documents<'a> {
    pub(super) fn new(index: &'a JsonIndex) -> Self {
        let (texts, text, entries, lengths) = Default::default();
        Self { index, texts, text, entries, lengths, nulls: NullBufferBuilder::new(0) }
    }

    pub(super) fn push(&mut self, members: &Members) {
        let Source::Map { keys, values } = self.index.source else {
            self.text.clear();
            write(members, 0, &mut self.text);
            return self.texts.append_value(&self.text);
        };
        for (route, token) in members {
            let Some(Hop::Key(key)) = route.0.first() else { continue };
            let value = (token.class() == Some(Class::Text))
                .then(|| Key::from_bytes(values, token.payload()));
            self.entries.push([Key::from_bytes(keys, key), value.flatten()]);
        }
        self.lengths.push(members.len());
        self.nulls.append_non_null();
    }

    pub(super) fn push_null(&mut self) {
        self.texts.append_null();
        self.lengths.push(0);
        self.nulls.append_null();
    }

    pub(super) fn finish(mut self) -> Result<ArrayRef> {
        let JsonIndex { source, data_type, .. } = self.index;
        let (Source::Map { keys, values }, DataType::Map(entries, is_sorted)) = (source, data_type)
        else {
            return Ok(cast(&self.texts.finish(), data_type)?);
        };
        let DataType::Struct(pair) = entries.data_type() else { return Err(Error::Misfit) };
        let mut columns = Vec::new();
        for (side, (key_type, field)) in [keys, values].into_iter().zip(pair).enumerate() {
            let all =
                Keys::collect(*key_type, self.entries.iter().map(|entry| entry[side].as_ref()));
            columns.push(all.to_array(field.data_type())?);
        }
        let offsets = OffsetBuffer::from_lengths(self.lengths);
        let pairs = StructArray::try_new(pair.clone(), columns, None)?;
        Ok(Arc::new(MapArray::try_new(
            entries.clone(),
            offsets,
            pairs,
            self.nulls.finish(),
            *is_sorted,
        )?))
    }
}

/// Writes the value that `members` are in, whose routes have their first `depth` hops in common.
fn write(members: &Members, depth: usize, out: &mut String) {
    let (own, below) = match members {
        [(route, token), below @ ..] if route.0.len() == depth => (Some(*token), below),
        _ => (None, members),
    };
    let children = below.chunk_by(|a, b| a.0.0.get(depth) == b.0.0.get(depth));
    let first_hop = below.first().and_then(|(route, _)| route.0.get(depth));
    match (first_hop, own.and_then(Token::class)) {
        (Some(Hop::Key(_)), _) | (None, Some(Class::Object)) => {
            out.push('{');
            for (nth, child) in children.enumerate() {
                let Some(Hop::Key(key)) = child[0].0.0.get(depth) else { continue };
                out.push_str(if nth > 0 { "," } else { "" });
                write_string(&String::from_utf8_lossy(key), out);
                out.push(':');
                write(child, depth + 1, out);
            }
            out.push('}');
        }
        (Some(_), _) | (None, Some(Class::Array)) => {
            let length = own.and_then(Token::number).unwrap_or(0).clamp(0, MOST_ITEMS);
            let mut children = children.peekable();
            out.push('[');
            for position in 0..MOST_ITEMS as usize {
                if position >= length as usize && children.peek().is_none() {
                    break;
                }
                out.push_str(if position > 0 { "," } else { "" });
                let child =
                    children.next_if(|it| it[0].0.0.get(depth) == Some(&Hop::Item(position)));
                write(child.unwrap_or_default(), depth + 1, out);
            }
            out.push(']');
        }
        (None, _) => {
            let value = own.and_then(Token::value).unwrap_or(skipstone_json::Value::Null);
            // Only what is inside an array or an object can fail to print.
            value.write(Style::Lance, out).ok();
        }
    }
}

/// The routes that some expressions read, in order, each with the ways in which they do.
#[derive(Clone)]
pub(super) struct Paths {
    index: JsonIndex,
    routes: Vec<Route>,
    readings: Vec<Vec<Reading>>,
}

impl Paths {
    pub(super) fn new(index: &JsonIndex, terms: &[Term]) -> Option<Self> {
        let mut targets = Vec::new();
        terms.iter().try_for_each(|term| index.targets(term, &mut targets))?;
        let mut all = std::collections::BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            let starts = target.start.into_iter().map(|route| (route, Reading::Exists));
            let own = target.routes.into_iter().map(|route| (route, target.reading));
            for (route, reading) in starts.chain(own) {
                all.entry(route).or_default().push(reading);
            }
        }
        // The keys of a dictionary may not reach to all of them.
        let fits = !all.is_empty() && !matches!(index.data_type, DataType::Dictionary(..));
        let (routes, readings) = all.into_iter().unzip();
        fits.then(|| Self { index: index.clone(), routes, readings })
    }
}

/// The value of one route in each row of a part.
#[derive(Default)]
struct Column {
    tokens: Vec<u8>,
    /// Where each token ends. The first is empty, and stands for no value.
    ends: Vec<usize>,
    codes: Vec<u32>,
}

impl Column {
    /// The code of a new value.
    fn add(&mut self, token: Token) -> u32 {
        self.tokens.extend_from_slice(token.0);
        self.ends.push(self.tokens.len());
        self.ends.len() as u32 - 1
    }

    fn token(&self, code: u32) -> Option<Token<'_>> {
        let start = self.ends[(code as usize).checked_sub(1)?];
        Some(Token(&self.tokens[start..self.ends[code as usize]]))
    }

    /// Also adds to `lacking` the rows for whose values `readings` need more than a stand-in.
    async fn load(
        part: &Segment,
        pages: &[Page],
        readings: &[Reading],
        lacking: &mut Rows,
    ) -> Result<Self> {
        let span = part.span();
        let mut column = Self { ends: vec![0], codes: vec![0; span.len()], ..Self::default() };
        let (sets, lists): (Vec<_>, Vec<_>) = pages.iter().partition(|page| page.is_set);
        let blocks: Vec<_> = sets.iter().map(|page| page.block).collect();
        for (page, rows) in sets.iter().zip(load_sets(part, &blocks).await?) {
            let code = column.add(Token(&page.first));
            for run in part.runs_of(&rows) {
                column.codes[(run.start - span.start) as usize..(run.end - span.start) as usize]
                    .fill(code);
            }
            if !is_faithful(Token(&page.first), readings) {
                lacking.0.extend_from_slice(&rows.0);
            }
        }
        let mut unfaithful = Vec::new();
        for list in List::load(part, &lists).await? {
            for nth in 0..list.len() {
                let code = column.add(list.token(nth));
                for row in list.rows_of(nth) {
                    column.codes[(row - span.start) as usize] = code;
                }
                if !is_faithful(list.token(nth), readings) {
                    unfaithful.extend_from_slice(list.rows_of(nth));
                }
            }
        }
        unfaithful.sort_unstable();
        lacking.0.extend(part.locate_each(unfaithful).0);
        Ok(column)
    }
}

struct Loaded {
    paths: Paths,
    first_row: u32,
    columns: Vec<Column>,
    lacking: Rows,
}

/// In the first column, the code of a row that is NULL.
const NULL: u32 = u32::MAX;

#[async_trait]
impl StandInPlan for Paths {
    fn row_bytes(&self) -> usize {
        // A code, and a value in one row of a few.
        16 * self.routes.len()
    }

    async fn load(&self, part: &Segment) -> Result<Arc<dyn StandIns>> {
        let root = Root::load(part).await?;
        let mut lacking =
            rows::unknown(part, &root, &self.routes).await? + &part.failures().await?;
        let mut columns = Vec::new();
        for (route, readings) in self.routes.iter().zip(&self.readings) {
            let entry = root.find(part, &route.to_bytes()).await?;
            let pages = entry.as_ref().map_or(&[][..], |entry| &entry.pages);
            columns.push(Column::load(part, pages, readings, &mut lacking).await?);
        }
        let first_row = part.span().start;
        for run in part.runs_of(&part.nulls().await?) {
            columns[0].codes[(run.start - first_row) as usize..(run.end - first_row) as usize]
                .fill(NULL);
        }
        Ok(Arc::new(Loaded { paths: self.clone(), first_row, columns, lacking }))
    }
}

impl Loaded {
    /// Numbers the combinations of values that `rows` have. Gives the number of each row, and a row
    /// for each number.
    fn combinations(&self, rows: &[u32]) -> (Vec<u32>, Vec<usize>) {
        let mut numbers = vec![0; rows.len()];
        let mut examples = Vec::new();
        for column in &self.columns {
            let mut seen = HashMap::<u64, u32>::new();
            let mut last = None;
            examples.clear();
            for (number, row) in numbers.iter_mut().zip(rows) {
                let place = (row - self.first_row) as usize;
                let pair = u64::from(*number) << 32 | u64::from(column.codes[place]);
                *number = match last {
                    Some((same, number)) if same == pair => number,
                    _ => *seen.entry(pair).or_insert_with(|| {
                        examples.push(place);
                        examples.len() as u32 - 1
                    }),
                };
                last = Some((pair, *number));
            }
        }
        (numbers, examples)
    }
}

impl StandIns for Loaded {
    fn lacking(&self) -> &Rows {
        &self.lacking
    }

    fn at(&self, rows: &[u32]) -> Result<(ArrayRef, Vec<u32>)> {
        let (numbers, examples) = self.combinations(rows);
        let mut documents = Documents::new(&self.paths.index);
        let mut members = Vec::new();
        for place in examples {
            if self.columns[0].codes[place] == NULL {
                documents.push_null();
                continue;
            }
            members.clear();
            for (route, column) in self.paths.routes.iter().zip(&self.columns) {
                members.extend(column.token(column.codes[place]).map(|token| (route, token)));
            }
            documents.push(&members);
        }
        Ok((documents.finish()?, numbers))
    }
}
