//! How much memory rows take.

use arrow::array::{Array, AsArray};

/// The bytes of an array's own rows, and not of the larger buffers that it may be a slice of.
pub fn decoded_bytes(array: &dyn Array) -> u64 {
    use arrow::datatypes::DataType::*;
    let of_items =
        |items: &dyn Array, from: usize, to: usize| decoded_bytes(&items.slice(from, to - from));
    let views = |views: &[u128]| views.iter().map(|&view| 16 + u64::from(view as u32)).sum();
    let rows = array.len();
    match array.data_type() {
        Struct(_) => array.as_struct().columns().iter().map(|child| decoded_bytes(child)).sum(),
        List(_) => {
            let list = array.as_list::<i32>();
            let offsets = array.as_list::<i32>().offsets();
            4 * rows as u64 + of_items(list.values(), offsets[0] as usize, offsets[rows] as usize)
        }
        LargeList(_) => {
            let list = array.as_list::<i64>();
            let offsets = array.as_list::<i64>().offsets();
            8 * rows as u64 + of_items(list.values(), offsets[0] as usize, offsets[rows] as usize)
        }
        Map(..) => {
            let map = array.as_map();
            let offsets = array.as_map().offsets();
            4 * rows as u64 + of_items(map.entries(), offsets[0] as usize, offsets[rows] as usize)
        }
        Dictionary(..) => decoded_bytes(array.as_any_dictionary().keys()),
        Utf8View => views(array.as_string_view().views()),
        BinaryView => views(array.as_binary_view().views()),
        _ => array.to_data().get_slice_memory_size().unwrap_or_default() as u64,
    }
}
