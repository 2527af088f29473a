"""`cauce login`, `logout` and `whoami`."""

import hashlib
import secrets
import time
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

import typer

from cauce.cli.connection import connect
from cauce.cli.logins import forget_token, root_of, save_token, saved_token
from cauce.cli.mistakes import ApiError, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import local_time, print_json, print_line, remark

_PATIENCE_S = 600


def login(
    url: Url = DEV_URL,
    paste: Annotated[bool, typer.Option("--paste", help="The browser is on another machine: copy a code.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sign in through the browser. Later commands to this address then need no token."""
    verifier = secrets.token_urlsafe(32)
    page = f"{root_of(url)}/auth/terminal?challenge={hashlib.sha256(verifier.encode()).hexdigest()}"
    with connect(url, "") as api:
        if not api.outside("GET", "/auth/options")["signIn"]:
            fail("this gateway has no sign-in: set CAUCE_TOKEN or --token")
        if paste:
            remark(f"Open {page}")
        code = typer.prompt("Code", err=True).strip().removesuffix(".") if paste else _code_from_browser(page)
        session = api.outside("POST", "/auth/terminal-token", {"code": code, "verifier": verifier})
    save_token(url, session.pop("token"))
    if as_json:
        print_json(session)
    else:
        print_line(f"Signed in as {session['name']}, until {local_time(session['expiresAt'])}.")


def logout(url: Url = DEV_URL, as_json: AsJson = False) -> None:
    """End the session that `cauce login` began."""
    if token := saved_token(url):
        with connect(url, token) as api:
            try:
                api.outside("POST", "/auth/logout")
            except ApiError as error:
                if error.status not in (401, 404):
                    raise
        forget_token(url)
    if as_json:
        print_json({"signedOut": bool(token)})
    else:
        print_line("Signed out." if token else "You were not signed in.")


def whoami(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Show who the gateway takes you for, and your roles."""
    with connect(url, token) as api:
        caller = api.get("/whoami")
    if as_json:
        print_json(caller)
        return
    print_line(caller["name"])
    for name, role in caller["namespaces"].items():
        print_line(f"  {'every namespace' if name == '*' else name}: {role or ', '.join(caller['scopes']) or 'scopes'}")


def _code_from_browser(page: str) -> str:
    import threading
    import webbrowser
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    codes: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            found = parse_qs(urlsplit(self.path).query).get("code", [])
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page, and go back to the terminal.\n")
            codes.extend(found)

        def log_message(self, format: str, *args: object) -> None:
            """The address holds the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.timeout, give_up_at = 0.2, time.monotonic() + _PATIENCE_S
        page += f"&port={server.server_port}"
        remark(f"Open {page}")
        # Some browsers return only once they are closed.
        threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        while not codes and time.monotonic() < give_up_at:
            server.handle_request()
    if not codes:
        fail("the browser did not come back; if it is on another machine, use --paste")
    return codes[0]
