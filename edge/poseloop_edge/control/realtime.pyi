PRIORITY: int

def claim(realtime: bool, core: int | None = None) -> str: ...

class Metronome:
    period_ns: int
    due_ns: int
    missed: int
    def __init__(self, period_ns: int, window_ns: int = 0) -> None: ...
    def wait(self) -> int: ...
