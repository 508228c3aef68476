"""The keys of the stages that need no training."""

from detectron2.config import CfgNode


def add_zero_shot_config(cfg: CfgNode) -> None:
    cfg.MODEL.DETECTOR_TRACKER = CfgNode()
