"""The gateway's cookies, and keeping them from other sites and from workflows."""

from urllib.parse import urlsplit

from starlette.requests import cookie_parser

from cauce.gateway.problems import Problem
from cauce.gateway.settings import Settings
from cauce.gateway.web.exchange import Request, Response

SESSION, LOGIN = "cauce-session", "cauce-login"

SANDBOX = b"sandbox allow-scripts allow-forms allow-popups allow-modals allow-downloads"


def set_cookie(settings: Settings, name: str, value: str, life_s: int) -> tuple[bytes, bytes]:
    secure = "; Secure" if _is_https(settings) else ""
    text = f"{_full(settings, name)}={value}; Max-Age={life_s}; Path=/; HttpOnly; SameSite=Lax{secure}"
    return b"set-cookie", text.encode()


def read_cookie(settings: Settings, request: Request, name: str) -> str:
    return cookie_parser(request.header(b"cookie")).get(_full(settings, name), "")


def refuse_other_sites(settings: Settings, request: Request, *, may_be_linked_to: bool) -> None:
    """A browser sends a cookie by itself, whichever page makes the request. `SameSite` lets sibling hosts through."""
    reads, site = request.method in ("GET", "HEAD"), request.header(b"sec-fetch-site")
    if site:
        own = site == "same-origin" or (reads and (site == "none" or may_be_linked_to))
    else:
        public = urlsplit(settings.public_url)
        own = reads or request.header(b"origin") == f"{public.scheme}://{public.netloc}".lower()
    if not own:
        raise Problem(403, "a session can be used only from Cauce's own pages")


def hide_from_workflow(request: Request) -> None:
    if cookies := request.headers.get(b"cookie"):
        request.headers[b"cookie"] = b";".join(each for each in cookies.split(b";") if not _is_ours(each)).strip()


def confined(response: Response) -> Response:
    """A workflow's page has the console's origin. Whatever policy it sets, it must not act as its visitor."""
    kept = [each for each in response.headers if each[0] != b"set-cookie" or not _is_ours(each[1])]
    policy = (b"content-security-policy", SANDBOX)
    return response._replace(headers=kept if policy in kept else [*kept, policy])


def _is_ours(cookie: bytes) -> bool:
    return SESSION.encode() in cookie or LOGIN.encode() in cookie


def _is_https(settings: Settings) -> bool:
    return settings.public_url.lower().startswith("https:")


def _full(settings: Settings, name: str) -> str:
    """The prefix keeps a sibling host from setting it."""
    return f"__Host-{name}" if _is_https(settings) else name
