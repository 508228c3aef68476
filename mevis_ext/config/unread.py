"""Refusing a value that would have no effect: an ablation over it would be false."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from detectron2.config import CfgNode, get_cfg

from mevis_ext.common.errors import InputError
from mevis_ext.config.loading import default_config, origins_of, shipped_origins
from mevis_ext.config.origins import Origin, Source, flatten, inherit

logger = logging.getLogger(__name__)

# The keys of Detectron2 that take effect. All others are refused, a later version's too.
READ = frozenset(
    """
    OUTPUT_DIR SEED CUDNN_BENCHMARK VIS_PERIOD MODEL.DEVICE MODEL.META_ARCHITECTURE MODEL.WEIGHTS
    INPUT.MIN_SIZE_TRAIN INPUT.MIN_SIZE_TRAIN_SAMPLING INPUT.MAX_SIZE_TRAIN INPUT.MIN_SIZE_TEST
    INPUT.MAX_SIZE_TEST INPUT.RANDOM_FLIP INPUT.CROP.ENABLED INPUT.CROP.TYPE INPUT.CROP.SIZE
    INPUT.FORMAT DATASETS.TRAIN DATASETS.TEST DATALOADER.NUM_WORKERS TEST.EVAL_PERIOD
    SOLVER.LR_SCHEDULER_NAME SOLVER.MAX_ITER SOLVER.BASE_LR SOLVER.WEIGHT_DECAY SOLVER.GAMMA
    SOLVER.STEPS SOLVER.WARMUP_FACTOR SOLVER.WARMUP_ITERS SOLVER.WARMUP_METHOD SOLVER.BASE_LR_END
    SOLVER.NUM_DECAYS SOLVER.RESCALE_INTERVAL SOLVER.CHECKPOINT_PERIOD SOLVER.IMS_PER_BATCH
    SOLVER.REFERENCE_WORLD_SIZE SOLVER.CLIP_GRADIENTS.ENABLED SOLVER.CLIP_GRADIENTS.CLIP_TYPE
    SOLVER.CLIP_GRADIENTS.CLIP_VALUE SOLVER.AMP.ENABLED
    """.split()  # noqa: SIM905
)
# Unread, but with these values they say what the model does.
_FIXED = {"MODEL.MASK_ON": True, "MODEL.SEM_SEG_HEAD.NUM_CLASSES": 1}
# Unread, and untrue of the model even at Detectron2's defaults, which other keys may be given.
_NEVER_TRUE = """MODEL.BACKBONE.* MODEL.RESNETS.* MODEL.PIXEL_* SOLVER.MOMENTUM
    DATALOADER.FILTER_EMPTY_ANNOTATIONS TEST.DETECTIONS_PER_IMAGE"""

_TRACKER = "MODEL.QUERY_TRACKER"
# What to use instead. The first pattern that fits speaks.
_ADVICE = {
    "MODEL.BACKBONE.FREEZE_AT": f"Use {_TRACKER}.FREEZE_BACKBONE.",
    "MODEL.BACKBONE.* MODEL.RESNETS.*": f"Use {_TRACKER}.BACKBONE.",
    "MODEL.PIXEL_*": f"Use {_TRACKER}.PIXEL_MEAN and PIXEL_STD, in the order RGB.",
    "MODEL.MASK_ON INPUT.MASK_FORMAT": "Masks are always used, in whichever form they are stored.",
    "MODEL.*.NUM_CLASSES": "All objects are of one class.",
    "MODEL.*.SCORE_THRESH_TEST": f"Use {_TRACKER}.OBJECT_THRESHOLD or MODEL.SELECTOR.THRESHOLD.",
    "MODEL.FPN.* MODEL.SEM_SEG_HEAD.*": f"Use {_TRACKER}.HIDDEN_DIM, ENCODER_LAYERS, MASK_WEIGHT.",
    "MODEL.* DATASETS.*PROPOSAL*": "MODEL.TRACKER.NAME says what finds the objects.",
    "DATALOADER.SAMPLER_TRAIN DATALOADER.REPEAT_*": "Use DATASETS.TRAIN_RATIOS to weigh data sets.",
    "DATALOADER.ASPECT_RATIO_GROUPING": "Clips are never padded, so they need no grouping.",
    "DATALOADER.FILTER_EMPTY_ANNOTATIONS": "Sentences without a target are always trained on.",
    "SOLVER.MOMENTUM SOLVER.NESTEROV": "The optimiser is AdamW: use SOLVER.BASE_LR.",
    "SOLVER.WEIGHT_DECAY_*": "Use SOLVER.WEIGHT_DECAY. Norms and biases never decay.",
    "SOLVER.BIAS_LR_FACTOR": "Use SOLVER.BASE_LR and SOLVER.BACKBONE_MULTIPLIER.",
    "SOLVER.CLIP_GRADIENTS.*": "Use SOLVER.CLIP_GRADIENTS.CLIP_VALUE, which bounds the L2 norm.",
    "FLOAT32_PRECISION": "Use SOLVER.AMP.ENABLED.",
    "TEST.DETECTIONS_PER_IMAGE": f"Use {_TRACKER}.MAX_TRACKS.",
    "TEST.AUG.*": "Frames are tested at one size: use INPUT.MIN_SIZE_TEST.",
    "TEST.PRECISE_BN.*": "Batch-norm statistics are frozen.",
    "*": "",
}

# What an earlier release's dump holds without its user having set it.
_FORMER_DEFAULTS = {
    "MODEL.VLM_SELECTOR.FRAMES": 8,
    "MODEL.VLM_SELECTOR.REQUEST": '{"temperature": 0, "max_tokens": 1024}',
}

# The stages and meta-architectures that read each group. `mevis describe` runs a tracker.
_LOOKING = "EvidenceSelector CorrectingSelector VlmSelector"
_FITTED = f"RuleSelector {_LOOKING}"
READERS = {
    f"{_TRACKER}.*": "QueryTracker Describer",
    "MODEL.DETECTOR_TRACKER.*": "DetectorTracker OpenWorldTracker Describer",
    "MODEL.OPEN_WORLD_TRACKER.*": "OpenWorldTracker Describer",
    "MODEL.SAM3_TRACKER.*": "Sam3Tracker Describer",
    "MODEL.MOTION_SELECTOR.*": "MotionSelector CorrectingSelector",
    "MODEL.MOTION_SELECTOR.CORRECTION_COST": "CorrectingSelector",
    "MODEL.MOTION_SELECTOR.*_WEIGHT": "MotionSelector",
    "MODEL.RULE_SELECTOR.*": f"Sam3Tracker Describer {_FITTED}",
    "MODEL.IMAGE_TEXT.*": f"Describer {_LOOKING}",
    "MODEL.MOTION_MODEL.*": f"MotionModel {_FITTED}",
    "MODEL.RANKER.*": _FITTED,
    "MODEL.READER.*": f"Tagger DetectorTracker OpenWorldTracker Sam3Tracker Describer {_FITTED}",
    "MODEL.VLM_SELECTOR.*": "VlmSelector",
    "MODEL.DESCRIBER.*": "Describer",
}
_RESIZING = "INPUT.M??_SIZE_TRAIN* INPUT.CROP.* INPUT.AUGMENTATIONS"
_CLIPS = f"{_RESIZING} INPUT.RANDOM_FLIP INPUT.LSJ_AUG.* INPUT.SAMPLING_* INPUT.WHOLE_VIDEO_CAMERA"


@dataclass(frozen=True)
class _IdleRule:
    """The keys that fit `patterns` are idle if `holds` for the value of `setting`.

    Attributes:
        is_refused: False for the keys of a whole part that the run does without. One list of
            overrides often serves several configs, so those are only named.
    """

    patterns: str
    setting: str
    holds: Callable[[Any], bool] = bool
    is_refused: bool = True

    def idles(self, key: str, origins: dict[str, Origin]) -> bool:
        is_covered = key != self.setting and fits(key, self.patterns)
        return is_covered and self.holds(origins[self.setting].value)


def _is_off(value: Any) -> bool:
    return not value


def _is_not(*names: str) -> Callable[[Any], bool]:
    return lambda value: value not in names


_SHAPE = "BACKBONE SCRATCH_WIDTHS HIDDEN_DIM *CODER_LAYERS NUM_QUERIES VIT_PYRAMID"
_SCHEDULE = "SOLVER.LR_SCHEDULER_NAME"
_RULES = (
    _IdleRule(" ".join(f"{_TRACKER}.{each}" for each in _SHAPE.split()), f"{_TRACKER}.PRETRAINED"),
    _IdleRule(f"{_TRACKER}.SCRATCH_WIDTHS", f"{_TRACKER}.BACKBONE"),
    _IdleRule(f"{_TRACKER}.BFLOAT16_BACKBONE", f"{_TRACKER}.FREEZE_BACKBONE", _is_off),
    _IdleRule(
        "MODEL.SAM2_RENDERER.FPS *.SAM2_RENDERER.INT8", "MODEL.QUALITY", lambda x: x == "best"
    ),
    _IdleRule("*.LINK_BY_MASKS", "MODEL.QUALITY", lambda quality: quality == "fast"),
    _IdleRule("MODEL.DESCRIBER.SCRATCH_*", "MODEL.DESCRIBER.LANGUAGE_MODEL"),
    _IdleRule(_RESIZING, "INPUT.LSJ_AUG.ENABLED"),
    _IdleRule("INPUT.LSJ_AUG.*", "INPUT.LSJ_AUG.ENABLED", _is_off),
    _IdleRule("INPUT.CROP.*", "INPUT.CROP.ENABLED", _is_off),
    _IdleRule("INPUT.SAMPLING_FRAME_RANGE", "INPUT.SAMPLING_FRAME_SPREAD"),
    _IdleRule("INPUT.AUGMENT_TRACKS", "MODEL.TRACKER.FROZEN", _is_off),
    _IdleRule("SOLVER.AMP.DTYPE", "SOLVER.AMP.ENABLED", _is_off),
    _IdleRule("SOLVER.CLIP_GRADIENTS.CLIP_*", "SOLVER.CLIP_GRADIENTS.ENABLED", _is_off),
    _IdleRule("SOLVER.STEPS", _SCHEDULE, _is_not("WarmupMultiStepLR")),
    _IdleRule("SOLVER.GAMMA", _SCHEDULE, lambda name: name == "WarmupCosineLR"),
    _IdleRule("SOLVER.BASE_LR_END", _SCHEDULE, _is_not("WarmupCosineLR")),
    _IdleRule("SOLVER.NUM_DECAYS", _SCHEDULE, _is_not("WarmupStepWithFixedGammaLR")),
    _IdleRule("SOLVER.WARMUP_FACTOR SOLVER.WARMUP_METHOD", "SOLVER.WARMUP_ITERS", _is_off),
    _IdleRule("TEST.PERIODIC_VIDEOS", "TEST.EVAL_PERIOD", _is_off),
    _IdleRule(
        f"{_CLIPS} {_TRACKER}.*_WEIGHT *.LOSS_POINTS *.FREEZE_BACKBONE *.DISTRACTORS",
        "MODEL.TRACKER.FROZEN",
        is_refused=False,
    ),
    _IdleRule(
        f"{_CLIPS} INPUT.SENTENCES_PER_CLIP MODEL.SELECTOR.* MODEL.TRACKER.FROZEN",
        "MODEL.META_ARCHITECTURE",
        lambda name: name in ("Describer", "MotionModel", "Tagger"),
        is_refused=False,
    ),
)


def fits(key: str, patterns: str) -> bool:
    """Args: patterns: With * and ?, and spaces between them."""
    return any(fnmatchcase(key, each) for each in patterns.split())


def check_keys(
    cfg: CfgNode,
    patterns: str = "*",
    *,
    trained: CfgNode | None = None,
    starts_training: bool = False,
    has_own_code: bool = False,
) -> None:
    """Refuses the user's values that nothing reads. Those that must pass are named, once.

    Args:
        patterns: The keys to check.
        trained: The config of the checkpoint that the run takes. What that holds must pass.
        starts_training: Unless it does, what a dump holds must pass too.
        has_own_code: A user's trainer is at work, which may read any key, as a user's stage may.
    """
    origins, defaults = origins_of(cfg), flatten(default_config())
    stored = flatten(trained) if trained else {}
    is_all_ours = not has_own_code and _stages(cfg) <= _our_stages()
    refused = []
    for key, why, is_refused in _without_effect(cfg, origins, patterns):
        origin = origins[key]
        is_dumped, harmless = origin.source is Source.DUMP, [defaults.get(key), ()]
        if is_dumped:  # It also holds all that its config inherited.
            harmless += [each[key].value for each in shipped_origins() if key in each]
            harmless += [_FORMER_DEFAULTS.get(key, ())]
        elif key in _FIXED:
            harmless = [_FIXED[key]]
        elif fits(key, _NEVER_TRUE):
            harmless = []
        if origin.value in harmless:
            continue
        said = f"{key} is {origin.value!r}, but {why}".strip()
        must_pass = stored.get(key) == origin.value or (is_dumped and not starts_training)
        if is_refused and not must_pass and is_all_ours:
            refused.append(said)
        else:
            logger.warning("%s", said if is_all_ours else f"{said} Only your own code may read it.")
            inherit(cfg, key, origin.value)
    if refused:
        raise InputError(" ".join(refused))


def name_idle_key(cfg: CfgNode, key: str, why: str) -> None:
    """For a key of which only the built model shows that it has no effect."""
    origin = origins_of(cfg)[key]
    if origin.source in (Source.FILE, Source.OVERRIDE):
        logger.warning("%s is %r, but has no effect, as %s.", key, origin.value, why)


def idle_keys(cfg: CfgNode) -> set[str]:
    """The keys of stages that the config does not build."""
    stages = _stages(cfg)
    if not stages <= _our_stages():
        return set()
    idle = " ".join(each for each, names in READERS.items() if stages.isdisjoint(names.split()))
    return {key for key in flatten(cfg) if fits(key, idle)}


def _without_effect(
    cfg: CfgNode, origins: dict[str, Origin], patterns: str
) -> Iterator[tuple[str, str, bool]]:
    """Each of the user's keys that has none, why, and whether that is refused."""
    idle = idle_keys(cfg)
    for key, origin in origins.items():
        if not origin.is_users or not fits(key, patterns):
            continue
        if key in _unread():
            advice = next(text for each, text in _ADVICE.items() if fits(key, each))
            yield key, f"mevis_ext does not read that key of Detectron2's. {advice}", True
        elif key in idle:
            yield key, f"has no effect with {' and '.join(sorted(_stages(cfg)))}.", False
        elif rule := next((each for each in _RULES if each.idles(key, origins)), None):
            setting = origins[rule.setting]
            # A later layer may override what an earlier one set up, and a switch what is beside it.
            is_switch = rule.setting.endswith(("ENABLED", "_ITERS", "_PERIOD"))
            is_later = origin.layer >= setting.layer + is_switch
            is_refused = rule.is_refused and is_later and origin.source is not Source.DUMP
            yield key, f"has no effect while {rule.setting} is {setting.value!r}.", is_refused


@cache
def _unread() -> frozenset[str]:
    return frozenset(flatten(get_cfg())) - READ


def _stages(cfg: CfgNode) -> set[str]:
    """The names of what is built from the config, and may so read its keys."""
    model = cfg.MODEL
    if model.META_ARCHITECTURE != "ReferringSegmenter":
        return {model.META_ARCHITECTURE}
    others = {model.RENDERER.NAME, cfg.INPUT.DATASET_MAPPER_NAME}
    ours = {"UpsampleRenderer", "Sam2Renderer", "MeViSDatasetMapper"}
    return {model.TRACKER.NAME, model.SELECTOR.NAME, *(others - ours)}


def _our_stages() -> set[str]:
    return {name for names in READERS.values() for name in names.split()}
