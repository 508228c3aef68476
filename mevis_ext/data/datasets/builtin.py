"""The benchmarks' names. Importing this registers them, and reads nothing."""

from functools import partial

from mevis_ext.data.datasets.benchmarks.a2d import load_a2d
from mevis_ext.data.datasets.benchmarks.jhmdb import jhmdb_protocols, load_jhmdb
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis_v1, load_mevis_v2
from mevis_ext.data.datasets.benchmarks.ref_davis import load_ref_davis
from mevis_ext.data.datasets.benchmarks.ref_youtube_vos import load_ref_youtube_vos
from mevis_ext.data.datasets.benchmarks.refcoco import SPLITS, load_disjoint_train, load_refcoco
from mevis_ext.data.datasets.benchmarks.revos import load_revos
from mevis_ext.data.datasets.catalog import register_videos


def _register_benchmarks() -> None:
    for name, split in {"train": "train", "val": "valid_u", "test": "valid"}.items():
        register_videos(f"mevis_{name}", partial(load_mevis_v1, split), always_has_target=True)
        register_videos(
            f"mevis_v2_{name}", partial(load_mevis_v2, split), protocols=("mevis_v2", "sentences")
        )
    for name, split in {"train": "train", "val": "valid", "test": "test"}.items():
        register_videos(
            f"ref_ytvos_{name}",
            partial(load_ref_youtube_vos, split),
            always_has_target=True,
            submission_root="Annotations",
        )
    for name, split in {"train": "train", "val": "valid"}.items():
        register_videos(f"revos_{name}", partial(load_revos, split), protocols=("revos",))
        register_videos(
            f"ref_davis_{name}", partial(load_ref_davis, name), protocols=("sentences", "merged")
        )
    register_videos("jhmdb", load_jhmdb, protocols=jhmdb_protocols)
    for split in ("train", "test", "fit", "val"):
        register_videos(f"jhmdb_{split}", partial(load_jhmdb, split), protocols=jhmdb_protocols)
    for split in ("train", "test"):
        register_videos(f"a2d_{split}", partial(load_a2d, split), protocols=("a2d",))
    for name, splits in SPLITS.items():
        for split in splits:
            load = partial(load_refcoco, name, split)
            register_videos(f"{name}_{split}", load, protocols=("refcoco",))
        load = partial(load_disjoint_train, name)
        register_videos(f"{name}_train_disjoint", load, protocols=("refcoco",))


_register_benchmarks()
