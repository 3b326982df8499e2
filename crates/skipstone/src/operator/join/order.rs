//! The order in which a stream probes the relations that have been built.

use super::{Built, Equality, Joined};
use crate::Result;
use crate::sink::join::{Build, HashJoin, Keep, Side};

/// A relation with no more rows for each key than this is taken to have one.
const NEARLY_UNIQUE: f64 = 1.5;

pub(super) struct JoinOrder<'a> {
    joined: &'a Joined,
    /// The stated ones come first.
    equalities: &'a [Equality],
    is_joined: Vec<bool>,
    waiting: Vec<Built>,
    /// For each condition, whether a join has run it.
    has_run: Vec<bool>,
}

impl<'a> JoinOrder<'a> {
    pub(super) fn new(
        joined: &'a Joined,
        equalities: &'a [Equality],
        streamed: usize,
        waiting: Vec<Built>,
    ) -> Self {
        let is_joined = (0..joined.relations.len()).map(|relation| relation == streamed).collect();
        Self {
            joined,
            equalities,
            is_joined,
            waiting,
            has_run: vec![false; joined.conditions.len()],
        }
    }

    /// The equalities of `relation` with those that are joined, each with its own column last.
    fn keys(&self, relation: usize) -> Vec<Equality> {
        let owner = |column| self.joined.owner(column);
        let mut keys: Vec<Equality> = Vec::new();
        for (nth, &Equality { columns: [a, b], nulls_match }) in self.equalities.iter().enumerate()
        {
            let links = |&[theirs, own]: &[usize; 2]| {
                owner(own) == relation && self.is_joined[owner(theirs)]
            };
            let Some(columns) = [[a, b], [b, a]].into_iter().find(links) else { continue };
            // One that follows from the others is needed only where none of those can be used.
            let is_stated = nth < self.joined.equalities.len();
            if is_stated || keys.iter().all(|key| key.columns[1] != columns[1]) {
                keys.push(Equality { columns, nulls_match });
            }
        }
        keys
    }

    /// About how many rows `built` makes of each that probes it. A cross product comes last.
    fn growth(&self, built: &Built) -> Result<f64> {
        let keys = self.keys(built.relation);
        let rows = built.rows.rows() as f64;
        if keys.is_empty() {
            return Ok(if rows <= 1.0 { rows } else { rows * 1e12 });
        }
        let Some(side) = built.rows.in_memory() else { return Ok(NEARLY_UNIQUE) };
        let first = self.joined.relations[built.relation].columns.start;
        let mut distinct = 1.0;
        for key in &keys {
            distinct *= side.index(&[key.columns[1] - first], &[false])?.len().max(1) as f64;
        }
        let fan_out = rows / distinct;
        Ok(if fan_out > NEARLY_UNIQUE { fan_out } else { built.share })
    }

    /// The join that should come next, with its build side.
    pub(super) fn next(&mut self) -> Result<Option<(HashJoin, Build)>> {
        let mut best = (f64::INFINITY, 0);
        for (nth, built) in self.waiting.iter().enumerate().filter(|_| self.waiting.len() > 1) {
            let growth = self.growth(built)?;
            if growth < best.0 {
                best = (growth, nth);
            }
        }
        if self.waiting.is_empty() {
            return Ok(None);
        }
        let Built { relation, rows, .. } = self.waiting.remove(best.1);
        let keys = self.keys(relation);
        let probe_columns = self.live_columns();
        self.is_joined[relation] = true;

        let mut conditions = Vec::new();
        for (condition, has_run) in self.joined.conditions.iter().zip(&mut self.has_run) {
            if !*has_run && condition.after.iter().all(|&relation| self.is_joined[relation]) {
                conditions.push(condition.expr.clone());
                *has_run = true;
            }
        }
        let mut is_output = vec![false; self.joined.schema.fields().len()];
        self.live_columns().into_iter().for_each(|column| is_output[column] = true);
        let side = |columns, nth: usize| Side {
            columns,
            keys: keys.iter().map(|key| key.columns[nth]).collect(),
            keep: Keep::None,
        };
        let join = HashJoin {
            schema: self.joined.schema.clone(),
            probe: side(probe_columns, 0),
            build: side(self.joined.relations[relation].columns.clone().collect(), 1),
            nulls_match: keys.iter().map(|key| key.nulls_match).collect(),
            conditions,
            gives_pairs: true,
            is_output,
        };
        Ok(Some((join, rows)))
    }

    /// The columns of the joined relations that the result or a later join needs.
    fn live_columns(&self) -> Vec<usize> {
        let is_joined = |&column: &usize| self.is_joined[self.joined.owner(column)];
        let mut is_live = self.joined.is_output();
        let open = self.equalities.iter().filter(|it| !it.columns.iter().all(is_joined));
        let conditions = self.joined.conditions.iter().zip(&self.has_run);
        let unrun = conditions.filter(|(_, has_run)| !**has_run);
        for &column in
            open.flat_map(|it| &it.columns).chain(unrun.flat_map(|it| &it.0.expr.columns))
        {
            is_live[column] = true;
        }
        (0..is_live.len()).filter(|column| is_live[*column] && is_joined(column)).collect()
    }
}
