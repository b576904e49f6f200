"""Installs conda-forge's micromamba into the given folder, with the conda project's py-rattler."""

import asyncio
import sys

import rattler  # type: ignore[import-not-found]


async def install(folder: str) -> None:
    records = await rattler.solve(
        ["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(sys.argv[1]))
