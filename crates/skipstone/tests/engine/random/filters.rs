//! Random filters, as SQL.

use arrow::datatypes::DataType;
use rand::prelude::*;

use super::values::{Family, Kind};

const COMPARISONS: [&str; 6] = ["=", "<>", "<", "<=", ">", ">="];
const NUMBERS: [&str; 12] =
    ["0", "(-0.0)", "1", "(-1)", "1.5", "2", "(-2.5)", "5", "100", "2049", "3000000000", "1e308"];

pub struct Filters<'a> {
    pub rng: &'a mut StdRng,
    pub fields: &'a [(&'static str, Kind)],
}

impl Filters<'_> {
    pub fn filter(&mut self, depth: u32) -> String {
        match if depth == 0 { 0 } else { self.rng.random_range(0..10) } {
            0..4 => self.predicate(),
            4..6 => format!("({} AND {})", self.filter(depth - 1), self.filter(depth - 1)),
            6..8 => format!("({} OR {})", self.filter(depth - 1), self.filter(depth - 1)),
            8 => format!("(NOT {})", self.filter(depth - 1)),
            _ => {
                let test = self.pick(&["TRUE", "FALSE", "UNKNOWN", "NULL"]);
                format!("({} IS {}{test})", self.filter(depth - 1), self.not())
            }
        }
    }

    fn predicate(&mut self) -> String {
        let (name, kind) = self.fields.choose(self.rng).unwrap();
        let depth = *[0, 0, 1, 1, 2].choose(self.rng).unwrap();
        let operand = self.expression(name, kind, depth);
        self.test(&operand, kind)
    }

    /// A test of an `operand` that can be compared with values of `kind`.
    pub fn test(&mut self, operand: &str, kind: &Kind) -> String {
        let not = self.not();
        let text = match (self.rng.random_range(0..16), kind.family) {
            (0, _) => format!("{operand} IS {not}NULL"),
            (1, _) => {
                format!("{operand} {not}BETWEEN {} AND {}", self.literal(kind), self.literal(kind))
            }
            (2..4, _) => {
                let list: Vec<_> =
                    (0..self.rng.random_range(1..7)).map(|_| self.literal(kind)).collect();
                format!("{operand} {not}IN ({})", list.join(", "))
            }
            (4, _) => format!("{operand} IS {not}DISTINCT FROM {}", self.value(kind)),
            (5, _) => format!("{} {} {operand}", self.literal(kind), self.pick(&COMPARISONS)),
            (6, Family::Float) => format!("isnan({operand})"),
            (6..8, Family::Moment) => {
                let year = self.pick(&["1969", "1970", "2023", "2024"]);
                format!("date_part('year', {operand}) {} {year}", self.pick(&COMPARISONS))
            }
            (8, Family::Moment) => {
                let length = self.pick(&["0 seconds", "-1 hour", "30 days", "54 years"]);
                let op = self.pick(&COMPARISONS);
                format!(
                    "CAST({operand} AS TIMESTAMP) - {} {op} INTERVAL '{length}'",
                    self.value(kind)
                )
            }
            (9, Family::Moment) => {
                let seconds = self.pick(&["0", "-1.5", "1704067200"]);
                format!("epoch({operand}) {} {seconds}", self.pick(&COMPARISONS))
            }
            (6, Family::Text) => {
                format!("starts_with({operand}, '{}')", kind.values.choose(self.rng).unwrap())
            }
            (7..11, Family::Text) => {
                let start = kind.values.choose(self.rng).unwrap();
                let end = self.pick(&["%", "%", "", "_", "%b", "\\%%", "\\_b", "\\\\%", "%%"]);
                format!(
                    "{operand} {not}{} '{start}{end}'",
                    self.pick(&["LIKE", "LIKE", "LIKE", "ILIKE"])
                )
            }
            _ => format!("{operand} {} {}", self.pick(&COMPARISONS), self.value(kind)),
        };
        format!("({text})")
    }

    /// An expression of the field `name` that can still be compared with values of its kind.
    pub fn expression(&mut self, name: &str, kind: &Kind, depth: u32) -> String {
        if depth == 0 {
            return name.into();
        }
        let x = self.expression(name, kind, depth - 1);
        match (self.rng.random_range(0..14), kind.family) {
            (0, _) => format!("coalesce({x}, {})", self.value(kind)),
            (1, _) => {
                format!("(CASE WHEN {} THEN {x} ELSE {} END)", self.filter(0), self.value(kind))
            }
            (2, _) if self.rng.random() => format!("nullif({x}, {})", self.value(kind)),
            (2, _) => {
                format!("(CASE {x} WHEN {} THEN {} END)", self.literal(kind), self.value(kind))
            }
            (_, Family::Other) => x,
            (3..6, _) if self.rng.random_bool(0.6) => {
                let cast = self.pick(&["CAST", "TRY_CAST"]);
                format!("{cast}({x} AS {})", self.pick(sql_types(kind.family)))
            }
            (3..6, _) => {
                let cast = self.pick(&["arrow_cast", "arrow_cast", "arrow_try_cast"]);
                format!("{cast}({x}, '{}')", self.kin(kind).data_type)
            }
            (6..9, Family::Moment) => {
                let interval = self.pick(&[
                    "1 month",
                    "1 day",
                    "90 minutes",
                    "1 year 2 days",
                    "-1 month",
                    "250 years",
                ]);
                format!("({x} {} INTERVAL '{interval}')", self.pick(&["+", "-"]))
            }
            (9..12, Family::Moment) => {
                let unit = self.pick(&["second", "minute", "hour", "day", "week", "month", "year"]);
                format!("date_trunc('{unit}', {x})")
            }
            (12, Family::Moment) if self.rng.random() => {
                format!("(CAST({x} AS DATE) + {})", self.pick(&["0", "1", "(-31)"]))
            }
            (12, Family::Moment) => format!("({x} AT TIME ZONE 'America/New_York')"),
            (_, Family::Moment) => {
                let stride = self.pick(&["15 minutes", "1 day", "1 month"]);
                let origin = self.pick(&["", ", TIMESTAMP '2001-01-31 00:30:00'"]);
                format!("date_bin(INTERVAL '{stride}', {x}{origin})")
            }
            (_, Family::Text) => {
                format!("{}({x})", self.pick(&["upper", "reverse", "trim", "md5"]))
            }
            (6..9, _) => format!(
                "({x} {} {})",
                self.pick(&["+", "-", "*", "/", "%"]),
                self.operand(kind, &x)
            ),
            (9, _) => format!("({} {} {x})", self.literal(kind), self.pick(&["-", "/"])),
            (10, _) => format!("(- {x})"),
            (11, _) => format!("round({x}, {})", self.pick(&["0", "1", "-1", "-2", "400"])),
            _ => format!(
                "{}({x})",
                self.pick(&["abs", "abs", "floor", "ceil", "round", "trunc", "signum"])
            ),
        }
    }

    /// Of two NaN operands the hardware may return either, so the reference has no one answer for
    /// arithmetic on them. The other operand is therefore never NaN.
    fn operand(&mut self, kind: &Kind, fallback: &str) -> String {
        let value = self.value(kind);
        match self.fields.iter().any(|(name, of)| *name == value && of.family == Family::Float) {
            true => format!("(CASE WHEN isnan({value}) THEN 1 ELSE {value} END)"),
            false if value.contains("NaN") => fallback.into(),
            false => value,
        }
    }

    /// A literal, or now and then a field that can be compared with the kind.
    fn value(&mut self, kind: &Kind) -> String {
        let comparable = |other: &Kind| other.data_type == kind.data_type || mixes(kind, other);
        let fields: Vec<_> = self.fields.iter().filter(|(_, other)| comparable(other)).collect();
        match self.rng.random_bool(0.25) {
            true => fields.choose(self.rng).unwrap().0.into(),
            false => self.literal(kind),
        }
    }

    fn kin(&mut self, kind: &Kind) -> &'static Kind {
        super::values::KINDS.iter().filter(|other| mixes(kind, other)).choose(self.rng).unwrap()
    }

    /// A value of the kind: mostly in its very type, and otherwise in one that casts the column.
    pub fn literal(&mut self, kind: &Kind) -> String {
        let kind = match self.rng.random_range(0..25) {
            0 => return "NULL".into(),
            1..7 if kind.family.is_numeric() => return self.pick(&NUMBERS).into(),
            7..10 if kind.family != Family::Other => self.kin(kind),
            _ => kind,
        };
        let value = kind.values.choose(self.rng).unwrap();
        let data_type = match &kind.data_type {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        let inner = match data_type {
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

fn sql_types(family: Family) -> &'static [&'static str] {
    match family {
        Family::Moment => &["DATE", "TIMESTAMP", "TIMESTAMP(0)", "TIMESTAMP(9)", "TIMESTAMPTZ"],
        Family::Text => &["VARCHAR"],
        _ => &[
            "TINYINT",
            "INT",
            "BIGINT",
            "UBIGINT",
            "REAL",
            "DOUBLE",
            "DECIMAL(4, 1)",
            "DECIMAL(38, 2)",
        ],
    }
}

fn mixes(a: &Kind, b: &Kind) -> bool {
    a.family.is_numeric() && b.family.is_numeric()
        || a.family == b.family && a.family != Family::Other
}
