"""With the real SAM 2, on figures whose parts are known."""

import json

import numpy as np
import pytest

from mevis_ext import Box, Pick, Point, Predictor
from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import no_progress
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.editing.layers import PENDING, decoded
from mevis_ext.inference.editing.results import segmentation_of
from mevis_ext.inference.exports import export
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.inference.picking import apply_picks
from mevis_ext.language.parts import HEAD
from mevis_ext.modeling.part_ids import PartId
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import read_masks
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem
from tests.support.color_stages import COLOR_STAGES, BoxRenderer
from tests.support.dolls import SIZE, doll_frames, doll_masks, middle, share
from tests.support.media import write_folder

FRAMES = range(4)


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    options = ["MODEL.TRACKER.CACHE_DIR", tmp_path_factory.mktemp("cache")]
    return Predictor(overrides=[*COLOR_STAGES, *options])


@pytest.fixture
def video(tmp_path):
    return open_video(write_folder(tmp_path / "clip", doll_frames(len(FRAMES))), folder_fps=10)


@pytest.fixture
def editor(predictor, video):
    editor = Editor(predictor, video)
    editor.add_answers(predictor.segment(video, "red and blue"))
    return editor


def on(name, frame=0, is_positive=True):
    return Point(*middle(name, frame), frame / 10, is_positive)


def masks_of(editor, id=7):
    return np.array([decoded(each, SIZE) for each in editor.work.objects[id].masks])


def shares(masks, name):
    return [round(share(mask, name, frame)) for frame, mask in enumerate(masks)]


@pytest.mark.parametrize("first", [on("red"), Box(30, 50, 80, 130)])
def test_including_never_takes_away_and_excluding_takes_a_part(predictor, video, first):
    marks = [(), (on("red"), on("hat")), (on("sleeve", 1, False),)]
    frames = predictor(video, picks=[Pick((first, *each)) for each in marks])
    plain, added, trimmed = np.array([each.masks for each in frames]).swapaxes(0, 1)
    assert (added >= plain).all() and shares(added, "hat") == [1] * 4
    assert (trimmed <= plain).all() and shares(trimmed, "sleeve") == [1, 0, 0, 0]
    assert all(share(trimmed[frame], "red", frame) > 0.7 for frame in FRAMES)


def test_a_correction_leaves_those_of_later_frames_as_they_are(editor):
    editor.correct(on("hat", 2))
    editor.correct(on("sleeve", 1, False))
    assert shares(masks_of(editor), "hat") == [0, 0, 1, 1]
    assert shares(masks_of(editor), "sleeve") == [1, 0, 0, 0]


def test_a_part_that_was_added_both_ways_can_be_removed_in_an_earlier_frame(predictor, video):
    editor = Editor(predictor, video)
    editor.create(on("blue", 2))
    editor.correct(Box(46, 28, 80, 50, 0.2))
    assert shares(masks_of(editor, 100_001), "hat") == [1] * 4
    editor.correct(Box(30, 20, 90, 50, 0.1, is_positive=False))
    assert shares(masks_of(editor, 100_001), "hat") == [1, 0, 1, 1]


@pytest.mark.parametrize("mark", [on("hat", 1), Box(42, 28, 76, 50, 0.1)])
def test_a_face_that_is_taken_up_again_is_still_a_filled_oval(predictor, video, mark):
    editor, id = Editor(predictor, video), int(PartId(HEAD, 7, 0))
    masks = [rle.encode(doll_masks(0)["hat"]), None, None, None]
    editor.add_stored([Answer("all faces", [ChosenObject(id, 0.9, "head", masks)])])
    editor.rename(id, "Ann")
    editor.include(mark)
    for frame, mask in list(enumerate(masks_of(editor, id)))[1:]:
        x, y = middle("hat", frame)
        assert mask[y, x - 18 : x + 20].all() and mask[y - 11 : y + 14, x].all()
        assert share(mask, "red", frame) < 0.25


def is_oval(mask, name, frame):
    """Whether it reaches past a part's own sides, and not far."""
    rows, columns = np.nonzero(doll_masks(frame)[name])
    x, y = int(columns.mean()), int(rows.mean())
    covers = mask[y, columns.min() - 2] and mask[rows.min() - 2, x]
    return covers and mask.sum() < 2 * len(rows)


@pytest.mark.parametrize("is_on_page", [True, False])
def test_a_missed_face_joins_the_faces_as_an_oval(predictor, video, tmp_path, is_on_page):
    editor, id = Editor(predictor, video), int(PartId(HEAD, 3, 0))
    masks = [rle.encode(doll_masks(0)["blue"])] * 4
    editor.add_stored([Answer("all faces", [ChosenObject(id, 0.9, "head", masks)], nouns=["face"])])
    if is_on_page:
        editor.include(on("hat", 1))
    else:
        apply_picks(editor, [Pick((on("hat", 1),), "all faces")], None, no_progress)
    assert list(editor.work.names().values()) == ["face"] * 2
    assert shares(masks_of(editor, id), "blue") == [1] * 4
    _, new = editor.work.objects
    assert all(is_oval(mask, "hat", frame) for frame, mask in enumerate(masks_of(editor, new)))

    folder = save_outputs(segmentation_of(editor, editor.work), tmp_path / "out")
    again = Editor(predictor, video)
    again.add_stored(read_masks(folder / "masks.json").sentences)
    assert again.work.objects[new].part is HEAD


@pytest.mark.parametrize(("noun", "expected"), [("face", True), ("clock face", False)])
def test_a_point_adds_an_oval_where_no_face_was_found(predictor, video, noun, expected):
    editor = Editor(predictor, video)
    editor.add_stored([Answer("all", [], nouns=[noun])])
    apply_picks(editor, [Pick((on("hat"),), "all")], None, no_progress)
    assert is_oval(masks_of(editor, editor.work.selected)[0], "hat", 0) == expected


def listed(editor, folder):
    """The frames of each item, which must be the same on the page and in the saved work."""
    while editor.unfinished():
        editor.follow()
    saved = save_outputs(segmentation_of(editor, editor.work), folder)
    items, (answer,) = editor.review(), read_masks(saved / "masks.json").sentences
    shown, stored = (
        [(round(10 * x.start), round(10 * x.end), x.why) for x in each]
        for each in (items, answer.review)
    )
    assert shown == stored
    return shown


def test_a_correction_settles_only_what_it_touches_in_a_stored_list(predictor, video, tmp_path):
    editor, gap = Editor(predictor, video), "has a gap in its masks"
    masks = [rle.encode(doll_masks(x)["red"]) if x in (0, 3) else None for x in FRAMES]
    spans = [(0, 0, "is odd"), (0, 0.3, "may be wrong"), (0.1, 0.2, gap), (0.3, 0.3, "is odd")]
    review = [ReviewItem(*each, 7) for each in spans]
    editor.add_stored([Answer("red", [ChosenObject(7, 0.9, "red", masks)], review=review)])
    editor.include(on("red", 1))
    assert listed(editor, tmp_path) == [(0, 0, "is odd"), (3, 3, "is odd")]


def test_a_corrected_object_is_still_compared_with_its_track(
    predictor, video, tmp_path, monkeypatch
):
    def late(self, clip, tracks, render=BoxRenderer.render):
        return (masks & (frame > 0) for frame, masks in enumerate(render(self, clip, tracks)))

    monkeypatch.setattr(BoxRenderer, "render", late)
    editor = Editor(predictor, video)
    editor.add_answers(predictor.segment(video, "red"))
    editor.correct(on("hat", 3))
    assert listed(editor, tmp_path) == [(0, 0, "has a gap in its masks")]


@pytest.mark.parametrize("is_candidate", [False, True])
def test_what_the_renderer_doubts_is_listed(predictor, video, tmp_path, monkeypatch, is_candidate):
    class Doubting(InViewRenderer):
        def draw(self, clip, tracks, scene, only=()):
            return (Drawn({0: doll_masks(x)["red"]}, [0] * (x in (1, 2))) for x in FRAMES)

    monkeypatch.setitem(predictor.model._modules, "renderer", Doubting())
    editor, found = Editor(predictor, video), predictor.segment(video, "red")
    if is_candidate:
        editor.choose(found.candidates[found.candidates.ids == 7])
    else:
        editor.add_answers(found)
    assert listed(editor, tmp_path) == [(1, 2, "has a mask that SAM 2 is unsure of")]
    assert is_candidate or list(found.answers[0].review) == editor.review()


def test_a_part_can_be_removed_and_added_again_in_one_frame(editor):
    masks_of(editor)
    for name, is_positive in [("hat", True), ("sleeve", False), ("hat", False), ("sleeve", True)]:
        before = masks_of(editor)[0]
        assert editor.correct(on(name, 0, is_positive))
        after = masks_of(editor)
        assert (after[0] >= before if is_positive else after[0] <= before).all()
        assert shares(after, name) == [is_positive] * 4


def test_a_mark_draws_only_its_frame_and_undo_draws_nothing(editor, predictor):
    before, blue = masks_of(editor), editor.work.objects[3]
    drawn = predictor.model.renderer.frames_drawn
    editor.correct(on("hat", 1))
    masks = editor.work.objects[7].masks
    assert share(decoded(masks.so_far(1), SIZE), "hat", 1) > 0.8 and not masks.is_drawn(2)
    while editor.unfinished():
        editor.follow()
    assert not masks.spans(PENDING) and editor.work.objects[3] is blue
    editor.history.undo()
    assert np.array_equal(masks_of(editor), before)
    assert predictor.model.renderer.frames_drawn == drawn


def test_adding_on_another_object_tells_it_apart_before_any_frame_is_drawn(predictor, video):
    editor = Editor(predictor, video)
    editor.add_answers(predictor.segment(video, "red"))
    editor.include(on("hat", 2))
    editor.include(on("blue", 2))
    assert editor.work.names() == {7: "red", 100_001: "object"}
    assert shares(masks_of(editor), "hat") == [0, 0, 1, 1]


def test_a_box_erases_or_adds_what_it_holds_wherever_that_is(editor):
    masks_of(editor)
    editor.include(Box(170, 60, 210, 130, 0.1))
    editor.correct(Box(0, 0, 120, 140, 0.2, is_positive=False))
    assert shares(masks_of(editor), "blue") == [0, 1, 1, 1]
    assert shares(masks_of(editor), "red") == [1, 1, 0, 0]


def test_a_window_that_cuts_the_object_off_does_not_cut_its_mask(predictor, video):
    editor = Editor(predictor, video)
    editor.create(on("blue"), (0.6, 0.2, 1, 0.6))
    editor.create(on("sleeve"), (0.2, 0.25, 0.4, 0.6))
    whole, small = (decoded(each.masks.so_far(0), SIZE) for each in editor.work.objects.values())
    assert share(whole, "blue") > 0.9 and (small ^ doll_masks(0)["sleeve"]).sum() < 100


def test_an_object_that_two_sentences_choose_is_there_once(editor, predictor, video):
    editor.rename(7, "Rex")
    editor.add_answers(predictor.segment(video, "the red one"))
    assert editor.work.names() == {7: "Rex", 3: "blue"}


def test_drawing_goes_on_after_an_error(editor, monkeypatch):
    def failing(self, clip, tracks, render=BoxRenderer.render):
        yield next(render(self, clip, tracks))
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(BoxRenderer, "render", failing)
        masks_of(editor)
    assert np.array_equal(masks_of(editor), [doll_masks(frame)["red"] for frame in FRAMES])


def test_saved_work_opens_again_and_its_names_are_the_classes(editor, predictor, video, tmp_path):
    editor.correct(on("hat", 3))
    editor.rename(7, "  red\x00  doll ")
    editor.hide(3, True)
    folder = save_outputs(segmentation_of(editor, editor.work), tmp_path / "out")
    for classes, expected in [((), ["red doll"]), (["red", "doll"], ["doll"])]:
        labels = json.loads(
            export(folder, "coco", tmp_path / "a.json", classes=classes).read_text()
        )
        names = {each["id"]: each["name"] for each in labels["categories"]}
        assert list({names[each["category_id"]] for each in labels["annotations"]}) == expected

    again = Editor(predictor, video)
    again.add_stored(read_masks(folder / "masks.json").sentences)
    red, blue = again.work.objects.values()
    assert (red.picks, red.name, blue.is_hidden) == ((on("hat", 3),), "red doll", True)
    assert all(np.array_equal(masks_of(again, id), masks_of(editor, id)) for id in (7, 3))
    again.correct(on("sleeve", 2, False))
    assert shares(masks_of(again), "sleeve") == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda editor: editor.rename(7, "Rex"), 'the name "Rex"'),
        (lambda editor: editor.hide(3, True), "object 3 was hidden"),
        (lambda editor: editor.delete(3), "object 3 was deleted"),
    ],
)
def test_a_rerun_does_not_drop_edits(editor, predictor, video, tmp_path, change, message):
    change(editor)
    save_outputs(segmentation_of(editor, editor.work), tmp_path / "out")
    with pytest.raises(InputError, match=message):
        save_outputs(predictor.segment(video, "red and blue"), tmp_path / "out")
