"""The `skipstone` command, run from the Python package's own copy of the engine."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    """Run the command, and return its exit status."""
    # Importing `skipstone` would import pyarrow, which takes longer than most commands do.
    package = find_spec("skipstone")
    spec = package and PathFinder.find_spec("skipstone._native", package.submodule_search_locations)
    if not spec or not spec.loader:
        sys.exit("error: the skipstone package lacks its native module")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(native.command(["skipstone", *sys.argv[1:]]))
