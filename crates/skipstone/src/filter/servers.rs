//! The indexes that could answer a filter, whether or not the table has them.

use arrow::datatypes::{DataType, Schema};
use skipstone_index::secondary::{Kind, Options, Plan};
use skipstone_index::zone_map::ZoneMap;
use skipstone_index::{KINDS, Predicate};

use super::ask::value_test;
use super::index_expr::{IndexExpr, Leaf, Subject};
use super::{SearchOutcome, TableExpr};
use crate::expr::Operand;

/// A test for so many values counts as an equality, and so many of those lead an index.
const FEW_VALUES: usize = 16;
const MOST_EQUALITIES: usize = 3;

/// An index, as `create_scalar_index` takes it.
#[derive(Debug, Clone)]
pub(crate) struct Server {
    pub(crate) keys: Vec<String>,
    pub(crate) kind: &'static dyn Kind,
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys && self.kind.name() == other.kind.name()
    }
}

impl Leaf {
    /// What it compares with values, and how.
    pub(super) fn tested<'a>(&self, table: &'a Schema) -> Option<(Operand<'a>, Predicate)> {
        match &self.subject {
            Subject::Field(field, test) => Some((Operand::of_field(field, table), test.clone())),
            Subject::Expr(_) if !self.expr.is_volatile() => {
                let (operand, test) = value_test(&self.expr.expr, &self.expr.schema)?;
                Some((Operand::new(operand, &self.expr, table), test))
            }
            _ => None,
        }
    }

    /// Those on a field come before those on an expression, which serve fewer filters.
    pub(super) fn servers(&self, table: &Schema) -> Vec<Server> {
        let fields = match &self.subject {
            Subject::Field(field, _) => vec![field.clone()],
            Subject::Expr(_) => Operand::new(&self.expr.expr, &self.expr, table).fields(),
            Subject::Keys(..) => Vec::new(),
        };
        let computed =
            self.tested(table).map(|(operand, _)| operand).filter(|it| it.field().is_none());
        let mut servers = Vec::new();
        for key in fields.iter().map(|field| Operand::of_field(field, table)).chain(computed) {
            let questions = self.questions(&key, table);
            for kind in KINDS {
                let Ok(index) = kind.index(&[key.data_type()], &Options::default()) else {
                    continue;
                };
                let is_new = kind.name() != ZoneMap::KIND || key.field().is_none();
                if is_new && questions.iter().any(|ask| Plan::serves(&*index, &ask.what)) {
                    servers.push(Server { keys: vec![key.text()], kind });
                }
            }
        }
        servers
    }
}

impl SearchOutcome {
    /// The indexes on several keys that could answer the filter's equalities together, and then its
    /// range or the `order` in which its rows are wanted.
    pub(crate) fn composite_servers(
        &self,
        order: Option<&TableExpr>,
        table: &Schema,
    ) -> Vec<Server> {
        let leaves = self.asked.iter().flat_map(|expr| match expr {
            IndexExpr::Leaf(_) | IndexExpr::Together(..) => expr.leaves(),
            _ => Vec::new(),
        });
        let mut equalities = Vec::<(String, DataType)>::new();
        let mut lasts = Vec::from_iter(order.map(|key| Operand::new(&key.expr, key, table)));
        for (operand, test) in leaves.filter_map(|leaf| leaf.tested(table)) {
            let key = (operand.text(), operand.data_type());
            match test {
                Predicate::In(keys) if keys.points(FEW_VALUES).is_none() => lasts.push(operand),
                Predicate::In(_) if !equalities.contains(&key) => equalities.push(key),
                _ => {}
            }
        }
        equalities.truncate(MOST_EQUALITIES);
        let lasts = lasts.iter().map(|last| (last.text(), last.data_type()));
        let lasts = lasts.filter(|last| !equalities.contains(last)).map(Some);
        let mut servers = Vec::new();
        for last in lasts.chain([None]) {
            let (keys, types): (Vec<_>, Vec<_>) = equalities.iter().cloned().chain(last).unzip();
            let fits = |kind: &&dyn Kind| {
                keys.len() > 1 && kind.index(&types, &Options::default()).is_ok()
            };
            servers.extend(
                KINDS.into_iter().filter(fits).map(|kind| Server { keys: keys.clone(), kind }),
            );
        }
        servers
    }
}
