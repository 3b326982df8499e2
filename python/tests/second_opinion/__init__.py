"""A seeded generator of whole statements, whose answers are held against DuckDB and PostgreSQL.

`tables` makes a seed's tables, `grammar` draws statements on them, `engines` runs those, and
`verdict` applies the rule. For long runs and replays, see `python -m second_opinion --help`.
"""
