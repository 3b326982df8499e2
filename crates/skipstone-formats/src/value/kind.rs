//! The types that inference gives, with what is needed to widen them across files.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use skipstone_files::types::{evolved, map_children, retyped};

use super::digits::Digits;

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// No value was seen.
    Null,
    /// Only cells that are NULL beside numbers, and text by themselves.
    Blank,
    Boolean,
    Number(Digits),
    Moment(Clock),
    /// With the coarsest unit that keeps its fractions.
    Time(TimeUnit),
    Text,
    /// Text of Arrow's JSON type.
    Json,
    List(Box<Kind>),
    Struct(Vec<(String, Kind)>),
}

/// What some dates and timestamps hold.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock {
    /// The coarsest unit that keeps their fractions, if they have a time.
    pub(super) unit: Option<TimeUnit>,
    pub(super) zoned: bool,
    pub(super) unzoned: bool,
    /// A year that 64 bits of nanoseconds do not reach.
    pub(super) far: bool,
}

impl Clock {
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            unit: self.unit.max(other.unit),
            zoned: self.zoned | other.zoned,
            unzoned: self.unzoned | other.unzoned,
            far: self.far | other.far,
        }
    }

    pub(super) fn data_type(self) -> Option<DataType> {
        if (self.zoned && self.unzoned) || (self.unit == Some(TimeUnit::Nanosecond) && self.far) {
            None
        } else if let Some(unit) = self.unit {
            Some(DataType::Timestamp(
                unit.max(TimeUnit::Microsecond),
                self.zoned.then(|| "UTC".into()),
            ))
        } else {
            Some(DataType::Date32)
        }
    }
}

impl Kind {
    /// The kind of both. Scalars always meet, as text at worst; nested values may conflict.
    pub(crate) fn join(&self, other: &Self) -> Option<Self> {
        use Kind::*;
        Some(match (self, other) {
            (Null, kind) | (kind, Null) => kind.clone(),
            (Blank, kind) | (kind, Blank) => kind.clone(),
            (Json, _) | (_, Json) => Json,
            (Boolean, Boolean) => Boolean,
            (Number(a), Number(b)) => Number(a.join(*b)),
            (Moment(a), Moment(b)) => Moment(a.join(*b)),
            (Time(a), Time(b)) => Time(*a.max(b)),
            (List(a), List(b)) => List(Box::new(a.join(b)?)),
            (Struct(a), Struct(b)) => {
                let known: HashMap<_, _> = a.iter().map(|(name, _)| name).zip(0..).collect();
                let mut fields = a.clone();
                for (name, kind) in b {
                    match known.get(name) {
                        Some(&index) => fields[index].1 = kind.join(&fields[index].1)?,
                        None => fields.push((name.clone(), kind.clone())),
                    }
                }
                Struct(fields)
            }
            (List(_) | Struct(_), _) | (_, List(_) | Struct(_)) => return None,
            _ => Text,
        })
    }

    /// The type to load, where `unseen` stands in for that of blanks and empty objects.
    pub(crate) fn data_type(&self, unseen: &DataType) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Blank => unseen.clone(),
            Self::Boolean => DataType::Boolean,
            Self::Number(digits) => digits.data_type().unwrap_or(DataType::Utf8),
            Self::Moment(clock) => clock.data_type().unwrap_or(DataType::Utf8),
            Self::Time(unit) => DataType::Time64(TimeUnit::Microsecond.max(*unit)),
            Self::Text | Self::Json => DataType::Utf8,
            Self::List(item) => {
                DataType::List(item.field(Field::LIST_FIELD_DEFAULT_NAME, unseen).into())
            }
            // Parquet cannot store a struct with no field.
            Self::Struct(fields) if fields.is_empty() => unseen.clone(),
            Self::Struct(fields) => DataType::Struct(
                fields.iter().map(|(name, kind)| kind.field(name, unseen)).collect(),
            ),
        }
    }

    /// As [`Self::data_type`], with what only a field can say.
    pub(crate) fn field(&self, name: &str, unseen: &DataType) -> Field {
        let field = Field::new(name, self.data_type(unseen), true);
        if matches!(self, Self::Json) { skipstone_json::json_field(field) } else { field }
    }

    /// What a table's type must become for these values. Text is parsed as that type wherever it can
    /// be. Unless it `may_widen`, only the parts that have had nothing but NULLs change.
    pub(crate) fn within(&self, stored: &DataType, may_widen: bool) -> DataType {
        use DataType::*;
        let inside = |kind: &Self, field: &FieldRef| {
            retyped(field, kind.within(field.data_type(), may_widen))
        };
        match (self, stored) {
            (_, Null) => self.data_type(&Utf8),
            (Self::List(kind), List(_) | LargeList(_) | FixedSizeList(..)) => {
                map_children(stored, |item| inside(kind, item))
            }
            (Self::Struct(kinds), Struct(fields)) => {
                let places: HashMap<_, _> = fields.iter().map(|it| it.name()).zip(0..).collect();
                let mut all = fields.to_vec();
                for (name, kind) in kinds {
                    match places.get(name) {
                        Some(&place) => all[place] = inside(kind, &fields[place]),
                        None if may_widen => all.push(kind.field(name, &Utf8).into()),
                        None => {}
                    }
                }
                Struct(all.into())
            }
            _ if !may_widen => stored.clone(),
            (Self::Number(digits), _) => evolved(stored, &digits.narrowest_beside(stored)),
            (&Self::Moment(Clock { unit: Some(unit), .. }), Timestamp(_, zone)) => {
                evolved(stored, &Timestamp(unit, zone.clone()))
            }
            (&Self::Time(unit @ (TimeUnit::Second | TimeUnit::Millisecond)), _) => {
                evolved(stored, &Time32(unit))
            }
            (&Self::Time(unit), _) => evolved(stored, &Time64(unit)),
            _ => stored.clone(),
        }
    }

    /// The type that goes best with `stored`, which a Parquet or Arrow file has for the column.
    pub(crate) fn beside(&self, stored: &DataType) -> DataType {
        use DataType::*;
        match (self, stored) {
            (_, Dictionary(_, values)) => self.beside(values),
            (Self::List(kind), List(item) | LargeList(item) | FixedSizeList(item, _)) => {
                DataType::new_list(kind.beside(item.data_type()), true)
            }
            (Self::Struct(kinds), Struct(fields)) => {
                let stored: HashMap<_, _> =
                    fields.iter().map(|field| (field.name(), field)).collect();
                let field = |(name, kind): &(String, Self)| match stored.get(name) {
                    Some(field) => Field::new(name, kind.beside(field.data_type()), true),
                    None => kind.field(name, &Utf8),
                };
                Struct(kinds.iter().map(field).collect())
            }
            (Self::Null | Self::Blank | Self::List(_) | Self::Struct(_), _) => {
                self.data_type(&Null)
            }
            _ if stored.is_string() => stored.clone(),
            // Only text would keep these, so they conflict with a float.
            (Self::Number(digits), _) if stored.is_floating() && digits.is_beyond_floats() => Utf8,
            (Self::Number(digits), _) if stored.is_decimal() => {
                digits.decimal_type().unwrap_or_else(|| self.data_type(&Null))
            }
            _ => self.data_type(&Null),
        }
    }
}
