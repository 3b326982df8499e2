//! The second pass over a JSON file: values become arrays.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::arrays::{Members, Node};
use super::framing::Framing;
use crate::error::Result;
use crate::input::Start;
use crate::options::DateOrder;
use crate::pipeline::Emit;
use crate::schema::{Column, Mapping};
use crate::text::{self, Chunk, Request, Text};

/// A surveyed file.
pub(crate) struct Json {
    pub(super) text: Text,
    pub(super) framing: Framing,
}

impl Json {
    pub(crate) fn plan(
        self,
        columns: &[Column],
        mapping: Mapping,
        request: &Arc<Request>,
        notes: &mut Vec<String>,
    ) -> Result<Start> {
        let orders =
            text::date_orders(&self.text.file.name, columns, &mapping, &request.options, notes)?;
        let keys = columns.iter().map(|column| column.name.clone()).collect();
        let reader =
            Reader { framing: self.framing, mapping, keys, orders, request: Arc::clone(request) };
        Ok(Box::new(move |meter| {
            let chunks = self.framing.chunks(&self.text, meter)?;
            Ok(text::jobs(chunks, move |chunk, emit| reader.read(chunk, emit)))
        }))
    }
}

struct Reader {
    framing: Framing,
    mapping: Mapping,
    keys: Vec<String>,
    orders: Vec<Option<DateOrder>>,
    request: Arc<Request>,
}

impl Reader {
    fn read(&self, chunk: &Chunk, emit: Emit<RecordBatch>) -> Result<()> {
        let mut objects = self.framing.objects(chunk, &self.request)?;
        let limit = text::batch_rows(&self.mapping);
        let new =
            || {
                let columns = self.keys.iter().zip(self.mapping.fields()).zip(&self.orders);
                Members::new(columns.map(|((key, field), order)| {
                    (key.as_str(), Node::new(key.clone(), field, *order))
                }))
            };
        loop {
            let mut row = new();
            // A builder cannot take a value back, so a row that may be bad is tried on others first.
            let mut trial = self.request.bad_lines.as_ref().map(|_| new());
            while row.count < limit
                && let Some(line) = objects.next()?
            {
                let push =
                    |members: &mut Members| members.push(objects.parser.parsed(), &self.request);
                let pushed = trial.iter_mut().chain([&mut row]).try_for_each(push);
                if let Err(problem) = pushed {
                    objects.reject(line, problem)?;
                    trial = Some(new());
                }
            }
            self.request.set_aside(chunk, &mut objects.bad)?;
            let rows = row.count;
            if rows == 0 || !emit(self.mapping.finish(row.finish(), rows)?) || rows < limit {
                return Ok(());
            }
        }
    }
}
