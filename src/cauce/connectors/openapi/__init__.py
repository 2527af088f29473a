"""Imports OpenAPI 3.0 and 3.1 and Swagger 2 documents. Real ones break the rules, so what can be read is read."""
