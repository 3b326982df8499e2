//! Reading a command. The parser's own trees for these have a hundred clauses of other dialects.

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{ColumnDef, Ident};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::{Command, Content, CopyTo, Create, NewIndex, Object, OldIndex};
use crate::bind::table_name;
use crate::error::refuse;
use crate::identifier;
use crate::parse::dialect::{Skipstone, is_word};
use crate::parse::tokens::code;
use crate::parse::{limits, syntax_error};

const VERBS: [&str; 12] = [
    "abort", "alter", "begin", "commit", "copy", "create", "drop", "end", "rename", "rollback",
    "start", "undrop",
];

impl Command {
    /// `None` if `sql` is a statement of another kind.
    pub fn parse(sql: &str) -> Result<Option<Self>> {
        let mut words = code(sql).map(|(_, word)| word.to_ascii_lowercase());
        let Some(verb) = words.next().filter(|verb| VERBS.contains(&verb.as_str())) else {
            return Ok(None);
        };
        limits::check(sql)?.call(|| {
            let tokens = Tokenizer::new(&Skipstone, sql).tokenize_with_location();
            let tokens = tokens.map_err(|error| syntax_error(error.into()))?;
            let parser = Parser::new(&Skipstone).with_recursion_limit(4 * limits::MOST_DEPTH);
            let mut reader = Reader { sql, parser: parser.with_tokens_with_locations(tokens) };
            reader.parser.advance_token();
            match reader.command(&verb) {
                Ok(command) => Ok(command),
                Err(Stop::Syntax(error)) => Err(syntax_error(error)),
                Err(Stop::Refused(what)) => refuse(what),
            }
        })
    }
}

enum Stop {
    Syntax(ParserError),
    Refused(String),
}

impl From<ParserError> for Stop {
    fn from(error: ParserError) -> Self {
        Self::Syntax(error)
    }
}

type Read<T> = std::result::Result<T, Stop>;

struct Reader<'a> {
    sql: &'a str,
    parser: Parser<'a>,
}

impl Reader<'_> {
    fn command(&mut self, verb: &str) -> Read<Option<Command>> {
        let command = match verb {
            "create" => self.create()?,
            "drop" if self.takes("INDEX") => {
                let if_exists = self.takes("IF EXISTS");
                let name = self.name()?;
                let table = self.takes("ON").then(|| self.name()).transpose()?;
                Command::DropIndex(OldIndex { name, if_exists, table })
            }
            "drop" => Command::Drop(self.object()?),
            "undrop" => Command::Undrop(self.object()?.name),
            "alter" | "rename" => {
                let object = self.object()?;
                if !self.takes(if verb == "alter" { "RENAME TO" } else { "TO" }) {
                    return Ok(None);
                }
                Command::Rename(object, self.name()?)
            }
            "copy" => Command::Copy(self.copy()?),
            _ => {
                _ = self.takes("TRANSACTION") || self.takes("WORK");
                match verb {
                    "begin" | "start" => Command::Begin,
                    "commit" | "end" => Command::Commit,
                    _ => Command::Rollback,
                }
            }
        };
        while self.parser.consume_token(&Token::SemiColon) {}
        if self.parser.peek_token_ref().token != Token::EOF {
            return self.expected("the end of the statement");
        }
        Ok(Some(command))
    }

    /// Passes over `words`, if they come next.
    fn takes(&mut self, words: &str) -> bool {
        let mut words_with_places = words.split(' ').enumerate();
        let are_next = words_with_places
            .all(|(nth, word)| is_word(&self.parser.peek_nth_token_ref(nth).token, word));
        if are_next {
            words.split(' ').for_each(|_| self.parser.advance_token());
        }
        are_next
    }

    fn expect(&mut self, words: &str) -> Read<()> {
        if self.takes(words) { Ok(()) } else { self.expected(words) }
    }

    fn expected<T>(&self, what: &str) -> Read<T> {
        Ok(self.parser.expected_ref(what, self.parser.peek_token_ref())?)
    }

    fn is_at_bracket(&self) -> bool {
        self.parser.peek_token_ref().token == Token::LParen
    }

    /// A list in brackets.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        self.parser.expect_token(&Token::LParen)?;
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma)
            && self.parser.peek_token_ref().token != Token::RParen
        {
            items.push(item(self)?);
        }
        self.parser.expect_token(&Token::RParen)?;
        Ok(items)
    }

    fn name(&mut self) -> Read<String> {
        let name = self.parser.parse_object_name(false)?;
        table_name(&name).map_err(|_| Stop::Refused(format!("the name of several parts `{name}`")))
    }

    fn is_view(&mut self) -> Read<bool> {
        if self.takes("VIEW") {
            return Ok(true);
        }
        if self.takes("TABLE") { Ok(false) } else { self.expected("TABLE, VIEW or INDEX") }
    }

    fn object(&mut self) -> Read<Object> {
        let is_view = self.is_view()?;
        let if_exists = self.takes("IF EXISTS");
        Ok(Object { name: self.name()?, is_view, if_exists })
    }

    fn create(&mut self) -> Read<Command> {
        if self.takes("UNIQUE") {
            return Err(Stop::Refused("a UNIQUE index".into()));
        }
        if self.takes("INDEX") {
            return self.index().map(Command::CreateIndex);
        }
        let or_replace = self.takes("OR REPLACE");
        let is_temporary = self.takes("TEMP") || self.takes("TEMPORARY");
        let is_view = self.is_view()?;
        let if_not_exists = !or_replace && self.takes("IF NOT EXISTS");
        let name = self.name()?;
        let has_names =
            matches!(self.parser.peek_nth_token_ref(2).token, Token::Comma | Token::RParen);
        let content = if self.is_at_bracket() && !has_names && !is_view {
            Content::Columns(self.list(Self::column)?)
        } else {
            let names = self.is_at_bracket().then(|| self.names()).transpose()?;
            self.expect("AS")?;
            let mut query = self.text_before(&Token::SemiColon)?;
            if let Some(names) = names {
                query = format!("SELECT * FROM ({query}\n) AS named({names})");
            }
            if is_view { Content::View(query) } else { Content::Rows(query) }
        };
        Ok(Command::Create(Create { name, is_temporary, or_replace, if_not_exists, content }))
    }

    fn column(&mut self) -> Read<ColumnDef> {
        for constraint in ["PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "CONSTRAINT"] {
            if self.takes(constraint) {
                return Err(Stop::Refused(format!("{constraint}, which nothing would enforce,")));
            }
        }
        Ok(self.parser.parse_column_def()?)
    }

    /// A list of columns, as it was written.
    fn names(&mut self) -> Read<String> {
        let names = self.list(|reader| Ok(reader.parser.parse_identifier()?.to_string()))?;
        Ok(names.join(", "))
    }

    /// The SQL up to the `end` that is in no bracket, or else all the rest.
    fn text_before(&mut self, end: &Token) -> Read<String> {
        let start = self.parser.peek_token_ref().span.start;
        let mut last = None;
        let mut depth = 0;
        loop {
            let next = self.parser.peek_token_ref();
            match &next.token {
                Token::EOF => break,
                token if token == end && depth == 0 => break,
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                _ => {}
            }
            last = Some(next.span.end);
            self.parser.advance_token();
        }
        let Some(last) = last else { return self.expected("a query") };
        Ok(self.sql[self.offset(start)..self.offset(last)].into())
    }

    fn offset(&self, Location { line, column }: Location) -> usize {
        let lines_before = self.sql.split_inclusive('\n').take((line as usize).saturating_sub(1));
        let start: usize = lines_before.map(str::len).sum();
        let letters_before = self.sql[start..].chars().take((column as usize).saturating_sub(1));
        start + letters_before.map(char::len_utf8).sum::<usize>()
    }

    fn index(&mut self) -> Read<NewIndex> {
        let if_not_exists = self.takes("IF NOT EXISTS");
        let has_name = !is_word(&self.parser.peek_token_ref().token, "ON");
        let name = has_name.then(|| self.name()).transpose()?;
        self.expect("ON")?;
        let table = self.name()?;
        let mut kind = self.takes("USING").then(|| self.name()).transpose()?;
        let keys = self.list(|reader| Ok(reader.parser.parse_expr()?))?;
        if kind.is_none() && self.takes("USING") {
            kind = Some(self.name()?);
        }
        let options = if self.takes("WITH") { self.list(Self::option)? } else { Vec::new() };
        Ok(NewIndex { name, if_not_exists, table, kind, keys, options })
    }

    fn copy(&mut self) -> Read<CopyTo> {
        let query = if self.parser.consume_token(&Token::LParen) {
            let query = self.text_before(&Token::RParen)?;
            self.parser.expect_token(&Token::RParen)?;
            query
        } else {
            let table = self.parser.parse_object_name(false)?;
            let columns = self.is_at_bracket().then(|| self.names()).transpose()?;
            format!("SELECT {} FROM {table}", columns.as_deref().unwrap_or("*"))
        };
        if self.takes("FROM") {
            return Err(Stop::Refused(
                "COPY FROM, in place of INSERT INTO t BY NAME FROM 'file',".into(),
            ));
        }
        self.expect("TO")?;
        let Token::SingleQuotedString(path) = self.parser.peek_token().token else {
            return self.expected("a path in single quotes");
        };
        self.parser.advance_token();
        let has_options = self.takes("WITH") || self.is_at_bracket();
        let options = if has_options { self.list(Self::option)? } else { Vec::new() };
        Ok(CopyTo { query, path, options })
    }

    /// `NAME`, `NAME value`, `NAME = value` or `NAME (value, ...)`.
    fn option(&mut self) -> Read<(String, Vec<String>)> {
        let name = self.parser.parse_identifier()?.value.to_ascii_lowercase();
        _ = self.parser.consume_token(&Token::Eq);
        let values = match self.parser.peek_token_ref().token {
            Token::Comma | Token::RParen => Vec::new(),
            Token::LParen => self.list(Self::value)?,
            _ => vec![self.value()?],
        };
        Ok((name, values))
    }

    fn value(&mut self) -> Read<String> {
        let value = match self.parser.peek_token().token {
            Token::Word(word) => {
                identifier(&Ident { quote_style: word.quote_style, ..Ident::new(word.value) })
            }
            Token::Number(text, _)
            | Token::SingleQuotedString(text)
            | Token::EscapedStringLiteral(text) => text,
            _ => return self.expected("a value"),
        };
        self.parser.advance_token();
        Ok(value)
    }
}
