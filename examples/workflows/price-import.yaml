name: price-import
description: >-
  Takes a spreadsheet of prices from a form, waits until someone approves it in the inbox, and writes it to Postgres,
  whole or not at all. Needs the credential shop-db (postgres), with a table prices (sku, price, approved_by).
webhook: false
triggers:
  upload: {type: form, title: Send a price list, wait: 30s}
inputSchema:
  type: object
  required: [supplier, sheet]
  properties:
    supplier: {type: string, maxLength: 100}
    sheet: {type: object, format: file, title: Price list, description: "A workbook with the columns SKU and Price."}
start: sent
modules:
  sent:
    type: start
    config: {nextModule: read}
  read:
    type: spreadsheet
    config: {input: "{{sheet}}", columns: [SKU, Price], errorPath: unreadable, nextModule: unfit}
  unreadable:
    type: respond
    config: {status: 422, body: "{{error.message}}"}
  unfit:
    type: transform
    config:
      output: {rows: "{{_input.filter(row => !row.SKU || typeof row.Price != 'number' || row.Price < 0)}}"}
      nextModule: any_unfit
  any_unfit:
    type: decision
    config: {condition: "{{rows.length > 0}}", truePath: refuse, falsePath: thank}
  refuse:
    type: respond
    config: {status: 422, body: {These rows lack a SKU or a price: "{{rows.slice(0, 20)}}"}}
  thank:
    type: respond
    config: {body: "Thank you. Your {{steps.read.length}} prices now wait for approval.", nextModule: review}
  review:
    type: approval
    config:
      title: "Import {{steps.read.length}} prices from {{steps.sent.supplier}}?"
      details: {file: "{{steps.sent.sheet}}", firstRows: "{{steps.read.slice(0, 10)}}"}
      timeout: 7d
      approvedPath: store
  store:
    type: sql
    config:
      credential: shop-db
      query: >-
        INSERT INTO prices (sku, price, approved_by)
        SELECT "SKU", "Price", {{by}} FROM jsonb_to_recordset({{steps.read}}::jsonb) AS sheet ("SKU" text, "Price" numeric)
        ON CONFLICT (sku) DO UPDATE SET price = excluded.price, approved_by = excluded.approved_by
