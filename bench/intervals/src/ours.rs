//! Skipstone's side.

use std::ops::Range;

use skipstone_mask::{
    FragmentId, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, RowAddrSet, RowSet,
    RowSetBuilder,
};

use crate::case::Kind;
use crate::shape::{ROWS, Runs};
use crate::side::{Rows, Side};

/// A row that only templates hold. Taking it out forces a real copy, where a clone would share
/// the rows and so never free them or change them in place.
const SPARE: Range<u32> = 2 * ROWS..2 * ROWS + 1;

impl Side for NullableIndexExprResult {
    type Template = RowSet;

    fn template(runs: &Runs) -> RowSet {
        let mut builder = RowSetBuilder::default();
        runs.iter().for_each(|run| builder.push_run(run.clone()));
        builder.push_run(SPARE);
        builder.finish()
    }

    fn build(kind: Kind, inner: &RowSet, outer: &RowSet) -> Self {
        match kind {
            Kind::Exact => Self::exact(allow(outer)),
            Kind::AtMost => Self::at_most(allow(outer)),
            Kind::AtLeast => Self::at_least(allow(outer)),
            Kind::Refined => Self::new(allow(inner), allow(outer)).expect("nested operands"),
        }
    }

    fn bounds(self) -> [Rows; 2] {
        let runs = |set: &RowAddrSet| set.iter().flat_map(|(_, rows)| rows.runs()).collect();
        [self.lower(), self.upper()].map(|mask| {
            assert!(mask.null_rows().is_nothing(), "Skipstone made a NULL");
            let mask = mask.true_rows();
            match mask.allow_list() {
                Some(set) => Rows::Only(runs(set)),
                None => Rows::AllBut(runs(mask.block_list().expect("a block list"))),
            }
        })
    }
}

fn allow(template: &RowSet) -> NullableRowAddrMask {
    let rows = template - &RowSet::from(SPARE);
    RowAddrMask::allow([(FragmentId(0), rows)].into_iter().collect()).into()
}
