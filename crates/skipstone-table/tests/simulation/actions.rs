//! What a client does, to the table and to the model.

use std::time::Duration;

use arrow::datatypes::{DataType, Field};
use skipstone_mask::RowAddrSet;
use skipstone_table::{
    At, ColumnChange, Io, Operation, Result, Store, Table, Transaction, VacuumOptions, WriteMode,
    WriteOptions,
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
    Ok(skipstone_table::write(store, &options, open).await?.table)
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
            Self::AddColumn(_) => self.transact(&handle, Operation::Alter).await,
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
        let mut replaced = Vec::new();
        match self {
            Self::Insert(row) | Self::Update(_, row) => new.rows = vec![row.clone()],
            Self::Compact => replaced.extend(snapshot.fragments().iter().map(|one| one.id())),
            Self::AddColumn(name) => {
                return transaction.alter(&ColumnChange::Add(Field::new(
                    name,
                    DataType::Int64,
                    true,
                )));
            }
            _ => return Ok(()),
        }
        let batch = new.batch();
        transaction.write(&batch.schema(), [Ok(batch)].into_iter(), &replaced, None).await
    }

    /// What committing this, through a handle on `seen`, makes of `latest`. `None` if it must not land.
    pub fn apply(&self, seen: &Contents, latest: &Contents) -> Option<Contents> {
        let mut next = latest.clone();
        if let Self::Update(position, _) | Self::Delete(position) = self {
            next.rows.remove(latest.rows.iter().position(|row| *row == seen.rows[*position])?);
        }
        match self {
            Self::Insert(row) | Self::Update(_, row) => next.rows.push(row.clone()),
            Self::AddColumn(name) => next.columns.push(name.clone()),
            Self::Overwrite(contents) => next = contents.clone(),
            Self::Restore => next = seen.clone(),
            _ => {}
        }
        Some(next)
    }
}
