//! The tables that a statement can name, and the way from its text to a physical plan: it is bound,
//! normalised and lowered.

mod cache;
mod catalog;
mod database;
mod fields;
mod index_keys;
mod lower;
mod normalise;
mod physical;
mod search;
mod session;
mod shared_filters;
mod source;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlan, TableSource};
use futures::future::BoxFuture;
use skipstone_mask::{FragmentId, IndexExprResult};
use skipstone_sql::{Binder, Parameters, Relation, Stack};
use skipstone_table::{Io, Table};

use crate::batches::Batches;
use crate::error::from_datafusion;
use crate::pipeline::{Context, Stored};
use crate::scan::{ROW_ID, whole_fragments};
use cache::PlanKey;
use catalog::Lookups;
pub(crate) use catalog::{Answer, Question};
pub(crate) use database::Database;
pub(crate) use fields::field;
use normalise::{Features, normalise};
pub(crate) use physical::PhysicalPlan;
pub(crate) use session::{Session, TABLE, UNNAMED};
use source::TableSlot;
pub(crate) use source::{Named, StoredRows, scans_table};

/// Plans one statement.
#[derive(Clone)]
pub(crate) struct Planner {
    pub(crate) session: Session,
    context: Arc<Context>,
    /// The database's state, and that with the time at which the statement started.
    timeless: Arc<SessionState>,
    timed: Arc<OnceLock<SessionState>>,
    /// The rows of the largest table named. With no scan, the planner has ruled them all out.
    rows_named: Arc<AtomicU64>,
    pub(crate) stack: Stack,
    pub(crate) parameters: Parameters,
    /// Whether the statement may name the addresses of any table.
    pub(crate) names_addresses: bool,
    lookups: Lookups,
}

impl Planner {
    fn new(session: Session) -> Self {
        Self {
            context: Arc::new(session.database.context(session.options.memory_limit)),
            timeless: session.database.state().clone(),
            timed: Arc::default(),
            rows_named: Arc::default(),
            stack: Stack::Own,
            parameters: Parameters::default(),
            names_addresses: false,
            lookups: Lookups::default(),
            session,
        }
    }

    /// For the same statement on only the `rows` of another version. Names keep their meaning.
    pub(crate) fn on_version(&self, table: Table, rows: IndexExprResult) -> Self {
        let mut planner = self.clone();
        planner.session.options.interval = Some(rows);
        planner.session.tables.insert(0, (UNNAMED.into(), Named::Table(table)));
        planner
    }

    /// For the same statement about another version.
    pub(crate) fn on_table(&self, table: Table) -> Self {
        let mut planner = self.clone();
        planner.session.tables[0].1 = Named::Table(table);
        planner
    }

    /// As [`Self::on_table`], for only some fragments.
    pub(crate) fn on_fragments(&self, table: Table, ids: &[FragmentId]) -> Self {
        let mut planner = self.on_table(table);
        planner.session.options.interval = Some(whole_fragments(ids));
        planner.session.options.in_table_order = true;
        planner
    }

    pub(crate) fn state(&self) -> &SessionState {
        self.timed.get_or_init(|| {
            let mut state = SessionState::clone(&self.timeless);
            state.mark_start_execution();
            if let Some(now) = self.session.options.now {
                state.execution_props_mut().query_execution_start_time = Some(now);
            }
            state
        })
    }

    /// The table that the statement is about.
    pub(crate) fn source(&self, has_address: bool) -> Arc<dyn TableSource> {
        self.source_in(0, has_address, true)
    }

    /// Its rows as a table called `name`, each with its address last.
    pub(crate) fn addressed_rows(&self, binder: &mut Binder, name: &str) -> Result<Relation> {
        Ok(binder.scan(name, self.source(true))?.with_synonym_for_last(ROW_ID))
    }

    fn source_in(
        &self,
        slot: usize,
        has_address: bool,
        takes_interval: bool,
    ) -> Arc<dyn TableSource> {
        let table = match &self.session.tables[slot].1 {
            Named::Table(table) => table,
            Named::Rows(rows) => return rows.clone(),
        };
        self.rows_named.fetch_max(table.rows(), Relaxed);
        let schema = table.schema().clone();
        let source = TableSlot { slot, schema, takes_interval, has_address: false };
        Arc::new(if has_address { source.addressed() } else { source })
    }

    pub(crate) fn rows_named(&self) -> u64 {
        self.rows_named.load(Relaxed)
    }

    pub(crate) fn binder(&self) -> Binder<'_> {
        Binder::new(self.state(), self, &self.parameters)
    }

    fn key(&self, text: &str) -> PlanKey {
        let schema = |(name, named): &(String, Named)| match named {
            Named::Table(table) => (name.clone(), table.schema().clone()),
            Named::Rows(rows) => (name.clone(), rows.schema()),
        };
        PlanKey { text: text.into(), tables: self.session.tables.iter().map(schema).collect() }
    }

    /// What [`Self::query`] gave for the same `text`, if that has been kept.
    pub(crate) fn cached(&self, text: &str) -> Option<Arc<LogicalPlan>> {
        self.session.database.plans().get(&self.key(text))
    }

    /// The normalised plan of what `bind` gives. It is kept under `text`, if there is one.
    pub(crate) fn query(
        &self,
        text: Option<&str>,
        bind: impl Fn(&mut Binder) -> Result<LogicalPlan>,
    ) -> Result<Arc<LogicalPlan>> {
        let bind_in = |state| {
            let mut binder = Binder::new(state, self, &self.parameters);
            let plan = bind(&mut binder)?;
            binder.require_all_parameters()?;
            Result::<_>::Ok((Features::of(&plan)?, plan))
        };
        // A plan that was made without the clock cannot rest on it.
        if let Ok((features, plan)) = bind_in(&*self.timeless)
            && !features.clock
        {
            let plan = Arc::new(normalise(plan, &features, &self.timeless)?);
            // What was looked up is not in the key.
            let text = text.filter(|_| self.lookups.is_empty());
            text.inspect(|text| self.session.database.plans().insert(self.key(text), &plan));
            return Ok(plan);
        }
        let (features, plan) = bind_in(self.state())?;
        normalise(plan, &features, self.state()).map(Arc::new)
    }

    /// For a plan from [`Self::binder`].
    pub(crate) fn normalise(&self, plan: LogicalPlan) -> crate::Result<Arc<LogicalPlan>> {
        let normalised = Features::of(&plan).and_then(|it| normalise(plan, &it, self.state()));
        normalised.map(Arc::new).map_err(from_datafusion)
    }

    /// Lowers a normalised plan, and opens its tables.
    pub(crate) fn physical<'a>(
        &'a self,
        plan: &'a LogicalPlan,
    ) -> BoxFuture<'a, crate::Result<PhysicalPlan>> {
        Box::pin(async move {
            let io = Io::served_here();
            let prepared = self.prepare_searches(plan, &io).await?;
            let plan = prepared.as_ref().unwrap_or(plan);
            let physical = PhysicalPlan {
                root: lower::lower(self, plan, io).map_err(from_datafusion)?,
                schema: plan.schema().inner().clone(),
                context: self.context.clone(),
                stack: self.stack,
            };
            physical.open_tables().await?;
            Ok(physical)
        })
    }

    /// The rows of a plan from [`Self::binder`].
    pub(crate) async fn run(&self, plan: LogicalPlan) -> crate::Result<Batches> {
        Ok(self.physical(&*self.normalise(plan)?).await?.execute())
    }

    /// Keeps `rows` in memory if they fit, and else on disk.
    pub(crate) async fn store(&self, rows: Batches) -> crate::Result<Arc<StoredRows>> {
        let schema = rows.schema();
        let rows = Stored::keep(Box::pin(rows), &schema, &self.context).await?;
        Ok(Arc::new(StoredRows { rows, schema }))
    }
}
