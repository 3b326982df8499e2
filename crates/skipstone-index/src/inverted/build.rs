//! Tokenises each row, and gathers the occurrences of each term.

use arrow::array::ArrayRef;
use skipstone_text::{Posting, Texts, Token, Vocabulary};

use super::InvertedIndex;
use super::bits::WINDOW_ROWS;
use super::dictionary::{BlockInfo, Contents, Root, encode_entry};
use super::postings::{DENSE_ROWS, NewPostings, Packer};
use crate::secondary::{Builder, Place};
use crate::storage::{BlockSpool, Decoder, Encoder, Malformed};
use crate::{Error, Result};

/// A page of the dictionary ends once it has so many bytes.
const PAGE_BYTES: usize = 8 << 10;

/// Up to so many bytes of postings stand in the page, which saves a read.
const INLINE_BYTES: usize = 48;

/// For each time that a row has the term: the step from the row before, which is 0 for the same row;
/// the length of a new row; and the position or the step from the one before, if those are kept.
#[derive(Default)]
struct Occurrences {
    bytes: Encoder,
    /// The last row, plus 1.
    next_row: u32,
    position: u32,
}

pub(super) struct InvertedBuilder {
    has_positions: bool,
    vocabulary: Vocabulary,
    /// For each term of the vocabulary.
    terms: Vec<Occurrences>,
    /// For each window, the number of terms in each row.
    lengths: Vec<Encoder>,
    root: Root,
    rows: u32,
    /// Of `terms` and `lengths`.
    bytes: usize,
}

impl InvertedBuilder {
    pub(super) fn new(index: &InvertedIndex) -> Self {
        Self {
            has_positions: index.has_positions,
            vocabulary: Vocabulary::new(&index.analyzer),
            terms: Vec::new(),
            lengths: Vec::new(),
            root: Root::default(),
            rows: 0,
            bytes: 0,
        }
    }

    fn push_row(&mut self, tokens: &[Token]) {
        let length = tokens.len() as u32;
        if self.rows.is_multiple_of(WINDOW_ROWS) {
            self.lengths.push(Encoder::default());
        }
        self.lengths[(self.rows / WINDOW_ROWS) as usize].number(length);
        self.rows += 1;
        self.bytes += 1;
        self.root.documents += u64::from(length > 0);
        self.root.tokens += u64::from(length);
        self.terms.resize_with(self.vocabulary.terms().len(), Occurrences::default);
        for token in tokens {
            let term = &mut self.terms[token.term as usize];
            let size = term.bytes.size();
            term.bytes.number(self.rows - term.next_row);
            if term.next_row < self.rows {
                term.bytes.number(length);
                term.next_row = self.rows;
                term.position = 0;
            }
            if self.has_positions {
                term.bytes.number(token.position - term.position);
                term.position = token.position;
            }
            self.bytes += term.bytes.size() - size;
        }
    }
}

impl Builder for InvertedBuilder {
    fn push(&mut self, _: Place, values: &ArrayRef) -> Result<()> {
        let texts = Texts::new(values)?;
        let mut tokens = Vec::new();
        for row in 0..texts.rows() {
            self.vocabulary.tokenize(texts.at(row), &mut tokens);
            self.push_row(&tokens);
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.vocabulary.memory() + size_of_val(&self.terms[..]) + self.bytes
    }

    fn finish(mut self: Box<Self>, out: &mut BlockSpool) -> Result<Vec<u8>> {
        let mut packer = Packer::new()?;
        for lengths in &self.lengths {
            let mut packed = Encoder::default();
            packer.pack(lengths.as_bytes(), &mut packed)?;
            self.root.lengths.push(out.push(packed.as_bytes())?);
        }
        let mut terms = Vec::from_iter(self.vocabulary.terms().iter().zip(self.terms));
        terms.sort_unstable_by_key(|(term, _)| *term);
        let mut pages = Vec::<(&str, Encoder)>::new();
        let mut before = "";
        for (term, occurrences) in terms {
            let mut writer = TermWriter::new(out, &mut packer, self.has_positions);
            writer.write(occurrences.bytes.as_bytes())?;
            let (rows, blocks) = writer.finish()?;
            if pages.last().is_none_or(|(_, page)| page.size() >= PAGE_BYTES) {
                pages.push((term, Encoder::default()));
                before = "";
            }
            let last = pages.len() - 1;
            encode_entry(&mut pages[last].1, before, term, rows, &blocks);
            before = term;
        }
        for (first, page) in pages {
            self.root.pages.push((first.as_bytes().into(), out.push(page.as_bytes())?));
        }
        Ok(self.root.encode())
    }
}

/// Cuts the rows of one term into blocks.
struct TermWriter<'a> {
    out: &'a mut BlockSpool,
    packer: &'a mut Packer,
    has_positions: bool,
    rows: u32,
    blocks: Vec<BlockInfo>,
    /// They are stored after all the postings, which a query without a phrase then reads at once.
    positions: Vec<Encoder>,
    /// The rows of earlier windows that have no block yet.
    waiting: NewPostings,
}

impl<'a> TermWriter<'a> {
    fn new(out: &'a mut BlockSpool, packer: &'a mut Packer, has_positions: bool) -> Self {
        let (blocks, positions, waiting) = Default::default();
        Self { out, packer, has_positions, rows: 0, blocks, positions, waiting }
    }

    /// Takes the bytes of [`Occurrences`].
    fn write(&mut self, occurrences: &[u8]) -> Result<()> {
        let mut input = Decoder::new(occurrences);
        let lost = |reason: Malformed| Error::Unsuited(reason.to_string());
        let mut window = NewPostings::default();
        let mut next_row = 0;
        while !input.is_done() {
            let step: u32 = input.number().map_err(lost)?;
            if step > 0 {
                next_row += step;
                let row = next_row - 1;
                if window.rows.last().is_some_and(|last| last / WINDOW_ROWS < row / WINDOW_ROWS) {
                    self.end_window(&mut window)?;
                }
                window.rows.push(row);
                window
                    .postings
                    .push(Posting { frequency: 0, length: input.number().map_err(lost)? });
            }
            let last = window.postings.len() - 1;
            window.postings[last].frequency += 1;
            if self.has_positions {
                window.positions.push(input.number().map_err(lost)?);
            }
        }
        self.end_window(&mut window)
    }

    fn end_window(&mut self, window: &mut NewPostings) -> Result<()> {
        if window.rows.len() >= DENSE_ROWS {
            self.end_block()?;
        }
        self.waiting.append(window);
        if self.waiting.rows.len() >= DENSE_ROWS {
            self.end_block()?;
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        let block = std::mem::take(&mut self.waiting);
        if block.rows.is_empty() {
            return Ok(());
        }
        let [first, last] = block.windows();
        let (bytes, impacts) = block.encode(self.packer)?;
        let postings = store(bytes, self.out)?;
        self.rows += block.rows.len() as u32;
        self.blocks.push(BlockInfo { windows: first..=last, impacts, postings, positions: None });
        if self.has_positions {
            self.positions.push(block.encode_positions(self.packer)?);
        }
        Ok(())
    }

    /// How many rows the term has, and its blocks.
    fn finish(mut self) -> Result<(u32, Vec<BlockInfo>)> {
        self.end_block()?;
        for (block, positions) in self.blocks.iter_mut().zip(self.positions) {
            block.positions = Some(store(positions, self.out)?);
        }
        if let [only] = &mut self.blocks[..] {
            only.impacts.clear();
        }
        Ok((self.rows, self.blocks))
    }
}

fn store(bytes: Encoder, out: &mut BlockSpool) -> Result<Contents> {
    if bytes.size() <= INLINE_BYTES {
        return Ok(Contents::Inline(bytes.finish()));
    }
    out.push(bytes.as_bytes()).map(Contents::Stored)
}
