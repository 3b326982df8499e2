"""These tests start real servers. scripts/test-servers runs them, with only loopback to reach."""

import os
import uuid

import pytest
from servers import seaweed
from servers.proxy import Proxy


@pytest.fixture(scope="session", autouse=True)
def only_loopback(tmp_path_factory):
    if not os.environ.get("SKIPSTONE_ONLY_LOOPBACK"):
        pytest.skip("scripts/test-servers runs this")
    for name in [name for name in os.environ if name.startswith("AWS_") or "proxy" in name.lower()]:
        del os.environ[name]
    nothing = str(tmp_path_factory.mktemp("aws") / "absent")
    os.environ.update(
        AWS_CONFIG_FILE=nothing,
        AWS_SHARED_CREDENTIALS_FILE=nothing,
        AWS_EC2_METADATA_DISABLED="true",
    )


@pytest.fixture(scope="session")
def s3(only_loopback, tmp_path_factory):
    with seaweed.serve(tmp_path_factory.mktemp("seaweed"), ["tables", "lake"]) as server:
        yield server


@pytest.fixture
def proxy(s3):
    with Proxy(s3.port) as proxy:
        yield proxy


@pytest.fixture
def options(s3, proxy):
    """They reach the server through the proxy."""
    return s3.options(proxy.port)


@pytest.fixture
def uri():
    return f"s3://tables/{uuid.uuid4().hex}/a table"


@pytest.fixture
def lake():
    """A folder in another bucket, as pyarrow names it."""
    return f"lake/{uuid.uuid4().hex}"
