//! Operands of an AND that an index answers at once: the ends of a range of one expression, and tests
//! of several of its keys.

use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use datafusion::logical_expr::Operator;
use skipstone_index::Predicate;
use skipstone_index::secondary::{Conjunction, Walk};
use skipstone_mask::Truth;
use skipstone_table::{IndexKey, Secondary};

use super::ask::value_test;
use super::index_expr::{IndexExpr, Leaf, Subject, joined};
use super::{Filter, TableExpr};
use crate::expr::Operand;

/// The operands of an AND. One that has joined another is absent.
struct Operands {
    exprs: Vec<Option<IndexExpr>>,
    /// For each, the place of the one that it is in now.
    homes: Vec<usize>,
}

impl Operands {
    fn new(exprs: Vec<IndexExpr>) -> Self {
        Self { homes: (0..exprs.len()).collect(), exprs: exprs.into_iter().map(Some).collect() }
    }

    /// Those that one leaf stands for, each with its place.
    fn leaves(&self) -> impl Iterator<Item = (usize, &Leaf)> {
        self.exprs.iter().enumerate().filter_map(|(place, expr)| match expr {
            Some(IndexExpr::Leaf(leaf) | IndexExpr::Together(leaf, _)) => Some((place, leaf)),
            _ => None,
        })
    }

    /// Puts those at `places` under one leaf, where the first of them stood.
    fn gather(&mut self, mut places: Vec<usize>, subject: Subject) {
        places.sort_unstable();
        let leaves = self.leaves().filter(|(place, _)| places.contains(place));
        let Some(expr) = joined(leaves.map(|(_, leaf)| leaf.expr.clone()).collect(), Operator::And)
        else {
            return;
        };
        let members = places.iter().filter_map(|&place| self.exprs[place].take()).collect();
        self.exprs[places[0]] = Some(IndexExpr::Together(Leaf { subject, expr }, members));
        self.homes
            .iter_mut()
            .filter(|home| places.contains(home))
            .for_each(|home| *home = places[0]);
    }

    fn gather_ranges(&mut self, indexes: &[Secondary]) {
        let mut ranges = Vec::<(_, Vec<usize>)>::new();
        for (place, Leaf { subject, expr }) in self.leaves() {
            if matches!(subject, Subject::Expr(_))
                && indexes.iter().any(|index| index.definition.reads_any(&expr.columns))
                && let Some((operand, Predicate::In(_))) = value_test(&expr.expr, &expr.schema)
            {
                let operand = (operand.clone(), expr.columns.clone());
                match ranges.iter_mut().find(|(known, _)| *known == operand) {
                    Some((_, places)) => places.push(place),
                    None => ranges.push((operand, vec![place])),
                }
            }
        }
        for (_, places) in ranges.into_iter().filter(|(_, places)| places.len() > 1) {
            self.gather(places, Subject::Expr(None));
        }
    }

    /// A test for each of the first `keys`, up to one that has none, and the place of each.
    fn tests_of(&self, keys: &[IndexKey], table: &Schema) -> (Vec<usize>, Vec<Predicate>) {
        let mut places = Vec::new();
        let mut tests = Vec::new();
        for key in keys {
            let free = self.leaves().filter(|(place, _)| !places.contains(place));
            let all = free.filter_map(|(place, leaf)| Some((place, leaf.test_of(key, table)?)));
            let Some((place, test)) = all.min_by_key(|(_, test)| !matches!(test, Predicate::In(_)))
            else {
                break;
            };
            places.push(place);
            tests.push(test);
        }
        (places, tests)
    }

    /// Gathers the most operands that one of `indexes` answers. Says whether there were two.
    fn gather_keys(&mut self, indexes: &[Secondary], table: &Schema) -> bool {
        let mut best: Option<(Vec<usize>, Subject)> = None;
        for (nth, Secondary { definition, .. }) in indexes.iter().enumerate() {
            if definition.keys.len() < 2 {
                continue;
            }
            let (places, tests) = self.tests_of(&definition.keys, table);
            let least = best.as_ref().map_or(2, |(places, _)| places.len() + 1);
            let first = |count: usize| Conjunction::Each(tests[..count].to_vec());
            let is_answered =
                |&count: &usize| definition.index.search_together(&first(count)).is_some();
            if let Some(count) = (least..=tests.len()).rfind(is_answered) {
                best = Some((places[..count].to_vec(), Subject::Keys(nth, first(count))));
            }
        }
        let is_found = best.is_some();
        if let Some((places, subject)) = best {
            self.gather(places, subject);
        }
        is_found
    }
}

/// The `operands` of an AND, with those gathered that belong together. `places` among them are moved
/// to match.
pub(super) fn group(
    operands: Vec<IndexExpr>,
    places: &mut [usize],
    indexes: &[Secondary],
    table: &Schema,
) -> Vec<IndexExpr> {
    if indexes.is_empty() || operands.len() < 2 {
        return operands;
    }
    let mut all = Operands::new(operands);
    all.gather_ranges(indexes);
    while all.gather_keys(indexes, table) {}
    let left: Vec<_> = (0..all.exprs.len()).filter(|&place| all.exprs[place].is_some()).collect();
    places.iter_mut().for_each(|place| *place = left.partition_point(|&it| it < all.homes[*place]));
    all.exprs.into_iter().flatten().collect()
}

/// An index that gives a filter's rows in some order.
#[derive(Debug)]
pub(crate) struct IndexWalk {
    /// Its place among the secondary indexes.
    pub(crate) index: usize,
    pub(crate) walk: Walk,
    /// Whether every row of the walk passes the filter.
    pub(crate) is_exact: bool,
}

impl Filter {
    /// The best of `indexes` for its rows in the `order` of `key`, if one is better than zone maps.
    pub(crate) fn walk(
        &self,
        key: &TableExpr,
        order: SortOptions,
        indexes: &[Secondary],
        table: &Schema,
    ) -> Option<IndexWalk> {
        indexes.iter().find(|index| index.definition.reads_any(&key.columns))?;
        let key = Operand::new(&key.expr, key, table);
        let (mut operands, _) = IndexExpr::merge(self.translated(table, indexes), true);
        operands.retain(|it| !matches!(it, IndexExpr::Constant(Truth::True)));
        let mut operands = Operands::new(operands);
        operands.gather_ranges(indexes);
        let count = operands.exprs.iter().flatten().count();
        let walk = |(index, Secondary { definition, .. }): (usize, &Secondary)| {
            let nth = definition.keys.iter().position(|it| Operand::of_key(it, table).is(&key))?;
            let (_, mut prefix) = operands.tests_of(&definition.keys[..=nth], table);
            let is_exact = prefix.len() == count;
            let range = if prefix.len() > nth { prefix.pop() } else { None };
            let walk = Walk { prefix, range, order };
            // Zones order a field too, and find the rows of other tests more cheaply.
            let is_better = nth > 0 || is_exact || key.field().is_none();
            let fits = walk.prefix.len() == nth && definition.index.can_walk(&walk);
            (fits && is_better).then_some(IndexWalk { index, walk, is_exact })
        };
        indexes
            .iter()
            .enumerate()
            .filter_map(walk)
            .max_by_key(|it| (it.is_exact, it.walk.prefix.len()))
    }
}
