input: {supplier: Pottery, sheet: {$file: price-import.xlsx}}
results: {store: {output: {rowCount: 2}}}
tests:
  - name: stores what was approved
    results:
      review: {output: {approved: true, by: buyer}, after: 2h}
    expect:
      answer: {body: Thank you. Your 2 prices now wait for approval.}
      requests:
        review: {title: "Import 2 prices from Pottery?"}
        store: {params: [buyer, [{SKU: "007", Price: 7.5}, {SKU: B-2, Price: 24}]]}

  - name: stores nothing that was rejected
    results:
      review: {output: {approved: false, by: buyer}}
    expect:
      requests: {store: []}

  - name: tells the sender of a file that is no workbook
    input: {supplier: Pottery, sheet: {$file: hello.json}}
    expect:
      answer: {status: 422}
      path: [sent, read, unreadable]
