env: {MODEL: small-model}
input: {id: 41, subject: Charged twice, text: My card shows two payments.}
results: {alert: {}, to_billing: {}, to_people: {}}
tests:
  - name: sends a billing question to billing
    results:
      classify: {says: {topic: billing}, after: 2s}
    expect:
      path: [ticket, classify, route, to_billing]
      requests:
        to_billing: {url: tickets/41, body: {queue: billing}}

  - name: alerts the team of an outage
    results:
      classify: {says: {topic: outage}}
    expect:
      path: [ticket, classify, route, alert, to_people]
      requests:
        alert: {body: {text: Ticket 41 may report an outage.}}

  - name: leaves it to people when the model keeps answering in prose
    results:
      classify: {says: It is about billing.}
    expect:
      path: [ticket, classify, to_people]

  - name: leaves it to people when the model never answers
    results:
      classify: {timeout: true}
    expect:
      path: [ticket, classify, to_people]
      elapsed: 4m7s
