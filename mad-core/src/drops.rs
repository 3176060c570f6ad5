//! Named reasons for dropping a packet, each with a counter.

/// Makes an enum `DropReason` of these variants, and a table `Drops` that counts them.
///
/// Only madstack's own crates may use it.
#[doc(hidden)]
#[macro_export]
macro_rules! drop_reasons {
    (
        $(#[$attribute:meta])*
        DropReason { $($(#[$why:meta])* $reason:ident = $name:literal,)* }
        Drops($count:ty)
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DropReason {
            $($(#[$why])* $reason,)*
        }

        impl DropReason {
            /// Every reason. New ones are added at the end.
            pub const ALL: &[Self] = &[$(Self::$reason),*];

            /// A fixed name in snake case, for logs and JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$reason => $name,)*
                }
            }
        }

        impl ::core::fmt::Display for DropReason {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl ::core::error::Error for DropReason {}

        /// How many packets were dropped for each [`DropReason`]. The counts wrap.
        #[derive(Clone, Default, PartialEq, Eq)]
        pub struct Drops([$count; DropReason::ALL.len()]);

        impl ::core::fmt::Debug for Drops {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_map().entries(self.iter()).finish()
            }
        }

        impl Drops {
            /// The count for one reason.
            pub fn get(&self, reason: DropReason) -> $count {
                self.0.get(reason as usize).copied().unwrap_or(0)
            }

            /// Each reason that has occurred, and how often.
            pub fn iter(&self) -> impl Iterator<Item = (DropReason, $count)> + use<> {
                DropReason::ALL.iter().copied().zip(self.0).filter(|&(_, count)| count > 0)
            }

            pub(crate) fn count(&mut self, reason: DropReason) {
                if let Some(count) = self.0.get_mut(reason as usize) {
                    *count = count.wrapping_add(1);
                }
            }
        }
    };
}
