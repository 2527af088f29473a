"""Each kind of wait, from its opening to its end. Importing this package registers them."""

from cauce.engine.waits import child, effect, message, publish, retry, scopes, task, timer, variable

__all__ = ["child", "effect", "message", "publish", "retry", "scopes", "task", "timer", "variable"]
