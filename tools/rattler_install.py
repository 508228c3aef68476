"""Installs conda-forge packages without conda: `rattler_install.py PREFIX SPEC...`."""

from __future__ import annotations

import asyncio
import sys

from rattler import VirtualPackage, VirtualPackageOverrides, install, solve


def match_spec(spec: str) -> str:
    """Rattler reads conda's `name=version=build` only as `name version.* build`."""
    name, *rest = spec.split("=")
    return " ".join([name, f"{rest[0]}.*", *rest[1:]]) if rest and name[-1].isalnum() else spec


async def create(prefix: str, specs: list[str]) -> None:
    print("solving the packages' versions", flush=True)
    machine = VirtualPackage.detect(VirtualPackageOverrides.from_env())
    records = await solve(["conda-forge"], list(map(match_spec, specs)), virtual_packages=machine)
    print(f"downloading and linking {len(records)} packages", flush=True)
    await install(records, target_prefix=prefix, show_progress=True)


if __name__ == "__main__":
    try:
        asyncio.run(create(sys.argv[1], sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class
        sys.exit(f"py-rattler: {error}")
