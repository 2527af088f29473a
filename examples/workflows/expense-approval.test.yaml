input: {employee: sales@example.com, manager: lead@example.com, amount: 480, purpose: Trade fair}
results: {ask: {}, tell: {}}
tests:
  - name: is approved the same day
    results:
      manager: {output: {approved: true, by: lead@example.com}, after: 3h}
    expect:
      requests:
        ask:
          to: lead@example.com
          subject: Approve 480.00 for Trade fair?
          body: {$contains: [/approvals/lead%40example.com]}
        tell: {to: sales@example.com, subject: Your expense was approved}

  - name: is rejected after a reminder
    results:
      manager: {output: {approved: false, by: lead@example.com, fields: {comment: No receipt}}, after: 3d}
    expect:
      requests:
        ask: [{subject: "Approve 480.00 for Trade fair?"}, {subject: "Reminder: Approve 480.00 for Trade fair?"}]
        tell: {subject: Your expense was rejected, body: {$contains: [No receipt]}}

  - name: goes to finance, and expires after a week
    results:
      manager: {timeout: true}
      finance: {timeout: true}
    expect:
      elapsed: 7d
      requests:
        ask: [{to: lead@example.com}, {to: lead@example.com}, {to: lead@example.com}, {to: finance@example.com}]
        tell: {subject: Your expense was left unanswered}

  - name: refuses an expense without an amount
    input: {employee: sales@example.com, manager: lead@example.com, purpose: Trade fair}
    expect: {status: refused}
