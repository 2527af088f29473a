results:
  post: {output: ok}
tests:
  - name: tells of an incident
    trigger: failing
    expect:
      requests:
        post:
          body:
            blocks:
              - {type: section, text: {type: plain_text, text: "Alert: This is a test of an alert about example"}}

  - name: tells of its end
    trigger: failing
    input: {incident: a1, status: ended, message: 4 of 9 runs of orders failed in 5m}
    expect:
      requests:
        post:
          body:
            blocks:
              - {type: section, text: {type: plain_text, text: "Over: 4 of 9 runs of orders failed in 5m"}}
