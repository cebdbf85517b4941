"""A pseudo-terminal to type into."""
import os
import pty
import select

from harness import poll


class Terminal:
    def __init__(self, case):
        self.master, line = pty.openpty()
        case.addCleanup(os.close, self.master)
        case.addCleanup(os.close, line)
        self.streams = dict(stdin=line, stdout=line, stderr=line)
        self.screen = bytearray()

    def press(self, keys, until=""):
        """Types, and waits until the text has been printed since."""
        start = len(self.screen)

        def shows():
            if select.select([self.master], [], [], 0)[0]:
                self.screen.extend(os.read(self.master, 4096))
            return until.encode() in self.screen[start:]

        os.write(self.master, keys.encode())
        poll(shows, lambda: f"{until!r} in {self.screen!r}")
