"""An AWS account on loopback: STS, single sign-on, and S3 with a region and a policy.

It answers for a proxy. It checks the signature of a request to S3, and signs it again for the server.
"""

import hashlib
import hmac
import json
import re
import secrets
import time
from datetime import datetime, timezone
from urllib.parse import parse_qsl, quote, unquote, urlsplit

SIGNED = re.compile(r"Credential=([^/]+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)")
SSO_TOKEN = "the token of a person who has signed in"
WEB_TOKEN = "the token of a pod"


def signature(request, body, secret, scope, names):
    url = urlsplit(request.path)
    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = "&".join(sorted(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in pairs))
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    digest = hashlib.sha256(body).hexdigest()
    canonical = f"{request.method}\n{url.path}\n{query}\n{headers}\n{names}\n{digest}"
    text = ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope]
    text.append(hashlib.sha256(canonical.encode()).hexdigest())
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), "\n".join(text)]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def error(status, code, headers=None):
    return status, headers or {}, f"<Error><Code>{code}</Code></Error>".encode()


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


class Account:
    def __init__(self, s3, proxy):
        self.s3 = s3
        self.url = f"http://127.0.0.1:{proxy.port}"
        self.region = "us-east-1"
        self.prefix = None
        """If it is set, all that is allowed: a bucket and the start of a key."""
        self.lifetime = 3600
        self.keys = {}
        self.used = []
        """The source of the keys of each request that S3 took."""
        proxy.answer = self.answer

    def issue(self, source, is_temporary=True):
        keys = {
            "AccessKeyId": f"id{secrets.token_hex(8)}",
            "SecretAccessKey": secrets.token_hex(16),
        }
        if is_temporary:
            keys["SessionToken"] = secrets.token_hex(16)
        expiry = int(time.time()) + self.lifetime
        self.keys[keys["AccessKeyId"]] = keys | {"source": source, "expiry": expiry}
        return keys | {"Expiration": iso(expiry)} if is_temporary else keys

    def expire_all(self):
        for keys in self.keys.values():
            keys["expiry"] = 0

    def answer(self, request, body):
        if request.path.startswith("/federation/credentials"):
            return self.sso(request)
        if request.path == "/container":
            keys = self.issue("container")
            return 200, {}, json.dumps(keys | {"Token": keys["SessionToken"]}).encode()
        if request.path == "/":
            return self.sts(request, body)
        return self.refusal(request, body) or self.pass_to_s3(request, body)

    def sso(self, request):
        if request.headers["x-amz-sso_bearer_token"] != SSO_TOKEN:
            return 401, {"x-amzn-ErrorType": "UnauthorizedException"}, b"{}"
        keys = {name[0].lower() + name[1:]: value for name, value in self.issue("sso").items()}
        keys["expiration"] = (int(time.time()) + self.lifetime) * 1000
        return 200, {}, json.dumps({"roleCredentials": keys}).encode()

    def sts(self, request, body):
        form = dict(parse_qsl(body.decode()))
        action = form["Action"]
        if form.get("WebIdentityToken") != WEB_TOKEN and (refusal := self.refusal(request, body)):
            return refusal
        keys = "".join(f"<{k}>{v}</{k}>" for k, v in self.issue(action).items())
        result = f"<{action}Result><Credentials>{keys}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{result}</{action}Response>".encode()

    def refusal(self, request, body):
        key_id, scope, names, given = SIGNED.search(request.headers["authorization"]).groups()
        keys = self.keys.get(key_id)
        if not keys or keys.get("SessionToken") != request.headers.get("x-amz-security-token"):
            return error(403, "InvalidAccessKeyId")
        if given != signature(request, body, keys["SecretAccessKey"], scope, names):
            return error(403, "SignatureDoesNotMatch")
        if keys["expiry"] <= time.time():
            return error(400, "ExpiredToken")
        return None

    def pass_to_s3(self, request, body):
        key_id, scope, names, _ = SIGNED.search(request.headers["authorization"]).groups()
        if scope.split("/")[1] != self.region:
            return error(400, "AuthorizationHeaderMalformed", {"x-amz-bucket-region": self.region})
        if self.prefix and not self.is_allowed(request, body):
            return error(403, "AccessDenied")
        self.used.append(self.keys[key_id]["source"])
        request.headers.pop("x-amz-security-token", None)
        names = names.replace(";x-amz-security-token", "")
        signed = signature(request, body, self.s3.secret, scope, names)
        request.headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.s3.key}/{scope}, "
            f"SignedHeaders={names}, Signature={signed}"
        )
        return None

    def is_allowed(self, request, body):
        """As S3 does without the right to list the whole bucket, it denies keys that are absent."""
        url = urlsplit(request.path)
        path = unquote(url.path).strip("/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if "list-type" in query:
            return f"{path}/{query.get('prefix', '')}".startswith(self.prefix)
        if "delete" in query:
            keys = re.findall("<Key>(.*?)</Key>", body.decode())
            return all(f"{path}/{key}".startswith(self.prefix) for key in keys)
        if not path.startswith(self.prefix):
            return False
        return request.method not in ("GET", "HEAD") or self.s3.files().get_file_info(path).is_file
