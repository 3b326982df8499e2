//! The operator forms that every mask type has.

/// Implements `!`, `&` and `|`, by value and by reference, from the type's [`Endpoint`] methods.
///
/// [`Endpoint`]: crate::interval::Endpoint
macro_rules! logic_operators {
    ([$($generics:tt)*] $type:ty) => {
        logic_operators!(@not [$($generics)*] $type, $type);
        logic_operators!(@not [$($generics)*] $type, &$type);
        logic_operators!(@binary [$($generics)*] $type, $type, $type);
        logic_operators!(@binary [$($generics)*] $type, $type, &$type);
        logic_operators!(@binary [$($generics)*] $type, &$type, $type);
        logic_operators!(@binary [$($generics)*] $type, &$type, &$type);
    };
    (@not [$($generics:tt)*] $type:ty, $operand:ty) => {
        impl<$($generics)*> std::ops::Not for $operand {
            type Output = $type;

            fn not(self) -> $type {
                self.negate()
            }
        }
    };
    (@binary [$($generics:tt)*] $type:ty, $left:ty, $right:ty) => {
        impl<$($generics)*> std::ops::BitAnd<$right> for $left {
            type Output = $type;

            fn bitand(self, other: $right) -> $type {
                self.and(&other)
            }
        }

        impl<$($generics)*> std::ops::BitOr<$right> for $left {
            type Output = $type;

            fn bitor(self, other: $right) -> $type {
                self.or(&other)
            }
        }
    };
}

pub(crate) use logic_operators;
