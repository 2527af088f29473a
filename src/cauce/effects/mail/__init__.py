"""The `sendmail` module: `message` builds a mail from its `addresses` and `headers`, and `delivery` sends it."""
