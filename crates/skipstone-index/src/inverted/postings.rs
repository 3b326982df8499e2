//! One block of a term's rows, and the positions that go with it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::Read;
use std::ops::Range;

use hashbrown::HashMap;
use skipstone_text::Posting;

use super::bits::{Bits, WINDOW_ROWS, WINDOW_WORDS};
use crate::storage::{Decoder, Encoder, Malformed, Stored};

/// A window with so many of a term's rows has a block of its own, with a bitmap. Other windows share
/// one until that has as many.
pub(super) const DENSE_ROWS: usize = 2048;

/// Fewer bytes than this are not worth compressing.
const LEAST_COMPRESSED: usize = 128;

/// The most bytes that a stored 32-bit number takes.
pub(super) const NUMBER_BYTES: u64 = 5;

type Decoded<T> = Result<T, Malformed>;

/// Compresses runs of numbers.
pub(super) struct Packer(zstd::bulk::Compressor<'static>);

impl Packer {
    pub(super) fn new() -> std::io::Result<Self> {
        zstd::bulk::Compressor::new(1).map(Self)
    }

    pub(super) fn pack(&mut self, bytes: &[u8], out: &mut Encoder) -> std::io::Result<()> {
        let frame =
            (bytes.len() >= LEAST_COMPRESSED).then(|| self.0.compress(bytes)).transpose()?;
        let frame = frame.filter(|frame| frame.len() < bytes.len() / 8 * 7);
        out.number(frame.is_some());
        out.bytes(frame.as_deref().unwrap_or(bytes));
        Ok(())
    }
}

/// What [`Packer::pack`] wrote, up to `most` bytes of it.
pub(super) fn unpack<'a>(input: &mut Decoder<'a>, most: u64) -> Decoded<Cow<'a, [u8]>> {
    if !input.flag()? {
        return input.bytes().map(Cow::Borrowed);
    }
    let frame = zstd::stream::read::Decoder::with_buffer(input.bytes()?).map_err(Malformed::new)?;
    let mut bytes = Vec::new();
    frame.take(most).read_to_end(&mut bytes).map_err(Malformed::new)?;
    Ok(bytes.into())
}

pub(super) fn encode_posting(out: &mut Encoder, posting: &Posting) {
    out.number(posting.frequency);
    out.number(posting.length);
}

pub(super) fn decode_posting(input: &mut Decoder) -> Decoded<Posting> {
    let posting = Posting { frequency: input.number()?, length: input.number()? };
    if posting.frequency == 0 {
        return Err(Malformed::new("a row has a term no times"));
    }
    Ok(posting)
}

/// A block that is being gathered. Rows count from the start of the part.
#[derive(Default)]
pub(super) struct NewPostings {
    pub(super) rows: Vec<u32>,
    pub(super) postings: Vec<Posting>,
    /// For each row, its first position and then the steps to its others.
    pub(super) positions: Vec<u32>,
}

impl NewPostings {
    pub(super) fn append(&mut self, other: &mut Self) {
        self.rows.append(&mut other.rows);
        self.postings.append(&mut other.postings);
        self.positions.append(&mut other.positions);
    }

    /// The first and the last that it has rows in.
    pub(super) fn windows(&self) -> [u32; 2] {
        [self.rows[0], self.rows[self.rows.len() - 1]].map(|row| row / WINDOW_ROWS)
    }

    /// Its bytes, and the postings among which the best score is, whatever the statistics.
    pub(super) fn encode(&self, packer: &mut Packer) -> std::io::Result<(Encoder, Vec<Posting>)> {
        let mut codes: HashMap<_, _> = self.postings.iter().map(|&it| (it, 0_u32)).collect();
        let mut palette = Vec::from_iter(codes.keys().copied());
        palette.sort_unstable_by_key(|it| (Reverse(it.frequency), it.length));
        codes.extend(palette.iter().copied().zip(0..));

        let mut out = Encoder::default();
        out.number(self.rows.len() as u64);
        out.list(&palette, encode_posting);
        let [first, last] = self.windows();
        let dense_window = Some(first).filter(|_| first == last && self.rows.len() >= DENSE_ROWS);
        out.option(dense_window, Encoder::number);
        if dense_window.is_some() {
            let bits = Bits::from_iter(self.rows.iter().map(|&row| row as u16));
            packer.pack(&bits.to_bytes(), &mut out)?;
        } else {
            let mut gaps = Encoder::default();
            let mut next = 0;
            for &row in &self.rows {
                gaps.number(row - next);
                next = row + 1;
            }
            packer.pack(gaps.as_bytes(), &mut out)?;
        }
        if palette.len() > 1 {
            let mut numbers = Encoder::default();
            self.postings.iter().for_each(|posting| numbers.number(codes[posting]));
            packer.pack(numbers.as_bytes(), &mut out)?;
        }
        // One that is no shorter than a more frequent one never scores more.
        palette.dedup_by(|later, kept| later.length >= kept.length);
        Ok((out, palette))
    }

    pub(super) fn encode_positions(&self, packer: &mut Packer) -> std::io::Result<Encoder> {
        let mut numbers = Encoder::default();
        self.positions.iter().for_each(|&step| numbers.number(step));
        let mut out = Encoder::default();
        packer.pack(numbers.as_bytes(), &mut out)?;
        Ok(out)
    }
}

/// A row's *ordinal* is its place in the block.
pub(super) struct Postings {
    pub(super) rows: PostingRows,
    /// By ordinal, the place of the row's posting in `palette`.
    pub(super) codes: Vec<u16>,
    /// The most frequent come first, so that a low code tends to a high score.
    pub(super) palette: Vec<Posting>,
    /// How many rows have each of those.
    pub(super) counts: Vec<u32>,
}

pub(super) enum PostingRows {
    Sparse(Vec<u32>),
    Dense {
        window: u32,
        bits: Bits,
        /// How many rows come before each word of `bits`.
        ranks: Vec<u16>,
    },
}

impl Postings {
    /// The part has `part_rows` rows.
    pub(super) fn decode(bytes: &[u8], part_rows: u32) -> Decoded<Self> {
        let mut input = Decoder::new(bytes);
        let count: u32 = input.number()?;
        let palette = input.list(decode_posting)?;
        if count > WINDOW_ROWS || !(1..=count as usize).contains(&palette.len()) {
            return Err(Malformed::new("a block has a wrong number of rows"));
        }
        let rows = match input.option(Decoder::number)? {
            Some(window) => decode_dense(&mut input, window, count, part_rows)?,
            None => decode_sparse(&mut input, count, part_rows)?,
        };
        let mut codes = vec![0; count as usize];
        if palette.len() > 1 {
            let numbers = unpack(&mut input, NUMBER_BYTES * u64::from(count))?;
            let mut numbers = Decoder::new(&numbers);
            for code in &mut codes {
                *code = numbers.number()?;
            }
        }
        let mut counts = vec![0; palette.len()];
        for &code in &codes {
            *counts
                .get_mut(usize::from(code))
                .ok_or_else(|| Malformed::new("a code is wrong"))? += 1;
        }
        Ok(Self { rows, codes, palette, counts })
    }

    /// The ordinals of its rows in `window`.
    pub(super) fn ordinals_in(&self, window: u32) -> Range<usize> {
        match &self.rows {
            PostingRows::Sparse(rows) => {
                let before = |window| rows.partition_point(|row| row / WINDOW_ROWS < window);
                before(window)..before(window + 1)
            }
            PostingRows::Dense { window: own, .. } if *own == window => 0..self.codes.len(),
            PostingRows::Dense { .. } => 0..0,
        }
    }

    /// Its rows in `window`.
    pub(super) fn bits_in(&self, window: u32) -> Option<Bits> {
        let ordinals = Some(self.ordinals_in(window)).filter(|it| !it.is_empty())?;
        Some(match &self.rows {
            PostingRows::Sparse(rows) => rows[ordinals].iter().map(|&row| row as u16).collect(),
            PostingRows::Dense { bits, .. } => bits.clone(),
        })
    }
}

fn decode_dense(
    input: &mut Decoder,
    window: u32,
    count: u32,
    part_rows: u32,
) -> Decoded<PostingRows> {
    let bits = Bits::from_bytes(&unpack(input, 8 * WINDOW_WORDS as u64)?);
    let rows_left = part_rows.saturating_sub(window.saturating_mul(WINDOW_ROWS));
    if bits.len() != count || bits.iter_from(rows_left).next().is_some() {
        return Err(Malformed::new("a bitmap has the wrong rows"));
    }
    let mut ranks = vec![0; WINDOW_WORDS];
    for nth in 1..WINDOW_WORDS {
        ranks[nth] = ranks[nth - 1] + bits.0[nth - 1].count_ones() as u16;
    }
    Ok(PostingRows::Dense { window, bits, ranks })
}

fn decode_sparse(input: &mut Decoder, count: u32, part_rows: u32) -> Decoded<PostingRows> {
    let gaps = unpack(input, NUMBER_BYTES * u64::from(count))?;
    let mut gaps = Decoder::new(&gaps);
    let mut rows = Vec::with_capacity(count as usize);
    let mut next = 0_u32;
    for _ in 0..count {
        let row = next.saturating_add(gaps.number()?);
        if row >= part_rows {
            return Err(Malformed::new("a row is past the end"));
        }
        rows.push(row);
        next = row + 1;
    }
    Ok(PostingRows::Sparse(rows))
}

impl Stored for Postings {
    fn memory_size(&self) -> usize {
        let rows = match &self.rows {
            PostingRows::Sparse(rows) => size_of_val(&rows[..]),
            PostingRows::Dense { bits, ranks, .. } => {
                size_of_val(&bits.0[..]) + size_of_val(&ranks[..])
            }
        };
        rows + size_of_val(&self.codes[..]) + 3 * size_of_val(&self.counts[..])
    }
}

/// Where in its text each row of a block has the term.
pub(super) struct Positions {
    /// By ordinal, where its own start in `all`. It is empty if each row has one.
    starts: Vec<u32>,
    all: Vec<u32>,
}

impl Positions {
    pub(super) fn decode(bytes: &[u8], postings: &Postings) -> Decoded<Self> {
        let frequency = |&code: &u16| postings.palette[usize::from(code)].frequency;
        let count: u64 = postings.codes.iter().map(frequency).map(u64::from).sum();
        let steps = unpack(&mut Decoder::new(bytes), NUMBER_BYTES * count)?;
        if count > steps.len() as u64 || count > u64::from(u32::MAX) {
            return Err(Malformed::new("positions are missing"));
        }
        let mut steps = Decoder::new(&steps);
        let mut starts = Vec::new();
        let mut all = Vec::with_capacity(count as usize);
        let has_repeats = count > postings.codes.len() as u64;
        for frequency in postings.codes.iter().map(frequency) {
            starts.extend(has_repeats.then_some(all.len() as u32));
            let mut position = 0_u32;
            for _ in 0..frequency {
                position = position.saturating_add(steps.number()?);
                all.push(position);
            }
        }
        starts.extend(has_repeats.then_some(all.len() as u32));
        starts.shrink_to_fit();
        Ok(Self { starts, all })
    }

    #[inline]
    pub(super) fn of(&self, ordinal: usize) -> &[u32] {
        let own = match self.starts.get(ordinal..ordinal + 2) {
            Some(ends) => ends[0] as usize..ends[1] as usize,
            None => ordinal..ordinal + 1,
        };
        self.all.get(own).unwrap_or_default()
    }
}

impl Stored for Positions {
    fn memory_size(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.all[..])
    }
}
