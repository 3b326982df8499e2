//! Iceberg's types, each as the one Arrow type that stands for it.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, TimeUnit};
use skipstone_files::types::{conform, leaves, plain};
use skipstone_files::without_panic;

use crate::{Error, Result};

const MOST_DIGITS: u8 = 38;

pub(super) const UUID: &str = "arrow.uuid";

/// The type for the values of `own`, which is not nested, if Iceberg has one.
pub(super) fn primitive(own: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match *plain(own) {
        Boolean => Boolean,
        Int8 | Int16 | Int32 | UInt8 | UInt16 => Int32,
        Int64 | UInt32 | Duration(_) => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 | Float32 => Float32,
        Float64 => Float64,
        Decimal32(digits, scale @ 0..)
        | Decimal64(digits, scale @ 0..)
        | Decimal128(digits, scale @ 0..)
        | Decimal256(digits @ ..=MOST_DIGITS, scale @ 0..) => Decimal128(digits, scale),
        Date32 | Date64 => Date32,
        Time32(_) | Time64(_) => Time64(TimeUnit::Microsecond),
        Timestamp(_, ref zone) => {
            Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| "UTC".into()))
        }
        Utf8 | LargeUtf8 | Utf8View | Null => LargeUtf8,
        Binary | LargeBinary | BinaryView => LargeBinary,
        FixedSizeBinary(bytes @ 1..) => FixedSizeBinary(bytes),
        _ => return None,
    })
}

/// Iceberg's name for the type of `field`, which is from [`primitive`].
pub(super) fn name(field: &Field) -> String {
    use DataType::*;
    match field.data_type() {
        Boolean => "boolean".into(),
        Int32 => "int".into(),
        Int64 => "long".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal128(digits, scale) => format!("decimal({digits}, {scale})"),
        Date32 => "date".into(),
        Time64(_) => "time".into(),
        Timestamp(_, None) => "timestamp".into(),
        Timestamp(_, Some(_)) => "timestamptz".into(),
        LargeUtf8 => "string".into(),
        FixedSizeBinary(_) if field.extension_type_name() == Some(UUID) => "uuid".into(),
        FixedSizeBinary(bytes) => format!("fixed[{bytes}]"),
        _ => "binary".into(),
    }
}

/// `values` in the type of their `published` field, unless one would change.
pub(super) fn convert(values: &ArrayRef, published: &Field) -> Result<ArrayRef> {
    use DataType::{Date64, Time64, Timestamp};
    use TimeUnit::Nanosecond;
    let own = values.data_type();
    let is_finer = |leaf: &DataType| {
        matches!(plain(leaf), Date64 | Time64(Nanosecond) | Timestamp(Nanosecond, _))
    };
    let checked = without_panic(|| {
        let converted = conform(values, published.data_type())?;
        if leaves(own).iter().any(is_finer) && *conform(&converted, own)? != **values {
            return Err(Error::input(
                "Iceberg counts dates in days and times in microseconds, and a value is finer",
            ));
        }
        Ok(converted)
    });
    checked.map_err(|error| error.context(format_args!("column `{}`", published.name())))
}
