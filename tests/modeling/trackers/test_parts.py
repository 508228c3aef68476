"""Parts with the real models, on a video in which a photograph of Matplotlib's moves about."""

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from mevis_ext import Predictor
from mevis_ext.data.video_input import open_video
from mevis_ext.structures.picks import Pick

_SIZE, _FRAMES, _ENTRY = (200, 170), 13, 6
# As rows and columns of the photograph.
GLASSES, CAP, JACKET = np.s_[58:72, 60:112], np.s_[18:26, 78:96], np.s_[150:200, :]


def corners(frame):
    """The top and left of each person. One hops, and is low at each keyframe. One comes late."""
    return [(70 - 25 * (frame % 3 > 0), 10), *[(70, 300)] * (frame >= _ENTRY)]


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    picture = cv2.imread(get_sample_data("grace_hopper.jpg", asfileobj=False))
    picture = cv2.resize(picture, _SIZE[::-1], interpolation=cv2.INTER_AREA)
    for frame in range(_FRAMES):
        canvas = np.full((270, 480, 3), 150, np.uint8)
        for top, left in corners(frame):
            canvas[top : top + _SIZE[0], left : left + _SIZE[1]] = picture
        cv2.imwrite(str(folder / f"{frame:02}.png"), canvas)
    return open_video(folder, folder_fps=15)


@pytest.fixture(scope="module")
def answers(predictor, video):
    sentences = ["all faces", "the face on the right", "all hats", "all shoes"]
    result = predictor.segment(video, sentences)
    masks = np.array([frame.masks for frame in result.frames()]).swapaxes(0, 1)
    return dict(zip(sentences, zip(result.answers, masks, strict=True), strict=True))


def shares(masks, region):
    """Of each person in each frame, how much of the region is covered."""
    return [
        mask[top:, left : left + _SIZE[1]][region].mean()
        for frame, mask in enumerate(masks)
        for top, left in corners(frame)
    ]


def test_every_face_is_covered_with_its_glasses_in_every_frame(answers):
    answer, masks = answers["all faces"]
    assert min(shares(masks, GLASSES)) == 1 and max(shares(masks, JACKET)) == 0
    assert "2 people, 2 faces." in answer.reasons


def test_a_face_keeps_its_id_in_another_sentence_and_can_be_picked_by_it(predictor, video, answers):
    answer, masks = answers["the face on the right"]
    (face,) = answer.objects
    assert masks[-1, :, 300:].any() and not masks[-1, :, :300].any()
    assert face.id in [each.id for each in answers["all faces"][0].objects]
    picked = [frame.masks[0] for frame in predictor(video, picks=[Pick(of=face.id)])]
    assert np.array_equal(picked, masks)


def test_a_worn_part_is_drawn_by_its_own_edges(answers):
    answer, masks = answers["all hats"]
    assert "2 people, 2 hats." in answer.reasons
    assert np.median(shares(masks, CAP)) == 1 and np.median(shares(masks, GLASSES)) < 0.2


def test_a_part_that_is_not_in_view_is_not_made_up_and_its_owners_are_listed(answers):
    answer, masks = answers["all shoes"]
    assert not masks.any() and "2 people, 0 shoes." in answer.reasons
    spans = [(x.start, x.end) for x in answer.review if x.why.endswith("shows no shoe")]
    assert np.allclose(sorted(spans), np.array([(0, 12), (_ENTRY, 12)]) / 15, atol=1e-3)
