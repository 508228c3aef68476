"""Every key that this project adds to Detectron2's."""

import torch
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager
from iopath.common.file_io import g_pathmgr

from mevis_ext.common.plugins import load_plugins
from mevis_ext.config.datasets import add_dataset_config
from mevis_ext.config.describer import add_describer_config
from mevis_ext.config.training import add_training_config
from mevis_ext.config.vlm import add_vlm_config
from mevis_ext.config.zero_shot import add_zero_shot_config


def add_mevis_config(cfg: CfgNode) -> None:
    """Adds this project's keys, and those of the plug-ins, to `detectron2.config.get_cfg()`."""
    silence_iopath()
    _add_input_config(cfg)
    _add_model_config(cfg)
    _add_query_tracker_config(cfg)
    _add_motion_selector_config(cfg)
    add_training_config(cfg)
    add_dataset_config(cfg)
    add_zero_shot_config(cfg)
    add_vlm_config(cfg)
    add_describer_config(cfg)
    for plugin in load_plugins().values():
        if hasattr(plugin, "add_config"):
            plugin.add_config(cfg)


def silence_iopath() -> None:
    """Else it prints a telemetry traceback when Detectron2 first opens a file in this process."""
    for path_manager in (PathManager, g_pathmgr):
        path_manager.set_logging(False)


def _add_input_config(cfg: CfgNode) -> None:
    # The mapper's name in DATASET_MAPPER_REGISTRY.
    cfg.INPUT.DATASET_MAPPER_NAME = "MeViSDatasetMapper"
    # Frames in a training clip.
    cfg.INPUT.SAMPLING_FRAME_NUM = 2
    # They lie within this many frames of the reference frame...
    cfg.INPUT.SAMPLING_FRAME_RANGE = 5
    # ...unless this spreads them over the whole video, which is what a sentence speaks of.
    cfg.INPUT.SAMPLING_FRAME_SPREAD = False
    # Return them in random order.
    cfg.INPUT.SAMPLING_FRAME_SHUFFLE = False
    # The most sentences that one decoded clip supervises.
    cfg.INPUT.SENTENCES_PER_CLIP = 8
    # Any of "brightness", "contrast", "saturation" and "rotation".
    cfg.INPUT.AUGMENTATIONS = []

    # Estimate a training clip's camera from all of its video's frames, as inference does.
    cfg.INPUT.WHOLE_VIDEO_CAMERA = False
    # With a frozen tracker: mirror the tracks, crop them in time, jitter and drop their boxes.
    cfg.INPUT.AUGMENT_TRACKS = False

    # Large-scale jitter, in place of the other augmentations.
    cfg.INPUT.LSJ_AUG = CfgNode()
    cfg.INPUT.LSJ_AUG.ENABLED = False
    # The side of the square that comes out.
    cfg.INPUT.LSJ_AUG.IMAGE_SIZE = 768
    # The frame is scaled to between these shares of that side.
    cfg.INPUT.LSJ_AUG.MIN_SCALE = 0.1
    cfg.INPUT.LSJ_AUG.MAX_SCALE = 2.0

    # How many unreadable frames or masks a process may meet before training stops. A clip that
    # holds one is skipped.
    cfg.DATALOADER.MAX_SKIPPED_CLIPS = 20


def _add_model_config(cfg: CfgNode) -> None:
    # Detectron2's default is CUDA, whether or not there is one.
    if cfg.MODEL.DEVICE == "cuda" and not torch.cuda.is_available():
        cfg.MODEL.DEVICE = "cpu"
    # Recompute activations in the backward pass: slower, in less memory.
    cfg.MODEL.ACTIVATION_CHECKPOINTING = False

    # How frozen public models run. "pytorch": in float32. "auto": through OpenVINO on a CPU, and
    # in bfloat16 where the CPU or the GPU has it.
    cfg.MODEL.RUNTIME = "pytorch"

    cfg.MODEL.TRACKER = CfgNode()
    # The name in TRACKER_REGISTRY.
    cfg.MODEL.TRACKER.NAME = "QueryTracker"
    # Train the selector alone, on the tracker's cached tracks of whole videos.
    cfg.MODEL.TRACKER.FROZEN = False
    # Keep tracks, detections and masks on disk for the next sentence. Implied by FROZEN.
    cfg.MODEL.TRACKER.CACHE = False
    # The folder for that. Empty: $MEVIS_CACHE, by default ~/.cache/mevis_ext.
    cfg.MODEL.TRACKER.CACHE_DIR = ""

    cfg.MODEL.SELECTOR = CfgNode()
    # The name in SELECTOR_REGISTRY.
    cfg.MODEL.SELECTOR.NAME = "MotionSelector"
    # Tracks with at least this score are chosen.
    cfg.MODEL.SELECTOR.THRESHOLD = 0.5
    # Whether the best track is kept whatever its score: "always", "never", or "auto"
    # for the data sets in which every sentence has a target.
    cfg.MODEL.SELECTOR.KEEP_BEST = "auto"

    cfg.MODEL.RENDERER = CfgNode()
    # The name in RENDERER_REGISTRY.
    cfg.MODEL.RENDERER.NAME = "UpsampleRenderer"


def _add_query_tracker_config(cfg: CfgNode) -> None:
    tracker = cfg.MODEL.QUERY_TRACKER = CfgNode()
    # A whole Mask2Former to start from, by hub id or folder. It fixes the architecture, so the
    # keys from BACKBONE to NUM_QUERIES are then unused.
    tracker.PRETRAINED = ""
    # A pretrained backbone, by hub id or folder. Empty: a small ResNet with random weights.
    tracker.BACKBONE = "microsoft/resnet-50"
    # Its input's RGB mean and deviation, from 0 to 255. Empty: those that its publisher states.
    tracker.PIXEL_MEAN = ()
    tracker.PIXEL_STD = ()
    # Of a plain ViT, such as DINOv2, take the last layer at several scales, not the first four.
    tracker.VIT_PYRAMID = True
    # The widths of that small ResNet's four stages.
    tracker.SCRATCH_WIDTHS = (16, 32, 48, 64)
    # The width of the pixel decoder and the queries: a multiple of 32.
    tracker.HIDDEN_DIM = 256
    # Layers of the pixel decoder, and of the query decoder.
    tracker.ENCODER_LAYERS = 6
    tracker.DECODER_LAYERS = 9
    # Objects proposed in each frame.
    tracker.NUM_QUERIES = 100
    # Leave the backbone's weights as they are.
    tracker.FREEZE_BACKBONE = False
    # Run that frozen backbone in bfloat16, where the CPU or the GPU has it.
    tracker.BFLOAT16_BACKBONE = False
    # Set by itself for a checkpoint that was trained without the activations inside timm's norms.
    tracker.DROP_NORM_ACTIVATIONS = False
    # Points at which masks are compared, in matching and in the losses.
    tracker.LOSS_POINTS = 12544
    # The weights of matching costs and losses.
    tracker.CLASS_WEIGHT = 2.0
    tracker.MASK_WEIGHT = 5.0
    tracker.DICE_WEIGHT = 5.0
    # The weight of the loss that makes an object's embeddings alike from frame to frame.
    tracker.LINK_WEIGHT = 1.0
    # Frames that pass through the network at once in inference.
    tracker.WINDOW = 4
    # A query this likely to be an object may start a track. Half of it continues one.
    tracker.OBJECT_THRESHOLD = 0.5
    # The most tracks kept for a video: those seen most. 0 keeps all.
    tracker.MAX_TRACKS = 0
    # How many tracks of things that are not annotated the selector learns to pass over, in a clip.
    tracker.DISTRACTORS = 3


def _add_motion_selector_config(cfg: CfgNode) -> None:
    selector = cfg.MODEL.MOTION_SELECTOR = CfgNode()
    # The text encoder, by hub id or folder: RoBERTa, BERT, DistilBERT, T5 and their like.
    selector.TEXT_ENCODER = "FacebookAI/roberta-base"
    # Its tokenizer, by hub id or folder. Empty: the one that comes with it.
    selector.TOKENIZER = ""
    # A frozen encoder reads each sentence once, and is left out of checkpoints.
    selector.FREEZE_TEXT_ENCODER = True
    # The selector's width: a multiple of 16.
    selector.HIDDEN_DIM = 256
    # Layers in which tracks attend to each other and to the words.
    selector.NUM_LAYERS = 2
    # Motion is measured over the whole clip (1), over its halves (2), and so on.
    selector.TIME_SCALES = (1, 2, 4, 8)
    # Read each track's appearance frame by frame, for actions that boxes do not show.
    selector.ACTIONS = False
    # For CorrectingSelector: the cost of a correction's square. More stays nearer the evidence.
    selector.CORRECTION_COST = 0.02
    # The weight of each track's own yes-or-no loss.
    selector.SELECTION_WEIGHT = 2.0
    # The weight of the loss that tells a target from its look-alikes by motion.
    selector.CONTRASTIVE_WEIGHT = 0.5
