"""Run a command, and print its times and peak memory as a Markdown row.

python measure.py LABEL COMMAND...
"""

import resource
import subprocess
import sys
import time


def main(label: str, *command: str) -> None:
    start = time.perf_counter()
    status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"error: {label} ended with status {status}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    # macOS counts bytes, and Linux KiB.
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(f"| {label} | {seconds:.1f} | {cpu_seconds:.1f} | {mebibytes:.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
