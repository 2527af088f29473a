"""Google Drive."""

import hashlib

from cauce.connectors.hooks import Send
from cauce.connectors.rendering import in_query_language
from cauce.connectors.request import ApiRequest
from cauce.connectors.shipped._google import by_page_token, google_api
from cauce.connectors.shipped._writing import body, choice, file, flag, integer, listing, parameter, polling, text
from cauce.effects.files import File
from cauce.effects.stored import Loader
from cauce.effects.threads import off_loop
from cauce.workflow.context import Context
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps


def query(source: Json, context: Context, others: Json) -> Json:
    return in_query_language(source, context)


async def upload_file(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    """One request, whose two parts are what is known of the file and its content."""
    given = request["body"] if isinstance(request["body"], dict) else {}
    upload = await Loader(context).load(given.get("file"), "body.file")
    details = {key: each for key, each in given.items() if key != "file" and each is not None}
    return await send({**request, "bodyType": "file", "body": await off_loop(_in_two_parts, details, upload)})


def _in_two_parts(details: dict[str, Json], upload: File) -> Json:
    described = dumps({"name": upload.filename} | details)
    parts = [("application/json; charset=UTF-8", described), (upload.content_type, upload.content)]
    # No content can hold its own hash.
    boundary = hashlib.sha256(described + upload.content).hexdigest()[:40]
    pieces = [f"--{boundary}\r\nContent-Type: {kind}\r\n\r\n".encode() + content + b"\r\n" for kind, content in parts]
    whole = b"".join([*pieces, f"--{boundary}--".encode()])
    return File("upload", f"multipart/related; boundary={boundary}", whole).to_json()


_api = google_api("Google Drive", "Find, upload, download and share files.", "https://www.googleapis.com", "drive")
_api.common = {"supportsAllDrives": parameter(flag(), default=True)}
_FILE = {
    **dict.fromkeys(("id", "name", "mimeType", "size", "createdTime", "modifiedTime", "webViewLink"), ""),
    "parents": [""],
    "trashed": False,
}
_FIELDS = {"fields": parameter(text("What the answer holds."), default=",".join(_FILE))}
_ID = {"fileId": text()}
_PLACING = {"name": text(), "parents": listing(text(), "The id of its folder."), "description": text()}
_DOWNLOAD = {"filename": "", "contentType": "", "base64": ""}

_api.add(
    "listFiles",
    "GET /drive/v3/files",
    "Search for files and folders",
    {
        "q": parameter(
            text("Such as '{{folder}}' in parents and trashed = false. Templates are escaped."), escape=query
        ),
        "orderBy": text("Such as modifiedTime desc."),
        "pageSize": integer("Up to 1,000 on a page."),
        "pageToken": text(),
        "includeItemsFromAllDrives": parameter(flag(), default=True),
        "fields": parameter(text("What the answer holds."), default=f"nextPageToken,files({','.join(_FILE)})"),
    },
    answer={"files": [_FILE], "nextPageToken": ""},
    paginate=by_page_token("files"),
    poll=polling(
        "{{id}}",
        {"params": {"q": """trashed = false and createdTime > '{{dateAdd(now(), -3, "days")}}'"""}, "paginate": True},
    ),
)
_api.add("getFile", "GET /drive/v3/files/{fileId}", "Get a file's name, type and link", _ID | _FIELDS, None, _FILE)
_api.add("downloadFile", "GET /drive/v3/files/{fileId}?alt=media", "Download a file's content", _ID, None, _DOWNLOAD)
_api.add(
    "uploadFile",
    "POST /upload/drive/v3/files?uploadType=multipart",
    "Upload a file",
    _FIELDS,
    body({"file!": file(), **_PLACING, "mimeType": text("One of Google's own types converts it.")}),
    _FILE,
    upload_file,
)
_api.add(
    "createFolder",
    "POST /drive/v3/files",
    "Create a folder",
    _FIELDS,
    body(
        {**_PLACING, "name!": text(), "mimeType": text()}, defaults={"mimeType": "application/vnd.google-apps.folder"}
    ),
    _FILE,
)
_api.add("copyFile", "POST /drive/v3/files/{fileId}/copy", "Copy a file", _ID | _FIELDS, body(_PLACING), _FILE)
_api.add(
    "updateFile",
    "PATCH /drive/v3/files/{fileId}",
    "Rename or move a file, or put it in the bin",
    _ID | _FIELDS | {"addParents": text("The folder to move it to."), "removeParents": text("The one to leave.")},
    body({"name": text(), "description": text(), "starred": flag(), "trashed": flag()}),
    _FILE,
)
_api.add("deleteFile", "DELETE /drive/v3/files/{fileId}", "Delete a file for good", _ID)
_api.add(
    "shareFile",
    "POST /drive/v3/files/{fileId}/permissions",
    "Share a file or a folder",
    _ID | {"sendNotificationEmail": flag(), "emailMessage": text()},
    body(
        {
            "type!": choice("user group domain anyone"),
            "role!": choice("reader commenter writer fileOrganizer organizer"),
            "emailAddress": text("For a user or a group."),
            "domain": text(),
        }
    ),
    {"id": "", "type": "", "role": ""},
)
_api.common = {}
_api.add(
    "exportFile",
    "GET /drive/v3/files/{fileId}/export",
    "Download a Google document as PDF or in another format",
    _ID | {"mimeType!": text("Such as application/pdf or text/csv.")},
    answer=_DOWNLOAD,
)

CONNECTOR = _api.connector()
