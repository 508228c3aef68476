"""The augmentations that a config asks for. The mapper draws them once per clip."""

from detectron2.config import CfgNode
from detectron2.data import transforms as T

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice

_SAMPLING_STYLES = ("choice", "range", "choice_by_clip", "range_by_clip")
_FLIPS = ("none", "horizontal", "vertical", "flip_by_clip")
_CROP_TYPES = ("relative", "relative_range", "absolute", "absolute_range")
_COLORS = {
    "brightness": T.RandomBrightness,
    "contrast": T.RandomContrast,
    "saturation": T.RandomSaturation,
}


def build_augmentation(cfg: CfgNode, is_train: bool) -> list[T.Augmentation]:
    options = cfg.INPUT
    if not is_train:
        return [T.ResizeShortestEdge(options.MIN_SIZE_TEST, options.MAX_SIZE_TEST, "choice")]
    if options.LSJ_AUG.ENABLED:
        jitter, side = options.LSJ_AUG, options.LSJ_AUG.IMAGE_SIZE
        return [
            *_flip(options.RANDOM_FLIP),
            T.ResizeScale(jitter.MIN_SCALE, jitter.MAX_SCALE, side, side),
            T.FixedSizeCrop((side, side)),
        ]
    return [
        *_crop(options.CROP),
        _resize(options.MIN_SIZE_TRAIN, options.MAX_SIZE_TRAIN, options.MIN_SIZE_TRAIN_SAMPLING),
        *_flip(options.RANDOM_FLIP),
        *_extras(options.AUGMENTATIONS),
    ]


def _crop(crop: CfgNode) -> list[T.Augmentation]:
    if not crop.ENABLED:
        return []
    steps = [
        T.ResizeShortestEdge([400, 500, 600], 1333, "choice"),
        T.RandomCrop(check_choice("INPUT.CROP.TYPE", crop.TYPE, _CROP_TYPES), crop.SIZE),
    ]
    return [T.RandomApply(T.AugmentationList(steps), prob=0.5)]


def _resize(sizes: tuple[int, ...], max_size: int, sampling: str) -> T.Augmentation:
    check_choice("INPUT.MIN_SIZE_TRAIN_SAMPLING", sampling, _SAMPLING_STYLES)
    style = sampling.removesuffix("_by_clip")
    if style == "range" and len(sizes) != 2:
        raise InputError(f"INPUT.MIN_SIZE_TRAIN must be two sizes for {sampling!r}, not {sizes}.")
    return T.ResizeShortestEdge(sizes, max_size, style)


def _flip(kind: str) -> list[T.Augmentation]:
    if check_choice("INPUT.RANDOM_FLIP", kind, _FLIPS) == "none":
        return []
    return [T.RandomFlip(horizontal=kind != "vertical", vertical=kind == "vertical")]


def _extras(names: list[str]) -> list[T.Augmentation]:
    for name in names:
        check_choice("an entry of INPUT.AUGMENTATIONS", name, [*_COLORS, "rotation"])
    extras = [kind(0.9, 1.1) for name, kind in _COLORS.items() if name in names]
    if "rotation" in names:
        extras.append(T.RandomRotation([-15, 15], expand=False, center=[(0.4, 0.4), (0.6, 0.6)]))
    return extras
