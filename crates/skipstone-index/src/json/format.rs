//! The blocks of a JSON index.
//!
//! The root lists directories by their first route. A directory lists routes, each with the pages of
//! its values. A page is a *list* of values of one class with their rows, or else the *set* of rows of
//! one common value, as compressed bits.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, Buffer};

use super::token::{MOST_TOKEN_BYTES, Token};
use crate::Result;
use crate::secondary::{Rows, Segment};
use crate::storage::{Block, BlockSpool, Decoder, Encoder, Malformed, Stored};

const DIRECTORY_BYTES: usize = 16 << 10;
const LIST_BYTES: usize = 4096;

/// A value is common if one row in so many has it, and so many rows at least.
const COMMON_SHARE: u32 = 128;
const LEAST_COMMON_ROWS: u32 = 1024;

/// Ascending rows, as the gaps between them.
#[derive(Default)]
pub(super) struct Postings {
    count: u32,
    last: u32,
    gaps: Encoder,
}

impl Postings {
    /// Adds `row`, unless that was the last. Says about how much memory it took.
    pub(super) fn push(&mut self, row: u32) -> usize {
        let before = self.gaps.size();
        if self.count == 0 || row != self.last {
            self.gaps.number(row - self.last);
            self.last = row;
            self.count += 1;
        }
        (self.gaps.size() - before) * 2
    }

    fn rows(&self) -> impl Iterator<Item = u32> {
        let mut gaps = Decoder::new(self.gaps.as_bytes());
        let gaps = std::iter::from_fn(move || gaps.number::<u32>().ok());
        gaps.scan(0, |row, gap| {
            *row += gap;
            Some(*row)
        })
    }
}

#[derive(Debug)]
pub(super) struct Page {
    pub(super) first: Box<[u8]>,
    pub(super) last: Box<[u8]>,
    pub(super) values: u32,
    pub(super) rows: u32,
    pub(super) is_set: bool,
    pub(super) block: Block,
}

#[derive(Debug)]
pub(super) struct Entry {
    route: Box<[u8]>,
    /// The set of the rows that have any value, if those are many.
    pub(super) present: Option<Block>,
    pub(super) pages: Vec<Page>,
}

type Gathered = (Box<[u8]>, Postings);

pub(super) struct Writer<'a> {
    out: &'a mut BlockSpool,
    span: Range<u32>,
    directories: Vec<(Box<[u8]>, Block)>,
    open: Option<(Box<[u8]>, Encoder)>,
}

impl<'a> Writer<'a> {
    /// For a part of the rows in `span`.
    pub(super) fn new(out: &'a mut BlockSpool, span: Range<u32>) -> Self {
        Self { out, span, directories: Vec::new(), open: None }
    }

    fn is_common(&self, rows: u64) -> bool {
        rows >= (self.span.len() as u32 / COMMON_SHARE).max(LEAST_COMMON_ROWS).into()
    }

    fn set<'p>(&mut self, all: impl IntoIterator<Item = &'p Postings>) -> Result<Block> {
        let mut bits = BooleanBufferBuilder::new(self.span.len());
        bits.advance(self.span.len());
        for postings in all {
            postings.rows().for_each(|row| bits.set_bit((row - self.span.start) as usize, true));
        }
        self.out.push(&zstd::bulk::compress(bits.as_slice(), 1)?)
    }

    /// Stores a page of the first of `values`, and of as many after it as fit.
    fn page(&mut self, values: &[Gathered]) -> Result<Page> {
        let (first, postings) = &values[0];
        let mut page = Page {
            first: first.clone(),
            last: first.clone(),
            values: 1,
            rows: postings.count,
            is_set: self.is_common(postings.count.into()),
            block: Block::of(0, &[]),
        };
        if page.is_set {
            page.block = self.set([postings])?;
            return Ok(page);
        }
        let mut list = Encoder::default();
        let mut before: &[u8] = &[];
        (page.values, page.rows) = (0, 0);
        for (token, postings) in values {
            if list.size() >= LIST_BYTES
                || token[0] != first[0]
                || self.is_common(postings.count.into())
            {
                break;
            }
            let shared = token.iter().zip(before).take_while(|(a, b)| a == b).count();
            list.number(shared as u64);
            list.bytes(&token[shared..]);
            list.bytes(postings.gaps.as_bytes());
            before = token;
            page.values += 1;
            page.rows += postings.count;
        }
        Ok(Page { last: before.into(), block: self.out.push(&list.finish())?, ..page })
    }

    /// Routes come in order, and so do the `values` of each.
    pub(super) fn push_route(&mut self, route: &[u8], values: &[Gathered]) -> Result<()> {
        let mut pages = Vec::new();
        let mut rest = values;
        while !rest.is_empty() {
            let page = pages.push_mut(self.page(rest)?);
            rest = &rest[page.values as usize..];
        }
        let rows = pages.iter().map(|page| u64::from(page.rows)).sum();
        let present = match &pages[..] {
            [only] if only.is_set => Some(only.block),
            _ if self.is_common(rows) => Some(self.set(values.iter().map(|(_, rows)| rows))?),
            _ => None,
        };
        // A lookup of a small route must not read the pages of a large one.
        if pages.len() > DIRECTORY_BYTES / 32 {
            self.end_directory()?;
        }
        let (_, out) = self.open.get_or_insert_with(|| (route.into(), Encoder::default()));
        out.bytes(route);
        out.option(present, Encoder::block);
        out.list(&pages, |out, page| {
            out.bytes(&page.first);
            out.option((page.values > 1).then_some(&*page.last), Encoder::bytes);
            out.number(page.values);
            out.number(page.rows);
            out.number(page.is_set);
            out.block(page.block);
        });
        if out.size() >= DIRECTORY_BYTES {
            self.end_directory()?;
        }
        Ok(())
    }

    fn end_directory(&mut self) -> Result<()> {
        if let Some((first, directory)) = self.open.take() {
            self.directories.push((first, self.out.push(&directory.finish())?));
        }
        Ok(())
    }

    /// Gives the root.
    pub(super) fn finish(mut self, malformed: &Postings) -> Result<Vec<u8>> {
        self.end_directory()?;
        let mut root = Encoder::default();
        root.option(
            (malformed.count > 0).then(|| self.set([malformed])).transpose()?,
            Encoder::block,
        );
        root.list(&self.directories, |root, (first, block)| {
            root.bytes(first);
            root.block(*block);
        });
        Ok(root.finish())
    }
}

pub(super) struct Root {
    /// The set of the rows of which nothing is known.
    pub(super) malformed: Option<Block>,
    directories: Vec<(Box<[u8]>, Block)>,
}

struct Directory(Vec<Arc<Entry>>);

impl Root {
    pub(super) async fn load(part: &Segment) -> Result<Arc<Self>> {
        let decode = |bytes: &[u8]| {
            let mut input = Decoder::new(bytes);
            Ok(Self {
                malformed: input.option(Decoder::block)?,
                directories: input.list(|input| Ok((input.bytes()?.into(), input.block()?)))?,
            })
        };
        part.source.load_one(part.root(), decode).await
    }

    /// `None` if no row has `route`.
    pub(super) async fn find(&self, part: &Segment, route: &[u8]) -> Result<Option<Arc<Entry>>> {
        let after = self.directories.partition_point(|(first, _)| **first <= *route);
        let Some((_, block)) = self.directories[..after].last() else { return Ok(None) };
        let directory = part.source.load_one(*block, Directory::decode).await?;
        let found = directory.0.binary_search_by(|entry| (*entry.route).cmp(route));
        Ok(found.ok().map(|nth| directory.0[nth].clone()))
    }
}

impl Directory {
    fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let page = |input: &mut Decoder| {
            let first = input.bytes()?;
            Ok(Page {
                first: first.into(),
                last: input.option(Decoder::bytes)?.unwrap_or(first).into(),
                values: input.number()?,
                rows: input.number()?,
                is_set: input.flag()?,
                block: input.block()?,
            })
        };
        let mut input = Decoder::new(bytes);
        let mut entries = Vec::new();
        while !input.is_done() {
            let route = input.bytes()?.into();
            let present = input.option(Decoder::block)?;
            entries.push(Arc::new(Entry { route, present, pages: input.list(page)? }));
        }
        Ok(Self(entries))
    }
}

/// A decoded list.
#[derive(Default)]
pub(super) struct List {
    tokens: Vec<u8>,
    rows: Vec<u32>,
    /// For each value, where its token and its rows end.
    ends: Vec<[u32; 2]>,
}

impl List {
    pub(super) async fn load(part: &Segment, pages: &[&Page]) -> Result<Vec<Arc<Self>>> {
        let blocks: Vec<_> = pages.iter().map(|page| page.block).collect();
        let span = part.span();
        part.source.load(&blocks, |_, bytes| Self::decode(bytes, &span)).await
    }

    fn decode(bytes: &[u8], span: &Range<u32>) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let mut list = Self::default();
        let mut token = Vec::new();
        while !input.is_done() {
            token.truncate(input.number()?);
            token.extend_from_slice(input.bytes()?);
            if token.len() > MOST_TOKEN_BYTES || list.ends.len() > LIST_BYTES {
                return Err(Malformed::new("a list of values is too long"));
            }
            let mut gaps = Decoder::new(input.bytes()?);
            let mut row = 0_u32;
            while !gaps.is_done() {
                row = row.saturating_add(gaps.number()?);
                if !span.contains(&row) {
                    return Err(Malformed::new("a row is outside its part"));
                }
                list.rows.push(row);
            }
            list.tokens.extend_from_slice(&token);
            list.ends.push([list.tokens.len() as u32, list.rows.len() as u32]);
        }
        list.tokens.shrink_to_fit();
        list.rows.shrink_to_fit();
        Ok(list)
    }

    /// How many values it has.
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    fn range(&self, nth: usize, of: usize) -> Range<usize> {
        let start = nth.checked_sub(1).map_or(0, |before| self.ends[before][of]);
        start as usize..self.ends[nth][of] as usize
    }

    pub(super) fn token(&self, nth: usize) -> Token<'_> {
        Token(&self.tokens[self.range(nth, 0)])
    }

    pub(super) fn rows_of(&self, nth: usize) -> &[u32] {
        &self.rows[self.range(nth, 1)]
    }

    /// Those of all its values, each of which has its own in order.
    pub(super) fn rows(&self) -> &[u32] {
        &self.rows
    }
}

/// The rows of each of the sets in `blocks`.
pub(super) async fn load_sets(part: &Segment, blocks: &[Block]) -> Result<Vec<Arc<Rows>>> {
    let rows = part.span().len();
    let decode = |_, bytes: &[u8]| {
        let mut bits = Vec::new();
        let frames = zstd::Decoder::with_buffer(bytes).map_err(Malformed::new)?;
        frames.take(rows.div_ceil(8) as u64).read_to_end(&mut bits).map_err(Malformed::new)?;
        if bits.len() < rows.div_ceil(8) {
            return Err(Malformed::new("a set of rows ends early"));
        }
        Ok(part.locate_bits(&BooleanBuffer::new(Buffer::from_vec(bits), 0, rows)))
    };
    part.source.load(blocks, decode).await
}

impl Stored for Root {
    fn memory_size(&self) -> usize {
        self.directories.iter().map(|entry| size_of_val(entry) + entry.0.len()).sum()
    }
}

impl Stored for Directory {
    fn memory_size(&self) -> usize {
        let of_page = |page: &Page| size_of::<Page>() + page.first.len() + page.last.len();
        let of_entry = |entry: &Arc<Entry>| {
            size_of::<Entry>() + entry.route.len() + entry.pages.iter().map(of_page).sum::<usize>()
        };
        self.0.iter().map(of_entry).sum()
    }
}

impl Stored for List {
    fn memory_size(&self) -> usize {
        self.tokens.len() + size_of_val(&self.rows[..]) + size_of_val(&self.ends[..])
    }
}
