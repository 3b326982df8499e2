//! What FROM can name: tables, their versions, views and files.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::sql::sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, Ident, ObjectName, Statement,
};

use super::relation::Visibility;
use super::scope::simple_name;
use super::{At, Binder, Files, Found, Reference, Relation, View, identifier};
use crate::error::{quote, refuse};
use crate::parse::{MOST_DEPTH, depth, past_limit};
use crate::{Parsed, Stack};

/// Lance's other name for the address.
const ROW_ID: &str = "_rowid";

/// What a view counts for among the parts of a statement, so that at most 1,000 are used.
const NODES_IN_A_VIEW: usize = 1000;

/// The functions that read files, each with the format that it takes them to have.
const READERS: [(&str, Option<&str>); 11] = [
    ("read_parquet", Some("parquet")),
    ("parquet_scan", Some("parquet")),
    ("read_csv", Some("csv")),
    ("read_csv_auto", Some("csv")),
    ("read_json", Some("json")),
    ("read_json_auto", Some("json")),
    ("read_ndjson", Some("json")),
    ("read_ndjson_auto", Some("json")),
    ("read_arrow", Some("arrow")),
    ("delta_scan", None),
    ("iceberg_scan", None),
];

/// That of a table or a view, which may be in the schema `main`.
pub fn table_name(name: &ObjectName) -> Result<String> {
    match in_schema(name, "main") {
        Some(name) => Ok(name),
        None => simple_name(name, "a table").map(identifier),
    }
}

fn in_schema(name: &ObjectName, wanted: &str) -> Option<String> {
    let [schema, name] = &name.0[..] else { return None };
    (identifier(schema.as_ident()?) == wanted).then_some(identifier(name.as_ident()?))
}

/// The name and the value of `name => value`, `name := value` or `name = value`.
fn named_argument(argument: &FunctionArg) -> Option<(String, &ast::Expr)> {
    match argument {
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), operator: _ } => {
            Some((identifier(name), value))
        }
        FunctionArg::Unnamed(FunctionArgExpr::Expr(ast::Expr::BinaryOp {
            left,
            op: ast::BinaryOperator::Eq,
            right,
        })) => match &**left {
            ast::Expr::Identifier(name) => Some((identifier(name), right)),
            ast::Expr::Value(word) if word.value == ast::Value::Null => {
                Some(("null".into(), right))
            }
            _ => None,
        },
        _ => None,
    }
}

impl Binder<'_> {
    /// What `name` stands for, with any `arguments`. `None` if that is a call of another function.
    pub(super) fn reference(
        &mut self,
        name: &ObjectName,
        arguments: Option<&[FunctionArg]>,
    ) -> Result<Option<Reference>> {
        if let (Some(table), None) = (in_schema(name, "information_schema"), arguments) {
            return Ok(Some(Reference::Information(table)));
        }
        let is_path = name
            .0
            .iter()
            .all(|part| part.as_ident().is_some_and(|it| it.quote_style == Some('\'')));
        let name = table_name(name)?;
        let reader = READERS.iter().find(|(own, _)| *own == name);
        Ok(Some(match (arguments, reader) {
            (None, _) if is_path => {
                Reference::Files(Files { paths: vec![name], ..Files::default() })
            }
            (None, _) => Reference::Table(name, None),
            (Some([paths, options @ ..]), Some(&(_, format))) => {
                Reference::Files(self.files(paths, format, options)?)
            }
            (
                Some(
                    [
                        FunctionArg::Named {
                            name: by,
                            arg: FunctionArgExpr::Expr(value),
                            operator: _,
                        },
                    ],
                ),
                _,
            ) => Reference::Table(name, Some(self.at(by, value)?)),
            (Some(_), _) => return Ok(None),
        }))
    }

    fn at(&mut self, by: &Ident, value: &ast::Expr) -> Result<At> {
        let by = identifier(by);
        let data_type = match by.as_str() {
            "version" => DataType::UInt64,
            "tag" => DataType::Utf8,
            "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            _ => return plan_err!("AT takes VERSION, TAG or TIMESTAMP, not `{by}`"),
        };
        match self.constant(value, &data_type, "the value after AT")? {
            ScalarValue::UInt64(Some(version)) => Ok(At::Version(version)),
            ScalarValue::Utf8(Some(tag)) => Ok(At::Tag(tag)),
            ScalarValue::TimestampMicrosecond(Some(micros), _) => Ok(At::Time(micros)),
            _ => plan_err!("the value after AT cannot be NULL"),
        }
    }

    fn files(
        &mut self,
        paths: &FunctionArg,
        format: Option<&'static str>,
        options: &[FunctionArg],
    ) -> Result<Files> {
        let FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)) = paths else {
            return plan_err!("expected a path or a list of them, and found {}", quote(paths));
        };
        let mut files = Files { paths: self.texts(paths, "a path")?, format, options: Vec::new() };
        for option in options {
            let Some((name, value)) = named_argument(option) else {
                return plan_err!("expected `option = value`, and found {}", quote(option));
            };
            let texts = self.texts(value, "an option")?;
            files.options.extend(texts.into_iter().map(|text| (name.clone(), text)));
        }
        Ok(files)
    }

    /// A constant or a list of them, which is `what`. `{'a': 'b'}` gives `a=b`.
    pub(super) fn texts(&mut self, sql: &ast::Expr, what: &str) -> Result<Vec<String>> {
        let mut text = |sql| match self.constant(sql, &DataType::Utf8, what)? {
            ScalarValue::Utf8(Some(text)) => Ok(text),
            _ => plan_err!("{what} cannot be NULL"),
        };
        match sql {
            ast::Expr::Array(list) => list.elem.iter().map(text).collect(),
            ast::Expr::Dictionary(fields) => fields
                .iter()
                .map(|it| Ok(format!("{}={}", it.key.value, text(&it.value)?)))
                .collect(),
            one => Ok(vec![text(one)?]),
        }
    }

    pub(super) fn find(&self, reference: &Reference, wants_address: bool) -> Result<Found> {
        self.catalog.find(reference, self.views.last().map(|(view, _)| view), wants_address)
    }

    /// Its rows, as a table called `alias`, or else by its own name.
    pub(super) fn referenced_rows(
        &mut self,
        reference: &Reference,
        alias: Option<&Ident>,
        wants_address: bool,
    ) -> Result<Relation> {
        let own = match reference {
            Reference::Table(name, _) | Reference::Information(name) => name,
            Reference::Files(Files { paths, .. }) => {
                let file = paths.first().and_then(|path| path.rsplit('/').next());
                file.and_then(|file| file.split('.').next()).unwrap_or_default()
            }
        };
        let name = alias.map_or_else(|| own.into(), identifier);
        match self.find(reference, wants_address)? {
            Found::Rows(source) => self.scan(&name, source),
            Found::Addressed(source) => {
                let mut rows = self.scan(&name, source)?;
                rows.columns
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.visibility = Visibility::Synonym);
                rows.address = rows.columns.last().map(|address| address.value());
                Ok(rows.with_synonym_for_last(ROW_ID))
            }
            Found::View(view) => Ok(self.view(view)?.called(&name)),
        }
    }

    /// The rows of `view`, whose query sees nothing of the statement around it.
    pub fn view(&mut self, view: Arc<View>) -> Result<Relation> {
        let name = &view.name;
        if self
            .views
            .iter()
            .any(|(outer, _)| outer.name == *name && outer.is_temporary == view.is_temporary)
        {
            return plan_err!("the view `{name}` reads itself");
        }
        // A view stands in brackets, as a subquery does.
        let levels = depth(&view.sql)? + 4 + self.views.last().map_or(0, |(_, levels)| *levels);
        if levels > MOST_DEPTH {
            return past_limit(MOST_DEPTH, "levels of nesting once its views are written out");
        }
        self.count_copied(NODES_IN_A_VIEW + view.sql.len() / 8)?;
        Stack::Large.call(|| {
            let Parsed { statement: Statement::Query(query), explain: None } =
                Parsed::new(&view.sql)?
            else {
                return refuse("a view of anything but a query");
            };
            let ctes = std::mem::take(&mut self.ctes);
            self.views.push((view.clone(), levels));
            let rows = self.query(&query, None);
            self.views.pop();
            self.ctes = ctes;
            rows
        })
    }
}
