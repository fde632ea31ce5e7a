"""Creates a conda-forge environment with py-rattler. Arguments: PREFIX PACKAGE..."""

import asyncio
import os
import sys

import rattler  # type: ignore[import-not-found]  # installed only where there is no conda


async def create(prefix: str, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, target_prefix=prefix, show_progress=False)


asyncio.run(create(sys.argv[1], sys.argv[2:]))
# rattler's threads may still be running, and can crash an interpreter that shuts down under them.
os._exit(0)
