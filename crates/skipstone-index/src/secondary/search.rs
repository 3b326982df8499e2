//! From a question to a kind's hits, and from those to an interval.

use async_trait::async_trait;
use futures::future::try_join_all;
use skipstone_mask::{
    FragmentId, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, Truth,
};

use super::{Conjunction, Index, Question, Rows, Segment, Term};
use crate::{Predicate, Result};

/// How much a search is to find out.
#[derive(Debug, Clone, Copy)]
pub struct Lookup {
    /// If not, the answer may give FALSE in place of NULL.
    pub needs_nulls: bool,
    /// The search must cost less than checking this many rows.
    pub worth: u64,
}

/// One index's way to answer one question.
#[async_trait]
pub trait Search: Send + Sync {
    /// The answer in one part of a segment, unless that is not worth its cost.
    async fn run(&self, part: &Segment, lookup: Lookup) -> Result<Option<Hits>>;
}

/// A kind's answer. Every value that it does not list is FALSE.
#[derive(Debug)]
pub struct Hits {
    /// Where a value is TRUE.
    pub certain: Rows,
    /// Where a value gives NULL, whatever `certain` says.
    pub null_rows: Rows,
    /// Where a value is TRUE or FALSE.
    pub possible: Rows,
    /// Where a value may give anything, whatever the others say.
    pub unknown: Rows,
    /// What NULL gives.
    pub on_null: Truth,
}

impl Hits {
    pub(crate) fn exactly(certain: Rows) -> Self {
        let [null_rows, possible, unknown] = Default::default();
        Self { certain, null_rows, possible, unknown, on_null: Truth::Null }
    }

    pub(crate) fn at_most(possible: Rows) -> Self {
        Self { possible, ..Self::exactly(Rows::default()) }
    }

    fn join(self, more: Self) -> Self {
        Self {
            certain: self.certain + &more.certain,
            null_rows: self.null_rows + &more.null_rows,
            possible: self.possible + &more.possible,
            unknown: self.unknown + &more.unknown,
            on_null: self.on_null,
        }
    }
}

/// Every segment knows its NULL rows.
struct IsNull;

#[async_trait]
impl Search for IsNull {
    async fn run(&self, _: &Segment, _: Lookup) -> Result<Option<Hits>> {
        Ok(Some(Hits { on_null: Truth::True, ..Hits::exactly(Rows::default()) }))
    }
}

/// How an index answers something: directly, or else by the NOT of it, whose rows may be few.
pub struct Plan {
    direct: Option<Box<dyn Search>>,
    negated: Option<Box<dyn Search>>,
}

impl Plan {
    /// `None` if `index` cannot answer.
    pub fn new(index: &dyn Index, question: &Question) -> Option<Self> {
        let mut direct = index.search(question);
        let mut negated = question.negated().and_then(|negated| index.search(&negated));
        match (&direct, &question.term, &question.predicate) {
            (None, Term::Key, Predicate::IsNull) => direct = Some(Box::new(IsNull)),
            (None, Term::Key, Predicate::IsNotNull) => negated = Some(Box::new(IsNull)),
            _ => {}
        }
        (direct.is_some() || negated.is_some()).then_some(Self { direct, negated })
    }

    /// As [`Self::new`], for tests of several keys.
    pub fn together(index: &dyn Index, tests: &Conjunction) -> Option<Self> {
        Some(Self { direct: Some(index.search_together(tests)?), negated: None })
    }

    /// Whether `index` is made for the question, or for the NOT of a call.
    pub fn serves(index: &dyn Index, question: &Question) -> bool {
        let negated = question.negated().filter(|negated| negated.condition().is_some());
        index.serves(question) || negated.is_some_and(|negated| index.serves(&negated))
    }

    /// Bounds the answer on the fragments that `ids` name, by position, and gives FALSE on all
    /// others. Gives `None` if the search is not worth its cost.
    pub async fn run(
        &self,
        segment: &Segment,
        ids: &[Option<FragmentId>],
        lookup: Lookup,
    ) -> Result<Option<NullableIndexExprResult>> {
        if let Some(search) = &self.direct
            && let Some(found) = interval(&**search, segment, ids, lookup).await?
        {
            return Ok(Some(found));
        }
        let Some(search) = &self.negated else { return Ok(None) };
        let found = interval(&**search, segment, ids, Lookup { needs_nulls: true, ..lookup });
        let whole = segment.locate(std::iter::once(0..segment.size().1)).addresses(ids);
        let whole = NullableIndexExprResult::exact(RowAddrMask::allow(whole).into());
        Ok(found.await?.map(|found| !found & whole))
    }
}

/// What `search` finds in all parts, if it answers for each.
async fn interval(
    search: &dyn Search,
    segment: &Segment,
    ids: &[Option<FragmentId>],
    lookup: Lookup,
) -> Result<Option<NullableIndexExprResult>> {
    let worth = lookup.worth.div_ceil(segment.parts().len() as u64);
    let in_part = |part| async move { search.run(&part, Lookup { worth, ..lookup }).await };
    let parts: Option<Vec<_>> =
        try_join_all(segment.parts().map(in_part)).await?.into_iter().collect();
    let Some(mut hits) = parts.and_then(|parts| parts.into_iter().reduce(Hits::join)) else {
        return Ok(None);
    };
    match hits.on_null {
        Truth::True => hits.certain = hits.certain + &segment.nulls().await?,
        Truth::Null if lookup.needs_nulls => {
            hits.null_rows = hits.null_rows + &segment.nulls().await?
        }
        _ => {}
    }
    let mask = |rows: Rows| RowAddrMask::allow(rows.addresses(ids));
    let unknown = mask(hits.unknown + &segment.failures().await?);
    let possible = mask(hits.possible);
    let certain = mask(hits.certain);
    let null_rows = mask(hits.null_rows);
    if unknown.is_nothing() && possible.is_nothing() {
        let exact = NullableRowAddrMask::new(certain, null_rows);
        return Ok(Some(NullableIndexExprResult::exact(exact)));
    }
    let null_rows = &null_rows & !&unknown;
    let lower = NullableRowAddrMask::new(&certain & !&unknown, null_rows.clone());
    let upper = NullableRowAddrMask::new(certain | possible | unknown, null_rows);
    Ok(Some(NullableIndexExprResult::new(lower, upper)?))
}
