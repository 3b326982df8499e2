//! TABLESAMPLE.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::lit;
use datafusion::sql::sqlparser::ast::{
    TableSample, TableSampleKind, TableSampleMethod, TableSampleModifier, TableSampleQuantity,
    TableSampleUnit,
};

use super::{Binder, Relation};
use crate::error::{refuse, refuse_any};
use crate::plan;

impl Binder<'_> {
    /// Every method draws single rows, which is the fairest sample that any of them allows.
    pub(super) fn sample(
        &mut self,
        rows: Relation,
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
            ("a sample with a seed", seed.is_some()),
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
        let random = self.call("random", Vec::new())?.expr;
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
                let lot = datafusion::logical_expr::Expr::from(lots.remove(0));
                plan::limit(plan::sort(plan, vec![lot.sort(true, false)]), 0, count)?
            }
        };
        Ok(Relation::new(plan, rows.columns))
    }
}
