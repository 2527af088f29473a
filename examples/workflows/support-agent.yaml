name: support-agent
description: >-
  An agent that looks orders up, and refunds one if a person agrees. Needs the credentials models (llm), shop-db
  (postgres) and payments (bearer, with a baseUrl), and CAUCE_ENV_MODEL.
inputSchema:
  type: object
  required: [customer, message]
  properties: {customer: {type: string}, message: {type: string}}
start: request
modules:
  request:
    type: start
    config: {nextModule: support}
  support:
    type: agent
    config:
      credential: models
      model: "{{_env.MODEL}}"
      system: You answer a shop's customers, briefly. Look an order up before you speak of it.
      prompt: "{{message}}"
      session: "{{customer}}"
      tools:
        list_orders:
          description: Lists this customer's latest orders.
          nextModule: orders
        refund:
          description: Refunds an order in full, if a person agrees.
          inputSchema:
            type: object
            required: [order, reason]
            properties: {order: {type: integer}, reason: {type: string}}
          nextModule: ask
      nextModule: answer
  orders:
    type: sql
    description: The customer comes from the request, so the model cannot ask for another's orders.
    config:
      credential: shop-db
      query: select id, product, total from orders where customer = {{steps.request.customer}} order by id desc limit 20
  ask:
    type: approval
    config:
      title: "Refund order {{order}} to {{steps.request.customer}}?"
      details: "{{reason}}"
      approvedPath: pay
  pay:
    type: http
    config:
      credential: payments
      method: POST
      url: refunds
      body: {order: "{{input.order}}", customer: "{{steps.request.customer}}"}
  answer:
    type: transform
    config: {output: {answer: "{{text}}"}}
