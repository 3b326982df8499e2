//! The manifest that a change makes of the one before.

use std::collections::HashSet;
use std::sync::Arc;

use super::rebase::Rebased;
use super::{Action, Change, Member, Operation};
use crate::manifest::trust;
use crate::manifest::{IndexEntry, Manifest, Segment, SourcesChange, envelope, runs};
use crate::{Error, ErrorKind, Fragment, Result, Store, Table};

impl Change {
    /// What it makes of the version that it has `read`, if no other writer comes between.
    pub(crate) async fn apply_to(
        &mut self,
        store: &Store,
        read: Option<&Table>,
    ) -> Result<Manifest> {
        let deleted = self.deleted_rows().cloned().unwrap_or_default();
        let rebased = Rebased { knows_old: true, deleted, ..Rebased::default() };
        Ok(self.apply(store, read, read, &rebased).await?.0)
    }

    /// Also gives the files of the change that the manifest does not name.
    pub(super) async fn apply(
        &mut self,
        store: &Store,
        read: Option<&Table>,
        base: Option<&Table>,
        rebased: &Rebased,
    ) -> Result<(Manifest, Vec<String>)> {
        let knows_old = rebased.knows_old;
        // The version whose fragments and indexes the change starts from.
        let kept = match self.operation {
            Operation::Restore | Operation::Undrop | Operation::Transaction => read,
            Operation::Overwrite => None,
            _ => base.filter(|base| !base.is_dropped()),
        };
        let [base_manifest, kept_manifest] = [base, kept].map(|table| Some(&*table?.manifest));
        let mut next = self.successor(base_manifest, kept_manifest, self.alters(read))?;
        if let Some(draft) =
            read.and_then(Table::draft).filter(|_| self.operation == Operation::Transaction)
        {
            next.operation = draft.operation.into();
        }
        let leaves_trees = |kept| {
            self.stays_above_trees(kept)
                || rebased.drops_gathering && self.appends_above_trees(kept)
        };
        // A change of columns may drop or supplement any segment.
        let stays_above = kept.is_some_and(leaves_trees) && !self.alters(read);
        let unfolded = if stays_above { None } else { Some(next.unfold(store).await?) };
        let first_id = next.next_fragment_id - self.fragments.len() as u32;
        let ids = self.given_ids.clone();
        let ids = ids.unwrap_or_else(|| Vec::from_iter(first_id..next.next_fragment_id));
        next.next_fragment_id = ids.iter().map(|id| id + 1).fold(next.next_fragment_id, u32::max);
        let numbered = self
            .fragments
            .iter()
            .zip(&ids)
            .map(|(fragment, &id)| Fragment { id, ..fragment.clone() });
        let fragments: Vec<_> = numbered.collect();

        let id = |member: &Member| match *member {
            Member::Existing(id) if knows_old => id,
            Member::Existing(_) => Segment::NO_FRAGMENT,
            Member::New(nth) => ids[nth],
        };
        self.apply_to_indexes(&mut next, knows_old, id);
        next.name_indexes();

        let standing_in: HashSet<_> = self.replacements().flat_map(|(_, new)| new).collect();
        let appended = fragments.iter().enumerate().filter(|(nth, _)| !standing_in.contains(nth));
        let appended: Vec<_> = appended.map(|(_, fragment)| fragment.clone()).collect();
        let mut sources = self.sources().cloned().unwrap_or_default();
        let mut unused = Vec::new();
        if let Some(kept) = kept.filter(|_| self.edits_fragments()) {
            let edited = self.edit_fragments(kept, &fragments, rebased, &mut next).await?;
            sources.added.former.extend(edited.former);
            unused = edited.unused;
        }
        next.recent.extend(appended);
        self.change_sources(store, sources, &mut next).await?;
        self.seal_recent(store, &mut next).await?;
        self.apply_settings(store, &mut next).await?;
        Box::pin(self.fold(store, unfolded, &mut next)).await?;
        next.writer_features = next.used_writer_features();
        Ok((next, unused))
    }

    /// `id` gives that of the fragment which a member of a segment is.
    fn apply_to_indexes(&self, next: &mut Manifest, knows_old: bool, id: impl Fn(&Member) -> u32) {
        // A segment may be built before its index is made anew, so the indexes are settled first.
        for action in &self.actions {
            match action {
                Action::DropIndex(index) => next.indexes.retain(|old| !index.is(old)),
                Action::CreateIndex(index) => {
                    let mut index = index.clone();
                    let replaced = next.indexes.iter().find(|old| index.is(old));
                    if let Some(old) = replaced.filter(|_| index.name.is_empty()) {
                        index.name.clone_from(&old.name);
                    }
                    let has_name =
                        |old: &IndexEntry| !old.name.is_empty() && old.name == index.name;
                    next.indexes.retain(|old| !index.is(old) && !has_name(old));
                    if index.is_within(&next.columns) {
                        next.indexes.push(index);
                    }
                }
                Action::Supplement(path, supplement) => {
                    let segment = next.segments.iter_mut().find(|segment| segment.path == *path);
                    segment.into_iter().for_each(|it| it.supplements.push(supplement.clone()));
                }
                Action::DropSegment(path) if knows_old => {
                    let of_indexes = next.indexes.iter_mut().map(|index| &mut index.segments);
                    for segments in of_indexes.chain([&mut next.segments]) {
                        segments.retain(|segment| segment.path != *path);
                    }
                }
                _ => {}
            }
        }
        for action in &self.actions {
            let Action::AddSegment { index, segment, members } = action else { continue };
            let segment = Segment { fragments: runs(members.iter().map(&id)), ..segment.clone() };
            let Some(index) = index else {
                next.segments.push(segment);
                continue;
            };
            if let Some(entry) = next.indexes.iter_mut().find(|entry| index.is(entry)) {
                entry.segments.push(segment);
            }
        }
    }

    /// The version after `base`, with the fragments and indexes of `kept`.
    fn successor(
        &self,
        base: Option<&Manifest>,
        kept: Option<&Manifest>,
        alters: bool,
    ) -> Result<Manifest> {
        let commit_id = uuid::Uuid::new_v4().simple().to_string();
        let mut columns =
            kept.filter(|_| !alters).map_or(&self.columns, |kept| &kept.columns).clone();
        // Neither an overwrite nor a restore frees an id: writers may still hold its column.
        let next_column_id = base.map_or(0, |base| base.columns.history.next_id);
        if next_column_id > columns.history.next_id {
            Arc::make_mut(&mut columns.history).next_id = next_column_id;
        }
        // A tag may be of a version whose ids were lost with its manifest.
        let next_id = base.into_iter().chain(kept).map(|one| one.next_fragment_id).max();
        let ids_used = u64::from(next_id.unwrap_or(0)) + self.fragments.len() as u64;
        if ids_used >= Segment::NO_FRAGMENT.into() {
            return Err(Error::new(ErrorKind::Unsupported, "the table has used every fragment id"));
        }
        // A new table takes only its numbers from a dropped one of its name.
        let lasting = base.filter(|base| !base.naming.is_dropped || self.operation.restores());
        let operation = if lasting.is_none() && self.operation != Operation::Adopt {
            Operation::Create
        } else {
            self.operation
        };
        let mut indexes = kept.map(|kept| kept.indexes.clone()).unwrap_or_default();
        indexes.retain(|index| index.is_within(&columns));
        let table_id = base.or(kept).and_then(|it| it.table_id.clone());
        let mut naming = base.map(|base| base.naming.lasting()).unwrap_or_default();
        naming.view = kept.and_then(|kept| kept.naming.view.clone());
        Ok(Manifest {
            writer_features: Vec::new(),
            table_id: Some(table_id.unwrap_or_else(Manifest::new_table_id)),
            version: base.map_or(1, |base| base.version.saturating_add(1)),
            parent_id: base.map(|base| base.commit_id.clone()),
            epoch: kept
                .filter(|_| !self.operation.restores())
                .map_or(&commit_id, |kept| &kept.epoch)
                .clone(),
            commit_id,
            timestamp: chrono::Utc::now().max(base.map(|base| base.timestamp).unwrap_or_default()),
            operation: format!("{operation:?}").to_lowercase(),
            columns,
            zone_rows: kept.map_or(self.zone_rows, |kept| kept.zone_rows),
            next_fragment_id: ids_used as u32,
            chunk_tree: kept.and_then(|kept| kept.chunk_tree.clone()),
            chunks: kept.map(|kept| kept.chunks.clone()).unwrap_or_default(),
            edits: kept.map(|kept| kept.edits.clone()).unwrap_or_default(),
            recent: kept.map(|kept| kept.recent.clone()).unwrap_or_default(),
            segment_tree: kept.and_then(|kept| kept.segment_tree.clone()),
            segments: kept.map(|kept| kept.segments.clone()).unwrap_or_default(),
            indexes,
            sources: kept.and_then(|kept| kept.sources.clone()),
            source_table: self.source_table.clone().or_else(|| kept?.source_table.clone()),
            naming,
            order: kept.and_then(|kept| kept.order.clone()),
            loaded: kept.map(|kept| kept.loaded.clone()).unwrap_or_default(),
            metadata: kept.or(lasting).map(|it| it.metadata.clone()).unwrap_or_default(),
            // These outlive an overwrite or a restore: no old vacuum setting may come back.
            config: lasting.map(|base| base.config.clone()).unwrap_or_default(),
            tokens: lasting.map(|base| base.tokens.clone()).unwrap_or_default(),
            moves: base.and_then(|base| base.moves.clone()),
            message: self.options.message.clone(),
            properties: self.options.properties.clone(),
        })
    }

    async fn change_sources(
        &mut self,
        store: &Store,
        change: SourcesChange,
        next: &mut Manifest,
    ) -> Result<()> {
        if change == SourcesChange::default() {
            return Ok(());
        }
        let old = next.sources(store).await?;
        let mut new = old.after(&change);
        new.signatures.extend(trust::sign(next, &change.trusted));
        if new != old {
            next.sources =
                Some(self.put(store, "_fragments", "sources", envelope::seal(&new)?).await?);
        }
        Ok(())
    }
}
