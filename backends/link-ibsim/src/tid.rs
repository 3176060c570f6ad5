//! Carries 64-bit TIDs through ibsim, which takes the top 16 bits of each request's for itself.

use std::collections::HashMap;

use mad_core::wire::Tid;

const ALIASES: usize = 1 << u16::BITS;

/// Gives each upper half, which names an agent, a 16-bit alias. The oldest alias is reused once
/// all are taken.
#[derive(Debug, Default)]
pub(crate) struct TidAliases {
    halves: Vec<u32>,
    aliases: HashMap<u32, u16>,
    next: u16,
}

impl TidAliases {
    /// The TID for a request to travel under.
    pub(crate) fn shorten(&mut self, tid: Tid) -> Tid {
        let known = self.aliases.get(&tid.high()).copied();
        let alias = known.unwrap_or_else(|| self.assign(tid.high()));
        Tid::from_halves(alias.into(), tid.low())
    }

    /// The TID that the request behind this response really had.
    pub(crate) fn restore(&self, tid: Tid) -> Option<Tid> {
        let high = self.halves.get(tid.high() as usize % ALIASES)?;
        Some(Tid::from_halves(*high, tid.low()))
    }

    fn assign(&mut self, half: u32) -> u16 {
        let alias = self.next;
        self.next = alias.wrapping_add(1);
        match self.halves.get_mut(usize::from(alias)) {
            Some(old) => drop(self.aliases.remove(&std::mem::replace(old, half))),
            None => self.halves.push(half),
        }
        self.aliases.insert(half, alias);
        alias
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through_ibsim(tid: Tid) -> Tid {
        Tid(tid.0 & 0xffff_ffff_ffff | 9 << 48)
    }

    #[test]
    fn agents_that_differ_only_in_the_overwritten_bits_stay_apart() {
        let mut aliases = TidAliases::default();
        let tids = [0x0001_0005, 0x0002_0005].map(|high| Tid::from_halves(high, 7));
        let returned = tids.map(|tid| through_ibsim(aliases.shorten(tid)));
        assert_eq!(returned.map(|tid| aliases.restore(tid)), tids.map(Some));
    }

    #[test]
    fn any_number_of_agents_needs_bounded_memory() {
        let mut aliases = TidAliases::default();
        for tid in (0..70_000).chain([0]).map(|high| Tid::from_halves(high, 1)) {
            let returned = through_ibsim(aliases.shorten(tid));
            assert_eq!(aliases.restore(returned), Some(tid));
        }
        assert_eq!(aliases.aliases.len(), ALIASES);
    }
}
