"""What scripts expect and QuickJS lacks. Each `.js` file installs a part, and may call the Python beside it."""
