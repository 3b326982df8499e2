//! The native half of the `skipstone` Python package.
