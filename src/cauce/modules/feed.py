"""The `feed` node."""

import time
from typing import Any

from cauce.effects.conversions.node import FormatConfig, format_module
from cauce.effects.conversions.workspace import Workspace
from cauce.workflow.values import Json


class FeedConfig(FormatConfig):
    """Reads an RSS or Atom feed, as text or a file, into one shape for both: `{title, link, description, items}`.

    An item is `{id, title, link, author, published, updated, summary, content, categories, enclosures}`, with null for
    what it lacks. Its `id` is its link if it has no other. Times are ISO 8601 in UTC, and scripts are taken out of
    HTML. A feed with the usual slips, such as a bare `&`, is read all the same. Fetch it with `http`.
    """


def convert(request: Json, workspace: Workspace) -> Json:
    import feedparser

    source = workspace.source(request["input"])
    headers = {"content-type": f"application/xml; charset={source.charset}" if source.charset else "application/xml"}
    # Only ever a stream: the library would fetch a text that is an address, and open one that is a path.
    parsed = feedparser.parse(source.stream, response_headers=headers)
    if not parsed.get("version"):
        raise ValueError(f"{source.filename} is neither RSS nor Atom")
    feed = parsed.feed
    about = {"title": feed.get("title"), "link": feed.get("link"), "description": feed.get("subtitle")}
    return about | {"items": [_item(entry) for entry in parsed.entries]}


def _item(entry: Any) -> Json:
    # Its own `get` would answer for `updated` with `published`, and warn.
    return {
        "id": entry.get("id") or entry.get("link"),
        "title": entry.get("title"),
        "link": entry.get("link"),
        "author": entry.get("author"),
        "published": _iso(dict.get(entry, "published_parsed") or dict.get(entry, "updated_parsed")),
        "updated": _iso(dict.get(entry, "updated_parsed")),
        "summary": entry.get("summary"),
        "content": next((each["value"] for each in entry.get("content", ())), None),
        "categories": [tag["term"] for tag in entry.get("tags", ()) if tag.get("term")],
        "enclosures": [{"url": each.get("href"), "contentType": each.get("type")} for each in entry.enclosures],
    }


def _iso(moment: time.struct_time | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment) if moment else None


MODULE = format_module("feed", FeedConfig, convert)
