"""A real terminal: tmux, with a server of its own."""

import re
import shlex
import subprocess

from harness.tool import wait_until


class Terminal:
    """Runs one command in a shell, which then prints its status and the terminal's modes."""

    def __init__(self, jobwatt, *arguments, size=(100, 24), env=None):
        self.jobwatt = jobwatt
        self.env = {**jobwatt.env, "LANG": "C.UTF-8", "SHELL": "/bin/sh", **(env or {})}
        command = shlex.join(["jobwatt", *map(str, arguments)])
        script = f"""trap : INT; modes=$(stty -g); {command}; status=$?
            [ "$modes" = "$(stty -g)" ] && echo "status $status, modes kept"; exec cat"""
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], script)

    def _tmux(self, *arguments):
        return subprocess.run(
            ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *map(str, arguments)],
            cwd=self.jobwatt.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def resize(self, width, height):
        self._tmux("resize-window", "-x", width, "-y", height)

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def expect(self, pattern):
        """Waits until the screen matches, with ^ and $ at each line, and returns the match."""
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.M), 60, pause=0.1)
        except AssertionError:
            raise AssertionError(f"{pattern} never appeared on:\n{self.screen()}") from None
