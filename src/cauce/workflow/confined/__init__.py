"""Runs native code that can be neither metered nor interrupted, in a process that ends when its time is up.

What that process imports is kept light, since it starts again after each time.
"""
