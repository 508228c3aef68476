import pytest
from PIL import Image

from tests.support.media import numbered_frames
from tests.support.saved_results import CAFE, HAT, NO, filmed, saved


@pytest.fixture
def results(tmp_path):
    """Two videos of one name, one of them an excerpt, a photo, and a video without objects."""
    videos, out = tmp_path / "videos", tmp_path / "out"
    saved(filmed(videos / "a/été 1.mkv", 3, (64, 96)), out / "a/été 1", [NO, HAT])
    other = filmed(videos / "b/été 1.mkv", 10, (72, 128), rate=20)
    saved(other, out / "b/c/été 1", [HAT, CAFE], start=0.2, fps=10)
    Image.fromarray(numbered_frames(1, (96, 64))[0]).save(videos / "photo.png")
    saved(videos / "photo.png", out / "photo", [CAFE])
    saved(filmed(videos / "void.mkv", 2, (64, 96)), out / "void", [])
    return out
