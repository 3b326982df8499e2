//! Zones, as users see them.
