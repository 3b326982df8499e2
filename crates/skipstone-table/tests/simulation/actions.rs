//! What a client does, to the table and to the model.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field};
use skipstone_mask::RowAddrSet;
use skipstone_table::{
    At, ColumnChange, Io, Operation, Result, Rows, Store, Table, Transaction, VacuumOptions,
    WriteMode, WriteOptions,
};

use crate::model::{Contents, Row};

#[derive(Debug, Clone)]
pub enum Action {
    Open(Option<At>),
    Insert(Row),
    /// Deletes the handle's row at this position, and adds the other.
    Update(usize, Row),
    Delete(usize),
    Compact,
    AddColumn(String),
    /// Adds a column that is `-a` in the handle's rows.
    Fill(String),
    Overwrite(Contents),
    Restore,
    Tag(String),
    Untag(String),
    Vacuum,
}

/// A version that a client holds.
#[derive(Clone)]
pub struct Handle {
    pub table: Table,
    pub contents: Contents,
    /// How many times the table had been made again when this was opened.
    pub generation: u32,
}

pub async fn write(store: &Store, mode: WriteMode, contents: &Contents) -> Result<Table> {
    let mut options = WriteOptions::default();
    options.mode = mode;
    let batch = contents.batch();
    let open = move |_| Ok((batch.schema(), [Ok(batch)].into_iter()));
    Ok(skipstone_table::write(store, &options, open, None).await?.table)
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Open(_) => "open",
            Self::Insert(_) => "insert",
            Self::Update(..) => "update",
            Self::Delete(_) => "delete",
            Self::Compact => "compact",
            Self::AddColumn(_) => "add column",
            Self::Fill(_) => "fill",
            Self::Overwrite(_) => "overwrite",
            Self::Restore => "restore",
            Self::Tag(_) => "tag",
            Self::Untag(_) => "untag",
            Self::Vacuum => "vacuum",
        }
    }

    /// Gives the version that the client holds afterwards, if that is another.
    pub async fn run(self, handle: Handle) -> Result<Option<Table>> {
        let table = &handle.table;
        match &self {
            Self::Open(None) => Table::open(table.store()).await.map(Some),
            Self::Open(Some(at)) => Table::open_at(table.store(), at).await.map(Some),
            Self::Overwrite(new) => write(table.store(), WriteMode::Overwrite, new).await.map(Some),
            Self::Restore => table.restore().await.map(Some),
            Self::Tag(name) => table.create_tag(name).await.map(|()| None),
            Self::Untag(name) => table.delete_tag(name).await.map(|()| None),
            Self::Vacuum => {
                let mut options = VacuumOptions::default();
                options.older_than = Duration::ZERO;
                skipstone_table::vacuum(table.store(), &options).await.map(|_| None)
            }
            Self::Insert(_) => self.transact(&handle, Operation::Append).await,
            Self::Update(..) => self.transact(&handle, Operation::Update).await,
            Self::Delete(_) => self.transact(&handle, Operation::Delete).await,
            Self::Compact => self.transact(&handle, Operation::Compact).await,
            Self::AddColumn(_) | Self::Fill(_) => self.transact(&handle, Operation::Alter).await,
        }
    }

    async fn transact(&self, handle: &Handle, operation: Operation) -> Result<Option<Table>> {
        let mut transaction = Transaction::new(&handle.table, operation);
        let prepared = self.prepare(handle, &mut transaction).await;
        Ok(Some(transaction.commit(prepared).await?.table))
    }

    async fn prepare(&self, handle: &Handle, transaction: &mut Transaction) -> Result<()> {
        let io = Io::default();
        let snapshot = handle.table.snapshot(&io).await?;
        if let Self::Update(position, _) | Self::Delete(position) = self {
            let address = snapshot.address_at(*position as u64, &io).await?;
            transaction.delete(RowAddrSet::from_iter(address));
        }
        let mut new = handle.contents.clone();
        let add = |name| ColumnChange::Add(Field::new(name, DataType::Int64, true));
        match self {
            Self::Insert(row) | Self::Update(_, row) => {
                new.rows = vec![row.clone()];
                let batch = new.batch();
                transaction.append(&batch.schema(), Box::new([Ok(batch)].into_iter())).await
            }
            Self::Compact => {
                let ids = Vec::from_iter(snapshot.fragments().iter().map(|one| one.id()));
                transaction.rewrite(with_addresses(&new, &handle.table).await?, &ids, None).await
            }
            Self::AddColumn(name) => transaction.alter(&add(name)),
            Self::Fill(name) => {
                transaction.alter(&add(name))?;
                transaction.begin_filling(&[name], None)?;
                new.columns = vec![name.clone()];
                new.rows.iter_mut().for_each(|row| *row = [(name.clone(), -row["a"])].into());
                let places = transaction.unfilled().await?;
                transaction.fill(&places, with_addresses(&new, &handle.table).await?).await
            }
            _ => Ok(()),
        }
    }

    /// What committing this, through a handle on `seen`, makes of `latest`. `None` if it must not land.
    pub fn apply(&self, seen: &Contents, latest: &Contents) -> Option<Contents> {
        let mut next = latest.clone();
        if let Self::Update(position, _) | Self::Delete(position) = self {
            let found = latest.rows.iter().position(|row| row["a"] == seen.rows[*position]["a"])?;
            let old = next.rows.remove(found);
            // It would lose the values of a column that was filled meanwhile.
            if matches!(self, Self::Update(..)) && old != seen.rows[*position] {
                return None;
            }
        }
        match self {
            Self::Insert(row) | Self::Update(_, row) => next.rows.push(row.clone()),
            Self::AddColumn(name) => next.columns.push(name.clone()),
            Self::Fill(name) => {
                next.columns.push(name.clone());
                for row in &mut next.rows {
                    seen.rows.iter().find(|known| known["a"] == row["a"])?;
                    row.insert(name.clone(), -row["a"]);
                }
            }
            Self::Overwrite(contents) => next = contents.clone(),
            Self::Restore => next = seen.clone(),
            _ => {}
        }
        Some(next)
    }
}

/// `contents`, which has a row for each of those of `table`, and then their addresses.
async fn with_addresses(contents: &Contents, table: &Table) -> Result<Rows> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let mut addresses = Vec::new();
    for position in 0..table.rows() {
        addresses.extend(snapshot.address_at(position, &Io::default()).await?.map(u64::from));
    }
    let mut columns = contents.batch().columns().to_vec();
    columns.push(Arc::new(UInt64Array::from(addresses)));
    let names = contents.columns.iter().map(String::as_str).chain(["_rowaddr"]);
    let batch = RecordBatch::try_from_iter(names.zip(columns))?;
    Ok(Box::new([Ok(batch)].into_iter()))
}
