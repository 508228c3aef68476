"""`mevis check`."""

import re

import numpy as np
import pytest

from mevis_ext.cli import main
from mevis_ext.structures import rle
from tests.support.benchmarks.trees import PALETTE, edit_json, save


@pytest.mark.parametrize(
    ("dataset", "counts"),
    [
        ("mevis_val", {"videos": 2, "frames": 6, "masks": 10, "sentences with no target": 2}),
        ("mevis_test", {"objects": 0, "sentences with no public masks": 4}),
        ("ref_davis_val", {"objects": 4, "masks": 10, "sentences": 16}),
        ("refcocog_val", {"frames": 2, "masks": 4, "sentences": 2}),
    ],
)
def test_a_sound_set_passes_with_its_counts(root, capsys, dataset, counts):
    assert main(["check", "--dataset", dataset]) == 0
    printed = capsys.readouterr().out
    assert "No problems found" in printed
    for name, count in counts.items():
        assert re.search(rf"^{name} +{count}$", printed, re.MULTILINE)


def test_every_fault_is_listed_in_one_run(root, refusal):
    folder = root / "mevis" / "valid_u"
    (folder / "JPEGImages/cat/00005.jpg").unlink()
    cut = folder / "JPEGImages/cat/00010.jpg"
    cut.write_bytes(cut.read_bytes()[:-100])
    save(folder / "JPEGImages/classic-car/00020.jpg", np.zeros((8, 8, 3), np.uint8))

    def damage(masks):
        masks["1"][0]["counts"] = "abc"
        masks["11"][1] = rle.encode(np.ones((4, 6), bool))
        masks["12"].pop()
        del masks["2"]

    edit_json(folder / "mask_dict.json", damage)
    message = refusal("check", "--dataset", folder)
    for expected in [
        r"video 'cat', sentence 1: it names anno_id 2, which mask_dict.json lacks",
        r"anno_id 12 in \S+ has 2 masks for 3 frames",
        r"cannot read frame \S+cat/00005.jpg: No such file",
        r"cannot read frame \S+cat/00010.jpg",
        r"classic-car/00020.jpg is 8x8, but the rest of its video is 64x48",
        r"video 'cat', frame 00005, anno_id 1 in \S+: a run-length string",
        r"frame 00010, anno_id 11 in \S+: it is 6x4, but its video is 64x48",
    ]:
        assert re.search(expected, message), expected


def test_faults_in_label_maps_are_listed_once(root, refusal):
    folder = root / "ref-youtube-vos"
    (folder / "train/Annotations/cat/00010.png").unlink()
    save(folder / "train/Annotations/cat/00020.png", np.zeros((8, 8), np.uint8), PALETTE)
    edit_json(
        folder / "meta_expressions/train/meta_expressions.json",
        lambda meta: meta["videos"]["classic-car"]["expressions"]["0"].update(obj_id="9"),
    )
    message = refusal("check", "--dataset", "ref_ytvos_train")
    assert "cat/00010.png: No such file" in message
    assert "cat/00020.png: it is 8x8, but its video is 64x48" in message
    assert "'classic-car': a sentence names object 9" in message
    assert "has 3 problems" in message


def test_preview_draws_the_clips_asked_for(root, tmp_path):
    main(["check", "--dataset", "mevis_train", "--preview", "2", "--config-file", "quickstart"])
    assert len(list((tmp_path / "output" / "preview").iterdir())) == 2
