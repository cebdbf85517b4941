"""A shell in a tmux server of the test's own."""
import re
import shlex
import subprocess

import harness


class Tmux:
    def __init__(self, case, width=80, height=24):
        self._socket = case.scratch / "tmux"
        case.addCleanup(self.command, "kill-server", check=False)
        self.command("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height, "-c", case.scratch, "sh",
                     ";", "set", "-g", "status", "off", ";", "set", "-g", "escape-time", "0")
        self.resize(width, height)

    def command(self, *words, check=True):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *map(str, words)], check=check, text=True,
                              capture_output=True, timeout=harness.PATIENCE_S,
                              env=harness.environment({"LC_ALL": "C.UTF-8", "NO_COLOR": "", "TMUX": ""})).stdout

    def type_line(self, line):
        self.command("send-keys", "-l", line)
        self.press("Enter")

    def start(self, *words):
        """Runs a command. Afterwards the shell prints its status, and whether the terminal's modes are as before."""
        self.type_line(f"modes=$(stty -g); {shlex.join(map(str, words))}; status=$?; "
                       '[ "$modes" = "$(stty -g)" ] && echo "restored, status $status"')

    def press(self, *keys):
        self.command("send-keys", *keys)

    def resize(self, width, height):
        self.command("resize-window", "-x", width, "-y", height)

    def screen(self, *options):
        return self.command("capture-pane", "-p", *options)

    def variable(self, name):
        return self.command("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, pattern):
        """Returns the first screen that matches."""
        return harness.poll(lambda: re.search(pattern, self.screen(), re.M),
                            lambda: f"{pattern!r} in\n{self.screen()}").string
