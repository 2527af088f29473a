name: ask-documents
description: >-
  A form that takes text documents, and answers questions from them. Needs the credentials models
  (llm) and documents-db (postgres, with the extension vector), and CAUCE_ENV_MODEL and CAUCE_ENV_EMBEDDING_MODEL.
inputSchema:
  type: object
  properties:
    document: {type: object, format: file, title: A document to add}
    question: {type: string, title: Or a question}
  anyOf: [{required: [document]}, {required: [question]}]
triggers:
  page: {type: form, title: Ask the documents, wait: 30s}
start: form
modules:
  form:
    type: decision
    config:
      conditions: [{field: document, operator: exists}]
      truePath: table
      falsePath: embed_question
  table:
    type: sql
    config:
      credential: documents-db
      query: >-
        create table if not exists passages (document text, place int, passage text, embedding vector,
        primary key (document, place))
      nextModule: forget
  forget:
    type: sql
    description: A document that is added again replaces its earlier self.
    config:
      credential: documents-db
      query: delete from passages where document = {{steps.form.document.filename}}
      nextModule: split
  split:
    type: split
    config: {input: "{{steps.form.document}}", size: 800, nextModule: each}
  each:
    type: iterator
    config: {items: "{{_input.chunk(64)}}", nextModule: embed}
  embed:
    type: embed
    config: {credential: models, model: "{{_env.EMBEDDING_MODEL}}", nextModule: store}
  store:
    type: sql
    config:
      credential: documents-db
      query: >-
        insert into passages
        select {{steps.form.document.filename}}, {{_index * 64}} + place, passage, embedding::vector
        from rows from (jsonb_array_elements_text({{_item}}), jsonb_array_elements_text({{embeddings}}))
        with ordinality as batch (passage, embedding, place)
        on conflict do nothing
      nextModule: stored
  stored:
    type: merge
    config: {collect: false, nextModule: added}
  added:
    type: transform
    config: {output: {document: "{{steps.form.document.filename}}", passages: "{{steps.split.length}}"}}
  embed_question:
    type: embed
    config: {credential: models, model: "{{_env.EMBEDDING_MODEL}}", input: "{{question}}", nextModule: nearest}
  nearest:
    type: sql
    config:
      credential: documents-db
      query: select document, passage from passages order by embedding <=> {{JSON.stringify(embedding)}}::vector limit 4
      nextModule: ask
  ask:
    type: llm
    config:
      credential: models
      model: "{{_env.MODEL}}"
      system: Answer from the passages alone, and say so if they do not tell.
      prompt: "{{_input.map(row => row.passage).join('\n\n')}}\n\nQuestion: {{steps.form.question}}"
      maxOutputTokens: 500
      nextModule: answer
  answer:
    type: transform
    config: {output: {answer: "{{text}}", sources: "{{steps.nearest.map(row => row.document).unique()}}"}}
