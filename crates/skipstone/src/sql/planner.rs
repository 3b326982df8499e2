//! From SQL text to logical plans.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::TableFunctionArgs;
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ParamValues, Result, ScalarValue, TableReference, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::context::{SQLOptions, SessionConfig};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, LogicalPlanBuilder, ScalarUDF, TableSource,
    WindowUDF,
};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast::{self, Value, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::tokenizer::Location;
use skipstone_table::Table;

use super::names::Spellings;
use super::provider::Provider;
use super::pushdown::Pushdown;
use super::{QueryContext, TABLE};
use crate::scan::ScanOptions;

/// Setting DataFusion up costs more than a small query, so all queries share it.
static PARALLEL: LazyLock<SessionState> = LazyLock::new(|| state(SessionConfig::new()));

/// With one partition, rows keep their order. Scans still use every core.
static IN_ORDER: LazyLock<SessionState> =
    LazyLock::new(|| state(SessionConfig::new().with_target_partitions(1)));

fn state(config: SessionConfig) -> SessionState {
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(Pushdown));
    SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_physical_optimizer_rules(rules)
        .build()
}

/// Plans one query.
pub(crate) struct Planner {
    pub(crate) state: SessionState,
    pub(crate) context: Arc<QueryContext>,
    tables: Vec<(String, Table)>,
}

impl Planner {
    pub(crate) fn new(table: &Table, options: ScanOptions) -> Self {
        let mut state = if options.in_table_order { IN_ORDER.clone() } else { PARALLEL.clone() };
        state.mark_start_execution();
        if let Some(now) = options.now {
            state.execution_props_mut().query_execution_start_time = Some(now);
        }
        let context = Arc::new(QueryContext::new(options));
        Self { state, context, tables: vec![(TABLE.into(), table.clone())] }
    }

    /// Makes `plan` give its rows in the same order each time, if it takes a page of them
    /// without saying in which.
    pub(crate) fn steady_pages(&mut self, plan: &LogicalPlan) {
        if let LogicalPlan::Limit(limit) = plan
            && !limit.input.exists(|node| Ok(matches!(node, LogicalPlan::Sort(_)))).unwrap_or(true)
        {
            let now = self.state.execution_props().clone();
            self.state = IN_ORDER.clone();
            *self.state.execution_props_mut() = now;
        }
    }

    pub(crate) fn register(&mut self, name: &str, table: &Table) {
        self.tables.push((name.into(), table.clone()));
    }

    /// Plans one statement, which must only read.
    pub(crate) fn query(&self, sql: &str) -> Result<LogicalPlan> {
        let planner = SqlToRel::new(self);
        let plan = planner.statement_to_plan(self.parse(sql)?).or_else(|error| {
            let mut statement = self.parse(sql)?;
            match core(&mut statement).is_some_and(|core| self.spellings().respell(core)) {
                true => planner.statement_to_plan(statement),
                false => Err(error),
            }
        })?;
        let read_only = SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false);
        read_only.verify_plan(&plan).map_err(|_| only_queries())?;
        Ok(plan)
    }

    fn parse(&self, sql: &str) -> Result<Statement> {
        let mut statement = self.state.sql_to_statement(sql, &self.options().sql_parser.dialect)?;
        match core(&mut statement) {
            Some(core) if sql.contains('?') => number_placeholders(core),
            Some(_) => {}
            None => return Err(only_queries()),
        }
        Ok(statement)
    }

    /// Plans the text of one expression over `schema`.
    pub(crate) fn expression(&self, sql: &str, schema: &DFSchema) -> Result<Expr> {
        let parse = || DFParserBuilder::new(sql).build()?.parse_into_expr();
        let plan = |expr| SqlToRel::new(self).sql_to_expr(expr, schema, &mut PlannerContext::new());
        let parsed = parse()?;
        if let Some(alias) = parsed.alias {
            return plan_err!("expected the end of the expression, and found `{alias}`");
        }
        plan(parsed.expr).or_else(|error| {
            let mut expr = parse()?.expr;
            if self.spellings().respell(&mut expr) { plan(expr) } else { Err(error) }
        })
    }

    /// A plan that reads all of the first table, to build on.
    pub(crate) fn scan(&self, with_address: bool) -> Result<LogicalPlanBuilder> {
        let provider = Provider::new(&self.tables[0].1, &self.context, with_address)?;
        LogicalPlanBuilder::scan(TABLE, provider_as_source(Arc::new(provider)), None)
    }

    /// Puts the values in the one row of `parameters` in place of the placeholders named as its columns.
    pub(crate) fn bind(plan: LogicalPlan, parameters: &RecordBatch) -> Result<LogicalPlan> {
        if parameters.num_rows() != 1 {
            return plan_err!("parameters need one row, not {}", parameters.num_rows());
        }
        let (wanted, mut values) = (plan.get_parameter_names()?, HashMap::new());
        for (field, column) in parameters.schema_ref().fields().iter().zip(parameters.columns()) {
            let name = field.name();
            if !wanted.contains(&format!("${name}")) {
                return plan_err!("the query has no placeholder `${name}`");
            }
            values.insert(name.clone(), ScalarValue::try_from_array(column, 0)?.into());
        }
        plan.with_param_values(ParamValues::Map(values))
    }

    fn spellings(&self) -> Spellings {
        Spellings::of(self.tables.iter().map(|(_, table)| &**table.schema()))
    }
}

fn only_queries() -> datafusion::error::DataFusionError {
    let message = "only queries are supported, and this statement would change something";
    super::external(crate::Error::new(crate::ErrorKind::Unsupported, message))
}

/// The statement itself, under any EXPLAIN, unless it is one of DataFusion's own.
fn core(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Statement(core) => Some(core),
        Statement::Explain(explain) => core(&mut explain.statement),
        _ => None,
    }
}

/// Turns each `?` into `$1`, `$2` and so on, in the order of the text.
fn number_placeholders(statement: &mut ast::Statement) {
    struct EachMark<F>(F);
    impl<F: FnMut(Location, &mut String)> VisitorMut for EachMark<F> {
        type Break = ();

        fn pre_visit_value(&mut self, value: &mut ast::ValueWithSpan) -> ControlFlow<()> {
            match &mut value.value {
                Value::Placeholder(mark) if mark == "?" => self.0(value.span.start, mark),
                _ => {}
            }
            ControlFlow::Continue(())
        }
    }
    let mut places = Vec::new();
    let _ = statement.visit(&mut EachMark(|place, _: &mut String| places.push(place)));
    places.sort_unstable();
    let _ = statement.visit(&mut EachMark(|place, mark: &mut String| {
        *mark = format!("${}", places.partition_point(|other| *other <= place));
    }));
}

impl ContextProvider for Planner {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let named = |same: fn(&str, &str) -> bool| {
            self.tables.iter().rfind(|(ours, _)| same(ours, name.table()))
        };
        let found =
            named(|ours, wanted| ours == wanted).or_else(|| named(str::eq_ignore_ascii_case));
        match found.filter(|_| name.schema().is_none()) {
            Some((_, table)) => {
                Ok(provider_as_source(Arc::new(Provider::new(table, &self.context, false)?)))
            }
            None => plan_err!("table '{name}' not found; this one is called `{TABLE}`"),
        }
    }

    fn get_table_function_source(
        &self,
        name: &str,
        args: Vec<Expr>,
    ) -> Result<Arc<dyn TableSource>> {
        let Some(function) = self.state.table_functions().get(name) else {
            return plan_err!("table function '{name}' not found");
        };
        let simplifier =
            ExprSimplifier::new(SimplifyContext::builder().with_current_time().build());
        let fold = |arg| simplifier.simplify(simplifier.coerce(arg, &DFSchema::empty())?);
        let args: Vec<_> = args.into_iter().map(fold).collect::<Result<_>>()?;
        function
            .create_table_provider_with_args(TableFunctionArgs::new(&args, &self.state))
            .map(provider_as_source)
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.state.expr_planners()
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.state.scalar_functions().get(name).cloned()
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.state.higher_order_functions().get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.state.aggregate_functions().get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.state.window_functions().get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.state.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        self.state.scalar_functions().keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.state.higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.state.aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.state.window_functions().keys().cloned().collect()
    }
}
