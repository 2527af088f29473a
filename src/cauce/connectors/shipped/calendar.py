"""Google Calendar."""

from cauce.connectors.shipped._google import by_page_token, google_api
from cauce.connectors.shipped._writing import body, choice, flag, integer, listing, parameter, polling, record, text

_api = google_api("Google Calendar", "Find and plan events.", "https://www.googleapis.com/calendar/v3", "calendar")
_CALENDAR = {"calendarId": parameter(text("The account's own by default."), default="primary")}
_ONE = _CALENDAR | {"eventId": text()}
_TELLING = {"sendUpdates": choice("all externalOnly none", "Which guests get a mail about it.")}
_WHEN = record(
    {"dateTime": text("Such as 2026-05-11T09:30:00Z."), "date": text("For a whole day."), "timeZone": text()},
    "Either dateTime or date.",
)
_DETAILS = {
    "summary": text("The title."),
    "description": text(),
    "location": text(),
    "attendees": listing(record({"email!": text(), "optional": flag()})),
    "recurrence": listing(text(), "Such as RRULE:FREQ=WEEKLY."),
    "reminders": record(),
    "colorId": text(),
    "visibility": choice("default public private"),
}
_TIME = {"dateTime": "", "date": "", "timeZone": ""}
_EVENT = {
    **dict.fromkeys(("id", "status", "summary", "description", "location", "htmlLink", "created", "updated"), ""),
    "start": _TIME,
    "end": _TIME,
    "organizer": {"email": ""},
    "attendees": [{"email": "", "responseStatus": ""}],
}
_EVENTS = "/calendars/{calendarId}/events"

_api.add(
    "listEvents",
    f"GET {_EVENTS}",
    "Search for events",
    _CALENDAR
    | {
        "timeMin": text("Only those that end after this time."),
        "timeMax": text("Only those that start before this time."),
        "q": text("Words to look for."),
        "updatedMin": text("Only those that changed after this time."),
        "singleEvents": parameter(flag("Each occurrence of a series is an event."), default=True),
        "orderBy": choice("startTime updated"),
        "showDeleted": flag(),
        "maxResults": integer("Up to 2,500 on a page."),
        "pageToken": text(),
    },
    answer={"items": [_EVENT], "nextPageToken": ""},
    paginate=by_page_token("items"),
    poll=polling(
        "{{id}}/{{updated ?? status}}",
        {"params": {"updatedMin": '{{dateAdd(now(), -3, "days")}}', "singleEvents": False}, "paginate": True},
    ),
)
_api.add("getEvent", f"GET {_EVENTS}/{{eventId}}", "Get an event", _ONE, answer=_EVENT)
_api.add(
    "createEvent",
    f"POST {_EVENTS}",
    "Create an event",
    _CALENDAR | _TELLING,
    body({"start!": _WHEN, "end!": _WHEN, **_DETAILS}),
    _EVENT,
)
_api.add(
    "updateEvent",
    f"PATCH {_EVENTS}/{{eventId}}",
    "Change some fields of an event",
    _ONE | _TELLING,
    body({"start": _WHEN, "end": _WHEN, **_DETAILS}),
    _EVENT,
)
_api.add("deleteEvent", f"DELETE {_EVENTS}/{{eventId}}", "Delete an event", _ONE | _TELLING)
_api.add(
    "getBusyTimes",
    "POST /freeBusy",
    "Tell when calendars are busy or free",
    body=body(
        {"timeMin!": text(), "timeMax!": text(), "timeZone": text(), "items": listing(record({"id!": text()}))},
        defaults={"items": [{"id": "primary"}]},
    ),
    answer={"calendars": {}},
)
_api.add(
    "listCalendars",
    "GET /users/me/calendarList",
    "List the account's calendars",
    {"maxResults": integer(), "pageToken": text()},
    answer={"items": [{"id": "", "summary": "", "timeZone": "", "primary": False}], "nextPageToken": ""},
    paginate=by_page_token("items"),
)

CONNECTOR = _api.connector()
