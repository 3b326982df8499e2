//! Tokens, nested by their round brackets.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::parse::dialect::is_word;

#[derive(Clone)]
pub(super) enum Node {
    Token(TokenWithSpan),
    Group { open: TokenWithSpan, inner: Vec<Node>, close: TokenWithSpan },
}

impl From<Token> for Node {
    fn from(token: Token) -> Self {
        Self::Token(TokenWithSpan::wrap(token))
    }
}

impl Node {
    pub(super) fn group(inner: Vec<Self>) -> Self {
        let [open, close] = [Token::LParen, Token::RParen].map(TokenWithSpan::wrap);
        Self::Group { open, inner, close }
    }

    pub(super) fn quoted(name: &str) -> Self {
        Token::make_word(name, Some('"')).into()
    }

    /// Its first.
    pub(super) fn token(&self) -> &Token {
        let (Self::Token(first) | Self::Group { open: first, .. }) = self;
        &first.token
    }

    /// Whether it is one of `words`, which spaces divide.
    pub(super) fn is(&self, words: &str) -> bool {
        matches!(self.token(), Token::Word(_))
            && words.split(' ').any(|word| is_word(self.token(), word))
    }

    /// Whether a table or a subquery can start so.
    pub(super) fn may_be_table(&self) -> bool {
        matches!(self.token(), Token::Word(_) | Token::SingleQuotedString(_) | Token::LParen)
    }

    pub(super) fn inner(&self) -> Option<&[Self]> {
        if let Self::Group { inner, .. } = self { Some(inner) } else { None }
    }

    pub(super) fn inner_mut(&mut self) -> Option<&mut Vec<Self>> {
        if let Self::Group { inner, .. } = self { Some(inner) } else { None }
    }
}

/// `text` has spaces between all its tokens.
pub(super) fn words(text: &str) -> Vec<Node> {
    let token = |word| match word {
        "*" => Token::Mul,
        "." => Token::Period,
        word => Token::make_keyword(word),
    };
    text.split(' ').map(|word| token(word).into()).collect()
}

/// The place of the first of `nodes` that is one of `words`.
pub(super) fn find(nodes: &[Node], words: &str) -> Option<usize> {
    nodes.iter().position(|node| node.is(words))
}

pub(super) fn is_balanced(tokens: &[TokenWithSpan]) -> bool {
    let depth = tokens.iter().try_fold(0_usize, |depth, token| match token.token {
        Token::LParen => Some(depth + 1),
        Token::RParen => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

/// Spaces and comments are left out.
pub(super) fn nodes(tokens: Vec<TokenWithSpan>) -> Vec<Node> {
    let mut outer = Vec::new();
    let mut nodes = Vec::new();
    for token in tokens {
        match token.token {
            Token::Whitespace(_) => {}
            Token::LParen => outer.push((std::mem::take(&mut nodes), token)),
            Token::RParen if let Some((before, open)) = outer.pop() => {
                let inner = std::mem::replace(&mut nodes, before);
                nodes.push(Node::Group { open, inner, close: token });
            }
            _ => nodes.push(Node::Token(token)),
        }
    }
    nodes
}

pub(super) fn flatten(nodes: Vec<Node>, tokens: &mut Vec<TokenWithSpan>) {
    for node in nodes {
        match node {
            Node::Token(token) => tokens.push(token),
            Node::Group { open, inner, close } => {
                tokens.push(open);
                flatten(inner, tokens);
                tokens.push(close);
            }
        }
    }
}
