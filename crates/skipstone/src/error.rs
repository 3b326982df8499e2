//! Errors on their way into DataFusion and out again.

use arrow::error::ArrowError::{ArithmeticOverflow, CastError, ComputeError, MemoryError};
use datafusion::error::DataFusionError;

use crate::{Error, ErrorKind};

pub(crate) fn to_datafusion(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub(crate) fn from_datafusion(error: DataFusionError) -> Error {
    match error.find_root() {
        DataFusionError::Plan(message) | DataFusionError::Execution(message) => {
            Error::new(ErrorKind::InvalidInput, message)
        }
        DataFusionError::ArrowError(cause, _)
            if let ComputeError(message) | CastError(message) | ArithmeticOverflow(message) =
                &**cause =>
        {
            Error::new(ErrorKind::InvalidInput, message)
        }
        DataFusionError::ArrowError(cause, _) if let MemoryError(_) = &**cause => {
            Error::out_of_memory()
        }
        DataFusionError::ResourcesExhausted(message) => Error::new(ErrorKind::OutOfMemory, message),
        DataFusionError::NotImplemented(message) => Error::new(ErrorKind::Unsupported, message),
        // The binder has checked every name, so a missing column is a fault in a plan.
        root @ (DataFusionError::Internal(_) | DataFusionError::SchemaError(..)) => {
            Error::new(ErrorKind::Internal, root)
        }
        root => Error::recover(root, ErrorKind::InvalidInput),
    }
}
