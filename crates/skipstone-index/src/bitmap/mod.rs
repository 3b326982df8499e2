//! The bitmap: the rows of each of a field's few values.

mod build;
mod format;

use std::sync::Arc;

use async_trait::async_trait;
use skipstone_mask::Truth;

use crate::key::{Key, Keys};
use crate::secondary::{Builder, Hits, Kind, Rows, Segment, Settings};
use crate::{Predicate, Result};
use format::{Value, Values};

#[derive(Debug)]
pub(crate) struct Bitmap;

#[async_trait]
impl Kind for Bitmap {
    fn name(&self) -> &'static str {
        "bitmap"
    }

    fn finds_keys(&self) -> bool {
        true
    }

    fn serves(&self, predicate: &Predicate) -> bool {
        matches!(predicate, Predicate::In(_) | Predicate::Function(_))
    }

    fn builder(&self, _: &Settings) -> Box<dyn Builder> {
        Box::<build::BitmapBuilder>::default()
    }

    async fn search(
        &self,
        segment: &Segment,
        predicate: &Predicate,
        doubted: u64,
    ) -> Result<Option<Hits>> {
        let values = Values::load(segment).await?;
        // The truth of each value, and then of NULL.
        let truths: Vec<_> = match predicate {
            Predicate::In(keys) => values
                .0
                .iter()
                .map(|value| keys.decide_one(&value.key, &value.key))
                .chain([None])
                .collect(),
            Predicate::Function(function) => {
                let keys = Keys::collect(
                    segment.key_type,
                    values.0.iter().map(|value| Some(&value.key)).chain([None]),
                );
                let Some(truths) =
                    keys.to_array(&segment.data_type).ok().and_then(|all| function.run(all))
                else {
                    return Ok(None);
                };
                truths.iter().collect()
            }
            _ => return Ok(None),
        };
        let giving = |wanted| {
            Vec::from_iter(
                values
                    .0
                    .iter()
                    .zip(&truths)
                    .filter(|(_, truth)| **truth == wanted)
                    .map(|(value, _)| value),
            )
        };
        let matching = giving(Some(true));
        let nulls = giving(None);
        // One value's rows are taken as they are, and those of several must be united.
        let united: u64 = matching.iter().skip(1).chain(&nulls).map(|value| value.rows).sum();
        if united > doubted.saturating_mul(2).max(1 << 8)
            || 2 * matching.len() > values.0.len() + 1 && matches!(predicate, Predicate::In(_))
        {
            return Ok(None);
        }
        let on_null = truths
            .last()
            .copied()
            .flatten()
            .map_or(Truth::Null, |truth| if truth { Truth::True } else { Truth::False });
        Ok(Some(Hits {
            rows: rows(segment, &matching).await?,
            is_exact: true,
            null_rows: rows(segment, &nulls).await?,
            on_null,
        }))
    }

    async fn groups(&self, segment: &Segment) -> Result<Option<Vec<(Key, Arc<Rows>)>>> {
        let values = Values::load(segment).await?;
        let rows = format::load_rows(segment, &Vec::from_iter(&values.0)).await?;
        Ok(Some(values.0.iter().map(|value| value.key.clone()).zip(rows).collect()))
    }
}

async fn rows(segment: &Segment, values: &[&Value]) -> Result<Rows> {
    Ok(Rows(
        format::load_rows(segment, values)
            .await?
            .iter()
            .flat_map(|rows| rows.0.iter().cloned())
            .collect(),
    ))
}
