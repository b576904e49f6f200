"""A real PostgreSQL server of our own, on a Unix socket alone, with peer authentication."""

from __future__ import annotations

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path


def find_programs() -> Path | None:
    """Debian keeps the server's programs out of PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).parent for path in found if path), None)


class Server:
    """Whoever starts it is a superuser there."""

    def __init__(self, programs: Path, *settings: str) -> None:
        self.programs = programs
        self.settings = ["listen_addresses=", "fsync=off", *settings]
        self.folder = Path(tempfile.mkdtemp(prefix="jobwatt-pg-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        superuser = pwd.getpwuid(os.geteuid()).pw_name
        self._run("initdb", "--no-sync", "--auth=peer", "-EUTF8", "--locale=C", "-U", superuser)
        self.start()

    def _run(self, program: str, *arguments: str) -> None:
        subprocess.run(
            [self.programs / program, "-D", self.folder / "data", *arguments],
            user=self.user,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def start(self) -> None:
        options = " ".join([f"-k {self.folder}", *(f"-c {each}" for each in self.settings)])
        self._run("pg_ctl", "-l", str(self.folder / "log"), "-o", options, "start")

    def stop(self) -> None:
        self._run("pg_ctl", "-m", "fast", "stop")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database: str) -> str:
        return f"postgresql:///{database}?host={self.folder}"

    def sql(self, database: str, statements: str, user: str | None = None) -> str:
        """What psql prints; a failure begins with ERROR."""
        return subprocess.run(
            [self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url(database)],
            input=f"SET search_path = jobwatt; {statements}",
            user=user,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout.strip()
