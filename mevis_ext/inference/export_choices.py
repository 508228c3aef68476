"""What an export may be asked for. `mevis --help` reads this, so it imports nothing."""

FORMATS = ("coco", "yolo", "ytvis", "mot", "cvat", "davis", "mevis", "cutout", "blur")
SHAPES = ("mask", "box", "ellipse")
FILLS = ("blur", "pixelate", "solid")
HOLD_SECONDS = 0.25
