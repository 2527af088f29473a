"""The types of trigger. Each file defines `TRIGGER`, and is found by itself."""
