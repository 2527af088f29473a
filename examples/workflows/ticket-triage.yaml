name: ticket-triage
description: >-
  Has a language model classify a support ticket, and routes it. Needs the credentials models (llm),
  helpdesk (bearer, with a baseUrl) and team-chat (url), and CAUCE_ENV_MODEL.
start: ticket
modules:
  ticket:
    type: start
    config: {nextModule: classify}
  classify:
    type: llm
    description: The model's words only choose among the routes below. None of them goes into a request.
    config:
      credential: models
      model: "{{_env.MODEL}}"
      timeout: 1m
      system: Classify the support ticket.
      prompt: "{{subject}}\n\n{{text}}"
      outputSchema:
        type: object
        properties: {topic: {enum: [outage, billing, other]}}
        required: [topic]
      nextModule: route
      errorPath: to_people
  route:
    type: switch
    config:
      routes:
        - {field: data.topic, value: outage, nextModule: [alert, to_people]}
        - {field: data.topic, value: billing, nextModule: to_billing}
      defaultPath: to_people
  alert:
    type: http
    config:
      credential: team-chat
      method: POST
      body: {text: "Ticket {{Number(steps.ticket.id)}} may report an outage."}
      continueOnError: true
  to_billing:
    type: http
    config: {credential: helpdesk, method: PATCH, url: "tickets/{{steps.ticket.id}}", body: {queue: billing}}
  to_people:
    type: http
    config: {credential: helpdesk, method: PATCH, url: "tickets/{{steps.ticket.id}}", body: {queue: support}}
