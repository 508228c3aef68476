"""The keys of the describer and its data."""

from detectron2.config import CfgNode


def add_describer_config(cfg: CfgNode) -> None:
    cfg.MODEL.DESCRIBER = CfgNode()
