//! A set of small numbers that also tells each member's place in it: a perfect hash.

use skipstone_machine::cpu::fast;

#[derive(Debug)]
pub(super) struct RankedBits {
    words: Vec<u64>,
    /// How many members there are before each word.
    ranks: Vec<u32>,
    pub(super) len: usize,
}

impl RankedBits {
    /// All `members`, and all numbers that will be asked about, are below `end`.
    pub(super) fn new(members: impl Iterator<Item = usize>, end: usize) -> Self {
        let mut words = vec![0_u64; end.div_ceil(64)];
        for member in members {
            words[member / 64] |= 1 << (member % 64);
        }
        let mut len = 0;
        let rank = |word: &u64| {
            let before = len;
            len += word.count_ones();
            before
        };
        let ranks = words.iter().map(rank).collect();
        Self { words, ranks, len: len as usize }
    }

    #[inline]
    pub(super) fn contains(&self, number: usize) -> bool {
        self.words[number / 64] >> (number % 64) & 1 == 1
    }

    /// [`Self::rank_or`] for each of `numbers`.
    pub(super) fn ranks_or(&self, numbers: &[usize], otherwise: u32) -> Vec<u32> {
        let mut ranks = vec![0; numbers.len()];
        fast(
            #[inline(always)]
            |_| {
                for (rank, &number) in ranks.iter_mut().zip(numbers) {
                    *rank = self.rank_or(number, otherwise);
                }
            },
        );
        ranks
    }

    /// How many members are below `number`, or `otherwise` if it is none itself.
    #[inline]
    pub(super) fn rank_or(&self, number: usize, otherwise: u32) -> u32 {
        let below = self.words[number / 64] & ((1 << (number % 64)) - 1);
        let rank = self.ranks[number / 64] + below.count_ones();
        std::hint::select_unpredictable(self.contains(number), rank, otherwise)
    }
}
