"""Why the platform will not write what a command came to. The processor's `on_error` gets these."""


class Unwritable(Exception):
    """No fault of the code: the message is all that there is to tell."""


class AboveLevel(Unwritable):
    def __init__(self, name: str, needed: int, current: int) -> None:
        super().__init__(f"{name} needs format level {needed}, and the cluster is at {current}")
        self.needed = needed


class TooLarge(Unwritable):
    def __init__(self, size_bytes: int, limit_bytes: int) -> None:
        super().__init__(f"it would write {size_bytes:,} bytes at once, and the limit is {limit_bytes:,}")
