"""Makes the Python that runs this find the module that was installed under the given prefix.

It writes a .pth file in a folder of that prefix which Python searches, or says what to set.
"""

import os
import site
import sys
from pathlib import Path

prefix = Path(sys.argv[1]).resolve()
module_folder = prefix / "lib/jobwatt/python"
user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
searched = [Path(each).resolve() for each in (*site.getsitepackages(), *user_site)]
folder = next((each for each in searched if prefix in each.parents), None)

if not module_folder.is_dir():
    print("dev: Python's headers are missing, so the Python module was left out", file=sys.stderr)
elif folder is None:
    print(f"dev: for `import jobwatt`, add {module_folder} to PYTHONPATH", file=sys.stderr)
else:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "jobwatt.pth").write_text(os.path.relpath(module_folder, folder) + "\n")
