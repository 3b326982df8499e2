//! A function is a name and a list of forms. The first form that takes the arguments is used.

mod argument;
mod call;
mod expansion;
mod form;
pub(crate) mod parameter;
mod results;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::preimage::PreimageResult;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::sort_properties::{ExprProperties, SortProperties};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility,
};
use skipstone_exact::Typed;

pub(crate) use self::argument::{Argument, TextArray};
pub(crate) use self::call::{Call, MAX_BYTES, convert};
pub(crate) use self::expansion::{apply, constant_text};
pub(crate) use self::form::{Form, Returns};

pub(crate) type Udf = Arc<ScalarUDF>;

pub(crate) struct Function {
    name: String,
    aliases: Vec<String>,
    signature: Signature,
    forms: Vec<Form>,
    /// DataFusion's function of this name, which rises and falls where this one does.
    original: Option<Udf>,
}

/// A function with the first of `names` as its name, and the rest as aliases.
pub(crate) fn define(names: &[&str], forms: impl Into<Vec<Form>>) -> Udf {
    Arc::new(Function::new(names, forms.into()).into())
}

/// A function with the names of `original`, and its claims about order.
pub(crate) fn replace(original: Udf, forms: impl Into<Vec<Form>>) -> Udf {
    let mut function = Function::new(&[original.name()], forms.into());
    function.aliases = original.aliases().to_vec();
    function.original = Some(original);
    Arc::new(function.into())
}

/// The same function, with more names.
pub(crate) fn with_aliases(function: Udf, aliases: &[&'static str]) -> Udf {
    Arc::new(Arc::unwrap_or_clone(function).with_aliases(aliases.iter().copied()))
}

impl Function {
    fn new(names: &[&str], forms: Vec<Form>) -> Self {
        let mut names = names.iter().map(|name| name.to_string());
        Self {
            name: names.next().unwrap_or_default(),
            aliases: names.collect(),
            signature: Signature::user_defined(Volatility::Immutable),
            forms,
            original: None,
        }
    }

    fn form(&self, types: &[DataType]) -> Result<&Form> {
        match self.forms.iter().find(|form| form.coerce(types).is_some()) {
            Some(form) => Ok(form),
            None => self.refuse(types),
        }
    }

    fn refuse<T>(&self, types: &[DataType]) -> Result<T> {
        let found: Vec<_> = types.iter().map(DataType::to_string).collect();
        let refusal = format!("{} cannot take ({})", self.name, found.join(", "));
        let Some(mut usages) = self.forms.iter().map(Form::usage).collect::<Option<Vec<_>>>()
        else {
            return plan_err!("{refusal}");
        };
        usages.dedup();
        plan_err!("{refusal}: it takes {}", usages.join(" or "))
    }
}

fn types_of_fields(fields: &[FieldRef]) -> Vec<DataType> {
    fields.iter().map(|field| field.data_type().clone()).collect()
}

fn types_of_exprs(args: &[Expr], context: &SimplifyContext) -> Result<Vec<DataType>> {
    args.iter().map(|arg| context.get_data_type(arg)).collect()
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        match self.forms.iter().find_map(|form| form.coerce(types)) {
            Some(coerced) => Ok(coerced),
            None => self.refuse(types),
        }
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let arg_fields = &form::fields_of(types);
        let scalar_arguments = &vec![None; types.len()];
        self.form(types)?.return_type(ReturnFieldArgs { arg_fields, scalar_arguments })
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let data_type = self.form(&types_of_fields(args.arg_fields))?.return_type(args)?;
        Ok(Arc::new(Field::new(&self.name, data_type, true)))
    }

    fn is_strict(&self) -> bool {
        self.forms.iter().all(Form::is_strict)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let types: Vec<_> = args.args.iter().map(ColumnarValue::data_type).collect();
        self.form(&types)?.invoke(&self.name, args)
    }

    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        let types = types_of_exprs(&args, context)?;
        let form = self.form(&types)?;
        let typed = args.into_iter().zip(types).map(|(expr, data_type)| Typed { expr, data_type });
        form.simplify(typed.collect(), context)
    }

    fn preimage(
        &self,
        args: &[Expr],
        value: &Expr,
        context: &SimplifyContext,
    ) -> Result<PreimageResult> {
        match self.form(&types_of_exprs(args, context)?)?.rewriter() {
            Some(original) => original.preimage(args, value, context),
            None => Ok(PreimageResult::None),
        }
    }

    fn output_ordering(&self, inputs: &[ExprProperties]) -> Result<SortProperties> {
        match &self.original {
            Some(original) => original.output_ordering(inputs),
            None => Ok(SortProperties::Unordered),
        }
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.original.as_ref()?.documentation()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// No two functions share a name.
impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
