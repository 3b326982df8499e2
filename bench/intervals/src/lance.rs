//! The side of `lance-select`.

use lance_select::{
    NullableIndexExprResult, NullableRowAddrMask, NullableRowAddrSet, RowAddrTreeMap, RowSetOps,
};

use crate::case::Kind;
use crate::shape::Runs;
use crate::side::{Rows, Side};

impl Side for NullableIndexExprResult {
    type Template = RowAddrTreeMap;

    fn template(runs: &Runs) -> RowAddrTreeMap {
        let mut rows = RowAddrTreeMap::new();
        for run in runs {
            // Ranges make run containers, which suit long runs only.
            if run.len() < 64 {
                rows.extend(run.clone().map(u64::from));
            } else {
                rows.insert_range(u64::from(run.start)..u64::from(run.end));
            }
        }
        rows.optimize();
        rows
    }

    fn build(kind: Kind, inner: &RowAddrTreeMap, outer: &RowAddrTreeMap) -> Self {
        match kind {
            Kind::Exact => Self::exact(allow(outer)),
            Kind::AtMost => Self::at_most(allow(outer)),
            Kind::AtLeast => Self::at_least(allow(outer)),
            Kind::Refined => Self::new(allow(inner), allow(outer)),
        }
    }

    fn bounds(self) -> [Rows; 2] {
        [self.lower, self.upper].map(|mask| match mask {
            NullableRowAddrMask::AllowList(set) => Rows::Only(runs(&set)),
            NullableRowAddrMask::BlockList(set) => Rows::AllBut(runs(&set)),
        })
    }
}

fn allow(rows: &RowAddrTreeMap) -> NullableRowAddrMask {
    NullableRowAddrMask::AllowList(NullableRowAddrSet::new(rows.clone(), RowAddrTreeMap::new()))
}

fn runs(set: &NullableRowAddrSet) -> Runs {
    assert!(set.null_rows().is_empty(), "Lance made a NULL");
    let runs = set.selected_rows().iter_runs();
    runs.map(|(_, run)| *run.start()..*run.end() + 1).collect()
}
