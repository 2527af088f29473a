name: expense-approval
description: >-
  Takes an expense from a form or a webhook, and asks a manager by mail to approve it. Reminds them every two days, and
  turns to finance after five. Needs the credential smtp.
webhook: {mode: async}
triggers:
  claim: {type: form, title: Claim an expense, wait: 0s}
inputSchema:
  type: object
  required: [employee, manager, amount, purpose]
  properties:
    employee: {type: string, format: email, title: Your email address}
    manager: {type: string, format: email, title: Your manager's email address}
    amount: {type: number, exclusiveMinimum: 0}
    purpose: {type: string, maxLength: 200}
    receipt: {type: object, format: file}
start: expense
modules:
  expense:
    type: start
    config: {nextModule: manager}
  manager:
    type: approval
    config:
      <<: &question
        title: "Approve {{formatNumber(steps.expense.amount, 2)}} for {{steps.expense.purpose}}?"
        details: "{{steps.expense}}"
        fields: {properties: {comment: {type: string, format: textarea}}}
        notifyPath: ask
        approvedPath: tell
        rejectedPath: tell
      to: "{{manager}}"
      remindEvery: 2d
      timeout: 5d
      timeoutPath: finance
  finance:
    type: approval
    config: {<<: *question, to: finance@example.com, timeout: 2d, timeoutPath: tell}
  ask:
    type: sendmail
    config:
      to: "{{to}}"
      subject: '{{reminder ? "Reminder: " : ""}}{{title}}'
      body: "{{details.employee}} is waiting for your answer: {{url}}"
  tell:
    type: sendmail
    config:
      to: "{{steps.expense.employee}}"
      subject: 'Your expense was {{approved ? "approved" : by ? "rejected" : "left unanswered"}}'
      body: |
        {{steps.expense.purpose}}

        {{fields.comment ?? ""}}
