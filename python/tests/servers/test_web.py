"""Parquet files on a web server."""

import hashlib
import io
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
import trustme
from skipstone.errors import InvalidInputError, NotFoundError, SkipstoneError, UnsupportedError

ROWS = pa.table({"id": range(200_000)})


def parquet(rows):
    pq.write_table(rows, file := io.BytesIO(), row_group_size=10_000, compression="none")
    return file.getvalue()


class Files(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        site = self.server
        site.requests.append(self.headers)
        if self.path.startswith("/moved/"):
            return self.reply(302, {"Location": self.path.removeprefix("/moved")})
        content = site.files.get(self.path.replace("%20", " ").replace("%25", "%"))
        if content is None:
            return self.reply(404, {})
        etag = site.etag.format(hashlib.sha1(content).hexdigest())
        head = {"ETag": etag} if etag else {}
        if "Range" not in self.headers or not site.has_ranges:
            return self.reply(200, head, content)
        start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        last = min(last, len(content) - 1)
        head["Content-Range"] = f"bytes {start}-{last}/{len(content)}"
        self.reply(206, head, content[start : last + 1])

    do_HEAD = do_GET

    def reply(self, status, head, body=b""):
        self.send_response(status)
        for name, value in (head | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.server.sent += len(body)
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True)
        site.url = f"https://127.0.0.1:{site.server_port}"
        site.files = {"/a 100%.parquet": parquet(ROWS), "/b.csv": b"id\n7\n"}
        site.file = f"{site.url}/a%20100%25.parquet"
        site.etag, site.has_ranges, site.requests, site.sent = '"{}"', True, [], 0
        site.handle_error = lambda *_: None
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize("etag", ['"{}"', 'W/"{}"', ""])
def test_a_file_is_adopted_read_in_part_and_refreshed(site, tmp_path, etag):
    site.etag = etag
    skipstone.adopt(site.file, tmp_path / "t")
    site.sent = 0
    ds = skipstone.dataset(tmp_path / "t")
    assert ds.to_table(filter="id = 123456")["id"].to_pylist() == [123456]
    assert 0 < site.sent < len(parquet(ROWS)) / 5

    others = pa.table({"id": range(1, 200_001)})
    site.files["/a 100%.parquet"] = parquet(others)
    with pytest.raises(SkipstoneError, match="has changed|checksum"):
        skipstone.dataset(tmp_path / "t").to_table()
    ds.refresh()
    assert ds.to_table() == others


def test_a_large_file_whose_change_would_go_unseen_is_not_loaded(site, tmp_path):
    site.etag = ""
    assert skipstone.write_dataset(f"{site.url}/b.csv", tmp_path / "small").count_rows() == 1
    site.files["/b.csv"] += b"7\n" * (4 << 20)
    with pytest.raises(UnsupportedError, match="no ETag and no Last-Modified"):
        skipstone.write_dataset(f"{site.url}/b.csv", tmp_path / "large")


def test_files_load_and_are_queried_through_redirects(site, tmp_path, options):
    moved = site.file.replace("/a%20", "/moved/a%20")
    assert skipstone.adopt(moved, tmp_path / "a", storage_options=options).to_table() == ROWS
    assert skipstone.write_dataset(f"{site.url}/b.csv", tmp_path / "b").count_rows("id = 7") == 1
    found = skipstone.connect(tmp_path).sql(f"SELECT max(id) AS id FROM '{moved}'").to_table()
    assert found["id"].to_pylist() == [199_999]
    assert not any("Authorization" in head for head in site.requests)


def test_escapes_are_sent_as_they_were_typed(site, tmp_path):
    site.files = {"/refs%2Fconvert/a%2Bb.parquet": parquet(ROWS)}
    skipstone.adopt(f"{site.url}/refs%2Fconvert/a%2Bb.parquet", tmp_path / "t")
    assert skipstone.dataset(tmp_path / "t").to_table() == ROWS


def test_what_a_web_server_cannot_do_is_refused(site, tmp_path, monkeypatch):
    with pytest.raises(UnsupportedError, match="only read"):
        skipstone.write_dataset(ROWS, f"{site.url}/t")
    with pytest.raises(NotFoundError):
        skipstone.adopt(f"{site.url}/absent.parquet", tmp_path / "t")
    for url in [f"{site.file}?token=hunter2", site.file.replace("://", "://me:hunter2@")]:
        with pytest.raises(InvalidInputError) as raised:
            skipstone.adopt(url, tmp_path / "t")
        assert "hunter2" not in str(raised.value)
    with pytest.raises(InvalidInputError, match="https://"):
        skipstone.adopt(site.file.replace("https", "http"), tmp_path / "t")
    site.has_ranges = False
    with pytest.raises(UnsupportedError, match="does not serve ranges"):
        skipstone.adopt(site.file, tmp_path / "t")
    trustme.CA().cert_pem.write_to_path(tmp_path / "authority.pem")
    lax = {"allow_invalid_certificates": "true", "max_retries": 0}
    with pytest.raises(SkipstoneError, match="certificate"):
        skipstone.adopt(site.file, tmp_path / "t", storage_options=lax)
