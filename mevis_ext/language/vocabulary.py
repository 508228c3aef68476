"""Names of what a picture may show, from the public lists that Detectron2 carries.

A sentence may name anything. These are only what its noun is compared with.
"""

import re
from functools import cache

from detectron2.data.datasets.builtin_meta import ADE20K_SEM_SEG_CATEGORIES, COCO_CATEGORIES
from detectron2.data.datasets.lvis_v1_categories import LVIS_CATEGORIES

from mevis_ext.structures.labels import COMMON_CLASSES

# Those lists have one name for all people, and none for parts of the body.
PEOPLE = ("man", "woman", "boy", "girl")
_BODY = ("face", "hair", "head", "hand", "arm", "leg", "foot", "skin", "fur", "tail")
# What a stray piece of a picture looks like.
_SCRAPS = ("shadow", "blur", "blob", "line", "texture", "silhouette", "fragment")
# COCO's own groups of its classes.
GROUPS = {
    "vehicle": COMMON_CLASSES[1:9],
    "animal": COMMON_CLASSES[14:24],
    "food": COMMON_CLASSES[46:56],
    "furniture": ("chair", "couch", "bed", "dining table", "bench"),
}


@cache
def scenery() -> tuple[str, ...]:
    names = (each["name"] for each in COCO_CATEGORIES if not each["isthing"])
    return tuple(dict.fromkeys(name.split("-")[0] for name in names))


@cache
def names() -> tuple[str, ...]:
    """About a thousand: those of COCO and ADE20K, and all but the rare ones of LVIS."""
    things = (
        re.sub(r"_?\(.*", "", each["name"]).replace("_", " ")
        for each in LVIS_CATEGORIES
        if each["frequency"] != "r"
    )
    places = (each.split(",")[0].strip() for each in ADE20K_SEM_SEG_CATEGORIES)
    every = (*COMMON_CLASSES, *PEOPLE, *_BODY, *_SCRAPS, *scenery(), *things, *places)
    return tuple(dict.fromkeys(name.lower() for name in every))
