"""Show what the cache holds, or clear it.

All of it is made again when it is needed. $MEVIS_CACHE moves it, and $MEVIS_CACHE_GB limits it.
"""

import argparse

from mevis_ext.cli.terminal import say
from mevis_ext.common.cache import KINDS, Cache, converted_models, size_limit
from mevis_ext.common.errors import InputError
from mevis_ext.common.partials import PARTIAL_SUFFIX


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    parser.add_argument(
        "--kind",
        action="append",
        choices=(*KINDS, "models"),
        help="only this kind; may be repeated. Converted models are cleared only when named",
    )
    parser.add_argument(
        "--folder", default="", metavar="DIR", help="your MODEL.TRACKER.CACHE_DIR, if you set one"
    )


def run(args: argparse.Namespace) -> None:
    stores = dict.fromkeys(KINDS, Cache(args.folder)) | {"models": converted_models()}
    clears = args.action == "clear"
    total = 0
    for kind in args.kind or (KINDS if clears else stores):
        entries = list(stores[kind].entries(kind))
        size, folder = sum(status.st_size for _, status in entries), stores[kind].folders[kind]
        say(f"{kind:<11}{len(entries):>7} entries {size / 1e6:>9.1f} MB  {folder}")
        total += size
        try:
            for path, _ in entries if clears else ():
                if path.suffix != PARTIAL_SUFFIX:  # Another run may be writing it.
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot clear {folder}: {error.strerror}.") from error
    limit = f"Results are kept under {size_limit() / 1e9:g} GB (MEVIS_CACHE_GB)."
    say(f"Cleared {total / 1e6:.1f} MB." if clears else f"{total / 1e6:.1f} MB in all. {limit}")
