"""The process that draws the progress, since a call into Arb stops every thread of the main one.

It is run as a script, with the standard library alone, and starts in a few milliseconds. Each line
of its input is the text to show from then on. An empty line hides the text, and is answered once
that is done. It ends with its input, so it never outlives the command.
"""

import os
import sys
import threading
import time

_REDRAW_SECONDS = 0.2
_LONGEST_SILENCE = 60.0


class Ticker:
    """On a terminal, one line that is redrawn. Elsewhere, plain lines at ever longer intervals."""

    def __init__(self, delay: float) -> None:
        self._start, self._delay = time.monotonic(), delay
        self._terminal = sys.stderr.isatty()
        self._text, self._drawn = "", 0
        self._lock = threading.Lock()

    def follow(self) -> None:
        threading.Thread(target=self._tick, daemon=True).start()
        for line in sys.stdin.buffer:
            with self._lock:
                self._text = line.decode().strip()
                if not self._text:
                    self._overwrite("")
                    os.write(1, b"\n")
        self._lock.acquire()
        if not _shell_is_back():
            self._overwrite("")

    def _tick(self) -> None:
        time.sleep(self._delay)
        while True:
            elapsed, pause = time.monotonic() - self._start, _REDRAW_SECONDS
            clock = f" ({int(elapsed) // 60}:{int(elapsed) % 60:02})"
            with self._lock:
                if self._text and self._terminal:
                    # A line that wraps could not be drawn over.
                    room = (os.get_terminal_size(2).columns or 80) - 1 - len(clock)
                    self._overwrite(_fitted(self._text, room) + clock)
                elif self._text:
                    _write(f"{self._text}{clock}\n")
                    pause = min(elapsed, _LONGEST_SILENCE)
            time.sleep(pause)

    def _overwrite(self, line: str) -> None:
        if line or self._drawn:
            _write(f"\r{line.ljust(self._drawn)}\r")
        self._drawn = len(line)


def _shell_is_back() -> bool:
    """After Ctrl-C it may have been quicker, and clearing the line would then wipe its prompt."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(2) != os.getpgrp()
    except OSError:
        return False


def _fitted(text: str, room: int) -> str:
    """Cut in the middle, since the start says what is done and the end how far it is."""
    half = max(room - 3, 2) // 2
    return text if len(text) <= room else f"{text[:half]}...{text[-half:]}"


def _write(text: str) -> None:
    try:
        os.write(2, text.encode("ascii"))
    except OSError:
        os._exit(1)  # Nobody reads it any more.


if __name__ == "__main__":
    try:
        Ticker(float(sys.argv[1])).follow()
    finally:
        os._exit(0)
