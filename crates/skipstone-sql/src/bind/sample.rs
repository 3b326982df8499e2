//! TABLESAMPLE.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, lit};
use datafusion::sql::sqlparser::ast::{
    self, TableSample, TableSampleKind, TableSampleMethod, TableSampleModifier,
    TableSampleQuantity, TableSampleSeed, TableSampleUnit, ValueWithSpan,
};
use skipstone_exact::{Typed, cast};

use super::{Binder, Relation};
use crate::error::{refuse, refuse_any};
use crate::plan;

/// As many as a double tells apart.
const LOTS: u64 = 1 << 53;

impl Binder<'_> {
    /// Every method draws single rows, which is the fairest sample that any of them allows.
    pub(super) fn sample(
        &mut self,
        mut rows: Relation,
        sample: Option<&TableSampleKind>,
    ) -> Result<Relation> {
        let Some(
            TableSampleKind::BeforeTableAlias(sample) | TableSampleKind::AfterTableAlias(sample),
        ) = sample
        else {
            return Ok(rows);
        };
        let TableSample { modifier, name: method, quantity, seed, bucket, offset } = &**sample;
        refuse_any(&[
            ("SAMPLE in place of TABLESAMPLE", *modifier == TableSampleModifier::Sample),
            ("a sample with an OFFSET", offset.is_some()),
        ])?;
        let (Some(TableSampleQuantity { parenthesized: _, value, unit }), None) =
            (quantity, bucket)
        else {
            return refuse("a sample by BUCKET");
        };
        let unit = match (unit, method) {
            (Some(unit), _) => *unit,
            (None, Some(TableSampleMethod::Bernoulli)) => TableSampleUnit::Percent,
            (None, None) => TableSampleUnit::Rows,
            (
                None,
                Some(TableSampleMethod::System | TableSampleMethod::Row | TableSampleMethod::Block),
            ) => {
                return plan_err!("say whether the sample is of {value} PERCENT or {value} ROWS");
            }
        };
        let random = match seed {
            Some(TableSampleSeed { modifier: _, value }) => self.seeded_lot(&mut rows, value)?,
            None => self.call("random", Vec::new())?.expr,
        };
        let plan = match unit {
            TableSampleUnit::Percent => {
                let size = self.constant(value, &DataType::Float64, "the size of a sample")?;
                let ScalarValue::Float64(Some(percent @ 0.0..=100.0)) = size else {
                    return plan_err!("a sample is of 0 to 100 PERCENT, not {value}");
                };
                plan::filter(rows.plan, vec![random.lt(lit(percent / 100.0))])?
            }
            TableSampleUnit::Rows => {
                let count = self.row_count(value, "the size of a sample")?;
                let (plan, mut lots) = self.plans.extend(rows.plan, vec![random], "lot")?;
                let lot = Expr::from(lots.remove(0));
                plan::limit(plan::sort(plan, vec![lot.sort(true, false)]), 0, count)?
            }
        };
        Ok(Relation::new(plan, rows.columns))
    }

    /// A number from 0 to below 1 for each of `rows`, which is the same in whatever order they come.
    fn seeded_lot(&mut self, rows: &mut Relation, seed: &ValueWithSpan) -> Result<Expr> {
        let seed = self.constant(&ast::Expr::Value(seed.clone()), &DataType::Utf8, "a seed")?;
        let mut identity = vec![Typed::literal(seed)];
        if let Some(address) = rows.address.clone() {
            identity.push(address);
        } else {
            let values = identity.iter().cloned().chain(rows.visible().map(|it| it.value()));
            let hash = self.call("hash", values.collect())?;
            let (plan, mut columns) =
                self.plans.extend(rows.plan.clone(), vec![hash.expr], "hash")?;
            let hash = Expr::from(columns.remove(0));
            // Equal rows are drawn apart.
            let (plan, nth) = self.plans.number_rows(plan, vec![hash.clone()], Vec::new())?;
            rows.plan = plan;
            identity.extend([hash, nth].map(|expr| Typed { expr, data_type: DataType::UInt64 }));
        }
        let hash = self.call("hash", identity)?;
        let exact = Typed { expr: hash.expr % lit(LOTS), data_type: DataType::UInt64 };
        Ok(cast(exact, &DataType::Float64)?.expr / lit(LOTS as f64))
    }
}

pub(super) fn has_seed(sample: Option<&TableSampleKind>) -> bool {
    sample.is_some_and(|kind| {
        let (TableSampleKind::BeforeTableAlias(sample) | TableSampleKind::AfterTableAlias(sample)) =
            kind;
        sample.seed.is_some()
    })
}
