env: {MODEL: large-model, EMBEDDING_MODEL: embedder}
tests:
  - name: stores a document's passages
    input:
      document: {filename: returns.md, contentType: text/markdown, base64: UmV0dXJucyB0YWtlIDMwIGRheXMu}
    results:
      table: {}
      forget: {}
      embed: {output: {embeddings: [[0.1, 0.9]]}}
      store: {}
    expect:
      output: {document: returns.md, passages: 1}
      requests:
        embed: {input: [Returns take 30 days.]}

  - name: answers from the nearest passages
    input: {question: How long do returns take?}
    results:
      embed_question: {output: {embedding: [0.2, 0.8]}}
      nearest: {output: [{document: returns.md, passage: Returns take 30 days.}]}
      ask: {says: 30 days.}
    expect:
      output: {answer: 30 days., sources: [returns.md]}
      requests:
        ask:
          messages: [{role: user, text: "Returns take 30 days.\n\nQuestion: How long do returns take?"}]
