/** The keys that a list's address shares with the API. */
export const FAILURE_FILTERS = ["errorType", "errorText", "failedAt", "httpStatus", "cause"];
export const FILTERS = [
  ...["workflow", "status", "search", "tag", "version", "trigger", "parent", "waitingAt", "excludeDrafts"],
  ...["since", "until", "endedSince", "endedUntil", ...FAILURE_FILTERS],
];
