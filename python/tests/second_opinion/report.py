"""Counts outcomes, and describes the statements that need a look."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from .answers import Answer, Failure, unshared_rows
from .statement import Statement
from .verdict import Outcome, Verdict

_SHOWN_ROWS = 4
_SHOWN_CHARACTERS = 300


@dataclass
class Result:
    seed: int
    number: int
    outcome: Outcome
    features: frozenset[str]
    is_valid_in_duckdb: bool = True
    # The rest is only for an outcome that needs a look.
    sql: str = ""
    answers: str = ""
    # Our error, if we raised one.
    message: str = ""

    def __str__(self) -> str:
        return f"{self.outcome.value} {self.seed}:{self.number}  {self.sql}\n{self.answers}"


def result_of(seed: int, number: int, statement: Statement, verdict: Verdict) -> Result:
    duckdb = verdict.theirs["DuckDB"]
    is_valid = not isinstance(duckdb, Failure) or duckdb.cause.lies_in_data
    result = Result(seed, number, verdict.outcome, statement.features, is_valid)
    if verdict.outcome not in (Outcome.AGREED, Outcome.BOTH_RAISE, Outcome.TOO_LARGE):
        result.sql = str(statement)
        result.answers = _differences(statement, verdict)
        if isinstance(verdict.ours, Failure):
            result.message = verdict.ours.message
    return result


def _differences(statement, verdict):
    ours = verdict.ours
    lines = [f"    ours: {_brief(ours)}"]
    for name, theirs in verdict.theirs.items():
        if isinstance(ours, Failure) or isinstance(theirs, Failure):
            lines.append(f"    {name}: {_brief(theirs)}")
            continue
        only_ours, only_theirs = unshared_rows(statement, ours, theirs)
        if only_ours or only_theirs:
            lines.append(f"    {name}: {_contrast(only_ours, only_theirs)}")
        else:
            lines.append(f"    {name}: in another order, {_brief(theirs)}")
    return "\n".join(lines)


def _contrast(only_ours, only_theirs):
    if len(only_ours) == len(only_theirs):
        # Of wide rows, such as a table's after a change, only the columns that differ.
        pairs = zip(zip(*only_ours, strict=False), zip(*only_theirs, strict=False), strict=False)
        differing = [(a, b) for a, b in pairs if Counter(a) != Counter(b)]
        if differing and len(only_ours[0]) > 4:
            only_ours = list(zip(*(a for a, _ in differing), strict=True))
            only_theirs = list(zip(*(b for _, b in differing), strict=True))
    return f"lacks {_brief(only_ours)} and has {_brief(only_theirs)}"


def _brief(answer: Answer) -> str:
    if isinstance(answer, Failure):
        return " ".join(answer.message.split())[:_SHOWN_CHARACTERS]
    text = re.sub(r"Decimal\('(.*?)'\)", r"\1", repr(answer[:_SHOWN_ROWS]))
    return f"{len(answer)} rows {text[: _SHOWN_CHARACTERS // 2]}"


class Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.valid_in_duckdb = 0
        self.findings: list[Result] = []
        self._by_feature: dict[str, Counter[Outcome]] = defaultdict(Counter)

    def add(self, result: Result) -> None:
        self.outcomes[result.outcome] += 1
        self.valid_in_duckdb += result.is_valid_in_duckdb
        for feature in result.features:
            self._by_feature[feature][result.outcome] += 1
        if result.sql:
            self.findings.append(result)

    @property
    def passes(self) -> bool:
        too_many_refused = self.outcomes[Outcome.REFUSED] * 500 > self.outcomes.total()
        return not self.outcomes[Outcome.WRONG] and not too_many_refused

    def describe_findings(self) -> str:
        """Shortest first. Of errors that differ only in names and numbers, one is shown."""
        groups = defaultdict(list)
        for result in sorted(self.findings, key=lambda r: (r.outcome.name, len(r.sql))):
            wording = re.sub(r"`.*?`|'.*?'|\".*?\"|\w+\.\w+|-?\d+", "_", result.message)[:90]
            groups[result.outcome, wording or result.sql].append(result)
        lines = []
        for first, *others in groups.values():
            lines.append(str(first))
            if others:
                places = " ".join(f"{other.seed}:{other.number}" for other in others[:6])
                lines.append(f"    and {len(others)} more like it: {places}")
        return "\n".join(lines)

    def describe_features(self) -> str:
        lines = [f"{'feature':32}{'drawn':>8}{'wrong':>8}{'refused':>8}"]
        for feature, counts in sorted(self._by_feature.items(), key=lambda item: item[0].lower()):
            wrong = counts[Outcome.WRONG]
            lines.append(f"{feature:32}{counts.total():8}{wrong:8}{counts[Outcome.REFUSED]:8}")
        return "\n".join(lines)

    def __str__(self) -> str:
        total = self.outcomes.total()
        counts = ", ".join(f"{self.outcomes[o]} {o.value.lower()}" for o in Outcome)
        valid = self.valid_in_duckdb / max(total, 1)
        return f"{total} statements: {counts}; {valid:.1%} valid in DuckDB"
