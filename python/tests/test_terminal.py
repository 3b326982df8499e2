"""The command on a terminal: the shell, and colour."""

import os
import pty
import select
import signal

import pytest


class Terminal:
    def __init__(self, *args, **variables):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execve(args[0], args, {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables})

    def until(self, text):
        """What is shown up to `text`, or up to the end of the program if that is None."""
        shown = b""
        while text is None or text.encode() not in shown:
            assert select.select([self.fd], [], [], 120)[0], shown
            try:
                shown += os.read(self.fd, 1)
            except OSError:
                assert text is None, shown
                break
        return shown.decode()

    def type(self, keys, prompt="sql> "):
        self.until(prompt)
        os.write(self.fd, keys.encode())

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            os.kill(self.pid, signal.SIGKILL)
        self.until(None)
        os.close(self.fd)
        assert os.waitpid(self.pid, 0)[1] == 0 or kind


pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def test_statements_span_lines_are_timed_and_outlast_the_shell(command, numbers, tmp_path):
    history = {"SKIPSTONE_HISTORY": str(tmp_path / "history")}
    with Terminal(command, "sql", numbers.uri, **history) as shell:
        shell.type("SELECT sum(id)\r")
        shell.type("FROM t;\r", "...> ")
        assert "499500" in shell.until("took ")
        shell.type("exit\r")
    with Terminal(command, "sql", numbers.uri, **history) as shell:
        shell.type("\x1b[A\r")
        assert "499500" in shell.until("took ")
        shell.type("\x04")


@pytest.mark.parametrize(
    ("endless", "running"),
    [
        ("SELECT sum(value % 7) FROM range(1000000000000)", "Querying"),
        ("SELECT sum(a.id * b.id * c.id * d.id) FROM t a, t b, t c, t d", "Querying"),
        ("SELECT 1 FROM t a, range(1000000000000) WHERE (a.id + value) % 2 = 3", "Querying"),
        ("SELECT value + 700000 FROM range(1000000000000)", "700001"),
        ("SELECT value FROM range(1000000000000)", "Querying"),
    ],
)
def test_ctrl_c_stops_the_query_alone(command, numbers, endless, running):
    # Only with a format do rows show before the last is known.
    options = [] if running == "Querying" else ["--format=table"]
    with Terminal(command, "sql", numbers.uri, *options, SKIPSTONE_HISTORY="") as shell:
        shell.type(f"{endless};\r")
        shell.type("\x03", running)
        shell.until("interrupted")
        shell.type("SELECT sum(id) FROM t;\r")
        assert "499500" in shell.until("took ")
        shell.type("\x04")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_is_honoured(command, numbers, no_color):
    for args in [("zones", numbers.uri, "id", "--where", "id > 420"), ("--help",)]:
        with Terminal(command, *args, NO_COLOR=no_color) as terminal:
            assert ("\x1b[" in terminal.until(None)) == (not no_color)


def test_the_shell_completes_helps_and_cuts_a_long_result(command, numbers, tmp_path):
    with Terminal(command, "sql", tmp_path, SKIPSTONE_HISTORY="") as shell:
        shell.type("help\r")
        shell.until("SUMMARIZE")
        shell.type(
            "CREATE TABLE wide AS SELECT id AS ordinal, repeat('x', 500) AS text FROM numb\t;\r"
        )
        shell.until("took ")
        shell.type("sele\t ordi\t, text FROM wid\t ORDER BY 1;\r")
        shown = shell.until("took ")
        assert all(f" {id} | x" in shown for id in [0, 19, 980, 999]) and " 20 | x" not in shown
        assert "1,000 rows, 40 shown" in shown and "x" * 100 not in shown
        shell.type("exit\r")
