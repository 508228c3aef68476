"""Whose parts a sentence means. The detector of parts is a stand-in that finds coloured spots."""

import cv2
import numpy as np
import pytest

from mevis_ext.common.progress import no_progress
from mevis_ext.config import load_config
from mevis_ext.language.parts import HEAD, PARTS
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.part_ids import NOBODY, SLOTS, PartId
from mevis_ext.modeling.proposals.parts import CLEAR, FAINT, PartDetection
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.revision import Reviser
from mevis_ext.modeling.selectors import RuleSelector
from mevis_ext.modeling.trackers.parts.search import find_parts
from mevis_ext.structures.boxes import share_inside
from tests.support.given_tracks import GivenTracks
from tests.support.moving_boxes import FPS, FRAMES, Thing, clip_from, texture, tracks_of

LEFT, RIGHT = (Thing("person", ((x, 0.4),), (0.3,)) for x in (0.2, 0.7))
BUS = Thing("bus", ((0.5, 0.8),), (0.3,))
HEADS = [(0.2, 0.29), (0.7, 0.29)]
EVIDENCE = {255: CLEAR + 2, 254: FAINT + 0.5}  # By a spot's level of red.


class Spots:
    def detect(self, pixels, window, part):
        found = []
        for level, evidence in EVIDENCE.items():
            stats = cv2.connectedComponentsWithStats((pixels[..., 0] == level).view(np.uint8))[2]
            boxes = np.c_[stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]] / len(pixels)
            found += [
                PartDetection(box, evidence) for box in boxes if share_inside(box, window) > 0.9
            ]
        return found


class Given(GivenTracks):
    provides = frozenset({"labels"})


class Searching(Given):
    def search(self, clip, tracks, wanted, progress):
        return wanted.part and find_parts(
            Spots(), clip, tracks, wanted.owners, wanted.part, FPS, no_progress
        )


def clip_with(clear=HEADS, faint=(), hidden=()):
    """Args: hidden: the frames without the first clear spot."""
    pictures = [texture(400, 400) for _ in range(FRAMES)]
    for frame, picture in enumerate(pictures):
        for level, places in zip(EVIDENCE, (clear[frame in hidden :], faint), strict=True):
            for place in places:
                cv2.circle(picture, np.multiply(place, 400).astype(int), 10, (level, 0, 0), -1)
    return clip_from(pictures)


@pytest.fixture(scope="module")
def stages():
    cfg = load_config("zero_shot_rules")
    return {"selector": RuleSelector(cfg), "renderer": Sam2Renderer(cfg)}


@pytest.fixture
def ask(stages):
    def run(sentence, clip=None, things=(LEFT, RIGHT), tracker=Searching, **others):
        """Returns: the selection, and the owner and slot of each chosen part."""
        model = ReferringSegmenter(tracker=tracker(tracks_of(*things)), **stages | others)
        prediction = model.segment(clip or clip_with(), [sentence])
        (selection,) = prediction.selections
        ids = prediction.tracks.ids[list(selection.chosen)].tolist()
        return selection, [PartId.parse(each)[1:] for each in ids]

    return run


@pytest.mark.parametrize(
    ("sentence", "owners"),
    [
        ("all faces", [0, 1]),
        ("all visible faces in the video", [0, 1]),
        ("people's faces", [0, 1]),
        ("the face on the left", [0]),
        ("the face of the person on the right", [1]),
        ("all faces except the person on the left", [1]),
        ("all faces except the face on the right", [0]),
    ],
)
def test_the_owners_are_those_that_the_sentence_means(ask, sentence, owners):
    assert ask(sentence, things=(LEFT, RIGHT, BUS))[1] == [(each, 0) for each in owners]


def test_a_plate_is_looked_for_on_vehicles_alone(ask):
    selection, parts = ask("all number plates", clip_with([(0.5, 0.9)]), (LEFT, BUS))
    assert parts == [(1, 0)] and "1 vehicle, 1 number plate." in selection.reasons


def test_the_heads_of_people_whom_the_detector_missed_are_kept_but_not_given_to_another(ask):
    clip = clip_with([*HEADS, (0.31, 0.33), (0.5, 0.9)])
    assert sorted(ask("all faces", clip)[1]) == [(NOBODY, 1), (0, 0), (0, 1), (1, 0)]
    assert ask("the face on the left", clip)[1] == [(0, 0)]
    assert len(ask("all faces", clip, things=())[1]) == 4


def test_a_faint_head_counts_only_where_a_head_belongs(ask):
    selection, parts = ask("all faces", clip_with([], faint=[HEADS[0], (0.7, 0.51)]))
    assert parts == [(0, 0)] and "2 people, 1 face." in selection.reasons
    assert [each.why for each in selection.review] == ["person 1 shows no face"]


def test_a_part_that_is_followed_does_not_leap_to_a_faint_one():
    clip, tracks = clip_with(HEADS[:1], [(0.2, 0.5)], hidden=[6]), tracks_of(LEFT)
    hat = next(each for each in PARTS if each.name == "hat")
    found = find_parts(Spots(), clip, tracks, [0], hat, FPS, no_progress)
    assert len(found) == 1 and found.boxes[0, :, 3].max() < 0.35


def test_the_time_for_which_an_owner_lacks_its_face_is_listed(ask):
    (item,) = ask("all faces", clip_with(hidden=range(6, 13)))[0].review
    assert (item.start, item.end) == pytest.approx((6 / FPS, 12 / FPS)) and "person 0" in item.why


@pytest.mark.parametrize(
    ("sentence", "said"),
    [
        ("blur face", "2 others fit as well, and are left out. To get every face"),
        ("the face", "2 others fit"),
        ("the two faces", "1 other fits"),
        ("the helmet", "2 others fit as well, and are left out. To get every helmet"),
        ("the face on the left", None),
        ("the faces", None),
        ("all faces except the face", None),
    ],
)
def test_parts_that_only_the_number_leaves_out_are_counted_on_the_list(ask, sentence, said):
    people = [
        Thing("person", ((x, 0.4),), (size,)) for x, size in [(0.15, 0.3), (0.6, 0.4), (0.85, 0.2)]
    ]
    clip = clip_with([(0.15, 0.29), (0.6, 0.25), (0.85, 0.33)])
    items = [each.why for each in ask(sentence, clip, people)[0].review]
    assert [each[: len(said or "")] for each in items] == ([said] if said else [])


def test_a_limit_that_was_reached_is_listed(ask):
    row = [(x, 0.9) for x in np.linspace(0.05, 0.95, SLOTS + 1)]
    assert any(f"only {SLOTS}" in x.why for x in ask("all faces", clip_with(row))[0].review)


def test_a_tracker_that_cannot_look_for_faces_chooses_nothing_and_says_so(ask):
    selection, parts = ask("all faces", tracker=Given)
    assert not parts and "does not look for parts" in selection.review[0].why


def test_a_model_that_points_is_not_left_to_find_all_faces(ask, stages):
    class Pointing(Reviser):
        points, first = True, stages["selector"]

    selection, parts = ask("all faces", selector=Pointing())
    assert parts == [(0, 0), (1, 0)] and "was not asked" in selection.reasons[-1]


def test_an_id_says_what_a_part_is_and_whose():
    ids = [PartId(part, owner, SLOTS - 1) for part in PARTS for owner in (NOBODY, 0, 80_000)]
    assert [PartId.parse(int(each)) for each in ids] == ids
    assert int(PartId(HEAD, 2, 0)) == 203_000 and PartId.parse(100_001) is None


def test_what_a_hand_holds_is_not_its_owner(ask):
    dog = Thing("dog", ((0.7, 0.4),), (0.3,))
    assert ask("the hand holding a dog", clip_with(HEADS[:1]), (LEFT, dog))[1] == [(0, 0)]


def test_a_cow_face_is_not_looked_for_on_people(stages):
    tracks = tracks_of(LEFT, Thing("cow", ((0.7, 0.4),), (0.3,)))
    cows, people = stages["selector"].select(tracks, ["cow head on far left", "the human face"])
    assert not any(each.part for each in cows.wanted) and people.wanted[0].part is HEAD
