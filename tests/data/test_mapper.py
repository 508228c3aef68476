import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from detectron2.config import get_cfg
from detectron2.data import MetadataCatalog
from detectron2.data import transforms as T
from detectron2.structures import BitMasks, Boxes, Instances
from detectron2.utils.env import seed_all_rng
from PIL import Image

from mevis_ext import add_mevis_config
from mevis_ext.common.errors import FrameError
from mevis_ext.data import (
    DATASET_MAPPER_REGISTRY,
    MeViSDatasetMapper,
    filter_empty_instances,
)
from mevis_ext.data.datasets.video import Sentence, to_records, video_of
from mevis_ext.data.frames import clip_of, read_frame
from mevis_ext.data.sampling import sample_frames
from mevis_ext.data.transforms import clip_reader
from mevis_ext.language.tokens import load_tokenizer
from tests.support.records import box_mask, make_mapper, make_record

BOX, OTHER = (10, 20, 30, 40), (50, 5, 70, 15)
FLIP = T.RandomFlip(prob=1.0)


@pytest.fixture
def record(tmp_path):
    return make_record(tmp_path, [{7: BOX, 2: OTHER}, {7: BOX}, {7: BOX, 2: OTHER}])


def test_a_training_clip_has_the_published_keys(record):
    before = copy.deepcopy(record)
    clip = make_mapper(sampling_frame_num=3)({**record, "refer_id": 5})
    assert record == before
    assert "annotations" not in clip
    expected = {"exp_id": "3", "refer_id": 5, "video_len": 3, "height": 60, "width": 80}
    assert expected.items() <= clip.items()
    assert (clip["frame_idx"], clip["dataset_name"]) == ([0, 1, 2], "mevis")
    assert clip["file_names"] == record["file_names"]
    assert {(image.shape, image.dtype) for image in clip["image"]} == {((3, 60, 80), torch.uint8)}
    assert [each.gt_ids.tolist() for each in clip["instances"]] == [[2, 7], [-1, 7], [2, 7]]
    assert clip["instances"][1].gt_classes.tolist() == [-1, 0]
    assert clip["instances"][0].gt_boxes.tensor.tolist() == [list(OTHER), list(BOX)]
    union = box_mask((60, 80), BOX) | box_mask((60, 80), OTHER)
    assert clip["gt_masks_merge"][0].dtype == torch.int64
    assert np.array_equal(clip["gt_masks_merge"][0], union[None])
    assert clip["scene"].targets.tolist() == [[True, True]]
    assert clip["scene"].masks.shape == (2, 3, 60, 80)


def test_the_default_config_builds_a_registered_mapper(record):
    cfg = get_cfg()
    add_mevis_config(cfg)
    mapper = DATASET_MAPPER_REGISTRY.get(cfg.INPUT.DATASET_MAPPER_NAME)(cfg)
    assert isinstance(pickle.loads(pickle.dumps(mapper)), MeViSDatasetMapper)
    image, masks = (mapper(record)[key][0] for key in ("image", "gt_masks_merge"))
    assert image.shape == (3, 800, 1067)
    assert image[2].max() == 255 and image[0].max() < 255 and masks.any()  # BGR.


@pytest.mark.parametrize("lazy", [False, True])
def test_testing_gives_every_frame_and_the_length(record, lazy):
    clip = make_mapper([T.ResizeShortestEdge(30)], is_train=False, lazy_images=lazy)(record)
    assert (clip["frame_idx"], clip["video_len"]) == ([0, 1, 2], 3)
    assert [image.shape for image in clip["image"]] == [(3, 30, 40)] * 3
    assert clip["instances"] == clip["gt_masks_merge"] == []
    assert isinstance(clip["image"], list) != lazy


@pytest.mark.parametrize("lazy", [False, True])
def test_a_clips_original_frame_has_the_full_size_unless_it_would_not_match(record, lazy):
    resized, flipped = (
        clip_of(make_mapper(steps, is_train=False, lazy_images=lazy)(record))
        for steps in ([T.ResizeShortestEdge(30)], [T.ResizeShortestEdge(30), FLIP])
    )
    resized = pickle.loads(pickle.dumps(resized))
    assert np.array_equal(resized.original(1), read_frame(record["file_names"][1]))
    assert np.array_equal(flipped.original(1), flipped.pixels(1))
    replaced = replace(resized, images=list(flipped.images))
    assert np.array_equal(replaced.original(1), flipped.pixels(1))


def test_a_frame_and_its_original_are_decoded_once(record, monkeypatch):
    clip = clip_of(make_mapper([T.ResizeShortestEdge(50)], False, lazy_images=True)(record))
    reads = []
    monkeypatch.setattr(clip_reader, "read_frame", lambda *x: reads.append(x) or read_frame(*x))
    assert (clip.images[1].shape, clip.original(1).shape) == ((3, 50, 67), (60, 80, 3))
    assert len(reads) == 1


def test_polygons_and_plain_counts_are_masks_and_crowds_are_skipped(record):
    first, second = record["annotations"][0]
    first["segmentation"] = [[10, 20, 30, 20, 30, 40, 10, 40]]
    second["segmentation"] = {"size": [60, 80], "counts": [60, 120, 4620]}
    record["annotations"][0].append({**first, "id": 9, "iscrowd": 1})
    instances = make_mapper(sampling_frame_num=3)(record)["instances"][0]
    assert instances.gt_boxes.tensor.tolist() == [[1, 0, 3, 60], list(BOX)]


def test_an_object_that_is_cropped_away_keeps_its_row_and_class(record):
    instances = make_mapper([T.CropTransform(0, 0, 40, 60)], sampling_frame_num=3)(record)
    first = instances["instances"][0]
    assert (first.gt_ids.tolist(), first.gt_classes.tolist()) == ([-1, 7], [0, 0])


def test_a_flip_mirrors_the_sentence_and_its_tokens(record):
    clip = make_mapper([FLIP])({**record, "sentence": "the box moving left"})
    assert clip["sentence"] == "the box moving right"
    ids = clip["lang_tokens"][clip["lang_mask"] == 1].tolist()
    assert load_tokenizer().decode(ids) == "the box moving right"
    assert clip["instances"][0].gt_boxes.tensor[-1].tolist() == [50, 20, 70, 40]


def test_a_sentence_that_cannot_be_mirrored_is_not_flipped(record):
    clip = make_mapper([FLIP])({**record, "sentence": "the box that left"})
    assert clip["sentence"] == "the box that left"
    assert clip["instances"][0].gt_boxes.tensor[-1].tolist() == list(BOX)


def test_two_flips_leave_the_sentence_alone(record):
    clip = make_mapper([FLIP, T.HFlipTransform(80)])({**record, "sentence": "box on the left"})
    assert clip["sentence"] == "box on the left"


@pytest.mark.parametrize("annotations", [[[], [], []], [], None])
def test_a_sentence_without_a_target_gives_no_rows(record, annotations):
    clip = make_mapper()({**record, "annotations": annotations})
    assert [len(each) for each in clip["instances"]] == [0, 0]
    assert not any(union.any() for union in clip["gt_masks_merge"])
    assert clip["scene"].targets.shape == (1, 0)


def test_a_rare_target_is_always_shown_and_only_its_clip_is_decoded(tmp_path, monkeypatch):
    record = make_record(tmp_path, [{}] * 11 + [{1: (2, 2, 6, 6)}])
    decoded, read_frame = [], clip_reader.read_frame
    monkeypatch.setattr(clip_reader, "read_frame", lambda *a: decoded.append(a) or read_frame(*a))
    mapper = make_mapper([T.RandomCrop("absolute", (40, 50))], sampling_frame_range=1)
    for _ in range(10):
        assert any(union.any() for union in mapper(record)["gt_masks_merge"])
    assert len(decoded) == 20


def test_a_target_that_no_crop_shows_gets_the_whole_frame(record):
    clip = make_mapper([T.CropTransform(0, 50, 5, 5)])(record)
    assert clip["image"][0].shape == (3, 60, 80) and clip["gt_masks_merge"][0].any()


def test_frames_repeat_only_when_there_are_too_few():
    assert sample_frames(1, 0, 3, 5) == [0, 0, 0]
    assert set(sample_frames(2, 1, 3, None)) == {0, 1}
    for reference in range(6):
        assert sample_frames(6, reference, 6, 8) == list(range(6))
        near = sample_frames(99, reference, 3, 2)
        assert len(set(near)) == 3 and reference in near and near == sorted(near)
        assert max(abs(frame - reference) for frame in near) <= 2


def test_spread_frames_cover_the_video_and_shuffled_ones_leave_their_order():
    spread = sample_frames(100, 30, 4, None)
    assert [frame // 25 for frame in spread] == [0, 1, 2, 3] and spread[1] == 30
    assert sample_frames(50, 0, 50, 50, shuffle=True) != list(range(50))


def test_a_seed_gives_the_same_clip_even_after_a_failed_read(record):
    mapper = make_mapper([T.RandomCrop("relative", (0.7, 0.7)), T.RandomFlip()])
    clips = []
    for _ in range(2):
        seed_all_rng(3)
        clips.append(torch.stack(mapper(record)["image"]))
        with pytest.raises(FrameError, match=r"absent\.png"):
            mapper({**record, "file_names": [record["file_names"][0], *["absent.png"] * 2]})
    assert torch.equal(*clips)


def test_tokens_keep_the_end_mark_and_pad_with_the_pad_id(record):
    long, short = (make_mapper()({**record, "sentence": s}) for s in ("a cat " * 40, "a </s>"))
    assert long["lang_tokens"].shape == (1, 40) and long["lang_mask"].all()
    assert long["lang_tokens"][0, [0, -1]].tolist() == [0, 2]
    assert set(short["lang_tokens"][short["lang_mask"] == 0].tolist()) == {1}
    assert (short["lang_tokens"] == 2).sum() == 1


def test_another_data_sets_classes_map_by_name(record):
    MetadataCatalog.get("test_source").thing_classes = ["Dog", "Yak"]
    MetadataCatalog.get("test_target").thing_classes = ["cat", "dog"]
    for frame in record["annotations"]:
        for annotation in frame:
            annotation["category_id"] = int(annotation["id"] == 2)
    names = {"src_dataset_name": "test_source", "tgt_dataset_name": "test_target"}
    first = make_mapper(is_tgt=False, sampling_frame_num=3, **names)(record)["instances"][0]
    assert (first.gt_classes.tolist(), first.gt_ids.tolist()) == ([-1, 1], [-1, 7])


def test_the_record_is_not_copied(record):
    class Uncopyable:
        def __deepcopy__(self, memo):
            raise AssertionError("copied")

    extra = Uncopyable()
    assert make_mapper()({**record, "extra": extra})["extra"] is extra


def test_the_mapper_never_loads_spacy(record, tmp_path):
    (tmp_path / "record").write_bytes(pickle.dumps(record))
    code = (
        "import pickle, sys; from tests.support.records import make_mapper;"
        "make_mapper()(pickle.load(open(sys.argv[1], 'rb'))); sys.exit('spacy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "record"]).returncode == 0


def test_a_scene_holds_the_companions_that_fit_the_clip(tmp_path):
    plain = make_record(tmp_path, [{1: BOX, 2: OTHER, 3: (0, 55, 5, 60)}] * 2)
    sentences = {"box going left": (1,), "the other": (2,), "it left": (2,), "gone": (3,), "no": ()}
    video = replace(
        video_of(plain),
        sentences=tuple(Sentence(str(i), *pair) for i, pair in enumerate(sentences.items())),
    )
    mapper = make_mapper([T.CropTransform(0, 0, 80, 50), FLIP])
    clip = mapper(to_records([video])[0])
    scene = clip["scene"]
    assert scene.sentences[0] == "box going right" and len(clip["instances"][0]) == 1
    assert dict(zip(scene.sentences, scene.targets.int().tolist(), strict=True)) == {
        "box going right": [1, 0, 0],
        "the other": [0, 1, 0],
        "no": [0, 0, 0],
    }
    assert torch.equal(scene.tokens[:1], clip["lang_tokens"])
    mapper.sentences_per_clip = 2
    assert len(mapper(to_records([video])[0])["scene"].sentences) == 2


@pytest.mark.parametrize("is_still", [False, True])
def test_only_a_still_moves_its_view(tmp_path, is_still):
    video = replace(video_of(make_record(tmp_path, [{1: BOX}])), is_still=is_still)
    clip = make_mapper(sampling_frame_num=3)(to_records([video])[0])
    assert torch.equal(clip["image"][1], clip["image"][2]) != is_still
    for image, union in zip(clip["image"], clip["gt_masks_merge"], strict=True):
        assert ((image[0] > 127) != union[0].bool()).sum() <= 8


@pytest.mark.parametrize("fault", ["cut", "text", "size", "mask", "runs"])
def test_a_bad_frame_or_mask_names_the_file(tmp_path, fault):
    record = make_record(tmp_path, [{1: BOX}] * 2, size=(120, 160), extension="jpg")
    path, annotation = tmp_path / "00001.jpg", record["annotations"][1][0]
    if fault in ("cut", "text"):
        path.write_bytes(path.read_bytes()[:-400] if fault == "cut" else b"not a picture")
    elif fault == "size":
        Image.new("RGB", (50, 50)).save(path)
    else:
        counts = [0, 100] if fault == "mask" else "0PP"
        annotation["segmentation"] = {"size": [10, 10], "counts": counts}
    for _ in range(6):  # Whichever frame is the reference.
        with pytest.raises(FrameError, match=r"00001\.jpg"):
            make_mapper()(record)


def test_filtering_marks_rows_and_removes_none():
    def instances():
        return Instances(
            (2, 2),
            gt_boxes=Boxes(torch.tensor([[0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]])),
            gt_masks=BitMasks(torch.tensor([1, 1, 0, 1]).view(4, 1, 1).expand(4, 2, 2)),
            gt_classes=torch.tensor([0, 0, 0, -1]),
            gt_ids=torch.arange(4),
        )

    given = instances()
    assert filter_empty_instances(given) is given and given.gt_ids.tolist() == [0, -1, -1, -1]
    assert filter_empty_instances(instances(), by_box=False).gt_ids.tolist() == [0, 1, -1, -1]
    assert filter_empty_instances(instances(), by_mask=False).gt_ids.tolist() == [0, -1, 2, -1]
    with pytest.raises(ValueError, match="by_box or by_mask"):
        filter_empty_instances(given, by_box=False, by_mask=False)
