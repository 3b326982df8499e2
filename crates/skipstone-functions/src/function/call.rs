//! The arguments of one call, as a kernel reads them.

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type};
use datafusion::common::{
    DataFusionError, Result, ScalarValue, exec_datafusion_err, resources_err,
};
use datafusion::logical_expr::{ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs};
use skipstone_machine::{available_memory, can_allocate, parallelism};

use super::Udf;
use super::argument::{Argument, TextArray};
use super::form::fields_of;

/// The most that a function may make of one batch.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// A result of this size needs no look at the memory.
const SMALL_BYTES: usize = 16 << 20;

pub(crate) struct Call<'a> {
    name: &'a str,
    args: ScalarFunctionArgs,
    pub(super) strict: bool,
    /// One, if every argument is constant.
    pub(crate) rows: usize,
}

fn as_constant(value: &ColumnarValue) -> Option<&ScalarValue> {
    if let ColumnarValue::Scalar(value) = value { Some(value) } else { None }
}

/// A cast that fails on a value that does not fit.
pub(crate) fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() })?)
}

impl<'a> Call<'a> {
    pub(super) fn new(name: &'a str, args: ScalarFunctionArgs, strict: bool) -> Self {
        let rows = args.args.iter().find_map(|value| match value {
            ColumnarValue::Array(array) => Some(array.len()),
            ColumnarValue::Scalar(_) => None,
        });
        Self { name, args, strict, rows: rows.unwrap_or(1) }
    }

    pub(super) fn is_constant(&self) -> bool {
        (0..self.len()).all(|position| self.constant(position).is_some())
    }

    pub(super) fn is_all_null(&self) -> bool {
        let is_null = |position| self.constant(position).is_some_and(ScalarValue::is_null);
        self.strict && (0..self.len()).any(is_null)
    }

    /// The number of arguments.
    pub(crate) fn len(&self) -> usize {
        self.args.args.len()
    }

    pub(crate) fn values(&self) -> &[ColumnarValue] {
        &self.args.args
    }

    pub(crate) fn data_type(&self, position: usize) -> DataType {
        self.args.args[position].data_type()
    }

    pub(crate) fn return_type(&self) -> &DataType {
        self.args.return_type()
    }

    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> DataFusionError {
        exec_datafusion_err!("{}: {problem}", self.name)
    }

    pub(crate) fn out_of_range(&self) -> DataFusionError {
        self.error("the value is out of range")
    }

    /// Fails if a result of so many bytes is too large to make.
    pub(crate) fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_BYTES && self.rows == 1 {
            return Err(self.error("the result would take more than 1 GiB"));
        }
        // A caller may try again with fewer rows.
        if bytes > MAX_BYTES {
            return resources_err!("{}: the results would take more than 1 GiB", self.name);
        }
        // Each core may hold a few copies of it. Several rows get less, since they can be halved.
        let share = if self.rows == 1 { 8 } else { 64 };
        let fits = || (share * parallelism() * bytes) as u64 <= available_memory();
        if bytes > SMALL_BYTES && !(fits() && can_allocate(4 * bytes)) {
            let size = bytes >> 20;
            return resources_err!(
                "{}: {size} MiB is too much for the process's memory limit",
                self.name
            );
        }
        Ok(())
    }

    pub(crate) fn constant(&self, position: usize) -> Option<&ScalarValue> {
        as_constant(self.args.args.get(position)?)
    }

    pub(crate) fn constant_text(&self, position: usize) -> Option<&str> {
        self.constant(position)?.try_as_str()?
    }

    /// An argument, with a value for every row.
    pub(crate) fn array(&self, position: usize) -> Result<ArrayRef> {
        self.args.args[position].to_array(self.rows)
    }

    fn argument(&self, position: usize, default: ScalarValue) -> Result<Argument<ArrayRef>> {
        Ok(match self.args.args.get(position) {
            Some(ColumnarValue::Array(array)) => Argument { array: array.clone(), stride: 1 },
            Some(ColumnarValue::Scalar(value)) => Argument { array: value.to_array()?, stride: 0 },
            None => Argument { array: default.to_array()?, stride: 0 },
        })
    }

    /// An argument that is left out is empty.
    pub(crate) fn text(&self, position: usize) -> Result<Argument<TextArray>> {
        let Argument { array, stride } = self.argument(position, "".into())?;
        let array = match array.data_type() {
            DataType::Utf8 => TextArray::Small(array.as_string().clone()),
            DataType::LargeUtf8 => TextArray::Large(array.as_string().clone()),
            _ => TextArray::View(convert(&array, &DataType::Utf8View)?.as_string_view().clone()),
        };
        Ok(Argument { array, stride })
    }

    /// An argument as values of `T`, which are `default` if it is left out.
    pub(crate) fn primitive<T: ArrowPrimitiveType>(
        &self,
        position: usize,
        default: i64,
    ) -> Result<Argument<PrimitiveArray<T>>> {
        let Argument { array, stride } = self.argument(position, default.into())?;
        Ok(Argument { array: convert(&array, &T::DATA_TYPE)?.as_primitive().clone(), stride })
    }

    pub(crate) fn integer(&self, position: usize) -> Result<Argument<PrimitiveArray<Int64Type>>> {
        self.primitive(position, 0)
    }

    pub(crate) fn double(&self, position: usize) -> Result<Argument<PrimitiveArray<Float64Type>>> {
        self.primitive(position, 0)
    }

    /// The result of DataFusion's function for the same arguments.
    pub(crate) fn delegate(&self, function: &Udf) -> Result<ArrayRef> {
        self.delegate_with(function, self.args.args.clone())
    }

    pub(crate) fn delegate_with(
        &self,
        function: &Udf,
        args: Vec<ColumnarValue>,
    ) -> Result<ArrayRef> {
        let arg_fields = fields_of(&args.iter().map(ColumnarValue::data_type).collect::<Vec<_>>());
        let constants: Vec<_> = args.iter().map(as_constant).collect();
        let return_field = function.return_field_from_args(ReturnFieldArgs {
            arg_fields: &arg_fields,
            scalar_arguments: &constants,
        })?;
        let result = function.invoke_with_args(ScalarFunctionArgs {
            args,
            arg_fields,
            number_rows: self.rows,
            return_field,
            config_options: self.args.config_options.clone(),
        })?;
        result.into_array(self.rows)
    }
}
