//! Errors on their way into DataFusion and out again.

use datafusion::common::{Column, SchemaError};
use datafusion::error::DataFusionError;

use crate::{Error, ErrorKind};

pub(crate) fn external(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub(crate) fn error(error: DataFusionError) -> Error {
    let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);
    match error.find_root() {
        DataFusionError::SchemaError(schema, _) => match &**schema {
            SchemaError::FieldNotFound { field, valid_fields } => {
                invalid(no_such_column(field, valid_fields))
            }
            other => invalid(other.to_string()),
        },
        DataFusionError::SQL(syntax, _) => invalid(syntax.to_string()),
        DataFusionError::Plan(message) | DataFusionError::Execution(message) => {
            invalid(message.replace("datafusion.public.", ""))
        }
        root @ DataFusionError::NotImplemented(_) => Error::new(ErrorKind::Unsupported, root),
        root @ DataFusionError::Internal(_) => Error::new(ErrorKind::Internal, root),
        root => Error::recover(root, ErrorKind::InvalidInput),
    }
}

fn no_such_column(wanted: &Column, known: &[Column]) -> String {
    let folded = wanted.name.to_lowercase();
    let distance =
        |column: &&Column| strsim::damerau_levenshtein(&folded, &column.name.to_lowercase());
    let missing = format!("there is no column `{}`", wanted.flat_name());
    match known.iter().min_by_key(distance) {
        Some(nearest) if nearest.name == wanted.name => {
            format!("{missing}; did you mean `{}`?", nearest.quoted_flat_name())
        }
        Some(nearest) => {
            let spelling = Column::new_unqualified(&nearest.name).quoted_flat_name();
            format!("{missing}; did you mean `{spelling}`?")
        }
        None => missing,
    }
}
