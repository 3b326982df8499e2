//! Each kind of command, and those that take a few lines.

use skipstone_sql::{Command, CopyTo, Object};
use skipstone_table::Table;

use super::{Connection, Executed};
use crate::api::data_file::with_home;
use crate::api::export::{self, Layout};
use crate::wording::counted;
use crate::{CommitOptions, Error, Query, Result};

pub(super) fn kind(is_view: bool) -> &'static str {
    if is_view { "view" } else { "table" }
}

pub(super) fn require_kind(name: &str, found: &Table, is_view: bool) -> Result<()> {
    if found.view().is_some() == is_view {
        return Ok(());
    }
    Err(Error::input(format_args!("`{name}` is a {}, not a {}", kind(!is_view), kind(is_view))))
}

impl Connection {
    pub(super) async fn run(
        &self,
        command: Command,
        statement: &Query,
        options: &CommitOptions,
    ) -> Result<Executed> {
        match command {
            Command::Begin => self.begin().map(|()| Executed::saying("began a transaction")),
            Command::Commit | Command::Rollback => {
                Err(Error::internal("a transaction ends elsewhere"))
            }
            Command::Create(create) => self.create(&create, statement, options).await,
            Command::CreateIndex(index) => self.create_index(&index, statement, options).await,
            Command::DropIndex(index) => self.drop_index(&index, options).await,
            Command::Copy(copy) => self.copy(&copy, statement).await,
            Command::Drop(object) => {
                let Some(table) = self.object("DROP", &object).await? else {
                    return Ok(Executed::default());
                };
                table.drop_name().await?;
                Ok(Executed::saying(format!("dropped `{}`", object.name)))
            }
            Command::Undrop(name) => {
                self.refuse_in_transaction("UNDROP")?;
                let folder = self.folder()?;
                if let Some(other) = folder.find_table(&name).await? {
                    return Err(super::create::already_there(&other));
                }
                let dropped = folder.find_dropped(&name).await?;
                let name = dropped.map_or(name, |it| it.store().table_name().into());
                let table = Table::undrop(&folder.table_called(&name)?).await?;
                Ok(self.left(&name, &table, format!("brought `{name}` back")))
            }
            Command::Rename(object, name) => {
                let Some(table) = self.object("RENAME", &object).await? else {
                    return Ok(Executed::default());
                };
                let folder = if self.is_temporary(&table) {
                    self.temporary_folder()?
                } else {
                    self.store().clone()
                };
                let taken = folder.find_table(&name).await?;
                if let Some(other) =
                    taken.filter(|it| it.store().table_name() != table.store().table_name())
                {
                    return Err(super::create::already_there(&other));
                }
                Ok(self.left(
                    &name,
                    &table.rename(&name).await?,
                    format!("renamed `{}`", object.name),
                ))
            }
        }
    }

    /// The table or view that a `statement` takes the name of, unless it may be absent and is.
    async fn object(&self, statement: &str, object: &Object) -> Result<Option<Table>> {
        let Object { name, is_view, if_exists } = object;
        self.refuse_in_transaction(statement)?;
        // Its source may be gone.
        let Some(table) = self.find_stored(name, true).await? else {
            return if *if_exists { Ok(None) } else { Err(self.no_such_table(name).await) };
        };
        require_kind(name, &table, *is_view)?;
        if !self.is_temporary(&table) {
            self.folder()?;
        }
        Ok(Some(table))
    }

    async fn copy(
        &self,
        CopyTo { query, path, options }: &CopyTo,
        statement: &Query,
    ) -> Result<Executed> {
        let layout = Layout::of_copy(path, options)?;
        let target = self.store().beside(&with_home(path))?;
        let batches = statement.with_sql(query).to_batches().await?;
        let exported = export::write(batches, &target, &layout).await?.rows;
        Ok(Executed {
            exported,
            ..Executed::saying(format!("wrote {} to `{path}`", counted(exported, "row")))
        })
    }
}
