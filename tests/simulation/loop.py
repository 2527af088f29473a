"""Several processes on one event loop, any of which can be stopped between two of its callbacks."""

import asyncio
from contextvars import Context, ContextVar, copy_context
from heapq import heappop, heappush
from itertools import count

CURRENT_PROCESS = ContextVar("process", default=None)


class Process:
    """Every task and callback that it starts inherits its context, and so belongs to it."""

    def __init__(self):
        self.paused = False
        self._loop = asyncio.get_running_loop()
        self._context = Context()
        self._context.run(CURRENT_PROCESS.set, self)
        self._held = []
        self._countdown = 0
        self._interruption = None

    def spawn(self, coroutine):
        return self._loop.create_task(coroutine, context=self._context.copy())

    def call_later(self, delay_s, callback, *arguments):
        self._loop.call_later(delay_s, callback, *arguments, context=self._context)

    def interrupt_after(self, callbacks, interruption):
        """Counting callbacks rather than time lands the interruption in the middle of whatever is going on."""
        self._countdown, self._interruption = callbacks, interruption

    def resume(self):
        self.paused = False
        self._loop._ready.extend(self._held)
        self._held.clear()

    def admits(self, handle):
        if self._interruption is not None:
            self._countdown -= 1
            if self._countdown < 0:
                interruption, self._interruption = self._interruption, None
                interruption()
        if self.paused:
            self._held.append(handle)
        return not self.paused


class _NumberedTask(asyncio.Task):
    """asyncio keeps tasks in sets, and so would cancel them in the order of their addresses."""

    def __init__(self, number, coroutine, **options):
        self._number = number
        super().__init__(coroutine, **options)

    def __hash__(self):
        return self._number


class _Handle:
    """Of asyncio's two kinds, all that is used. Theirs are far slower."""

    __slots__ = ("arguments", "callback", "cancelled", "context")

    def __init__(self, callback, arguments, context):
        self.callback, self.arguments, self.cancelled = callback, arguments, False
        self.context = copy_context() if context is None else context

    def cancel(self):
        self.cancelled = True


class SimulationLoop(asyncio.BaseEventLoop):
    """Whenever nothing is ready, its clock jumps to the next timer. It does no I/O."""

    def __init__(self):
        super().__init__()
        self._now_s = 0.0
        self._timers = []
        self._outside = Context()
        self._numbers = numbers = count()
        self.set_task_factory(lambda loop, job, **options: _NumberedTask(next(numbers), job, loop=loop, **options))

    def time(self):
        return self._now_s

    def get_debug(self):
        return False

    def call_soon(self, callback, *arguments, context=None):
        self._ready.append(handle := _Handle(callback, arguments, context))
        return handle

    def call_at(self, when, callback, *arguments, context=None):
        heappush(self._timers, (when, next(self._numbers), timer := _Handle(callback, arguments, context)))
        return timer

    def call_later(self, delay, callback, *arguments, context=None):
        timer = _Handle(callback, arguments, context)
        heappush(self._timers, (self._now_s + delay, next(self._numbers), timer))
        return timer

    def _run_once(self):
        ready, timers = self._ready, self._timers
        while not self._stopping:
            while timers and (not ready or timers[0][0] <= self._now_s):
                when, _, timer = heappop(timers)
                if not timer.cancelled:
                    self._now_s = max(self._now_s, when)
                    ready.append(timer)
            if not ready:
                raise RuntimeError("every task is waiting, and no timer is set")
            for _ in range(len(ready)):
                if (handle := ready.popleft()).cancelled:
                    continue
                # A paused process runs nothing, not even a `finally`.
                process = handle.context.get(CURRENT_PROCESS)
                if process is None or process.admits(handle):
                    try:
                        handle.context.run(handle.callback, *handle.arguments)
                    except Exception as error:
                        self.call_exception_handler({"message": "a callback raised", "exception": error})

    def _write_to_self(self):
        pass

    def call_outside(self, delay_s, callback, *arguments):
        """Whatever becomes of the calling process."""
        self.call_later(delay_s, callback, *arguments, context=self._outside)


def at_once(coroutine):
    """The result of a coroutine that never waits, as those of the memory journal."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("the coroutine waited")


def settle(future, value):
    if not future.done():
        future.set_result(value)
