//! Takes tokens off the front of a line. Any white space may come before each.

use super::error::Cause;

/// How many characters of a bad line an error quotes.
const QUOTED: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self(text.trim_start())
    }

    pub(super) const fn rest(self) -> &'a str {
        self.0
    }

    /// Takes `symbol` if it is next.
    pub(super) fn eat(&mut self, symbol: char) -> bool {
        let rest = self.0.strip_prefix(symbol);
        rest.map(|rest| *self = Self::new(rest)).is_some()
    }

    /// Takes `keyword`, in any letter case, if it is next.
    pub(super) fn eat_word(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.letters().eq_ignore_ascii_case(keyword);
        if found {
            *self = ahead;
        }
        found
    }

    pub(super) fn require(&mut self, symbol: char, what: &'static str) -> Result<(), Cause> {
        self.eat(symbol)
            .then_some(())
            .ok_or_else(|| self.expected(what))
    }

    pub(super) fn letters(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_alphabetic)
    }

    pub(super) fn alphanumerics(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_alphanumeric)
    }

    /// All up to the next space or comment.
    pub(super) fn word(&mut self) -> &'a str {
        self.take_while(|&byte| byte.is_ascii_graphic() && byte != b'#')
    }

    /// A decimal number, or a hexadecimal one after `0x`.
    pub(super) fn number<T: TryFrom<u64>>(&mut self, what: &'static str) -> Result<T, Cause> {
        self.number_if(what, |_| true)
    }

    pub(super) fn number_if<T: TryFrom<u64>>(
        &mut self,
        what: &'static str,
        is_valid: impl Fn(u64) -> bool,
    ) -> Result<T, Cause> {
        let start = *self;
        self.digits(10)
            .filter(|&value| is_valid(value))
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| start.expected(what))
    }

    /// A hexadecimal number, with or without `0x`.
    pub(super) fn hex(&mut self, what: &'static str) -> Result<u64, Cause> {
        let start = *self;
        self.digits(16).ok_or_else(|| start.expected(what))
    }

    pub(super) fn quoted(&mut self, what: &'static str) -> Result<&'a str, Cause> {
        let parts = self
            .0
            .strip_prefix('"')
            .and_then(|rest| rest.split_once('"'));
        let (inside, rest) = parts.ok_or_else(|| self.expected(what))?;
        *self = Self::new(rest);
        Ok(inside)
    }

    /// What follows `#`. Nothing else may be left.
    pub(super) fn comment(mut self) -> Result<&'a str, Cause> {
        if !self.0.is_empty() {
            self.require('#', "# or the end of the line")?;
        }
        Ok(self.0)
    }

    pub(super) fn expected(self, what: &'static str) -> Cause {
        let found = self.0.chars().take(QUOTED).collect();
        Cause::Expected { what, found }
    }

    fn digits(&mut self, radix: u32) -> Option<u64> {
        let token = self.alphanumerics();
        match token.strip_prefix("0x").or(token.strip_prefix("0X")) {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => u64::from_str_radix(token, radix).ok(),
        }
    }

    /// `belongs` must hold for ASCII only.
    fn take_while(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a str {
        let (token, rest) = self.0.split_at(self.0.bytes().take_while(belongs).count());
        *self = Self::new(rest);
        token
    }
}
