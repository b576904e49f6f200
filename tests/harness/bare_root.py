"""An ordinary user on a machine that has none of our libraries. Making one needs root."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.tool import ROOT, Jobwatt

USER = 1000
HOME = Path("/home/user")
LOCALE = ("LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")
# Debian 11, the oldest release on Debian's main mirrors, has glibc 2.31 and Python 3.9.
DEBIAN = ROOT / "build/bare-root"
# The mounts end with the namespace, so removing the root never descends into /dev. The root
# is moved to /, since Linux refuses user namespaces inside a plain chroot.
ENTER = f"""set -e
mount --bind "$0" "$0"
for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done
cd "$0"
mount --move . /
exec unshare --root . --wd {HOME} --setuid {USER} --setgid {USER} "$@"
"""


def bootstrapped_debian():
    if not DEBIAN.exists():
        draft = DEBIAN.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        options = ["--variant=minbase", "--include=python3-pip,python3-venv,ca-certificates"]
        subprocess.run(["debootstrap", *options, "bullseye", draft], check=True)
        draft.rename(DEBIAN)
    return DEBIAN


def copy_debian(root):
    subprocess.run(["cp", "--archive", bootstrapped_debian(), root], check=True)


def copy_glibc_alone(root):
    """RHEL 8's glibc as conda-forge ships it, and the C++ library. There is not even a shell."""
    (sysroot,) = ROOT.glob("build/conda-forge/*-conda-linux-gnu/sysroot")
    (root / "lib64").mkdir(parents=True)
    for name in ("ld-linux*", "libc", "libdl", "libm", "libpthread", "libresolv", "librt"):
        for library in sysroot.glob(f"lib64/{name}.so.?"):
            shutil.copy(library, root / "lib64")
    for pattern in ("usr/lib/*/libstdc++.so.6", "lib/*/libgcc_s.so.1"):
        shutil.copy(next(bootstrapped_debian().glob(pattern)), root / "lib64")
    for folder in ("dev", "etc", "proc", "sys", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)


class User(Jobwatt):
    """`folder` is their home as seen from outside. `program` is their jobwatt as they see it."""

    def __init__(self, root):
        super().__init__(root / HOME.relative_to("/"))
        self.root = root
        self.program = HOME / ".local/bin/jobwatt"
        self.env = {"HOME": str(HOME), "PATH": f"{HOME}/.local/bin:/usr/bin:/bin"}
        # ccache keeps objects apart by locale.
        self.env |= {name: value for name, value in os.environ.items() if name in LOCALE}
        self.folder.mkdir(parents=True)
        os.chown(self.folder, USER, USER)
        with (root / "etc/passwd").open("a") as users:
            users.write(f"user:x:{USER}:{USER}::{HOME}:/bin/bash\n")

    def inside(self, *command):
        return ["unshare", "--mount", "sh", "-c", ENTER, self.root, *map(str, command)]

    def command(self, *arguments):
        return self.inside(self.program, *arguments)

    def sh(self, script):
        """Returns its standard output."""
        done = subprocess.run(
            self.inside("bash", "-ec", script),
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-9000:] + done.stderr[-9000:]
        return done.stdout

    def give(self, file):
        shutil.copy(file, self.folder)

    def connect(self):
        """Lets them reach the package registries as this machine does."""
        for name in ("hosts", "resolv.conf", "pip.conf", "ssl/certs/ca-certificates.crt"):
            if Path("/etc", name).exists():
                shutil.copyfile(Path("/etc", name), self.root / "etc" / name)
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "http_proxy", "https_proxy"):
            if name in os.environ:
                self.env[name] = os.environ[name]
