//! Plans that run once, however often they are read.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::{Estimate, Input, Operator, Plan};
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline, Stored};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Shared {
    /// The plan, and which of its columns that gives. They are known when all its readers are.
    body: OnceLock<(Input, Vec<usize>)>,
    rows: OnceCell<Arc<Stored>>,
}

impl Shared {
    /// `columns` ascend.
    pub(crate) fn define(&self, body: Input, columns: Vec<usize>) {
        self.body.get_or_init(|| (body, columns));
    }

    fn body(&self) -> Result<&(Input, Vec<usize>)> {
        self.body.get().ok_or_else(|| Error::internal("a shared plan was not defined"))
    }

    async fn rows(&self, context: &Arc<Context>) -> Result<&Arc<Stored>> {
        let (body, _) = self.body()?;
        let run = async || Stored::keep(body.batches(context).await?, &body.schema, context).await;
        self.rows.get_or_try_init(run).await
    }
}

/// Gives a shared plan its one place in the tree. Its rows are those of `main`.
pub(crate) struct With {
    pub(crate) shared: Plan,
    pub(crate) main: Plan,
}

#[async_trait]
impl Operator for With {
    fn describe(&self) -> Option<String> {
        Some("With shared rows".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.shared, &self.main]
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.main.estimate(filters, context).await
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        self.main.start(filters, context).await
    }
}

pub(crate) struct SharedScan {
    pub(crate) shared: Arc<Shared>,
    pub(crate) columns: Vec<usize>,
}

#[async_trait]
impl Operator for SharedScan {
    fn describe(&self) -> Option<String> {
        Some("Shared rows".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        Ok(Estimate::exactly(self.shared.rows(context).await?.rows()).under(filters))
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let (_, kept) = self.shared.body()?;
        let place = |column: &usize| kept.partition_point(|other| other < column);
        let places: Vec<_> = self.columns.iter().map(place).collect();
        let filters = filters.to_vec();
        let rows = self.shared.rows(context).await?.read(context);
        Ok(rows.map(move |chunk| KeyFilter::apply(&filters, chunk.pick(&places))))
    }
}
