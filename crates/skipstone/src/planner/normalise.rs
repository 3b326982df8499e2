//! Runs on a bound plan those of DataFusion's logical rules that its nodes need, and no others.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue};
use datafusion::execution::SessionState;
use datafusion::logical_expr::Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Volatility};
use datafusion::optimizer::analyzer::AnalyzerRule;
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::optimizer::{Optimizer, OptimizerContext};

use super::search::{break_ties, search_call, trace_searches};
use super::shared_filters::filter_shared;

const SIMPLIFY: &str = "simplify_expressions";

/// Some rules take time by the square of a node's columns. Beyond so many, they cost more than they
/// are likely to save.
const MOST_COLUMNS: usize = 512;

/// What a plan has, its subqueries included.
#[derive(Debug, Default)]
pub(super) struct Features {
    filter: bool,
    /// Whether a filter does more than compare columns with values.
    complex_filter: bool,
    join: bool,
    several_joins: bool,
    union: bool,
    limit: bool,
    shared: bool,
    distinct_call: bool,
    grouping_call: bool,
    search_call: bool,
    /// Whether a function depends on when the statement starts.
    pub(super) clock: bool,
    /// How many operators and calls there are outside filters.
    computed: usize,
    columns: usize,
}

/// Whether `condition` is as simple as it can be.
fn is_simple(condition: &Expr) -> bool {
    let compares = |part: &&Expr| match part {
        Expr::BinaryExpr(BinaryExpr { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right }) => {
            let is_plain =
                |value: &ScalarValue| !value.is_null() && !matches!(value, ScalarValue::Boolean(_));
            left.try_as_col().is_some() && right.as_literal().is_some_and(is_plain)
        }
        _ => false,
    };
    split_conjunction(condition).iter().all(compares)
}

impl Features {
    pub(super) fn of(plan: &LogicalPlan) -> Result<Self> {
        let mut found = Self::default();
        plan.apply_with_subqueries(|node| {
            let is_filter = matches!(node, LogicalPlan::Filter(_));
            found.filter |= is_filter;
            found.complex_filter |=
                matches!(node, LogicalPlan::Filter(filter) if !is_simple(&filter.predicate));
            let is_join = matches!(node, LogicalPlan::Join(_) | LogicalPlan::AsOfJoin(_));
            found.several_joins |= found.join && is_join;
            found.join |= is_join;
            found.union |= matches!(node, LogicalPlan::Union(_));
            found.limit |= matches!(node, LogicalPlan::Limit(_));
            found.shared |= matches!(node, LogicalPlan::MaterializedCte(_));
            found.columns = found.columns.max(node.schema().fields().len());
            node.apply_expressions(|expr| {
                expr.apply(|part| {
                    found.note(part, is_filter);
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        Ok(found)
    }

    fn note(&mut self, part: &Expr, is_in_filter: bool) {
        match part {
            Expr::Column(_) | Expr::Literal(..) => return,
            // A filter that is pushed down gets the value in place of the column.
            Expr::Alias(alias) => {
                return self.complex_filter |=
                    self.filter && matches!(*alias.expr, Expr::Literal(..));
            }
            Expr::AggregateFunction(call) => {
                self.distinct_call |= call.params.distinct;
                self.grouping_call |= call.func.name() == "grouping";
                if call.params.order_by.is_empty() && !call.params.distinct {
                    return;
                }
            }
            Expr::ScalarFunction(call) => {
                self.clock |= call.func.signature().volatility == Volatility::Stable;
                self.search_call |= search_call(part).is_some();
            }
            _ => {}
        }
        self.computed += usize::from(!is_in_filter);
    }

    /// Lowering drops unused columns and moves limits down, so the rules for those are never needed.
    fn needs(&self, rule: &str) -> bool {
        let is_narrow = self.columns <= MOST_COLUMNS;
        match rule {
            SIMPLIFY | "eliminate_filter" => {
                self.complex_filter || self.join || self.computed > 0 || self.grouping_call
            }
            "push_down_filter" => self.filter || self.join,
            "extract_equijoin_predicate" | "eliminate_outer_join" => self.join,
            "eliminate_join" => self.join && is_narrow,
            "eliminate_cross_join" => self.join && (is_narrow || self.several_joins),
            "optimize_unions" => self.union,
            "propagate_empty_relation" => self.join || self.union,
            "push_down_limit" => self.limit && (self.join || self.union),
            "eliminate_aggregate_distinct" | "single_distinct_aggregation_to_group_by" => {
                self.distinct_call
            }
            "common_sub_expression_eliminate" => self.computed > 1 && is_narrow,
            _ => false,
        }
    }
}

pub(super) fn normalise(
    mut plan: LogicalPlan,
    features: &Features,
    state: &SessionState,
) -> Result<LogicalPlan> {
    let mut options = state.config_options().clone();
    if features.search_call {
        plan = break_ties(trace_searches(plan)?)?;
    }
    if features.grouping_call {
        plan = ResolveGroupingFunction::new().analyze(plan, &options)?;
    }
    let all = state.optimizers().iter();
    let mut rules: Vec<_> = all.filter(|rule| features.needs(rule.name())).cloned().collect();
    if rules.is_empty() {
        return Ok(plan);
    }
    // Only among several tables does one rule make new work for those before it.
    if !features.join && !features.union {
        std::sync::Arc::make_mut(&mut options).optimizer.max_passes = 1;
        if features.filter && features.needs(SIMPLIFY) {
            rules.extend(state.optimizers().iter().find(|rule| rule.name() == SIMPLIFY).cloned());
        }
    }
    let context = OptimizerContext::new_with_config_options(options);
    let context = match state.execution_props().query_execution_start_time {
        Some(start) => context.with_query_execution_start_time(start),
        None => context.without_query_execution_start_time(),
    };
    let optimizer = Optimizer::with_rules(rules);
    let optimise = |plan| optimizer.optimize(plan, &context, |_, _| {});
    let plan = optimise(plan)?;
    if !features.shared {
        return Ok(plan);
    }
    let filtered = filter_shared(plan)?;
    if filtered.transformed { optimise(filtered.data) } else { Ok(filtered.data) }
}
