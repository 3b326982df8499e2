//! The operator forms that every mask type has.

/// Implements `!`, `&` and `|`, by value and by reference, from the type's [`Endpoint`] methods.
///
/// [`Endpoint`]: crate::interval::Endpoint
macro_rules! logic_operators {
    ([$($generics:tt)*] $type:ty) => {
        logic_operators!(@not [$($generics)*] $type, $type, std::convert::identity);
        logic_operators!(@not [$($generics)*] $type, &$type, Clone::clone);
        logic_operators!(@left [$($generics)*] $type, $type, std::convert::identity);
        logic_operators!(@left [$($generics)*] $type, &$type, Clone::clone);
    };
    (@left [$($generics:tt)*] $type:ty, $left:ty, $own:path) => {
        logic_operators!(@binary [$($generics)*] $type, $left, $own, $type, std::convert::identity);
        logic_operators!(@binary [$($generics)*] $type, $left, $own, &$type, Clone::clone);
    };
    (@not [$($generics:tt)*] $type:ty, $operand:ty, $own:path) => {
        impl<$($generics)*> std::ops::Not for $operand {
            type Output = $type;

            fn not(self) -> $type {
                $own(self).negate()
            }
        }
    };
    (@binary [$($generics:tt)*] $type:ty, $left:ty, $own_left:path, $right:ty, $own_right:path) => {
        impl<$($generics)*> std::ops::BitAnd<$right> for $left {
            type Output = $type;

            fn bitand(self, other: $right) -> $type {
                $own_left(self).and($own_right(other))
            }
        }

        impl<$($generics)*> std::ops::BitOr<$right> for $left {
            type Output = $type;

            fn bitor(self, other: $right) -> $type {
                $own_left(self).or($own_right(other))
            }
        }
    };
}

pub(crate) use logic_operators;
