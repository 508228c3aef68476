"""A describer small enough to train in a test, and data for it in all three formats."""

from functools import cache

import torch
from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

from benchmarks.describer import write_pictures
from mevis_ext.cli import main
from mevis_ext.config import load_config
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import register_config_datasets
from mevis_ext.data.datasets.scenes.splits import write_scenes

SETS = {
    "captions": ("captions_train", "captions_val"),
    "sbu": ("sbu_train", "sbu_val"),
    "objects": ("described_train", "described_val"),
}


class Workbench:
    def __init__(self, folder):
        self.folder, self.pictures = folder, folder / "pictures"
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        Dinov2Model(Dinov2Config(**sizes, image_size=28)).save_pretrained(folder / "encoder")
        BitImageProcessor().save_pretrained(folder / "encoder")
        write_scenes(folder / "train", count=12, seed=0, describe=True)
        write_scenes(folder / "val", count=3, seed=1, describe=True)
        videos = (load_mevis(folder / split) for split in ("train", "val"))
        self.overrides = [
            *write_pictures(self.pictures, *videos),
            *("DATASETS.FOLDERS.described_train", folder / "train"),
            *("DATASETS.FOLDERS.described_val", folder / "val"),
            *("MODEL.DESCRIBER.VISION_ENCODER", folder / "encoder"),
            *("MODEL.DESCRIBER.LANGUAGE_MODEL", "", "MODEL.DESCRIBER.SCRATCH_LAYERS", 1),
            *("MODEL.DESCRIBER.CROP_SIZE", 28, "MODEL.DESCRIBER.CROP_CELLS", 1),
            *("MODEL.DEVICE", "cpu", "DATALOADER.NUM_WORKERS", 0),
            *("INPUT.TRACK_CROPS", 2, "INPUT.TRACK_POINTS", 2, "TEST.DESCRIPTIONS_PER_BATCH", 16),
            *("SOLVER.IMS_PER_BATCH", 6, "SOLVER.BASE_LR", 0.01, "SOLVER.WARMUP_ITERS", 1),
        ]

    def options(self, source, *changes):
        train, val = SETS[source]
        sets = ["DATASETS.TRAIN", [train], "DATASETS.TEST", [val]]
        return [str(part) for part in (*self.overrides, *sets, *changes)]

    def config(self, source, *changes):
        cfg = load_config(f"describer/{source}", self.options(source, *changes))
        register_config_datasets(cfg)
        return cfg

    def arguments(self, source, output, *changes):
        options = self.options(source, "OUTPUT_DIR", output, *changes)
        return ["--config-file", f"configs/describer/{source}.yaml", *options]

    def trained(self, source):
        """The output folder of a short run of the launcher."""
        output = self.folder / f"run-{source}"
        if not output.exists():
            assert main(["train", *self.arguments(source, output, "SOLVER.MAX_ITER", 80)]) == 0
        return output


@cache
def shared_workbench(session_folder):
    return Workbench(session_folder / "describer")
