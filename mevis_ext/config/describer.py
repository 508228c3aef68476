"""The keys of the describer and its data."""

from operator import attrgetter

from detectron2.config import CfgNode

from mevis_ext.common.errors import InputError

_MINIMUMS = {
    "MODEL.DESCRIBER.CROP_SIZE": 1,
    "MODEL.DESCRIBER.CROP_CELLS": 1,
    "MODEL.DESCRIBER.MAX_LENGTH": 2,
    "MODEL.DESCRIBER.MAX_NEW_TOKENS": 1,
    "MODEL.DESCRIBER.FEATURE_CACHE_MB": 0,
    "INPUT.TRACK_CROPS": 1,
    "INPUT.TRACK_POINTS": 2,
    "INPUT.MAX_TILES": 1,
    "INPUT.TILE_MARGIN": 0,
    "DATASETS.SBU.HOLD_OUT_EVERY": 2,
    "TEST.DESCRIPTIONS_PER_BATCH": 1,
}


def add_describer_config(cfg: CfgNode) -> None:
    describer = cfg.MODEL.DESCRIBER = CfgNode()
    # The frozen vision transformer, by hub id or folder.
    describer.VISION_ENCODER = "facebook/dinov2-small"
    # Any causal language model, by hub id or folder. It learns at SOLVER.BACKBONE_MULTIPLIER.
    # Empty: a small Llama with random weights, which reads and writes bytes.
    describer.LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
    # That small model's width, a multiple of 16, and its layers.
    describer.SCRATCH_WIDTH = 64
    describer.SCRATCH_LAYERS = 2
    # The side of a crop, in pixels: a multiple of the encoder's patch size.
    describer.CROP_SIZE = 224
    # A crop is pooled to this many cells a side, and each cell is one token.
    describer.CROP_CELLS = 8
    # The most tokens in a sample, those of its crops included. A longer answer is cut.
    describer.MAX_LENGTH = 768
    # The most tokens in a generated sentence.
    describer.MAX_NEW_TOKENS = 48
    # Memory in which each process keeps the encoder's features, for crops that come again.
    describer.FEATURE_CACHE_MB = 256

    # An object of a video is shown as this many crops along its track...
    cfg.INPUT.TRACK_CROPS = 3
    # ...and as text that gives its place at this many times.
    cfg.INPUT.TRACK_POINTS = 5
    # An SBU picture is shown whole, and in at most this many tiles...
    cfg.INPUT.MAX_TILES = 4
    # ...each with a margin of this many cells, which it shares with its neighbours.
    cfg.INPUT.TILE_MARGIN = 1

    # The folder of `captions_NAME`, with images/ and NAME.json. Empty: `captions` under
    # $DETECTRON2_DATASETS.
    cfg.DATASETS.CAPTIONS_DIR = ""

    cfg.DATASETS.SBU = CfgNode()
    # The folder of `sbu_train` and `sbu_val` that holds images/, local or https://. Empty: `sbu`
    # under $DETECTRON2_DATASETS.
    cfg.DATASETS.SBU.BASE_DIR = ""
    # The one that holds sbu.json. Empty: BASE_DIR.
    cfg.DATASETS.SBU.ANNOTATIONS_DIR = ""
    # SBU has one split, so one record in this many, the first included, makes up `sbu_val`.
    cfg.DATASETS.SBU.HOLD_OUT_EVERY = 200

    # Samples that each process describes at once in evaluation.
    cfg.TEST.DESCRIPTIONS_PER_BATCH = 8


def check_describer_config(cfg: CfgNode) -> None:
    for key, least in _MINIMUMS.items():
        if (value := attrgetter(key)(cfg)) < least:
            raise InputError(f"{key} is {value}; it must be {least} or more.")
