//! What a table holds.

use std::collections::HashMap;

use serde::Serialize;
use skipstone_table::{Fragment, Io, RowOrder, Table};

use crate::{Dataset, Result, SourceVersion};

/// The size and shape of one version of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// Where the table is.
    pub uri: String,
    /// Which version this is.
    pub version: u64,
    /// How many rows it has.
    pub rows: u64,
    /// How many more are deleted, and stay in their files until a compaction.
    pub deleted_rows: u64,
    /// How many Parquet files hold them.
    pub fragments: usize,
    /// How many of those were adopted.
    pub adopted_fragments: usize,
    /// How many are indexed by their seeds alone.
    pub unharvested_fragments: usize,
    /// The size of the Parquet files.
    pub data_bytes: u64,
    /// The size of the segments and of the unharvested seeds.
    pub index_bytes: u64,
    /// How many rows a zone has.
    pub zone_rows: u32,
    /// The folders, globs and files outside its own folder that it reads or follows.
    pub outside: Vec<String>,
    /// The Delta or Iceberg table whose rows it has, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceVersion>,
    /// The version of that which was last indexed, if the source has moved on since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed_source: Option<SourceVersion>,
    /// The order that it remembers, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<OrderInfo>,
    /// The columns, in order.
    pub columns: Vec<ColumnInfo>,
}

/// The order that a compaction restores, and how near the table is to it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OrderInfo {
    /// `sort` or `cluster`.
    pub kind: &'static str,
    /// Its keys.
    pub columns: Vec<String>,
    /// How many stretches a range of keys may lie in: 1 at best.
    pub runs: usize,
    /// The share of the rows that are in the longest of those that are in order.
    pub ordered: f64,
}

impl OrderInfo {
    fn new(table: &Table, order: &RowOrder, fragments: &[Fragment]) -> Self {
        let mut sizes = HashMap::<_, u64>::new();
        let mut unordered = 0;
        for (fragment, run) in fragments.iter().zip(table.runs(order, fragments)) {
            match run {
                Some(run) => *sizes.entry(run).or_default() += fragment.live_rows(),
                None => unordered += 1,
            }
        }
        let longest = sizes.values().copied().max().unwrap_or(0);
        Self {
            kind: if order.is_clustering { "cluster" } else { "sort" },
            columns: order.fields.iter().map(|field| field.name(table.schema())).collect(),
            runs: sizes.len() + unordered,
            ordered: if table.rows() == 0 { 1.0 } else { longest as f64 / table.rows() as f64 },
        }
    }
}

/// One column of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name.
    pub name: String,
    /// Its type, as `arrow_cast` spells it.
    pub data_type: String,
    /// Whether it may hold NULL.
    pub nullable: bool,
    /// The kinds of index on it.
    pub indexes: Vec<String>,
    /// The SQL of its DEFAULT, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

impl Dataset {
    /// Describes this version.
    pub async fn info(&self) -> Result<Info> {
        let table = &self.table;
        let snapshot = self.table.snapshot(&Io::default()).await?;
        let fragments = snapshot.fragments();
        let indexes = self.list_indices().await?;
        let mut kinds = HashMap::<_, Vec<_>>::new();
        for index in indexes {
            kinds.entry(index.column).or_default().push(index.kind);
        }
        let columns = table.schema().fields().iter().enumerate().map(|(place, field)| ColumnInfo {
            name: field.name().clone(),
            data_type: field.data_type().to_string(),
            nullable: field.is_nullable(),
            indexes: kinds.remove(field.name()).unwrap_or_default(),
            default: table.column_default(place).map(|default| default.sql.clone()),
        });
        Ok(Info {
            uri: table.store().uri().into(),
            version: table.version(),
            rows: table.rows(),
            deleted_rows: fragments.iter().map(|fragment| u64::from(fragment.rows())).sum::<u64>()
                - table.rows(),
            fragments: fragments.len(),
            adopted_fragments: fragments.iter().filter(|fragment| fragment.is_adopted()).count(),
            unharvested_fragments: table.unharvested_fragments(),
            data_bytes: fragments.iter().map(|fragment| fragment.size()).sum(),
            index_bytes: snapshot.index_bytes(),
            zone_rows: table.zone_rows(),
            outside: table.outside_places().await?,
            source: table.source().cloned(),
            indexed_source: table
                .stored()
                .source()
                .filter(|&it| Some(it) != table.source())
                .cloned(),
            order: table.order().map(|order| OrderInfo::new(table, &order, fragments)),
            columns: columns.collect(),
        })
    }
}
