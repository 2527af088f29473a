"""The `csv` module: `reading` turns text into rows, and `writing` rows into text."""
