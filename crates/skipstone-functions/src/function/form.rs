//! One way to call a function: what it takes, what it returns, and how it is computed.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs};
use skipstone_exact::Typed;

use super::call::convert;
use super::parameter::{Parameter, Parameters};
use super::{Call, Udf, expansion, types_of_fields};

type Kernel = Box<dyn Fn(&Call) -> Result<ArrayRef> + Send + Sync>;
pub(super) type Expand = Arc<dyn Fn(&[Typed]) -> Result<Typed> + Send + Sync>;
type Shortcut = fn(&[Typed]) -> Option<Typed>;

pub(crate) struct Form {
    takes: Takes,
    returns: Returns,
    kernel: Kernel,
    rewrite: Rewrite,
    /// Whether any NULL argument makes the result NULL.
    strict: bool,
}

enum Takes {
    Listed(Parameters),
    Like(Udf),
}

pub(crate) enum Returns {
    Always(DataType),
    /// The type of the argument at this position.
    Argument(usize),
    Like(Udf),
    Computed(fn(ReturnFieldArgs) -> Result<DataType>),
    Expansion(Expand),
}

/// What the optimizer may put in place of a call.
enum Rewrite {
    Nothing,
    Like(Udf),
    Always(Expand),
    Sometimes(Shortcut),
}

impl From<DataType> for Returns {
    fn from(data_type: DataType) -> Self {
        Self::Always(data_type)
    }
}

pub(super) fn fields_of(types: &[DataType]) -> Vec<FieldRef> {
    types.iter().map(|data_type| Arc::new(Field::new("", data_type.clone(), true))).collect()
}

impl Form {
    /// Computed by `kernel`, whose result is cast to the type that the form returns.
    pub(crate) fn new(
        parameters: &[Parameter],
        returns: impl Into<Returns>,
        kernel: impl Fn(&Call) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self {
            takes: Takes::Listed(Parameters::new(parameters)),
            returns: returns.into(),
            kernel: Box::new(kernel),
            rewrite: Rewrite::Nothing,
            strict: true,
        }
    }

    /// Short for another expression.
    pub(crate) fn expanding(
        parameters: &[Parameter],
        expand: impl Fn(&[Typed]) -> Result<Typed> + Send + Sync + 'static,
    ) -> Self {
        let expand: Expand = Arc::new(expand);
        let rewrite = Rewrite::Always(expand.clone());
        let returns = Returns::Expansion(expand.clone());
        let kernel = move |call: &Call| expansion::evaluate(&expand, call);
        Self { rewrite, ..Self::new(parameters, returns, kernel) }
    }

    /// DataFusion's function, with other parameters.
    pub(crate) fn delegating(parameters: &[Parameter], original: Udf) -> Self {
        Self { takes: Takes::Listed(Parameters::new(parameters)), ..Self::unchanged(original) }
    }

    /// DataFusion's function as it is.
    pub(crate) fn unchanged(original: Udf) -> Self {
        let delegate = original.clone();
        let form = Self::typed_like(original.clone(), move |call| call.delegate(&delegate));
        Self { strict: original.is_strict(), rewrite: Rewrite::Like(original), ..form }
    }

    /// Takes and returns what DataFusion's function does.
    pub(crate) fn typed_like(
        original: Udf,
        kernel: impl Fn(&Call) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self {
            takes: Takes::Like(original.clone()),
            ..Self::new(&[], Returns::Like(original), kernel)
        }
    }

    /// The same form, computed by `kernel`.
    pub(crate) fn with_kernel(
        self,
        kernel: impl Fn(&Call) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { kernel: Box::new(kernel), ..self }
    }

    /// The last `count` parameters may be left out.
    pub(crate) fn optional(mut self, count: usize) -> Self {
        if let Takes::Listed(parameters) = &mut self.takes {
            parameters.optional = count;
        }
        self
    }

    /// The last parameter may be given many times.
    pub(crate) fn repeating(mut self) -> Self {
        if let Takes::Listed(parameters) = &mut self.takes {
            parameters.repeats = true;
        }
        self
    }

    /// The kernel sees NULL arguments too.
    pub(crate) fn seeing_nulls(self) -> Self {
        Self { strict: false, ..self }
    }

    pub(crate) fn returning(self, returns: impl Into<Returns>) -> Self {
        Self { returns: returns.into(), rewrite: Rewrite::Nothing, ..self }
    }

    /// DataFusion's rewrites of its function, and of comparisons with it, hold for this form.
    pub(crate) fn rewritten_like(self, original: Udf) -> Self {
        Self { rewrite: Rewrite::Like(original), ..self }
    }

    /// `shortcut` may give an expression of the same meaning that the engine knows more about.
    pub(crate) fn with_shortcut(self, shortcut: Shortcut) -> Self {
        Self { rewrite: Rewrite::Sometimes(shortcut), ..self }
    }

    pub(super) fn is_strict(&self) -> bool {
        self.strict
    }

    pub(super) fn rewriter(&self) -> Option<&Udf> {
        if let Rewrite::Like(original) = &self.rewrite { Some(original) } else { None }
    }

    pub(super) fn usage(&self) -> Option<String> {
        if let Takes::Listed(parameters) = &self.takes { Some(parameters.usage()) } else { None }
    }

    pub(super) fn coerce(&self, types: &[DataType]) -> Option<Vec<DataType>> {
        match &self.takes {
            Takes::Listed(parameters) => parameters.coerce(types),
            Takes::Like(original) => {
                let fields = fields_with_udf(&fields_of(types), original.as_ref()).ok()?;
                Some(types_of_fields(&fields))
            }
        }
    }

    pub(super) fn return_type(&self, args: ReturnFieldArgs) -> Result<DataType> {
        match &self.returns {
            Returns::Always(data_type) => Ok(data_type.clone()),
            Returns::Argument(position) => Ok(args.arg_fields[*position].data_type().clone()),
            Returns::Like(original) => {
                Ok(original.return_field_from_args(args)?.data_type().clone())
            }
            Returns::Computed(compute) => compute(args),
            Returns::Expansion(expand) => Ok(expand(&expansion::placeholders(args))?.data_type),
        }
    }

    pub(super) fn invoke(&self, name: &str, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let call = Call::new(name, args, self.strict);
        let result = if call.rows == 0 || call.is_all_null() {
            new_null_array(call.return_type(), call.rows)
        } else {
            convert(&(self.kernel)(&call)?, call.return_type())?
        };
        if call.is_constant() {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?));
        }
        Ok(ColumnarValue::Array(result))
    }

    pub(super) fn simplify(
        &self,
        args: Vec<Typed>,
        context: &SimplifyContext,
    ) -> Result<ExprSimplifyResult> {
        let replacement = match &self.rewrite {
            Rewrite::Always(expand) => Some(expand(&args)?),
            Rewrite::Sometimes(shortcut) => shortcut(&args),
            Rewrite::Nothing | Rewrite::Like(_) => None,
        };
        let args = args.into_iter().map(|arg| arg.expr).collect();
        match (replacement, self.rewriter()) {
            (Some(replacement), _) => Ok(ExprSimplifyResult::Simplified(replacement.expr)),
            (None, Some(original)) => original.simplify(args, context),
            (None, None) => Ok(ExprSimplifyResult::Original(args)),
        }
    }
}
