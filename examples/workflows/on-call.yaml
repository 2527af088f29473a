name: on-call
description: >-
  Tells a Slack channel when something goes wrong in any other workflow, and when it is over. Needs the credential
  team-chat (url).
webhook: false
triggers:
  failing: {type: alert, when: failures, percent: 10, atLeast: 3}
  overdue: {type: alert, when: overdue}
  broken: {type: alert, when: trigger, opensAfter: 3m}
  disconnected: {type: alert, when: consent}
  outage: {type: alert, when: breaker, opensAfter: 1m}
concurrency: {limit: 1, key: "{{incident}}"}
start: post
modules:
  post:
    type: http
    config:
      credential: team-chat
      method: POST
      body:
        # As plain text, since a message may quote another system's error.
        blocks:
          - type: section
            text:
              type: plain_text
              text: "{{status == 'open' ? 'Alert' : 'Over'}}: {{message}}"
