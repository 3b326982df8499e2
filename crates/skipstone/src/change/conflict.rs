//! INSERT with ON CONFLICT, which is a merge by the columns that it names.

use std::future::ready;

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{JoinType, LogicalPlan};
use futures::{TryFutureExt, TryStreamExt};
use skipstone_sql::ast::{ConflictTarget, DoUpdate, OnConflict, OnConflictAction, OnInsert};
use skipstone_sql::{Binder, parse_expression, quoted};
use skipstone_table::Operation;

use super::merge::{Source, guard};
use super::rows::selected;
use super::target::Target;
use super::{ChangePlan, Effect, unsupported};
use crate::error::to_datafusion;
use crate::planner::Planner;

/// What the statement calls the new rows.
const EXCLUDED: &str = "excluded";

/// The `new` rows have the table's columns.
pub(super) async fn plan(
    planner: &Planner,
    binder: &mut Binder<'_>,
    target: &Target,
    new: LogicalPlan,
    on: &OnInsert,
) -> Result<ChangePlan> {
    let OnInsert::OnConflict(OnConflict {
        conflict_target: Some(ConflictTarget::Columns(keys)),
        action,
    }) = on
    else {
        return unsupported("a conflict without the columns of its key, as in ON CONFLICT (id),");
    };
    let keys: Vec<_> = keys.iter().map(|key| target.place(key)).collect::<Result<_>>()?;
    let equality = |&place: &usize| {
        let column = quoted(target.table.schema().field(place).name());
        format!("{EXCLUDED}.{column} = {}.{column}", quoted(&target.name))
    };
    let on = parse_expression(&Vec::from_iter(keys.iter().map(equality)).join(" AND "))?;

    let mut source = Source::stored(planner, EXCLUDED.into(), new).await?;
    let rows = source.scan(binder)?;
    let values = rows.outputs();
    let keys = keys.iter().map(|&place| values[place].value.expr.clone()).collect();
    let [firsts, repeats] = binder.firsts_and_repeats(rows, keys)?;
    let repeats = planner.run(binder.finish(&repeats.limit(0, Some(1))?, Vec::new())?);
    let has_repeats = repeats.and_then(|rows| rows.try_any(|batch| ready(batch.num_rows() > 0)));
    if has_repeats.await.map_err(to_datafusion)? {
        if *action != OnConflictAction::DoNothing {
            return plan_err!("two of the new rows have the same key, so nothing was changed");
        }
        source = Source::stored(planner, EXCLUDED.into(), binder.finish(&firsts, values)?).await?;
    }

    let new = source.scan(binder)?;
    let mut change = ChangePlan::of(Operation::Merge, Vec::new());
    change.guard = Some(guard(planner, target, &source, &on));
    if let OnConflictAction::DoUpdate(DoUpdate { assignments, selection }) = action {
        let pairs =
            binder.join_on(new.clone().qualified(), target.rows.clone(), JoinType::Inner, &on)?;
        let pairs = selected(binder, pairs, selection.as_ref())?;
        let values = target.assignments(binder, assignments, &pairs)?;
        change.steps.push(target.step(binder, Effect::Update, &pairs, values)?);
    }
    let absent = binder.join_on(new, target.rows.clone(), JoinType::LeftAnti, &on)?;
    change.steps.push(target.step(binder, Effect::Insert, &absent, target.by_name(&absent)?)?);
    Ok(change)
}
