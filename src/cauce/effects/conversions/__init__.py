"""Reading and writing formats. A format is one file in `cauce.modules`, with a config and a plain function.

`node` makes a module of those. The function gets a `workspace`, and runs in a `worker` process of the engine's `pool`,
where it can take all the time that it needs, and can be killed.
"""
