env: {MODEL: large-model}
input: {customer: ana, message: My mug came broken.}
sessions:
  ana: [{user: Hello, assistant: How can I help?}]
results:
  orders: {output: [{id: 7, product: Mug, total: "15"}]}
  pay: {output: {refunded: true}}
  support:
    - calls: {list_orders: {}}
    - calls: {refund: {order: 7, reason: Broken}}
    - says: That is settled.
tests:
  - name: refunds once a person agrees
    results:
      ask: {output: {approved: true}, after: 3d}
    expect:
      output: {answer: That is settled.}
      path: [request, support, "orders[0]", "ask[0]", "pay[0]", answer]
      requests:
        pay: {body: {order: 7, customer: ana}}

  - name: pays nothing if they do not
    results:
      ask: {output: {approved: false}}
    expect:
      requests: {pay: []}

  - name: asks nobody about a call with bad arguments
    results:
      support:
        - calls: {refund: {order: the mug}}
        - says: Which order is it?
    expect:
      path: [request, support, answer]
