"""Reaching S3 as people's accounts are set up."""

import hashlib
import json
import sys
import time
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from aws_account import SSO_TOKEN, WEB_TOKEN, Account, iso
from skipstone.errors import InvalidInputError, NotFoundError, StorageError

ROLE = "arn:aws:iam::123456789012:role/reader"


@pytest.fixture
def account(s3, proxy, tmp_path, monkeypatch):
    account = Account(s3, proxy)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("AWS_CONFIG_FILE")
    monkeypatch.delenv("AWS_SHARED_CREDENTIALS_FILE")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    for service in ["S3", "STS", "SSO", "SSO_OIDC"]:
        monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", account.url)
    (tmp_path / ".aws/sso/cache").mkdir(parents=True)
    return account


def keys_of(account, source, is_temporary=False):
    keys = account.issue(source, is_temporary)
    lines = f"aws_access_key_id = {keys['AccessKeyId']}\n"
    lines += f"aws_secret_access_key = {keys['SecretAccessKey']}\n"
    return lines + (f"aws_session_token = {keys['SessionToken']}\n" if is_temporary else "")


def sign_in(home, token=SSO_TOKEN):
    (home / ".aws/config").write_text(
        "[default]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = reader\n"
        "[sso-session work]\nsso_start_url = https://work.invalid/start\nsso_region = us-east-1\n"
    )
    cached = home / f".aws/sso/cache/{hashlib.sha1(b'work').hexdigest()}.json"
    cached.write_text(json.dumps({"accessToken": token, "expiresAt": iso(time.time() + 3600)}))
    return cached


def assume_role(home, account):
    (home / ".aws/credentials").write_text(f"[me]\n{keys_of(account, 'me')}")
    (home / ".aws/config").write_text(f"[default]\nrole_arn = {ROLE}\nsource_profile = me\n")


def use(uri, **options):
    ds = skipstone.write_dataset({"id": [1]}, uri, mode="overwrite", storage_options=options)
    ds.insert({"id": [2]})
    assert skipstone.dataset(uri, storage_options=options).count_rows("id > 0") == 2
    return ds


@pytest.mark.parametrize(
    "source", ["file", "process", "sso", "AssumeRole", "AssumeRoleWithWebIdentity", "container"]
)
def test_credentials_come_from_where_the_sdk_looks(account, uri, tmp_path, monkeypatch, source):
    if source == "file":
        (tmp_path / ".aws/credentials").write_text(f"[default]\n{keys_of(account, source)}")
    elif source == "process":
        printed = json.dumps(account.issue(source) | {"Version": 1})
        (tmp_path / "keys.py").write_text(f"print({printed!r})")
        process = f"credential_process = {sys.executable} {tmp_path / 'keys.py'}"
        (tmp_path / ".aws/config").write_text(f"[default]\n{process}\n")
    elif source == "sso":
        sign_in(tmp_path)
    elif source == "AssumeRole":
        assume_role(tmp_path, account)
    elif source == "container":
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{account.url}/container")
    else:
        (tmp_path / "token").write_text(WEB_TOKEN)
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
        monkeypatch.setenv("AWS_ROLE_ARN", ROLE)
    use(uri)
    assert set(account.used) == {source}
    assert [keys["source"] for keys in account.keys.values()].count(source) == 1


def test_an_option_comes_before_keys_and_those_before_a_profile(
    account, uri, tmp_path, monkeypatch
):
    profiles = [f"[{name}]\n{keys_of(account, name)}" for name in ["default", "work", "other"]]
    (tmp_path / ".aws/credentials").write_text("".join(profiles))

    def source(**options):
        account.used.clear()
        use(uri, **options)
        return set(account.used)

    assert source() == {"default"}
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert source() == {"work"}
    keys = account.issue("environment", is_temporary=False)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
    assert source() == {"environment"}
    assert source(profile="other") == {"other"}
    with pytest.raises(InvalidInputError, match="no AWS profile `wrok`"):
        source(profile="wrok")


@pytest.mark.parametrize(
    "form", ["endpoint_url = {}", "services = own\n[services own]\ns3 =\n  endpoint_url = {}"]
)
def test_a_profile_gives_its_region_and_endpoint(account, proxy, uri, tmp_path, monkeypatch, form):
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    account.region = "eu-north-1"
    settings = f"{keys_of(account, 'own')}region = eu-north-1\n{form.format(account.url)}\n"
    (tmp_path / ".aws/config").write_text(f"[profile own]\n{settings}")
    use(uri, profile="own")
    assert 400 not in {request.status for request in proxy.requests}


def test_keys_of_the_environment_go_to_the_selected_profiles_region(
    account, proxy, uri, tmp_path, monkeypatch
):
    account.region = "eu-north-1"
    keys = account.issue("environment", is_temporary=False)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
    monkeypatch.setenv("AWS_PROFILE", "own")
    (tmp_path / ".aws/config").write_text("[profile own]\nregion = eu-north-1\n")
    use(uri)
    assert 400 not in {request.status for request in proxy.requests}
    monkeypatch.setenv("AWS_PROFILE", "absent")
    use(uri)


@pytest.mark.parametrize(
    "option", ["role_arn", "web_identity_token_file", "container_credentials_full_uri"]
)
def test_half_a_role_is_refused(account, proxy, uri, tmp_path, monkeypatch, option):
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", account.url)
    (tmp_path / ".aws/credentials").write_text(f"[default]\n{keys_of(account, 'me')}")
    with pytest.raises(InvalidInputError, match=f"aws_{option}`.* together"):
        skipstone.dataset(uri, storage_options={option: f"{account.url}/container"})
    assert not proxy.requests


def test_a_profile_that_an_option_names_comes_before_the_environment(
    account, uri, tmp_path, monkeypatch
):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    settings = f"{keys_of(account, 'own')}endpoint_url = {account.url}\n"
    (tmp_path / ".aws/config").write_text(f"[profile own]\n{settings}")
    use(uri, profile="own", max_retries=0)
    assert set(account.used) == {"own"}


def test_a_process_is_asked_again_when_its_environment_changes(account, uri, tmp_path, monkeypatch):
    (tmp_path / "keys.py").write_text("import os; print(os.environ['TENANT_KEYS'])")
    process = f"credential_process = {sys.executable} {tmp_path / 'keys.py'}"
    (tmp_path / ".aws/config").write_text(f"[default]\n{process}\n")
    for tenant in "ab":
        monkeypatch.setenv("TENANT_KEYS", json.dumps(account.issue(tenant) | {"Version": 1}))
        use(uri)
        assert account.used[-1] == tenant


def test_the_region_of_a_bucket_is_found_once(account, proxy, uri, tmp_path):
    assume_role(tmp_path, account)
    account.region = "ap-south-1"
    ds = use(uri)
    assert 400 in {request.status for request in proxy.requests}
    proxy.requests.clear()
    ds.insert({"id": [3]})
    assert 400 not in {request.status for request in proxy.requests}


def test_credentials_are_renewed_before_they_expire(account, proxy, uri, tmp_path):
    assume_role(tmp_path, account)
    account.lifetime = 4
    ds = use(uri)
    time.sleep(4.1)
    ds.insert({"id": [3]})
    assert ds.count_rows() == 3
    assert 400 not in {request.status for request in proxy.requests}


def test_a_job_goes_on_when_its_credentials_are_ended_early(account, proxy, uri, tmp_path):
    sign_in(tmp_path)
    count = iter(range(10**6))
    proxy.spoil = lambda _: account.expire_all() if next(count) % 23 == 22 else None
    ds = skipstone.write_dataset({"id": range(30)}, uri, max_rows_per_file=1)
    assert ds.to_table()["id"].to_pylist() == list(range(30))
    assert len(account.keys) > 2


def test_keys_that_another_program_renews_are_read_again(account, uri, tmp_path):
    file = tmp_path / ".aws/credentials"
    file.write_text(f"[default]\n{keys_of(account, 'old', is_temporary=True)}")
    ds = use(uri)
    account.expire_all()
    with pytest.raises(StorageError, match="denied: ExpiredToken"):
        ds.insert({"id": [3]})
    file.write_text(f"[default]\n{keys_of(account, 'new', is_temporary=True)}")
    ds.insert({"id": [3]})
    assert (ds.count_rows(), account.used[-1]) == (3, "new")


def test_a_failure_to_sign_in_says_why_and_shows_no_secret(account, uri, tmp_path):
    def message():
        with pytest.raises(StorageError, match="there are no credentials") as raised:
            skipstone.dataset(uri)
        return str(raised.value)

    assert "AWS_PROFILE" in message()
    cached = sign_in(tmp_path, "a token that was revoked")
    assert "Unauthorized" in message() and "revoked" not in message()
    cached.unlink()
    assert "SSO" in message()
    process = "[default]\ncredential_process = {} {}\n".format(sys.executable, tmp_path / "keys.py")
    (tmp_path / ".aws/config").write_text(process)
    keys = {"Version": 1, "AccessKeyId": "a\nb", "SecretAccessKey": "hunter2"}
    for printed in [json.dumps(keys), json.dumps(keys)[:-1], "hunter2"]:
        (tmp_path / "keys.py").write_text(f"print({printed!r})")
        assert "hunter2" not in message()


def test_a_policy_for_the_prefix_of_a_table_is_enough(s3, account, uri, tmp_path):
    assume_role(tmp_path, account)
    account.prefix = f"{uri[5:]}/"
    with pytest.raises(NotFoundError, match="there is no table"):
        skipstone.dataset(uri)
    ds = use(uri)
    ds.create_scalar_index("id", "BTREE")
    ds.tags.create("two")
    ds.delete("id = 1")
    ds.optimize.compact_files()
    ds.publish()
    ds.cleanup_old_versions(timedelta(0))
    assert ds.checkout_version("two").count_rows() == 2
    with pytest.raises(NotFoundError):
        ds.checkout_version("three")
    with pytest.raises(StorageError, match="denied"):
        skipstone.dataset(f"{uri}2")


def test_a_key_that_is_created_after_its_denial_is_read(account, proxy, uri, tmp_path):
    assume_role(tmp_path, account)
    use(uri).tags.create("two")
    faults = iter(["403"])
    proxy.spoil = lambda request: next(faults, None) if "two" in request.path else None
    assert skipstone.dataset(uri, version="two").count_rows() == 2
    assert 403 in {request.status for request in proxy.requests}


def test_a_policy_for_the_prefix_of_files_is_enough(s3, account, lake, tmp_path):
    assume_role(tmp_path, account)
    account.prefix = f"{lake}/"
    pq.write_table(pa.table({"id": [1]}), f"{lake}/a.parquet", filesystem=s3.files())
    for nth, source in enumerate([lake, f"{lake}/*.parquet", f"{lake}/a.parquet"]):
        assert skipstone.write_dataset(f"s3://{source}", tmp_path / f"l{nth}").count_rows() == 1
        ds = skipstone.adopt(f"s3://{source}", tmp_path / f"a{nth}")
        assert ds.to_table()["id"].to_pylist() == [1]

    # A file that is denied has not gone.
    account.prefix = "elsewhere/"
    with pytest.raises(StorageError, match="denied"):
        ds.refresh()
