//! What became of each part of a filter in a search, and what else could answer it.

use arrow::datatypes::Schema;
use skipstone_index::KINDS;
use skipstone_index::key::KeyType;
use skipstone_mask::IndexExprResult;
use skipstone_table::{FieldPath, Snapshot};

use super::index_expr::Question;
use super::search::Leaf;
use super::secondary::asks;
use super::translate::Translator;
use super::{ExprRef, Filter, SearchOutcome, describe};
use crate::wording::shortened;

/// One question that a search asked.
pub(crate) struct FilterPart<'a> {
    pub(crate) expr: &'a ExprRef,
    question: &'a Question,
    leaf: &'a Leaf,
    translator: Translator<'a>,
}

impl Filter {
    pub(crate) fn parts<'a>(
        &'a self,
        table: &'a Schema,
        found: &'a SearchOutcome,
    ) -> Vec<FilterPart<'a>> {
        let questions = found.asked.iter().flat_map(|(conjunct, expr)| {
            expr.leaves().into_iter().map(|leaf| (&self.conjuncts[*conjunct], leaf))
        });
        let part = |((conjunct, (question, expr)), leaf)| FilterPart {
            expr,
            question,
            leaf,
            translator: Translator { table, conjunct },
        };
        questions.zip(&found.leaves).map(part).collect()
    }
}

impl FilterPart<'_> {
    /// Each kind of index that answered, with what was known once it had.
    pub(crate) fn answers(&self) -> Vec<(&'static str, IndexExprResult)> {
        let Leaf { steps, answer } = self.leaf;
        let after = steps.iter().skip(1).map(|(_, before)| before).chain([answer]);
        steps.iter().zip(after).map(|((kind, _), known)| (*kind, known.drop_nulls())).collect()
    }

    /// The fields whose order in the table decides how much the zone map can tell.
    pub(crate) fn zoned_fields(&self) -> Vec<FieldPath> {
        let fields = match self.question {
            Question::Predicate(field, _) => std::slice::from_ref(field),
            Question::Bounds(bounds) if bounds.opaque.is_none() => &bounds.fields,
            _ => &[],
        };
        let has_order = |field: &&FieldPath| {
            KeyType::of(field.data_type(self.translator.table)) != KeyType::Unordered
        };
        fields.iter().filter(has_order).cloned().collect()
    }

    /// The secondary indexes that could answer it, whether or not the table has them.
    pub(crate) fn servers(&self) -> Vec<(FieldPath, &'static str)> {
        let mut servers = Vec::new();
        for ask in asks(self.question, self.expr, &self.translator) {
            let data_type = ask.field.data_type(self.translator.table);
            let kinds = KINDS.iter().filter(|kind| kind.key_type(data_type).is_some());
            for kind in kinds.filter(|kind| kind.serves(&ask.predicate)) {
                let server = (ask.field.clone(), kind.name());
                if !servers.contains(&server) {
                    servers.push(server);
                }
            }
        }
        servers
    }

    /// Why the indexes leave rows of it in doubt.
    pub(crate) fn why_in_doubt(&self, snapshot: &Snapshot) -> String {
        let zones = match self.question {
            Question::Bounds(bounds) if let Some(part) = &bounds.opaque => {
                format!("zone bounds do not carry through {}", shortened(&describe(part), 60))
            }
            _ if self.zoned_fields().is_empty() => "it has no zone bounds".into(),
            _ => "their zones' bounds do not decide it".into(),
        };
        let servers = self.servers();
        let present = snapshot.secondaries().iter().find(|index| {
            servers.iter().any(|(field, kind)| *field == index.field && *kind == index.kind.name())
        });
        let answered = |kind| self.leaf.steps.iter().any(|(ours, _)| *ours == kind);
        let others = match (present, servers.first()) {
            (Some(index), _) if !index.covers_all() => {
                format!("the {} index does not cover all rows: optimize it", index.kind.name())
            }
            (Some(index), _) if answered(index.kind.name()) => {
                return format!("the {} index tells only which rows may match", index.kind.name());
            }
            (Some(index), _) => {
                format!("the {} index would not save more than it costs", index.kind.name())
            }
            (None, Some((field, _))) => {
                let kinds: Vec<_> = servers.iter().map(|(_, kind)| *kind).collect();
                let name = field.name(self.translator.table);
                format!("`{name}` lacks an index that could tell ({})", kinds.join(", "))
            }
            (None, None) => "no other kind of index answers it".into(),
        };
        format!("{zones}, and {others}")
    }
}
