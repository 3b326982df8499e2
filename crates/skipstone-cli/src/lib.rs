//! The skipstone command.
