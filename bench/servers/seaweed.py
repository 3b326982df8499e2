"""SeaweedFS, as an S3 server."""

import json
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow.fs import S3FileSystem

START_SECONDS = 90


@dataclass(frozen=True)
class S3:
    port: int
    key: str
    secret: str

    def options(self, port: int | None = None) -> dict[str, str]:
        """The storage options that reach it, or the proxy on `port`."""
        return {
            "aws_endpoint": f"http://127.0.0.1:{port or self.port}",
            "aws_access_key_id": self.key,
            "aws_secret_access_key": self.secret,
            "aws_region": "us-east-1",
            "aws_allow_http": "true",
        }

    def environment(self, port: int | None = None) -> dict[str, str]:
        return {name.upper(): value for name, value in self.options(port).items()}

    def files(self) -> S3FileSystem:
        return S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{self.port}",
            allow_bucket_creation=True,
        )


def is_installed() -> bool:
    return shutil.which("weed") is not None


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def serve(folder: Path, buckets: list[str]) -> Iterator[S3]:
    """Keeps its objects in `folder`, where a later call finds them."""
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    s3 = S3(ports["s3.port"], f"key{secrets.token_hex(8)}", secrets.token_hex(16))
    user = {"accessKey": s3.key, "secretKey": s3.secret}
    identity = {
        "name": "user",
        "credentials": [user],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        *("weed", "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=1000"),
        *(f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with open(folder / "log", "wb") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
    try:
        _wait_until_writable(server, s3, buckets, folder / "log")
        yield s3
    finally:
        server.kill()
        server.wait()


def _wait_until_writable(
    server: subprocess.Popen[bytes], s3: S3, buckets: list[str], log: Path
) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", s3.port)).close()
            files = s3.files()
            for bucket in buckets:
                files.create_dir(bucket)
                with files.open_output_stream(f"{bucket}/ready") as file:
                    file.write(b"ready")
                files.delete_file(f"{bucket}/ready")
        except OSError:
            time.sleep(0.2)
        else:
            return
    raise RuntimeError(f"SeaweedFS did not start: {log.read_text()[-2000:]}")
