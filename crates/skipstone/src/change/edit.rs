//! A DELETE or an UPDATE that is given in parts, and not as a statement.

use datafusion::common::Result;
use skipstone_sql::ast::Ident;
use skipstone_sql::parse_expressions;
use skipstone_table::{Operation, Table};

use super::rows::selected;
use super::target::Target;
use super::{ChangePlan, Effect};
use crate::planner::{Planner, TABLE};

#[derive(Debug, Clone)]
pub(crate) struct Edit {
    /// The name of each column to set, and the SQL of its value. With none, the rows are deleted.
    pub(crate) values: Option<Vec<(String, String)>>,
    pub(crate) filter: Option<String>,
}

impl Edit {
    /// The SQL in it, in the order that a statement would have.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.values.iter().flatten().map(|(_, sql)| sql.as_str()).chain(self.filter.as_deref())
    }

    pub(crate) fn plan(&self, planner: &Planner, table: &Table) -> Result<ChangePlan> {
        let mut parsed = parse_expressions(self.texts())?;
        let filter = parsed.pop_if(|_| self.filter.is_some());
        let binder = &mut planner.binder();
        let target = Target::called(planner, binder, table, TABLE.into())?;
        let rows = selected(binder, target.rows.clone(), filter.as_ref())?;
        let mut assignments = Vec::new();
        for ((name, _), value) in self.values.iter().flatten().zip(&parsed) {
            let place = target.place(&Ident::with_quote('"', name))?;
            assignments.push(target.assignment(binder, place, value, &rows)?);
        }
        let (operation, effect) = match self.values {
            Some(_) => (Operation::Update, Effect::Update),
            None => (Operation::Delete, Effect::Delete),
        };
        let step = target.step(binder, effect, &rows, assignments)?;
        binder.require_all_parameters()?;
        Ok(ChangePlan::of(operation, vec![step]))
    }
}
