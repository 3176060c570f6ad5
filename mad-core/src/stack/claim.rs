//! Which unsolicited MADs an agent receives.

use super::RegisterError;
use crate::wire::{Class, Mad, Method, Oui};

/// A set of request methods: bit `n` stands for method `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MethodMask(pub u128);

impl MethodMask {
    /// The set of `methods`, leaving out any with the response bit.
    pub fn of(methods: &[Method]) -> Self {
        Self(methods.iter().fold(0, |mask, &m| mask | Self::bit(m)))
    }

    /// Whether `method` is in the set.
    pub fn contains(self, method: Method) -> bool {
        self.0 & Self::bit(method) != 0
    }

    fn bit(method: Method) -> u128 {
        1u128.checked_shl(method.0.into()).unwrap_or(0)
    }
}

/// The unsolicited MADs that an agent receives. Replies need no claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    class: Class,
    version: u8,
    oui: Oui,
    methods: MethodMask,
}

impl Claim {
    pub(super) const NOTHING: Self = Self::new(Class(0), 0, MethodMask(0));

    /// Claims `methods` in one version of a class.
    pub const fn new(class: Class, version: u8, methods: MethodMask) -> Self {
        Self {
            class,
            version,
            oui: Oui(0),
            methods,
        }
    }

    /// Names the vendor, which classes 0x30 to 0x4f require and others ignore.
    #[must_use]
    pub const fn oui(mut self, oui: Oui) -> Self {
        if self.class.has_oui() {
            self.oui = oui;
        }
        self
    }

    /// The class, and its version.
    pub const fn class(&self) -> (Class, u8) {
        (self.class, self.version)
    }

    /// The methods.
    pub const fn methods(&self) -> MethodMask {
        self.methods
    }

    pub(super) fn check(&self) -> Result<(), RegisterError> {
        if !self.class.is_valid() {
            Err(RegisterError::BadClass(self.class))
        } else if self.class.has_oui() && !matches!(self.oui.0, 1..=0x00ff_ffff) {
            Err(RegisterError::BadOui)
        } else {
            Ok(())
        }
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        (self.class, self.version, self.oui) == (other.class, other.version, other.oui)
            && self.methods.0 & other.methods.0 != 0
    }

    pub(super) fn for_request(mad: &Mad) -> Self {
        let method = MethodMask::of(&[mad.method()]);
        Self::new(mad.class(), mad.class_version(), method).oui(mad.oui())
    }
}
