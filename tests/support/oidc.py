"""A real OAuth and OpenID Connect provider on loopback: npm's `oidc-provider`.

It demands PKCE, and its refresh tokens work once. Any password signs any name in.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from cauce.dev.places import cache_dir
from tests.support.local import free_port, wait_for
from tests.support.tools import tool

CLIENT_ID, CLIENT_SECRET = "cauce", "the-client-secret-of-these-tests"
_SOURCES = Path(__file__).with_name("provider")


class Provider:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False)

    @property
    def grants(self):
        """The type of each that it has made, or `refused`."""
        return self.http.get("/seen").json()["grants"]

    @property
    def refresh_token(self):
        return self.http.get("/seen").json()["refreshToken"]

    def revoke(self):
        """The newest refresh token, and with it the consent and its access tokens."""
        form = {"token": self.refresh_token}
        self.http.post("/token/revocation", data=form, auth=(CLIENT_ID, CLIENT_SECRET)).raise_for_status()

    def consent(self, page, name):
        """On its pages, in a browser that has been sent there. A browser that has signed in is not asked again."""
        page.get_by_role("button").first.wait_for()
        if (login := page.locator("[name=login]")).count():
            login.fill(name)
            page.locator("[name=password]").fill("any")
            page.get_by_role("button", name="Sign-in").click()
        page.get_by_role("button", name="Continue").click()


@contextmanager
def running_provider(*redirect_uris, accounts=None, access_token_s=3600):
    """`accounts` has claims by name, such as `{"ada": {"groups": ["ops"]}}`."""
    client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "redirect_uris": redirect_uris}
    clients = [client | {"grant_types": ["authorization_code", "refresh_token"]}]
    settings = {
        "port": free_port(),
        "clients": clients,
        "accounts": accounts or {},
        "accessTokenSeconds": access_token_s,
    }
    node = Path(shutil.which("node") or tool("node", "nodejs"))
    provider = Provider(settings["port"])

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return provider.http.get("/seen")

    with provider.http, subprocess.Popen([node, "server.js", json.dumps(settings)], cwd=_installed(node)) as process:
        try:
            wait_for(answers)
            yield provider
        finally:
            process.kill()


def _installed(node):
    files = sorted(file for file in _SOURCES.iterdir() if file.is_file())
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
    home = cache_dir() / "programs" / f"oidc-provider-{digest}"
    home.mkdir(parents=True, exist_ok=True)
    with (home / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / ".installed").exists():
            for file in files:
                shutil.copy(file, home)
            env = os.environ | {"PATH": os.pathsep.join([str(node.parent), os.environ["PATH"]])}
            subprocess.run(["npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=home, env=env, check=True)
            (home / ".installed").touch()
    return home
