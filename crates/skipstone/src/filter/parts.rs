//! What became of each part of a filter in a search, and why.

use arrow::datatypes::Schema;
use skipstone_index::key::KeyType;
use skipstone_index::secondary::Plan;
use skipstone_mask::IndexExprResult;
use skipstone_table::{Definition, FieldPath, Secondary, Snapshot};

use super::index_expr::{IndexExpr, Leaf, Subject};
use super::search::Answer;
use super::{SearchOutcome, Server, describe};
use crate::wording::shortened;

const OTHER_KEY: &str = "is on another expression";

/// How many indexes that nearly fit are named for one part.
const MOST_NEAR_MISSES: usize = 2;

/// One question that a search asked.
pub(crate) struct FilterPart<'a> {
    leaf: &'a Leaf,
    answer: &'a Answer,
    table: &'a Schema,
    walked: Option<usize>,
}

impl SearchOutcome {
    pub(crate) fn parts<'a>(&'a self, table: &'a Schema) -> Vec<FilterPart<'a>> {
        let leaves = self.asked.iter().flat_map(IndexExpr::leaves);
        leaves
            .zip(&self.answers)
            .map(|(leaf, answer)| FilterPart { leaf, answer, table, walked: self.walked })
            .collect()
    }
}

impl FilterPart<'_> {
    pub(crate) fn text(&self) -> String {
        describe(&self.leaf.expr.expr)
    }

    /// Each kind of index that answered, with what was known once it had.
    pub(crate) fn answers(&self) -> Vec<(&'static str, IndexExprResult)> {
        let Answer { steps, known } = self.answer;
        let after = steps.iter().skip(1).map(|(_, before)| before).chain([known]);
        steps.iter().zip(after).map(|((kind, _), known)| (*kind, known.drop_nulls())).collect()
    }

    /// The fields whose order in the table decides how much the zone map can tell.
    pub(crate) fn zoned_fields(&self) -> Vec<FieldPath> {
        let fields = match &self.leaf.subject {
            Subject::Field(field, _) => std::slice::from_ref(field),
            Subject::Expr(Some(bounds)) if bounds.opaque.is_none() => &bounds.fields,
            _ => &[],
        };
        let has_order =
            |field: &&FieldPath| KeyType::of(field.data_type(self.table)) != KeyType::Unordered;
        fields.iter().filter(has_order).cloned().collect()
    }

    /// The secondary indexes that could answer it, whether or not the table has them.
    pub(crate) fn servers(&self) -> Vec<Server> {
        self.leaf.servers(self.table)
    }

    /// Whether the index at `place` is made for it.
    pub(crate) fn is_served_by(&self, place: usize, index: &Definition) -> bool {
        if let Subject::Keys(of, _) = self.leaf.subject {
            return of == place;
        }
        let questions = self.leaf.questions_on(&index.keys[0], self.table);
        questions.iter().any(|ask| Plan::serves(&*index.index, &ask.what))
    }

    /// Why the indexes leave rows of it in doubt.
    pub(crate) fn why_in_doubt(&self, snapshot: &Snapshot) -> String {
        let zones = match &self.leaf.subject {
            Subject::Expr(Some(bounds)) if let Some(part) = &bounds.opaque => {
                format!("zone bounds do not carry through {}", shortened(&describe(part), 60))
            }
            Subject::Keys(..) => "their zones' bounds do not decide it".into(),
            _ if self.zoned_fields().is_empty() => "it has no zone bounds".into(),
            _ => "their zones' bounds do not decide it".into(),
        };
        let indexes = snapshot.secondaries();
        let present = indexes
            .iter()
            .enumerate()
            .find(|(place, it)| self.is_served_by(*place, &it.definition));
        let Some((place, index)) = present else {
            let near = indexes.iter().filter_map(|index| self.why_not(&index.definition));
            let (close, far): (Vec<_>, Vec<_>) = near.partition(|it| !it.ends_with(OTHER_KEY));
            let near = if close.is_empty() { far } else { close };
            let lack = format!("{zones}, and {}", self.what_is_lacking());
            let reasons = [lack].into_iter().chain(near.into_iter().take(MOST_NEAR_MISSES));
            return Vec::from_iter(reasons).join("; ");
        };
        if self.walked == Some(place) {
            return format!("the index `{}` is read in its order instead", index.definition.name);
        }
        self.why_unsure(index, &zones)
    }

    /// Why an `index` that serves it has left rows in doubt.
    fn why_unsure(&self, index: &Secondary, zones: &str) -> String {
        let kind = index.definition.kind.name();
        if !index.covers_all() {
            format!("{zones}, and the {kind} index does not cover all rows: optimize it")
        } else if self.answer.steps.iter().any(|(ours, _)| *ours == kind) {
            format!("the {kind} index tells only which rows may match")
        } else {
            format!("{zones}, and the {kind} index would not save more than it costs")
        }
    }

    fn what_is_lacking(&self) -> String {
        let servers = self.servers();
        let lacking = servers.chunk_by(|a, b| a.keys == b.keys).map(|same| {
            let kinds: Vec<_> = same.iter().map(|server| server.kind.name()).collect();
            let key = shortened(&same[0].keys.join(", "), 60);
            format!("`{key}` lacks an index that could tell ({})", kinds.join(", "))
        });
        let lacking = lacking.reduce(|all, more| format!("{all}, and {more}"));
        lacking.unwrap_or_else(|| "no other kind of index answers it".into())
    }

    /// Why an `index` that does not serve it comes near, if it does.
    fn why_not(&self, index: &Definition) -> Option<String> {
        let Leaf { subject, expr } = self.leaf;
        let fields = match subject {
            Subject::Field(field, _) => vec![field.clone()],
            _ => crate::expr::Operand::new(&expr.expr, expr, self.table).fields(),
        };
        index.keys.iter().flat_map(|key| &key.fields).find(|field| fields.contains(field))?;
        let kind = index.kind.name();
        let later = index.keys.iter().position(|key| self.leaf.test_of(key, self.table).is_some());
        let is_on_key = self
            .leaf
            .questions_on(&index.keys[0], self.table)
            .iter()
            .any(|it| it.what.term.has_key());
        let reason = match later {
            Some(nth @ 1..) => {
                let before: Vec<_> = index.keys[..nth].iter().map(|key| &*key.text).collect();
                format!("needs an equality on {} as well", before.join(" and on "))
            }
            _ if is_on_key => format!("answers only {}", index.kind.purpose()),
            _ => OTHER_KEY.into(),
        };
        Some(format!(
            "the {kind} index `{}` on {} {reason}",
            index.name,
            shortened(&index.text(), 60)
        ))
    }
}
