import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.video import Sentence, VideoObject
from mevis_ext.data.multimodal.caption_dataset import CONVERSATION_DATA
from mevis_ext.describer.data.batch import Batch
from mevis_ext.describer.data.object_source import ObjectSource
from mevis_ext.describer.data.region_source import RegionPrompter
from mevis_ext.describer.data.sources import load_source
from mevis_ext.describer.data.track_prompt import TrackExcerpt, TrackPrompter
from mevis_ext.describer.data.vocabulary import build_tokenizer
from tests.support.describer import SETS, shared_workbench
from tests.support.multimodal import gradient_image


@pytest.fixture
def bench(tmp_path_factory):
    return shared_workbench(tmp_path_factory.getbasetemp())


@pytest.fixture
def tokenizer():
    return build_tokenizer("")


def answer_of(sample, tokenizer):
    return tokenizer.decode(sample.labels[sample.labels != -100])


def captions(bench, folder, tokenizer, *conversations, image="a.png"):
    (folder / "images").mkdir()
    gradient_image(9, 14).save(folder / "images" / "a.png")
    records = [
        {"image": image, "conversations": [{"from": who, "value": text} for who, text in turns]}
        for turns in conversations
    ]
    (folder / "own.json").write_text(json.dumps(records))
    return load_source(
        bench.config("captions", "DATASETS.CAPTIONS_DIR", folder), "captions_own", tokenizer
    )


def test_all_formats_share_one_batch(bench, tokenizer):
    cfg = bench.config("objects", "MODEL.DESCRIBER.CROP_CELLS", 2)
    samples = [load_source(cfg, val, tokenizer)[0] for _, val in SETS.values()]
    for sample in samples:
        assert (
            answer_of(sample, tokenizer).replace("\n", "").strip() == f"{sample.references[0]}</s>"
        )
        assert sample.positions.max() < sample.prompt_length
        assert sample.crops.max() > 100
    batch = Batch.of(samples)
    assert (batch.crops.shape, batch.crops.dtype) == ((1 + 2 + 2, 3, 28, 28), torch.uint8)
    filled = tokenizer.convert_ids_to_tokens(
        batch.input_ids.flatten()[batch.positions[:3].flatten()]
    )
    assert filled == ["<imgpad>"] * 4 + ["<im_patch>"] * 8
    assert (batch.positions[3:] // batch.input_ids.shape[1] == 2).all()


def test_overlapping_tiles_fill_each_patch_token_once(bench, tokenizer):
    changes = ["MODEL.DESCRIBER.CROP_CELLS", 7, "INPUT.MAX_TILES", 4, "INPUT.TILE_MARGIN", 1]
    prompter = RegionPrompter(bench.config("sbu", *changes), tokenizer)
    sample = prompter.sample("wide", gradient_image(28, 68), "a </s> <im_patch>")
    assert len(sample.crops) == 1 + 3
    patches = (sample.input_ids == tokenizer.convert_tokens_to_ids("<im_patch>")).nonzero()
    assert sorted(sample.positions[sample.positions >= 0].tolist()) == patches[:, 0].tolist()
    assert sample.labels.tolist().count(tokenizer.eos_token_id) == 1


def test_sbu_is_split_without_overlap(bench, tokenizer):
    train, val = (load_source(bench.config("sbu"), name, tokenizer) for name in SETS["sbu"])
    total = len(json.loads((bench.pictures / "sbu.json").read_text()))
    assert list(val.rows["image_id"]) == list(range(0, total, 4))
    assert sorted([*train.rows["image_id"], *val.rows["image_id"]]) == list(range(total))


def test_image_that_comes_again_is_shown_again(bench, tmp_path, tokenizer):
    turns = [("human", ""), ("gpt", "A dog."), ("human", "<image> Sure?"), ("gpt", "Yes.")]
    sample = captions(bench, tmp_path, tokenizer, turns)[0]
    assert len(sample.crops) == len(sample.positions) == 2
    assert sample.references == ("A dog.",)
    assert "captions_own" not in CONVERSATION_DATA


def test_registered_conversations_are_a_data_set(bench, tokenizer, monkeypatch):
    files = {"images": bench.pictures / "images", "annotations": bench.pictures / "val.json"}
    monkeypatch.setitem(CONVERSATION_DATA, "mine", files)
    assert load_source(bench.config("captions"), "mine", tokenizer)[0].references


@pytest.mark.parametrize(
    ("turns", "image", "message"),
    [
        ([("human", ""), ("gpt", "A dog.")], "gone.png", "gone.png does not exist"),
        ([("gpt", "A dog.")], "a.png", "must be 'human'"),
        ([("human", "Describe.")], "a.png", "no answer"),
        ([("human", ""), ("gpt", "<imgpad>")], "a.png", "holds <imgpad>"),
    ],
)
def test_unusable_record_is_named_before_training(
    bench, tmp_path, tokenizer, turns, image, message
):
    with pytest.raises(InputError, match=rf"own\.json, record 0.*{message}"):
        captions(bench, tmp_path, tokenizer, turns, image=image)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("typo", "'typo'.*sbu_train"),
        ("captions_typo", r"captions_typo: .*captions/typo\.json does not exist"),
        ("sbu_train", r"(?s)sbu_train: .*sbu/sbu\.json"),
    ],
)
def test_missing_data_set_is_named(bench, tmp_path, tokenizer, monkeypatch, name, message):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    cfg = bench.config("sbu", "DATASETS.CAPTIONS_DIR", "", "DATASETS.SBU.BASE_DIR", "")
    with pytest.raises(InputError, match=message):
        load_source(cfg, name, tokenizer)


def test_sbu_without_a_readable_image_says_so(bench, tmp_path, tokenizer):
    shutil.copy(bench.pictures / "sbu.json", tmp_path)
    (tmp_path / "images").mkdir()
    cfg = bench.config("sbu", "DATASETS.SBU.BASE_DIR", tmp_path)
    with pytest.raises(InputError, match="sbu_train: none of the images"):
        load_source(cfg, "sbu_train", tokenizer)
    shutil.copytree(bench.pictures / "images", tmp_path / "images", dirs_exist_ok=True)
    assert len(load_source(cfg, "sbu_train", tokenizer)) > 0


def test_missing_extra_says_how_to_get_it(bench, tokenizer, monkeypatch):
    monkeypatch.delitem(sys.modules, "mevis_ext.data.multimodal.sbu_regions", raising=False)
    monkeypatch.setitem(sys.modules, "datasets.config", None)
    with pytest.raises(InputError, match=r'^datasets .*pip install "\.\[multimodal\]"'):
        load_source(bench.config("sbu"), "sbu_train", tokenizer)


@pytest.mark.parametrize("source", SETS)
def test_answer_is_cut_to_the_limit_but_a_prompt_never_is(bench, tokenizer, source):
    def first(limit):
        cfg = bench.config(source, "MODEL.DESCRIBER.MAX_LENGTH", limit)
        return load_source(cfg, SETS[source][1], tokenizer)[0]

    prompt = first(500).prompt_length
    assert len(first(prompt + 2).input_ids) == prompt + 2
    with pytest.raises(InputError, match="MAX_LENGTH"):
        first(prompt)


def test_only_sentences_about_one_visible_object_are_samples(bench, tokenizer):
    video = load_mevis(bench.folder / "val")[0]
    polygon = VideoObject(1, [None] * 9 + [[[24, 24, 72, 24, 72, 48, 24, 48]]])
    hidden = VideoObject(2, [None] * 9 + [{"size": [96, 96], "counts": [96 * 96]}])
    said = {"one": (1,), "two": (1,), "both": (1, 2), "none": (), "hidden": (2,), "secret": None}
    sentences = tuple(Sentence(text, text, ids) for text, ids in said.items())
    video = replace(video, objects=(polygon, hidden), sentences=sentences)
    prompter = TrackPrompter(bench.config("objects"), tokenizer)
    first, second = ObjectSource([video], prompter)
    assert (first.references, second.references) == (("one", "two"), ())
    assert answer_of(second, tokenizer) == "two</s>"
    assert "0.0s at 50 38 size 35 moves +00 +00" in tokenizer.decode(first.input_ids.clamp(min=0))

    with pytest.raises(InputError, match="sentence 7 holds <image>"):
        ObjectSource([replace(video, sentences=(Sentence("7", "an <image>", (1,)),))], prompter)


def test_trajectory_is_measured_in_time_not_in_detections():
    boxes = np.array([[x, 0.4, x + 0.2, 0.6] for x in (0.6, 0.5, 0.2)])
    tracklet = TrackExcerpt(np.array([0, 1, 4]), np.array([0.0, 0.5, 2.0]), boxes)
    assert tracklet.as_text(3) == "2.0s at 70 50 size 20 moves -20 +00 -40 +00"


def test_crops_come_from_where_the_box_is_neither_shrunk_nor_swollen():
    boxes = np.array([[0, 0, side, side] for side in (0.1, 0.9, 0.4, 0.5, 0.1, 0.9)])
    tracklet = TrackExcerpt(np.arange(10, 16), np.arange(6.0), boxes)
    cut_outs = tracklet.cut_outs(lambda frame: np.full((20, 20, 3), frame, np.uint8), 2)
    assert [image.getpixel((0, 0))[0] for image in cut_outs] == [12, 13]


@pytest.mark.parametrize("box", [(1, 1, 1, 1), (0, 0.5, 1, 0.5), (0.6, 0.6, 0.4, 0.4)])
def test_box_without_area_still_gives_a_crop(bench, tokenizer, box):
    tracklet = TrackExcerpt(np.array([0]), np.array([0.0]), np.array([box], float))
    prompter = TrackPrompter(bench.config("objects"), tokenizer)
    sample = prompter.sample("thin", tracklet, lambda _: np.full((90, 400, 3), 200, np.uint8))
    assert (sample.crops.shape, sample.crops.max()) == ((2, 3, 28, 28), 200)


def test_malformed_mask_is_named(bench, tokenizer):
    video = load_mevis(bench.folder / "val")[0]
    broken = VideoObject(4, [{"size": [96, 96], "counts": [5]}] * 10)
    video = replace(video, objects=(broken,), sentences=(Sentence("0", "it", (4,)),))
    with pytest.raises(InputError, match=rf"00000\.jpg \(video '{video.name}', object 4\)"):
        ObjectSource([video], TrackPrompter(bench.config("objects"), tokenizer))
