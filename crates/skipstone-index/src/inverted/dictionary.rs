//! The root of a part, and the pages that say where each term's rows are.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use skipstone_text::Posting;

use super::bits::window_count;
use super::postings::{Positions, Postings, decode_posting, encode_posting};
use crate::Result;
use crate::secondary::Segment;
use crate::storage::{Block, Decoder, Encoder, Malformed, Stored};

type Decoded<T> = std::result::Result<T, Malformed>;

#[derive(Default)]
pub(super) struct Root {
    /// How many rows have any term, and how many terms they have together.
    pub(super) documents: u64,
    pub(super) tokens: u64,
    /// For each window, the number of terms in each row.
    pub(super) lengths: Vec<Block>,
    /// Each with its first term.
    pub(super) pages: Vec<(Box<[u8]>, Block)>,
}

impl Root {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.documents);
        out.number(self.tokens);
        out.list(&self.lengths, |out, &block| out.block(block));
        out.list(&self.pages, |out, (first, block)| {
            out.bytes(first);
            out.block(*block);
        });
        out.finish()
    }

    fn decode(bytes: &[u8]) -> Decoded<Self> {
        let mut input = Decoder::new(bytes);
        Ok(Self {
            documents: input.number()?,
            tokens: input.number()?,
            lengths: input.list(Decoder::block)?,
            pages: input.list(|input| Ok((input.bytes()?.into(), input.block()?)))?,
        })
    }

    pub(super) async fn load(part: &Segment) -> Result<Arc<Self>> {
        let root = part.source.load_one(part.root(), Self::decode).await?;
        if root.lengths.len() != window_count(part) as usize {
            return Err(part.source.damaged("its windows are not those of its rows"));
        }
        Ok(root)
    }

    /// The only page that may have `term`.
    fn page_of(&self, term: &str) -> usize {
        self.pages.partition_point(|(first, _)| **first <= *term.as_bytes()).saturating_sub(1)
    }

    /// The pages that may have terms which start with `prefix`.
    fn pages_of(&self, prefix: &str) -> Range<usize> {
        let prefix = prefix.as_bytes();
        let end = self.pages.partition_point(|(it, _)| **it < *prefix || it.starts_with(prefix));
        let start = self.pages.partition_point(|(it, _)| **it <= *prefix).saturating_sub(1);
        start..end
    }

    /// Reads together the pages that may have `terms`, or terms with `prefixes`.
    pub(super) async fn dictionary(
        self: Arc<Self>,
        part: &Segment,
        terms: &[String],
        prefixes: &[&str],
    ) -> Result<Dictionary> {
        let mut numbers = Vec::from_iter(terms.iter().map(|term| self.page_of(term)));
        numbers.extend(prefixes.iter().flat_map(|prefix| self.pages_of(prefix)));
        numbers.retain(|&number| number < self.pages.len());
        numbers.sort_unstable();
        numbers.dedup();
        let blocks = Vec::from_iter(numbers.iter().map(|&number| self.pages[number].1));
        let pages = part.source.load(&blocks, |_, bytes| Page::decode(bytes)).await?;
        Ok(Dictionary { root: self, numbers, pages })
    }
}

impl Stored for Root {
    fn memory_size(&self) -> usize {
        let terms: usize = self.pages.iter().map(|(first, _)| first.len()).sum();
        terms + size_of_val(&self.pages[..]) + size_of_val(&self.lengths[..])
    }
}

/// The pages that one query needs.
pub(super) struct Dictionary {
    root: Arc<Root>,
    numbers: Vec<usize>,
    pages: Vec<Arc<Page>>,
}

impl Dictionary {
    fn page(&self, number: usize) -> Option<&Page> {
        Some(&self.pages[self.numbers.binary_search(&number).ok()?])
    }

    pub(super) fn get(&self, term: &str) -> Option<&Entry> {
        let entries = &self.page(self.root.page_of(term))?.0;
        Some(&entries[entries.binary_search_by(|entry| (*entry.term).cmp(term)).ok()?])
    }

    pub(super) fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &Entry> {
        let pages = self.root.pages_of(prefix).filter_map(|number| self.page(number));
        pages.flat_map(|page| &page.0).filter(move |entry| entry.term.starts_with(prefix))
    }
}

struct Page(Vec<Entry>);

pub(super) struct Entry {
    pub(super) term: Box<str>,
    /// How many rows have it.
    pub(super) rows: u32,
    /// The list of its blocks, which is decoded only if the term is wanted.
    blocks: Box<[u8]>,
}

/// Adds an entry to `page`, where it follows the term `before`.
pub(super) fn encode_entry(
    page: &mut Encoder,
    before: &str,
    term: &str,
    rows: u32,
    blocks: &[BlockInfo],
) {
    let shared = before.bytes().zip(term.bytes()).take_while(|(a, b)| a == b).count();
    page.number(shared as u64);
    page.bytes(&term.as_bytes()[shared..]);
    page.number(rows);
    let mut list = Encoder::default();
    list.list(blocks, |out, block| block.encode(out));
    page.bytes(list.as_bytes());
}

impl Page {
    fn decode(bytes: &[u8]) -> Decoded<Self> {
        let mut input = Decoder::new(bytes);
        let mut entries = Vec::new();
        let mut term = Vec::new();
        while !input.is_done() {
            term.truncate(input.number()?);
            term.extend_from_slice(input.bytes()?);
            let term = str::from_utf8(&term).map_err(Malformed::new)?.into();
            entries.push(Entry { term, rows: input.number()?, blocks: input.bytes()?.into() });
        }
        Ok(Self(entries))
    }
}

impl Stored for Page {
    fn memory_size(&self) -> usize {
        self.0.iter().map(|it| 2 * size_of::<Entry>() + it.term.len() + it.blocks.len()).sum()
    }
}

impl Entry {
    /// Ascending by window.
    pub(super) fn blocks(&self, part: &Segment) -> Result<Vec<BlockInfo>> {
        let windows = window_count(part);
        let blocks = Decoder::new(&self.blocks).list(|input| BlockInfo::decode(input, windows));
        blocks.map_err(|reason| part.source.damaged(reason))
    }
}

/// What a page knows of a block of postings.
pub(super) struct BlockInfo {
    pub(super) windows: RangeInclusive<u32>,
    /// One of these has the block's best score. A term's only block lists none, and is just read.
    pub(super) impacts: Vec<Posting>,
    pub(super) postings: Contents,
    pub(super) positions: Option<Contents>,
}

/// A few bytes stand in the page itself.
pub(super) enum Contents {
    Inline(Vec<u8>),
    Stored(Block),
}

impl BlockInfo {
    fn encode(&self, out: &mut Encoder) {
        out.number(*self.windows.start());
        out.number(self.windows.end() - self.windows.start());
        out.list(&self.impacts, encode_posting);
        self.postings.encode(out);
        out.option(self.positions.as_ref(), |out, positions| positions.encode(out));
    }

    fn decode(input: &mut Decoder, windows: u32) -> Decoded<Self> {
        let first: u32 = input.number()?;
        let last = first.saturating_add(input.number()?);
        if last >= windows {
            return Err(Malformed::new("a window is past the end"));
        }
        Ok(Self {
            windows: first..=last,
            impacts: input.list(decode_posting)?,
            postings: Contents::decode(input)?,
            positions: input.option(Contents::decode)?,
        })
    }
}

impl Contents {
    fn encode(&self, out: &mut Encoder) {
        out.number(matches!(self, Self::Stored(_)));
        match self {
            Self::Inline(bytes) => out.bytes(bytes),
            Self::Stored(block) => out.block(*block),
        }
    }

    fn decode(input: &mut Decoder) -> Decoded<Self> {
        Ok(if input.flag()? {
            Self::Stored(input.block()?)
        } else {
            Self::Inline(input.bytes()?.into())
        })
    }
}

/// Reads `all` together. `decode` is given the place of each among them.
async fn load<T: Stored>(
    part: &Segment,
    all: &[&Contents],
    decode: impl Fn(usize, &[u8]) -> Decoded<T> + Send + Sync,
) -> Result<Vec<Arc<T>>> {
    let stored = all.iter().enumerate().filter_map(|(place, contents)| match contents {
        Contents::Stored(block) => Some((place, *block)),
        Contents::Inline(_) => None,
    });
    let (places, blocks): (Vec<_>, Vec<_>) = stored.unzip();
    let mut read =
        part.source.load(&blocks, |nth, bytes| decode(places[nth], bytes)).await?.into_iter();
    let one = |(place, contents): (usize, &&Contents)| match contents {
        Contents::Inline(bytes) => decode(place, bytes).map(Arc::new),
        Contents::Stored(_) => read.next().ok_or_else(|| Malformed::new("a read came back short")),
    };
    all.iter().enumerate().map(one).collect::<Decoded<_>>().map_err(|it| part.source.damaged(it))
}

pub(super) async fn load_postings(
    part: &Segment,
    blocks: &[&BlockInfo],
) -> Result<Vec<Arc<Postings>>> {
    let rows = part.span().len() as u32;
    let contents = Vec::from_iter(blocks.iter().map(|block| &block.postings));
    load(part, &contents, |_, bytes| Postings::decode(bytes, rows)).await
}

/// Each comes with the postings that it belongs to.
pub(super) async fn load_positions(
    part: &Segment,
    blocks: &[(&Contents, &Postings)],
) -> Result<Vec<Arc<Positions>>> {
    let contents = Vec::from_iter(blocks.iter().map(|(positions, _)| *positions));
    load(part, &contents, |nth, bytes| Positions::decode(bytes, blocks[nth].1)).await
}
