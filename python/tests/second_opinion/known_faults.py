"""Faults that Skipstone once had, put back into a correct engine to show that they are found."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal

from .answers import Answer, Failure
from .engines.duck import DuckDb
from .statement import Statement


@dataclass
class Fault:
    name: str
    # The statements that have the fault.
    pattern: str
    # What a match is run as.
    replacement: str | Callable[[re.Match], str] = r"\g<0>"
    # What becomes of each value of the result.
    distort: Callable = lambda value: value

    def touches(self, statement: Statement) -> bool:
        return re.search(self.pattern, statement.sql) is not None

    def answer(self, engine: DuckDb, statement: Statement) -> Answer:
        sql = re.sub(self.pattern, self.replacement, statement.sql)
        answer = engine.run(replace(statement, sql=sql))
        if isinstance(answer, Failure):
            return answer
        return [tuple(map(self.distort, row)) for row in answer]


def _through_a_double(match):
    return f"{match[1]}{Decimal(float(match[2])):.15f}"


def _wrapped_to_64_bits(value):
    if isinstance(value, int | Decimal) and value == int(value):
        return (int(value) + 2**63) % 2**64 - 2**63
    return value


_COMPARED = r" (?:[<>]=?|=|<>|!=) "
_WRAPPED_SQUARE = (
    r"SET \1 = (\1::HUGEINT * \1 + 9223372036854775808) % 18446744073709551616"
    " - 9223372036854775808"
)

FAULTS = [
    Fault("a decimal literal is a double", rf"(price{_COMPARED})(-?\d+\.\d+)", _through_a_double),
    Fault("a Float32 is widened", rf"(volts{_COMPARED})(-?\d+\.\d+)", r"\1\2::DOUBLE"),
    Fault(
        "USING takes the key of the right side",
        r"SELECT \* (FROM [^()]* (?:LEFT|FULL|OUTER) JOIN (?:\S+ (?:AS )?)?(\S+) USING \((\w+)\))",
        r"SELECT * REPLACE (\2.\3 AS \3) \1",
    ),
    Fault("TABLESAMPLE is ignored", r"^(DELETE .*) TABLESAMPLE \w* ?\(.*?\)", r"\1"),
    Fault("EXCEPT ALL miscounts", "EXCEPT ALL", "EXCEPT"),
    Fault("INTERSECT ALL miscounts", "INTERSECT ALL", "INTERSECT"),
    Fault(
        "subqueries that differ in OFFSET are one",
        r"(\(SELECT [^()]* OFFSET )(\d)(\).*)\1\d",
        r"\1\2\3\1\2",
    ),
    Fault("a wrapped product is stored", r"SET (big|n) = \1 \* \1\b", _WRAPPED_SQUARE),
    Fault("a sum of integers wraps", r"sum\((DISTINCT )?big\)", distort=_wrapped_to_64_bits),
    # DuckDB raises where 128 bits overflow, so here the high digits are lost before the sum.
    Fault(
        "a sum of decimals wraps",
        r"sum\((DISTINCT )?balance( \* balance)?\)",
        r"sum(balance % 1000000000000)",
    ),
    Fault(
        "an assignment truncates",
        r"SET cents = cents \* (\d+\.\d+)",
        r"SET cents = trunc(cents * \1::DOUBLE)",
    ),
    Fault("^ is XOR", r"([\w.]+) \^ (\d)", r"xor(\1, \2)"),
    Fault("1_000 is 1", r"\b(\d+)(_\d{3})+", r"\1"),
    Fault("to_char gives its pattern", r"to_char\([^()]+, ('.*?')\)", r"\1"),
]
