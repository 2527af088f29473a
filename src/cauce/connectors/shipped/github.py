"""GitHub. For GitHub Enterprise Server, give the credential a `baseUrl` that ends in /api/v3."""

from cauce.connectors.model import Errors, Heading
from cauce.connectors.shipped._writing import (
    Api,
    body,
    choice,
    consent,
    flag,
    integer,
    listing,
    parameter,
    polling,
    record,
    text,
)

_CONSENT = consent(
    "https://github.com/login/oauth/authorize", "https://github.com/login/oauth/access_token", "repo", clientAuth="body"
)
_api = Api(
    Heading("GitHub", "Work with issues, pull requests, releases and files.", ({"type": "bearer"}, _CONSENT)),
    "https://api.github.com",
    Errors(reason="message"),
    {"X-GitHub-Api-Version": parameter(text(), "header", default="2022-11-28")},
    accept="application/vnd.github+json",
)
_AT = "/repos/{owner}/{repo}"
_REPO = {"owner": text("The user or organization."), "repo": text()}
_AN_ISSUE = _REPO | {"issue_number": integer("A pull request's number will do.")}
_A_PULL = _REPO | {"pull_number": integer()}
_A_FILE = _REPO | {"path": parameter(text("Such as docs/index.md."), reserved=True)}
_PAGE = {"per_page": integer("Up to 100 on a page."), "page": integer()}
_ORDER = {"state": choice("open closed all"), "direction": choice("asc desc")}
_NEWEST = {"state": "all", "sort": "created", "direction": "desc", "per_page": 100}
_DETAILS = {
    "body": text("In Markdown."),
    "labels": listing(text()),
    "assignees": listing(text()),
    "milestone": integer(),
}
_USER = {"login": "", "id": 0, "html_url": ""}
_COMMENT = {"id": 0, "body": "", "html_url": "", "user": _USER, "created_at": "", "updated_at": ""}
_ISSUE = _COMMENT | {"number": 0, "title": "", "state": "", "labels": [{"name": ""}], "assignees": [_USER]}
_PULL = _ISSUE | {"draft": False, "merged_at": "", "head": {"ref": "", "sha": ""}, "base": {"ref": ""}}
_RELEASE = {"id": 0, "tag_name": "", "name": "", "body": "", "html_url": "", "draft": False, "published_at": ""}

_api.add(
    "listIssues",
    f"GET {_AT}/issues",
    "List a repository's issues, with its pull requests among them",
    {
        **_REPO,
        "labels": parameter(listing(text()), explode=False),
        "assignee": text(),
        "since": text("Only those that changed after this time."),
        "sort": choice("created updated comments"),
        **_ORDER,
        **_PAGE,
    },
    answer=[_ISSUE],
    paginate={},
    poll=polling("{{id}}", {"params": _NEWEST}, items="{{_input.filter(issue => !issue.pull_request)}}"),
)
_api.add("getIssue", f"GET {_AT}/issues/{{issue_number}}", "Get an issue", _AN_ISSUE, answer=_ISSUE)
_api.add("createIssue", f"POST {_AT}/issues", "Create an issue", _REPO, body({"title!": text()} | _DETAILS), _ISSUE)
_api.add(
    "updateIssue",
    f"PATCH {_AT}/issues/{{issue_number}}",
    "Change, close or reopen an issue",
    _AN_ISSUE,
    body({"title": text(), "state": choice("open closed")} | _DETAILS),
    _ISSUE,
)
_api.add(
    "addLabels",
    f"POST {_AT}/issues/{{issue_number}}/labels",
    "Add labels to an issue or a pull request",
    _AN_ISSUE,
    body({"labels!": listing(text())}),
    [{"name": ""}],
)
_api.add(
    "listComments",
    f"GET {_AT}/issues/{{issue_number}}/comments",
    "List the comments on an issue or a pull request",
    _AN_ISSUE | {"since": text()} | _PAGE,
    answer=[_COMMENT],
    paginate={},
)
_api.add(
    "createComment",
    f"POST {_AT}/issues/{{issue_number}}/comments",
    "Comment on an issue or a pull request",
    _AN_ISSUE,
    body({"body!": text("In Markdown.")}),
    _COMMENT,
)
_api.add(
    "searchIssues",
    "GET /search/issues",
    "Search for issues and pull requests",
    {"q!": text("As in GitHub's search box, such as is:issue is:open org:acme.")} | _PAGE,
    answer={"total_count": 0, "items": [_ISSUE]},
    paginate={"items": "{{_page.body.items}}"},
)
_api.add(
    "listPullRequests",
    f"GET {_AT}/pulls",
    "List a repository's pull requests",
    _REPO | {"base": text("Only those into this branch."), "sort": choice("created updated")} | _ORDER | _PAGE,
    answer=[_PULL],
    paginate={},
    poll=polling("{{id}}", {"params": _NEWEST}),
)
_api.add("getPullRequest", f"GET {_AT}/pulls/{{pull_number}}", "Get a pull request", _A_PULL, answer=_PULL)
_api.add(
    "createPullRequest",
    f"POST {_AT}/pulls",
    "Open a pull request",
    _REPO,
    body({"title!": text(), "head!": text("From."), "base!": text("Into."), "body": text(), "draft": flag()}),
    _PULL,
)
_api.add(
    "mergePullRequest",
    f"PUT {_AT}/pulls/{{pull_number}}/merge",
    "Merge a pull request",
    _A_PULL,
    body({"merge_method": choice("merge squash rebase"), "commit_title": text(), "sha": text("The expected head.")}),
    {"merged": True, "sha": ""},
)
_api.add(
    "listReleases",
    f"GET {_AT}/releases",
    "List a repository's releases",
    _REPO | _PAGE,
    answer=[_RELEASE],
    paginate={},
    poll=polling("{{id}}", {"params": {"per_page": 100}}, items="{{_input.filter(release => !release.draft)}}"),
)
_api.add(
    "createRelease",
    f"POST {_AT}/releases",
    "Create a release",
    _REPO,
    body({"tag_name!": text(), "name": text(), "body": text(), "draft": flag(), "generate_release_notes": flag()}),
    _RELEASE,
)
_api.add(
    "getFile",
    f"GET {_AT}/contents/{{path}}",
    "Get a file, with its content in base64",
    _A_FILE | {"ref": text("A branch, a tag or a commit.")},
    answer={"name": "", "path": "", "sha": "", "size": 0, "content": "", "html_url": ""},
)
_api.add(
    "putFile",
    f"PUT {_AT}/contents/{{path}}",
    "Commit a new or changed file",
    _A_FILE,
    body(
        {"message!": text(), "content!": text("In base64."), "sha": text("Of the file it replaces."), "branch": text()}
    ),
    {"content": {"sha": "", "html_url": ""}, "commit": {"sha": "", "html_url": ""}},
)
_api.add(
    "dispatchWorkflow",
    f"POST {_AT}/actions/workflows/{{workflow_id}}/dispatches",
    "Start a workflow of GitHub Actions",
    _REPO | {"workflow_id": text("Its id or the name of its file.")},
    body({"ref!": text("A branch or a tag."), "inputs": record()}),
)

CONNECTOR = _api.connector()
