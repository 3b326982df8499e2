//! Random filters, as SQL.

use arrow::datatypes::DataType;
use rand::prelude::*;

use super::values::{Family, Kind};

const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];

pub struct Filters<'a> {
    pub rng: &'a mut StdRng,
    pub fields: &'a [(&'static str, Kind)],
}

impl Filters<'_> {
    pub fn filter(&mut self, depth: u32) -> String {
        match if depth == 0 {
            0
        } else {
            self.rng.random_range(0..9)
        } {
            0..3 => self.predicate(),
            3..5 => format!(
                "({} AND {})",
                self.filter(depth - 1),
                self.filter(depth - 1)
            ),
            5..7 => format!("({} OR {})", self.filter(depth - 1), self.filter(depth - 1)),
            7 => format!("(NOT {})", self.filter(depth - 1)),
            _ => {
                let test = self.pick(&["TRUE", "FALSE", "UNKNOWN", "NULL"]);
                format!("({} IS {}{test})", self.filter(depth - 1), self.not())
            }
        }
    }

    fn predicate(&mut self) -> String {
        let (name, kind) = self.fields.choose(self.rng).unwrap();
        let (operand, not) = (name.to_string(), self.not());
        let text = match self.rng.random_range(0..12) {
            0 => format!("{operand} IS {not}NULL"),
            1 => format!(
                "{operand} {not}BETWEEN {} AND {}",
                self.literal(kind),
                self.literal(kind)
            ),
            2..4 => {
                let list: Vec<_> = (0..self.rng.random_range(1..9))
                    .map(|_| self.literal(kind))
                    .collect();
                format!("{operand} {not}IN ({})", list.join(", "))
            }
            4 => format!("{operand} IS {not}DISTINCT FROM {}", self.literal(kind)),
            5 => format!(
                "{} {} {operand}",
                self.literal(kind),
                self.pick(&COMPARISONS)
            ),
            6 => format!("id % 3 {} 1", self.pick(&COMPARISONS)),
            _ => format!(
                "{operand} {} {}",
                self.pick(&COMPARISONS),
                self.literal(kind)
            ),
        };
        format!("({text})")
    }

    /// A value of the kind, mostly in its very type, so that no cast hides the column.
    fn literal(&mut self, kind: &Kind) -> String {
        let value = kind.values.choose(self.rng).unwrap();
        let data_type = match &kind.data_type {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        let inner = match data_type {
            _ if self.rng.random_bool(0.04) => return "NULL".into(),
            _ if kind.family.is_numeric() && self.rng.random_bool(0.2) => {
                return self
                    .pick(&[
                        "0",
                        "-0.0",
                        "1",
                        "(-1)",
                        "1.5",
                        "2",
                        "(-2.5)",
                        "2049",
                        "3000000000",
                    ])
                    .into();
            }
            _ if value == "-NaN" => "-CAST('NaN' AS DOUBLE)".into(),
            _ if kind.family == Family::Float => format!("CAST('{value}' AS DOUBLE)"),
            DataType::Duration(_) => format!("CAST('{value}' AS BIGINT)"),
            DataType::FixedSizeBinary(_) => format!("arrow_cast('{value}', 'Binary')"),
            _ => format!("'{value}'"),
        };
        format!("arrow_cast({inner}, '{data_type}')")
    }

    fn not(&mut self) -> &'static str {
        self.pick(&["", "NOT "])
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(self.rng).unwrap()
    }
}
