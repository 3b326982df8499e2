"""Iceberg tables in a REST catalog, which is a small server on loopback."""

import json
import pickle
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyarrow as pa
import pytest
import skipstone
from pyiceberg.catalog.sql import SqlCatalog
from skipstone.errors import InvalidInputError, NotFoundError

TOKEN = {"iceberg_token": "a-secret-token"}


class Catalog(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.server.paths.append(self.path)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        is_known = (form["client_id"], form["client_secret"]) == (["me"], ["s&cret"])
        is_known &= self.path == "/api/v1/oauth/tokens"
        self.reply(200 if is_known else 401, {"access_token": TOKEN["iceberg_token"]})

    def do_GET(self):
        path = self.path.removesuffix("?snapshots=refs")
        if self.headers["Authorization"] != f"Bearer {TOKEN['iceberg_token']}":
            self.reply(401, {"error": self.headers["Authorization"]})
        elif path == "/api/v1/config?warehouse=w":
            self.reply(200, {"defaults": {}, "overrides": {"prefix": "a/b%7Cc"}})
        elif path == "/api/v1/a/b%7Cc/namespaces/one%1Ftwo/tables/a%20t":
            self.reply(200, {"metadata-location": self.server.table.metadata_location})
        else:
            self.reply(307 if path.endswith("moved") else 404, {})

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(here, monkeypatch):
    for name in ["ICEBERG_TOKEN", "ICEBERG_CREDENTIAL"]:
        monkeypatch.delenv(name, raising=False)
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=(here / "lake").as_uri())
    catalog.create_namespace("n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Catalog) as server:
        server.paths = []
        server.table = catalog.create_table("n.t", pa.schema({"id": pa.int64()}))
        server.table.append(pa.table({"id": [1, 2]}))
        server.url = f"iceberg+http://127.0.0.1:{server.server_port}/api/one.two.a t?warehouse=w"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_catalog_says_which_version_is_the_latest(server, here):
    ds = skipstone.adopt(server.url, "ours", storage_options=TOKEN)
    server.table.append(pa.table({"id": [3]}))
    # A commit that failed leaves such a file.
    (here / "lake/n/t/metadata/00099-a.metadata.json").write_text("{}")
    latest = skipstone.dataset("ours", storage_options={"iceberg_credential": "me:s&cret"})
    server.table.append(pa.table({"id": [4]}))
    assert pickle.loads(pickle.dumps(latest)).to_table()["id"].to_pylist() == [1, 2, 3]
    assert len(ds.refresh()["added"]) == 2
    assert skipstone.write_dataset(server.url, "copy", storage_options=TOKEN).count_rows() == 4
    stored = b"".join(path.read_bytes() for path in (here / "ours").rglob("*") if path.is_file())
    assert b"secret" not in stored


def test_the_command_takes_the_token_from_the_environment(server, command, monkeypatch):
    monkeypatch.setenv("ICEBERG_TOKEN", TOKEN["iceberg_token"] + "\n")
    sql = [command, "sql", server.url, "SELECT sum(id) AS n FROM t", "--format=csv"]
    assert subprocess.run(sql, capture_output=True, text=True, check=True).stdout == "n\n3\n"


def test_a_table_of_someone_else_sends_no_token_anywhere(server, here, monkeypatch):
    skipstone.adopt(server.url, "ours", storage_options=TOKEN)
    monkeypatch.setenv("XDG_STATE_HOME", str(here / "another user"))
    server.paths.clear()
    with pytest.raises(InvalidInputError, match="skipstone trust"):
        skipstone.dataset("ours", storage_options=TOKEN)
    assert server.paths == []
    skipstone.trust("ours", server.url)
    assert skipstone.dataset("ours", storage_options=TOKEN).count_rows() == 2


def test_errors_name_the_cause_and_no_secret(server):
    url = server.url
    for source, token, error, cause in [
        (url, "wrong-secret", OSError, "401.*ICEBERG_TOKEN"),
        (url.replace("a t", "none"), None, NotFoundError, "404"),
        (url.replace("a t", "moved"), None, OSError, "307"),
        (url.replace("one.two.", ""), None, InvalidInputError, "NAMESPACE.TABLE"),
        (url + "&token=secret", None, InvalidInputError, "only `.warehouse=`"),
        (url.replace("//", "//me:secret@"), None, InvalidInputError, "no credentials"),
    ]:
        options = {"iceberg_token": token or TOKEN["iceberg_token"]}
        with pytest.raises(error, match=cause) as caught:
            skipstone.adopt(source, "ours", storage_options=options)
        assert "secret" not in str(caught.value)
    assert "/elsewhere" not in server.paths
