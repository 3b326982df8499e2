//! What BM25 needs to know of a version's live rows: from the index, and by tokenising the rest.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder;
use futures::{StreamExt, TryStreamExt};
use skipstone_functions::SearchedText;
use skipstone_mask::FragmentId;
use skipstone_table::{Io, Table, TextSearcher};
use skipstone_text::{Matcher, Statistics, Texts};

use crate::Result;
use crate::error::from_datafusion;
use crate::planner::{Planner, TABLE};
use crate::scan::whole_fragments;

impl Planner {
    /// Those that `matcher` wants of `text`, whose `index` may know some.
    pub(super) async fn statistics(
        &self,
        text: &SearchedText,
        table: &Table,
        index: Option<TextSearcher<'_>>,
        matcher: &Matcher,
        io: &Io,
    ) -> Result<Arc<Statistics>> {
        let Some(index) = index.filter(|_| !self.session.options.ignore_indexes) else {
            return self.count_terms(text, None, matcher).await.map(Arc::new);
        };
        let wanted = matcher.wanted();
        if let Some(statistics) = index.remembered(&wanted) {
            return Ok(statistics);
        }
        let (mut statistics, uncovered) =
            index.statistics(&*table.snapshot(io).await?, &wanted, io).await?;
        if !uncovered.is_empty() {
            statistics += self.count_terms(text, Some(&uncovered), matcher).await?;
        }
        let statistics = Arc::new(statistics);
        index.remember(wanted, &statistics);
        Ok(statistics)
    }

    /// Reads `text` in some `fragments`, or in all.
    async fn count_terms(
        &self,
        text: &SearchedText,
        fragments: Option<&[FragmentId]>,
        matcher: &Matcher,
    ) -> Result<Statistics> {
        let mut planner = self.clone();
        planner.session.options.interval = fragments.map(whole_fragments);
        planner.session.options.progress = Default::default();
        let plan = LogicalPlanBuilder::scan(TABLE, self.source_in(text.slot, false, true), None)
            .and_then(|rows| rows.project([text.expr.clone()])?.build())
            .map_err(from_datafusion)?;
        let batches = planner.run(plan).await?;
        let wanted = Arc::new(matcher.wanted());
        let count = |batch: Result<arrow::array::RecordBatch>| {
            let analyzer = matcher.analyzer.clone();
            let wanted = wanted.clone();
            self.context.spawn(async move {
                Ok(Statistics::count(&analyzer, &wanted, &Texts::new(batch?.column(0))?))
            })
        };
        let mut counts = batches.map(count).buffered(self.context.workers().max(1));
        let mut all = Statistics::default();
        while let Some(counted) = counts.try_next().await? {
            all += counted;
        }
        Ok(all)
    }
}
