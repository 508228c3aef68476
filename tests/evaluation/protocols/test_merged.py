"""Ref-DAVIS17's merged protocol."""

import numpy as np
import pytest

from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.benchmarks import trees
from tests.support.benchmarks.trees import (
    FRAMES,
    PALETTE,
    SIZE,
    VIDEOS,
    save,
    write_predictions,
)


def labels(video, frame):
    image = trees.labels(video, frame)
    image[30, 50] = 2
    return image


@pytest.fixture
def merged(root, evaluate):
    # Only the objects of the first frame are scored, so object 2 is there too, with one pixel.
    for video in VIDEOS:
        save(
            root / f"ref-davis/DAVIS/Annotations/480p/{video}/{FRAMES[0]}.png",
            labels(video, 0),
            PALETTE,
        )
    return lambda path: evaluate(path, "--protocol", "merged", dataset="ref_davis_val")


def write_label_maps(folder, label_map):
    for run in range(4):
        for video in VIDEOS:
            for frame, name in enumerate(FRAMES):
                path = folder / f"anno_{run}" / video / f"{name}.png"
                save(path, label_map(run, labels(video, frame)).astype(np.uint8), PALETTE)
    return folder


def test_swapped_objects_are_matched_back_only_by_the_merged_protocol(merged, evaluate, tmp_path):
    folder = write_predictions(tmp_path / "p", load_videos("ref_davis_val"))
    assert merged(folder)["J&F"] == 1
    for video in VIDEOS:  # Sentences 0 and 4 are the first annotation's two objects.
        for old, new in (("0", "spare"), ("4", "0"), ("spare", "4")):
            (folder / video / old).rename(folder / video / new)
    by_sentence = evaluate(folder, dataset="ref_davis_val")
    assert (by_sentence["protocol"], by_sentence["J"]) == ("sentences", 0.75)
    assert (merged(folder)["protocol"], merged(folder)["J&F"]) == ("merged", 1)


def test_label_maps_are_matched_and_the_four_runs_averaged(merged, tmp_path):
    def renumbered(run, true):
        return np.array([0, 5, 1] if run else [0, 0, 0])[true]

    content = merged(write_label_maps(tmp_path / "p", renumbered))
    assert content["by_group"]["annot1"]["J"] == 0
    assert content["J"] == 3 / 4


def test_void_pixels_are_ignored(root, merged, tmp_path):
    for video in VIDEOS:
        for frame, name in enumerate(FRAMES):
            true = labels(video, frame)
            true[:4] = 255
            save(root / "ref-davis/DAVIS/Annotations/480p" / video / f"{name}.png", true, PALETTE)
    in_void = np.arange(SIZE[0])[:, None] < 4
    assert merged(write_label_maps(tmp_path / "p", lambda _, true: true + in_void))["J&F"] == 1


@pytest.mark.parametrize(
    ("greedy_score", "j"), [(0.3, 1), (0.95, (256 / 257 + 2 * 256 / 576) / 6), (0.05, 0.5)]
)
def test_the_highest_score_above_the_backgrounds_wins_a_pixel(merged, tmp_path, greedy_score, j):
    """Object 1's sentences take both objects, and object 2's take their own with 0.9."""
    for video in load_videos("ref_davis_val"):
        true = [labels(video.name, frame) for frame in range(3)]
        greedy = ChosenObject(1, greedy_score, masks=[rle.encode(each > 0) for each in true])
        modest = ChosenObject(2, 0.9, masks=[rle.encode(each == 2) for each in true])
        sentences = [
            Answer(s.text, [greedy if s.object_ids == (1,) else modest], id=s.id)
            for s in video.sentences
        ]
        masks = VideoMasks(video.name, SIZE, FRAMES, [0, 1, 2], sentences)
        write_masks(tmp_path / "p" / video.name / "masks.json", masks)
    assert merged(tmp_path / "p")["J"] == pytest.approx(j)


def test_a_protocol_that_does_not_fit_is_refused(root, refusal, tmp_path):
    folder = write_label_maps(tmp_path / "p", lambda _, true: true)
    assert "--protocol merged" in refusal("evaluate", folder, "--dataset", "ref_davis_val")
    message = refusal("evaluate", folder, "--dataset", "mevis_val", "--protocol", "merged")
    assert "must be one of: sentences" in message
