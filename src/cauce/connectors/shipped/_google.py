"""What Google's APIs have in common."""

from cauce.connectors.model import Errors, Heading
from cauce.connectors.shipped._writing import Api, by_cursor, consent
from cauce.workflow.values import Json

# Without these two parameters Google gives no refresh token, or only on the first consent.
_AUTHORIZE_URL = "https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent"
# Some of the APIs tell of a rate limit with a 403.
_ERRORS = Errors(
    reason="error.message", code="error.errors.0.reason", passing=("rateLimitExceeded", "userRateLimitExceeded")
)


def google_api(title: str, description: str, server: str, scope: str) -> Api:
    scope = f"https://www.googleapis.com/auth/{scope}"
    credential = consent(_AUTHORIZE_URL, "https://oauth2.googleapis.com/token", scope, clientAuth="body")
    return Api(Heading(title, description, (credential,)), server, _ERRORS)


def by_page_token(items: str) -> dict[str, Json]:
    return by_cursor(items, "pageToken", "nextPageToken")
