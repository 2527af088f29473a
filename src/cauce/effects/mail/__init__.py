"""The `sendmail` module: `message` builds a mail, and `delivery` sends it."""
