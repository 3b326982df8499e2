"""Tables on a file system without hard links, as exFAT is."""

import os
import subprocess
import sys

import pytest
import skipstone

NO_LINKS = """#include <errno.h>
int linkat(int a, const char *b, int c, const char *d, int e) { errno = EPERM; return -1; }
"""
APPEND = """import os, sys, skipstone
try:
    os.link(sys.executable, sys.argv[1] + ".link", follow_symlinks=False)
except PermissionError:
    ds = skipstone.dataset(sys.argv[1])
    for nth in range(5):
        ds.insert({"id": [int(sys.argv[2]) + nth]})
    ds.tags.create("by" + sys.argv[2])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs LD_PRELOAD")
def test_racing_writers_land_once_each_without_hard_links(tmp_path):
    library = tmp_path / "no_links.so"
    compile = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compile, input=NO_LINKS, text=True, check=True)
    table = tmp_path / "t"
    skipstone.write_dataset({"id": [0]}, table)
    environment = os.environ | {"LD_PRELOAD": str(library)}
    writers = [
        subprocess.Popen([sys.executable, "-c", APPEND, table, str(start)], env=environment)
        for start in [1, 6, 11, 16]
    ]
    assert [writer.wait() for writer in writers] == [0] * 4
    ds = skipstone.dataset(table)
    assert (ds.version, sorted(ds.to_table()["id"].to_pylist())) == (21, list(range(21)))
    assert len(ds.tags.list()) == 4
    assert not list(table.rglob(".*"))
