//! Row addresses, masks and the interval algebra.
