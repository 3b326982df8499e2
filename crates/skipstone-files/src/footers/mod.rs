//! Where footers, in Thrift's compact encoding, are not as their readers expect.

mod mistyped;

pub use mistyped::footer_without_mistyped_fields;
use parquet::file::FOOTER_SIZE;

/// Declares the order that all readers know for each of the `leaves` of a file that ends in `tail`.
///
/// The library declares IEEE 754's total order for floats, at which older readers, such as Polars
/// 1.35, give up on the whole file. Bounds that are not beside a NaN hold in both orders.
pub fn declare_type_defined_orders(tail: &mut [u8], leaves: usize) {
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    const TOTAL: [u8; 3] = [0x2c, 0, 0];
    // The orders are the last field, and one byte ends the struct.
    let end = tail.len().saturating_sub(FOOTER_SIZE + 1);
    let (orders, _) = tail[end.saturating_sub(3 * leaves)..end].as_chunks_mut();
    if orders.iter().all(|order| [TYPE_DEFINED, TOTAL].contains(order)) {
        orders.fill(TYPE_DEFINED);
    }
}
