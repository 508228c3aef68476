"""With the real SAM 2, on squares whose masks are known."""

import numpy as np
import pytest

from mevis_ext import Box, Pick, Point, Predictor
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from tests.support.color_stages import COLOR_STAGES, square_frames, square_masks
from tests.support.media import write_folder

RED, BLUE = ([square_masks(number)[color] for number in range(6)] for color in ("red", "blue"))


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    options = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 256]
    options += ["MODEL.TRACKER.CACHE_DIR", tmp_path_factory.mktemp("cache")]
    return Predictor(overrides=[*COLOR_STAGES, *options])


@pytest.fixture
def video(tmp_path):
    return open_video(write_folder(tmp_path, square_frames(6)), folder_fps=10)


def assert_close(masks, truths):
    for mask, truth in zip(masks, truths, strict=True):
        assert (mask ^ truth).sum() <= 0.25 * max(truth.sum(), 100)


def test_a_point_or_a_box_is_followed_both_ways_without_a_tracker(predictor, video):
    calls, picks = predictor.model.tracker.calls, [Point(22, 50, time=0.3), Box(0, 40, 20, 60)]
    for masks in zip(*(frame.masks for frame in predictor(video, picks=picks)), strict=True):
        assert_close(masks, RED)
    assert predictor.model.tracker.calls == calls


def test_a_later_point_corrects_an_object_from_there_on(predictor, video):
    picks = [Pick(of=7), Pick((Point(100, 74, time=0.3),), of=7)]
    result = predictor.segment(video, "blue", picks=picks)
    blue, red, corrected = zip(*(frame.masks for frame in result.frames()), strict=True)
    assert np.array_equal(blue, BLUE) and np.array_equal(red, RED)
    assert np.array_equal(corrected[:3], RED[:3])
    assert_close(corrected[3:], BLUE[3:])
    assert [each.objects[0].id for each in result.answers] == [3, 7, 100_001]


def test_a_negative_point_trims_and_a_positive_one_adds(predictor, tmp_path):
    frames = square_frames(3)
    hat = np.zeros_like(RED[0])
    hat[24:40, 4:24] = True
    for frame in frames:
        frame[hat] = (40, 230, 40)
    both = Box(4, 24, 24, 60, time=0.1)
    picks = [Pick((both, Point(14, 30, 0.1, False))), Pick((Point(14, 30, 0.1),), "red")]
    video = open_video(write_folder(tmp_path, frames), folder_fps=10)
    _, frame, _ = predictor(video, picks=picks)
    assert_close(frame.masks, [RED[1], RED[1] | hat])


def test_a_correction_goes_to_the_nearest_of_a_sentences_objects(predictor, video):
    pick = Pick((Point(100, 74, 0.2, is_positive=False),), "red and blue")
    masks = [frame.masks[0] for frame in predictor(video, picks=[pick])]
    assert [bool(each[74, 100]) for each in masks[1:3]] == [True, False]
    assert np.array_equal(masks & ~np.array(BLUE), RED) and (masks[2] & BLUE[2]).sum() > 150


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        (Point(121, 5), "outside the frame, which is 121x91"),
        (Point(5, 5, time=9), "from 0 to 0.6 s"),
        (Point(5, 5, is_positive=False), "a correction needs"),
        (Box(9, 9, 9, 20), "is empty"),
        (Pick(of=4), "no object 4"),
    ],
)
def test_a_pick_that_cannot_be_meant_is_refused(predictor, video, pick, message):
    with pytest.raises(InputError, match=message):
        predictor.segment(video, picks=[pick])


def test_between_sparse_frames_a_clicked_object_may_change_much(predictor, tmp_path):
    frames, truths = np.full((3, 96, 128, 3), 40, np.uint8), np.zeros((3, 96, 128), bool)
    truths[0, 40:60, 50:70] = truths[1:, 46:54, 56:66] = True
    frames[0][truths[0]], frames[1:][truths[1:]] = (240, 40, 40), (240, 140, 40)
    video = open_video(write_folder(tmp_path, frames), folder_fps=5)
    assert_close([each.masks[0] for each in predictor(video, picks=[Point(60, 50)])], truths)


def test_a_clicked_object_has_no_mask_in_another_shot_and_is_found_again(predictor, tmp_path):
    other = np.full_like(square_frames(1)[0], (250, 240, 120))
    other[RED[2]] = (20, 160, 40)  # A stranger in its place.
    frames = [*square_frames(2), other, other, *square_frames(2)]
    video = open_video(write_folder(tmp_path, frames), folder_fps=5)
    masks = [frame.masks[0] for frame in predictor(video, picks=[Point(10, 50)])]
    assert_close(masks, [*RED[:2], *[np.zeros_like(RED[0])] * 2, *RED[:2]])
