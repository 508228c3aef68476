"""The keys of data sets and their evaluation."""

from detectron2.config import CfgNode


def add_dataset_config(cfg: CfgNode) -> None:
    # How often each of DATASETS.TRAIN is drawn, such as (3, 1). Empty: by their sizes.
    cfg.DATASETS.TRAIN_RATIOS = ()
    # Your own data sets, as NAME: FOLDER. Each folder has the layout of one MeViS split.
    cfg.DATASETS.FOLDERS = CfgNode(new_allowed=True)
