"""The `csv` module: `conversion` carries out a request, by `reading` lines into rows or `writing` rows into text."""
