"""The keys of the training loop."""

from detectron2.config import CfgNode


def add_training_config(cfg: CfgNode) -> None:
    # Pretrained backbones and text encoders learn at this share of BASE_LR.
    cfg.SOLVER.BACKBONE_MULTIPLIER = 0.1
    # Split each step's IMS_PER_BATCH clips over this many passes, to fit in memory.
    cfg.SOLVER.ACCUMULATION_STEPS = 1
    # With AMP.ENABLED: "bfloat16" or "float16". Losses and matching stay in float32.
    cfg.SOLVER.AMP.DTYPE = "bfloat16"
    # Periodic checkpoints to keep, besides the best and the final one. 0 keeps all.
    cfg.SOLVER.MAX_CHECKPOINTS = 3
    # Every TEST.EVAL_PERIOD, validate on this many videos of each set, always the same. They then
    # choose the best checkpoint. 0: all. The evaluation after the last step is always whole.
    cfg.TEST.PERIODIC_VIDEOS = 0
