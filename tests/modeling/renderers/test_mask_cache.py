"""What the renderer keeps on disk."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from tests.support.discs import SIDE, build_cached, dense, draw, film
from tests.support.moving_boxes import FRAMES, Thing, clip_from, tracks_of


def test_a_frame_holds_masks_only_of_the_tracks_in_view(tmp_path):
    spans = range(2), range(16, FRAMES)
    tracks = tracks_of(*(Thing("", ((0.5, 0.5),), (0.3,), frames=each) for each in spans))
    clip, _ = film(tracks)
    tracks = tracks.with_fields(cuts=torch.arange(FRAMES) == 2)
    cached = build_cached(tmp_path)
    for _ in ("drawn", "cached"):
        assert (
            list(map(list, cached.draw(clip, tracks, tracks))) == [[0]] * 2 + [[]] * 14 + [[1]] * 3
        )


def test_sam_2_doubts_a_tangle_of_lines_and_the_cache_remembers_that(tmp_path):
    tracks = tracks_of(*(Thing("", ((x, x),), (0.3,)) for x in (0.25, 0.75)))
    picture = film(tracks[0])[0].original(0).copy()
    random = np.random.default_rng(0)
    for start, end in random.integers(SIDE // 2, SIDE, (8, 2, 2)):
        cv2.line(picture, start, end, random.integers(256, size=3).tolist(), 2)
    clip = clip_from([picture] * FRAMES)
    cached = build_cached(tmp_path)
    fresh, again = ([x.unsure for x in cached.draw(clip, tracks, tracks)] for _ in range(2))
    assert fresh == again and set().union(*fresh) == {1}


def test_cached_masks_are_the_fresh_ones_and_need_no_model(renderer, tmp_path, calls):
    clip, discs, _ = dense(*(Thing("", ((x, x), (0.5, x)), (0.3,)) for x in (0.25, 0.7)))
    fresh = draw(renderer, clip, discs)
    assert np.array_equal(draw(build_cached(tmp_path), clip, discs[0]), fresh[:, :1])
    calls.clear()
    assert np.array_equal(draw(build_cached(tmp_path), clip, discs), fresh)
    assert calls
    calls.clear()
    assert np.array_equal(draw(build_cached(tmp_path), clip, discs[[1, 0]]), fresh[:, ::-1])
    assert not calls
    for entry in tmp_path.glob("*/*.entry"):
        entry.write_bytes(b"damage" + entry.read_bytes()[6:])
    assert np.array_equal(draw(build_cached(tmp_path), clip, discs), fresh)


def test_an_excerpt_reuses_the_steps_of_its_video(tmp_path, calls):
    tracks = tracks_of(Thing("", ((0.25, 0.25), (0.5, 0.25)), (0.3,)))
    clip, _ = film(tracks)
    cached = build_cached(tmp_path)
    whole = draw(cached, clip, tracks)
    calls.clear()
    excerpt = replace(clip, images=clip.images[:11], times=clip.times[:11])
    assert np.array_equal(draw(cached, excerpt, tracks), whole[:11])
    assert not calls
