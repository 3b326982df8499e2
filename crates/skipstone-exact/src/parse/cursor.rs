//! A position in a text that is being read.

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text.trim_ascii() }
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Moves past `word`, in either case, if it comes next.
    pub(super) fn eat(&mut self, word: &str) -> bool {
        match self.rest.split_at_checked(word.len()) {
            Some((next, rest)) if next.eq_ignore_ascii_case(word) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    pub(super) fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    pub(super) fn take_while(&mut self, accepts: impl Fn(&u8) -> bool) -> &'a str {
        let length = self.rest.bytes().take_while(|byte| byte.is_ascii() && accepts(byte)).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    pub(super) fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    /// -1 or 1, after an optional sign.
    pub(super) fn sign(&mut self) -> i64 {
        if self.eat("-") {
            return -1;
        }
        self.eat("+");
        1
    }

    pub(super) fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    /// A number of one or two digits that is less than `limit`.
    pub(super) fn two_digits(&mut self, limit: i64) -> Option<i64> {
        let digits = self.digits();
        digits.parse().ok().filter(|number| digits.len() <= 2 && *number < limit)
    }

    /// The billionths in an optional point and its digits.
    pub(super) fn fraction(&mut self) -> i64 {
        if !self.eat(".") {
            return 0;
        }
        let digits = self.digits().bytes().chain(std::iter::repeat(b'0')).take(9);
        digits.fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
    }
}
