"""Each engine is made from a seed's tables, and has `run(statement)`, which changes nothing."""
