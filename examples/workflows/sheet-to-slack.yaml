name: sheet-to-slack
description: >-
  Tells a Slack channel of each new row in a Google sheet with the columns Name and Email. Needs the credentials google
  (oauth2) and slack (bearer), and your spreadsheet's id.
webhook: false
triggers:
  new_row:
    type: poll
    api:
      connector: sheets
      operation: getRows
      credential: google
      params: {spreadsheetId: your-spreadsheet-id, sheet: Leads}
start: tell
modules:
  tell:
    type: api
    config:
      connector: slack
      operation: postMessage
      credential: slack
      body:
        channel: "#sales"
        text: "New lead in row {{_row}}: {{Name}} ({{Email}})"
