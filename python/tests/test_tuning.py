"""Pictures and advice."""

import os
import subprocess
from xml.etree import ElementTree

import skipstone


def test_a_chart_is_text_a_picture_and_a_table(numbers):
    chart = numbers.zones("rest", where="id >= 420 AND name <> '<&>'")
    assert "skipped 400 rows" in str(chart) and "NULL" in str(chart)
    words = "".join(ElementTree.fromstring(chart._repr_svg_()).itertext())
    assert "name <> '<&>'" in words
    assert chart.to_table()["rows_certain"].to_pylist() == [0] * 9 + [50] * 11


def test_the_advised_commands_give_the_gain(command, tmp_path):
    rows = range(4000)
    columns = {"x $(y)": [n * 7919 % 4000 for n in rows], "-k": [f"k{n * 31 % 4000}" for n in rows]}
    ds = skipstone.write_dataset(columns, tmp_path / "it's here", zone_rows=50)
    queries = ['SELECT * FROM t WHERE "x $(y)" < 420 -- low', "SELECT * FROM t WHERE \"-k\" = 'k7'"]
    advice = ds.advise(queries)
    assert [step["kind"] for step in advice["steps"]] == ["sort", "btree"]
    path = {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    for step in advice["steps"]:
        subprocess.run(step["command"], shell=True, check=True, env=os.environ | path)
    after = skipstone.dataset(ds.uri).advise(queries)
    assert after["rows_read"] == advice["steps"][-1]["estimated_rows_read"] == 451
    assert after["steps"] == []
