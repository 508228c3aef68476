"""Values worked out by hand from the official scripts' definitions."""

import numpy as np
import pytest

from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.evaluation.protocols.scoring import SentenceScore
from mevis_ext.evaluation.protocols.summary import PROTOCOLS, summarise
from mevis_ext.structures import rle
from tests.support.benchmarks.trees import (
    FRAMES,
    PALETTE,
    SIZE,
    VIDEOS,
    labels,
    save,
    save_json,
    write_predictions,
)


@pytest.mark.parametrize("folder", ["Annotations", "Annotations_unsupervised"])
def test_ref_davis_scores_an_object_that_no_sentence_names(root, evaluate, tmp_path, folder):
    for video in VIDEOS:
        for frame, name in enumerate(FRAMES):
            true = labels(video, 1)
            save(root / f"ref-davis/DAVIS/Annotations/480p/{video}/{name}.png", true, PALETTE)
            true[30:40, 2 + frame : 12] = 3
            save(root / f"ref-davis/DAVIS/{folder}/480p/{video}/{name}.png", true, PALETTE)
    predictions = write_predictions(tmp_path / "p", load_videos("ref_davis_val"))
    assert evaluate(predictions, dataset="ref_davis_val")["J&F"] == 1
    merged = evaluate(predictions, "--protocol", "merged", "--report", dataset="ref_davis_val")
    assert merged["J&F"] == pytest.approx(2 / 3)


def test_mevis_v2_has_a_final_score(root, evaluate, tmp_path):
    def score(targets, j, predicted):
        return SentenceScore("v", "0", "", "", targets, j, j, 0, predicted, 0, 0)

    scores = [score(1, 0.6, 9), score(1, 0, 0), score(1, 0.9, 9), score(0, 1, 0), score(0, 0, 9)]
    final = summarise(scores, PROTOCOLS["mevis_v2"]).values["Final"]
    assert final == pytest.approx((0.5 + 1 / 2 + 2 / 3) / 3)
    predictions = write_predictions(tmp_path / "p", load_videos("mevis_v2_train"))
    assert evaluate(predictions, dataset="mevis_v2_train")["Final"] == 1


def test_revos_has_accuracy_and_robustness(root, evaluate, tmp_path):
    foreground = rle.encode(np.arange(np.prod(SIZE)).reshape(SIZE) < 1000)
    content = {f"MOSE/train/{video}": {"masks_rle": [foreground] * 3} for video in VIDEOS}
    save_json(root / "ReVOS/mask_dict_foreground.json", content)

    def with_false_pixels(mask, sentence, frame):
        mask[0, :30] = frame == 0 and sentence.group != "referring"
        return mask

    predictions = write_predictions(tmp_path / "p", load_videos("revos_val"), with_false_pixels)
    results = evaluate(predictions, dataset="revos_val")
    assert results["R"] == pytest.approx(1 - 30 / 1000 / 3 / 2)
    assert results["A"] == pytest.approx(1 - 30 / 3072 / 3 / 2)
    assert results["R@255"] == pytest.approx(1 - 1 / 3 / 2)
    assert results["J"] == pytest.approx(1 - 30 / 286 / 3 / 2)
    assert results["by_group"]["nonexistent"]["J&F"] == pytest.approx(2 / 3)
