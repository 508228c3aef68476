"""The names that trackers and selectors agree on."""

from detectron2.data.datasets.builtin_meta import COCO_CATEGORIES

COMMON_CLASSES = tuple(each["name"] for each in COCO_CATEGORIES if each["isthing"])
# The columns of `Tracks.colors`.
COLORS = (
    "black", "grey", "white", "brown", "red", "orange", "yellow", "green", "blue", "purple", "pink",
)  # fmt: skip
