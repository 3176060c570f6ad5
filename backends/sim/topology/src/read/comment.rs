//! Comments, which is where `ibnetdiscover` puts descriptions, LIDs and rates.

use mad_core::wire::Lid;

use super::cursor::Cursor;
use super::error::Cause;
use super::offer::Offer;

/// The facts in a comment, outside its quoted description.
#[derive(Default)]
pub(super) struct Remarks {
    pub(super) lid: Option<Lid>,
    pub(super) lmc: Option<u8>,
    pub(super) enhanced_port_0: bool,
    pub(super) offer: Offer,
}

impl Remarks {
    /// A comment may hold any words. The first of each fact counts.
    pub(super) fn parse(text: &str) -> Result<Self, Cause> {
        let mut remarks = Self::default();
        let mut words = text.split_whitespace().peekable();
        while let Some(word) = words.next() {
            let is = |keyword| word.eq_ignore_ascii_case(keyword);
            let number = words.peek().filter(|next| starts_with_digit(next));
            match number.map(|number| Cursor::new(number)) {
                Some(mut number) if is("lid") => {
                    remarks
                        .lid
                        .get_or_insert(Lid(number.number("a 16-bit LID")?));
                }
                Some(mut number) if is("lmc") => {
                    let lmc = number.number_if("an LMC from 0 to 7", |lmc| lmc <= 7)?;
                    remarks.lmc.get_or_insert(lmc);
                }
                _ if is("enhanced") => remarks.enhanced_port_0 = true,
                _ => remarks.offer = remarks.offer.or_word(word),
            }
        }
        Ok(remarks)
    }
}

impl Offer {
    /// Takes in a word of a comment, if it is a rate such as `4xEDR` or a mask such as `w=2`.
    fn or_word(self, word: &str) -> Self {
        match (Self::parse_rate(word), word.split_once('=')) {
            (Some(rate), _) => rate.or(self),
            (_, Some((name @ ("w" | "s" | "e" | "W" | "S" | "E"), value))) => {
                Self::parse_mask(name, &mut Cursor::new(value)).map_or(self, |offer| self.or(offer))
            }
            _ => self,
        }
    }
}

/// Splits a node's comment into its description and the rest.
pub(super) fn description(comment: &str) -> Result<(Option<&str>, &str), Cause> {
    if let Some(rest) = comment.strip_prefix('"') {
        // Nothing escapes a quote inside a description, so it runs to the last one.
        let unclosed = || Cursor::new("").expected("the description's closing quote");
        let (description, rest) = rest.rsplit_once('"').ok_or_else(unclosed)?;
        return Ok((Some(description), rest));
    }
    let padded = format!(" {}", comment.to_ascii_lowercase());
    let starts = [" enhanced port ", " base port ", " lid ", " lmc "].map(|mark| padded.find(mark));
    let (bare, rest) =
        comment.split_at(starts.into_iter().flatten().min().unwrap_or(comment.len()));
    Ok((Some(bare.trim_end()).filter(|text| !text.is_empty()), rest))
}

pub(super) fn starts_with_digit(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}
