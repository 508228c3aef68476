"""The readers on published files, from $MEVIS_REAL_DATA."""

import json

import numpy as np
import pytest

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.catalog import load_records, load_videos
from tests.support.benchmarks.trees import save_json, write_davis_text, write_predictions


@pytest.fixture
def link(tmp_path, monkeypatch, real_data):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))

    def make(name, target):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to((real_data / target).resolve())

    return make


def test_mevis_validation_has_2236_records(link):
    link("mevis/valid/meta_expressions.json", "text/mevis_valid.json")
    assert len(load_records("mevis_test")) == 2236


def test_youtube_vos_validation_has_202_videos_and_834_sentences(link, real_data, tmp_path):
    link("ref-youtube-vos/meta_expressions/valid/meta_expressions.json", "text/ytvos_valid.json")
    with pytest.raises(InputError, match="305 test videos"):
        load_videos("ref_ytvos_val")
    videos = json.loads((real_data / "text/ytvos_valid.json").read_bytes())["videos"]
    for name in (real_data / "text/ytvos_valid_202.txt").read_text().split():
        del videos[name]
    test_file = tmp_path / "ref-youtube-vos/meta_expressions/test/meta_expressions.json"
    save_json(test_file, {"videos": videos})
    assert (len(load_videos("ref_ytvos_val")), len(load_records("ref_ytvos_val"))) == (202, 834)


def test_the_same_clips_score_the_same_in_the_davis_layout(link, evaluate, tmp_path):
    link("mevis/valid_u", "mevis/valid_u")
    link("ref-davis/DAVIS/JPEGImages/480p", "mevis/valid_u/JPEGImages")
    link("ref-davis/DAVIS/Annotations", "davis/Annotations")
    videos, split = load_videos("mevis_val"), tmp_path / "ref-davis/DAVIS/ImageSets/2017/val.txt"
    split.parent.mkdir(parents=True)
    split.write_text("\n".join(video.name for video in videos))
    write_davis_text(
        tmp_path / "ref-davis",
        lambda file: [
            (v.name, *s.object_ids, s.text) for v in videos for s in v.sentences[file::4]
        ],
    )
    folder = write_predictions(
        tmp_path / "p", videos, lambda mask, sentence, _: np.roll(mask, 5 * int(sentence.id), 1)
    )
    as_mevis, as_davis = (
        [each | {"group": ""} for each in evaluate(folder, dataset=name)["sentences"]]
        for name in ("mevis_val", "ref_davis_val")
    )
    assert as_mevis == as_davis and len(as_mevis) == 56
