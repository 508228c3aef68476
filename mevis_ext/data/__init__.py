"""The mapper and the loaders. Importing this package registers the data sets."""

from mevis_ext.data.datasets import register_mevis_folder
from mevis_ext.data.instances import filter_empty_instances
from mevis_ext.data.loaders import build_test_loader, build_train_loader
from mevis_ext.data.mapper import DATASET_MAPPER_REGISTRY, MeViSDatasetMapper
from mevis_ext.data.scene import Scene
from mevis_ext.data.transforms.augmentation import build_augmentation

__all__ = [
    "DATASET_MAPPER_REGISTRY",
    "MeViSDatasetMapper",
    "Scene",
    "build_augmentation",
    "build_test_loader",
    "build_train_loader",
    "filter_empty_instances",
    "register_mevis_folder",
]
