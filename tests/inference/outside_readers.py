"""Prints what Datumaro or py-motmetrics reads in an export. It runs in their own environment."""

import json
import sys

import numpy as np

kind, path = sys.argv[1:3]
if kind == "motmetrics":
    import motmetrics

    rows = motmetrics.io.loadtxt(path, "mot16", min_confidence=1).reset_index()
    print(rows[["FrameId", "Id", "X", "Y", "Width", "Height"]].to_json(orient="values"))
else:
    import datumaro

    found = []
    for item in sorted(datumaro.Dataset.import_from(path, kind), key=lambda item: item.id):
        masks = [each for each in item.annotations if isinstance(each, datumaro.Mask)]
        pixels = sorted(np.flatnonzero(each.image).tolist() for each in masks)
        found.append([item.media.data.shape[:2], pixels])
    print(json.dumps(found))
