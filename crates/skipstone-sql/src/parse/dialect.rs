//! Which syntax the parser accepts, and how tightly each operator binds.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

// The precedences of PostgreSQL, which DuckDB shares.
const OR: u8 = 5;
const AND: u8 = 10;
const NOT: u8 = 15;
const IS: u8 = 17;
const COMPARISON: u8 = 19;
const BETWEEN_IN_LIKE: u8 = 20;
const OTHER_OPERATOR: u8 = 25;
const SUM: u8 = 30;
const PRODUCT: u8 = 40;
const POWER: u8 = 42;
const AT_TIME_ZONE: u8 = 44;
const SIGN: u8 = 46;
const CAST: u8 = 50;
const FIELD: u8 = 100;

#[derive(Debug)]
pub(super) struct Skipstone;

macro_rules! accept {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Skipstone {
    /// The parser turns some syntax on by the dialect's type.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || letter == '_'
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_alphanumeric() || letter == '_' || letter == '$'
    }

    accept! {
        allow_extract_custom
        allow_extract_single_quotes
        support_map_literal_syntax
        supports_alter_column_type_using
        supports_array_typedef_with_brackets
        supports_bitwise_shift_operators
        supports_comma_separated_trim
        supports_dictionary_syntax
        supports_empty_projections
        supports_explain_with_utility_options
        supports_filter_during_aggregation
        supports_from_first_select
        supports_group_by_expr
        supports_group_by_with_modifier
        supports_insert_table_alias
        supports_lambda_functions
        supports_limit_comma
        supports_named_fn_args_with_assignment_operator
        supports_nested_comments
        supports_notnull_operator
        supports_numeric_literal_underscores
        supports_order_by_all
        supports_parens_around_table_factor
        supports_pipe_operator
        supports_projection_trailing_commas
        supports_select_wildcard_except
        supports_select_wildcard_exclude
        supports_select_wildcard_ilike
        supports_select_wildcard_rename
        supports_select_wildcard_replace
        supports_string_escape_constant
        supports_struct_literal
        supports_unicode_string_literal
        supports_values_as_table_factor
        supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }

    // The binder refuses these by name, which says more than a syntax error.
    accept! {
        supports_connect_by
        supports_interpolate
        supports_limit_by
        supports_match_recognize
        supports_prewhere
        supports_select_format
        supports_settings
        supports_update_order_by
        supports_with_fill
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Or => OR,
            Precedence::And => AND,
            Precedence::UnaryNot => NOT,
            Precedence::Is => IS,
            Precedence::Eq => COMPARISON,
            Precedence::Between | Precedence::Like => BETWEEN_IN_LIKE,
            Precedence::Ampersand
            | Precedence::Caret
            | Precedence::Colon
            | Precedence::PgOther
            | Precedence::Pipe
            | Precedence::Xor => OTHER_OPERATOR,
            Precedence::PlusMinus => SUM,
            Precedence::MulDivModOp => PRODUCT,
            Precedence::AtTz => AT_TIME_ZONE,
            Precedence::DoubleColon => CAST,
            Precedence::Period => FIELD,
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(match upcoming(parser) {
            [Token::Caret, _] | [Token::Mul, Token::Mul] => POWER,
            [word, _] if is_word(word, "isnull") => IS,
            [
                Token::StringConcat
                | Token::CaretAt
                | Token::Tilde
                | Token::TildeAsterisk
                | Token::ExclamationMarkTilde
                | Token::ExclamationMarkTildeAsterisk
                | Token::DoubleTilde
                | Token::DoubleTildeAsterisk
                | Token::ExclamationMarkDoubleTilde
                | Token::ExclamationMarkDoubleTildeAsterisk,
                _,
            ] => OTHER_OPERATOR,
            _ => return None,
        }))
    }

    /// A sign binds more tightly than a power: `-2 ^ 2` is 4.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let (op, precedence) = match parser.peek_token_ref().token {
            Token::Minus => (UnaryOperator::Minus, SIGN),
            Token::Plus => (UnaryOperator::Plus, SIGN),
            Token::Tilde => (UnaryOperator::BitwiseNot, OTHER_OPERATOR),
            _ => return before_arrow(parser),
        };
        parser.advance_token();
        Some(parser.parse_subexpr(precedence).map(|expr| Expr::UnaryOp { op, expr: expr.into() }))
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let (op, tokens) = match upcoming(parser) {
            [Token::Caret, _] => (BinaryOperator::PGExp, 1),
            [Token::Mul, Token::Mul] => (BinaryOperator::PGExp, 2),
            [Token::Sharp, _] => (BinaryOperator::PGBitwiseXor, 1),
            [word, _] if is_word(word, "isnull") => {
                parser.advance_token();
                return Some(Ok(Expr::IsNull(left.clone().into())));
            }
            _ => return in_list_value(parser, left),
        };
        (0..tokens).for_each(|_| parser.advance_token());
        let right = parser.parse_subexpr(precedence);
        Some(right.map(|right| Expr::BinaryOp {
            left: left.clone().into(),
            op,
            right: right.into(),
        }))
    }
}

/// The `x` or `(x)` before `->`, which the parser would take for a lambda's parameter.
fn before_arrow(parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
    let (word, tokens) = match [0, 1, 2, 3].map(|nth| &parser.peek_nth_token_ref(nth).token) {
        [Token::Word(word), Token::Arrow, ..] => (word, 1),
        [Token::LParen, Token::Word(word), Token::RParen, Token::Arrow] => (word, 3),
        _ => return None,
    };
    if word.keyword == Keyword::NULL {
        return None;
    }
    let name = word.clone().into_ident(parser.peek_token_ref().span);
    (0..tokens).for_each(|_| parser.advance_token());
    Some(Ok(Expr::Identifier(name)))
}

/// `x IN [1, 2]`, which is `x = ANY([1, 2])`.
fn in_list_value(parser: &mut Parser, left: &Expr) -> Option<Result<Expr, ParserError>> {
    let negated = is_word(&parser.peek_token_ref().token, "not");
    let [keyword, bracket] =
        [0, 1].map(|nth| parser.peek_nth_token_ref(nth + usize::from(negated)));
    if !is_word(&keyword.token, "in") || bracket.token != Token::LBracket {
        return None;
    }
    let _ = parser.parse_keyword(Keyword::NOT);
    parser.advance_token();
    let list = parser.parse_subexpr(BETWEEN_IN_LIKE);
    Some(list.map(|list| Expr::InUnnest {
        expr: left.clone().into(),
        array_expr: list.into(),
        negated,
    }))
}

fn upcoming<'a>(parser: &'a Parser) -> [&'a Token; 2] {
    [0, 1].map(|nth| &parser.peek_nth_token_ref(nth).token)
}

pub(super) fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}
