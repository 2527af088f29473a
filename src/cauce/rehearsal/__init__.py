"""Plays recorded runs again: on a draft, to tell what an edit would have done, or to make a test of one."""
