//! The keys of a sort as integers, for the types that have room in one.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::Decimal128Type;
use datafusion::common::float_semantics::normalize_floats;
use skipstone_index::key::{KeyType, Keys};

/// Integers that ascend as `values` do in `order`, and tie only where those are equal.
pub(crate) fn sort_keys(values: &ArrayRef, order: SortOptions) -> Option<Vec<i64>> {
    let mut keys: Vec<i64> = match KeyType::of(values.data_type()) {
        KeyType::Unordered | KeyType::Text | KeyType::Binary => return None,
        KeyType::Wide => {
            let decimals = values.as_primitive_opt::<Decimal128Type>()?.values();
            let all_fit =
                decimals.iter().fold(true, |all, &it| all & (it == i128::from(it as i64)));
            all_fit.then(|| decimals.iter().map(|&decimal| decimal as i64).collect())?
        }
        _ => match Keys::from_array(&normalize_floats(values)).ok()? {
            Keys::Narrow(keys) => keys.values().to_vec(),
            _ => return None,
        },
    };
    if order.descending {
        keys.iter_mut().for_each(|key| *key = !*key);
    }
    if let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        let of_null = if order.nulls_first { i64::MIN } else { i64::MAX };
        if keys.contains(&of_null) {
            return None;
        }
        (!nulls.inner()).set_indices().for_each(|row| keys[row] = of_null);
    }
    Some(keys)
}
