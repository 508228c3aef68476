import numpy as np
import pytest
from detectron2.data import DatasetCatalog
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data.datasets.catalog import register_videos
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.structures import rle
from mevis_ext.visualization import preview
from mevis_ext.visualization.overlay import color_of
from tests.support.color_stages import square_frames, square_masks
from tests.support.media import write_folder

CFG = ["INPUT.CROP.ENABLED", False, "INPUT.MIN_SIZE_TRAIN", (91,), "INPUT.SAMPLING_FRAME_NUM", 1]


@pytest.fixture
def register(tmp_path):
    def register(object_ids):
        folder = write_folder(tmp_path / "frames", square_frames(1))
        red = VideoObject(1, [rle.encode(square_masks(0)["red"])])
        sentence = Sentence("0", "the square on the left", object_ids)
        video = Video("squares", ["0"], [str(folder / "0.png")], (red,), (sentence,))
        register_videos("previewed", lambda: [video])
        return "previewed"

    yield register
    DatasetCatalog.remove("previewed")


def test_the_mask_and_the_sentence_follow_the_flipped_frame(register, tmp_path, monkeypatch):
    legends, draw_legend = [], preview.draw_legend

    def noting(entries, *arguments):
        legends.extend(text for text, colors in entries if colors == [color_of(0)])
        return draw_legend(entries, *arguments)

    monkeypatch.setattr(preview, "draw_legend", noting)
    paths = preview.save_previews(load_config("base", CFG), register((1,)), 8, tmp_path / "out")
    assert paths == sorted((tmp_path / "out").iterdir()) and len(paths) == 8
    plain = "the square on the left"
    assert set(legends) == {plain, f"the square on the right (mirrored from: {plain})"}
    for path, legend in zip(paths, legends, strict=True):
        frame = np.array(Image.open(path))[40:300]
        outline = np.nonzero((frame == color_of(0)).all(axis=2))[1]
        square = np.nonzero((frame[..., 0] > 200) & (frame[..., 2] < 100))[1]
        assert abs(outline.mean() - square.mean()) < 2
        assert (square.mean() < 200) == (legend == plain)


def test_a_set_without_masks_has_no_preview(register, tmp_path):
    with pytest.raises(InputError, match="previewed has no masks"):
        preview.save_previews(load_config("base", CFG), register(None), 1, tmp_path)
