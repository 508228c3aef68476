import copy
import json
import random
import re
import runpy

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile
from tokenizers.processors import TemplateProcessing

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal import caption_dataset
from mevis_ext.data.multimodal.caption_dataset import CONVERSATION_DATA, CaptionDataset
from tests.support.multimodal import (
    GPT2,
    ROBERTA,
    SMOLLM,
    assert_matches_floats,
    golden_cases,
    gradient_image,
    save_truncated,
    shared_tokenizer,
)


def raw_pixels(image):
    return torch.from_numpy(np.array(image, np.float32)).permute(2, 0, 1)


class FakeProcessor:
    def __init__(self):
        self.crop_size = {"height": 8, "width": 6}
        self.image_mean = [0.48145466, 0.4578275, 0.40821073]
        self.options = None

    def preprocess(self, image, **options):
        self.options = options
        return {"pixel_values": raw_pixels(image)[None]}


def tokenizer_of(name, max_length=512, purpose="captions"):
    tokenizer = shared_tokenizer(name, purpose)
    tokenizer.add_tokens(["<imgpad>", "<img>", "</img>"], special_tokens=True)
    tokenizer.model_max_length = max_length
    return tokenizer


def turns(*values):
    return [{"from": ("human", "gpt")[i % 2], "value": value} for i, value in enumerate(values)]


def pictured(*values, image="pic.png"):
    return {"image": image, "conversations": turns(*values)}


@pytest.fixture
def register(tmp_path, monkeypatch):
    def register(name, records):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        gradient_image(4, len(name)).save(folder / "pic.png")
        (folder / "records.json").write_text(json.dumps(records))
        entry = {"images": str(folder), "annotations": str(folder / "records.json")}
        monkeypatch.setitem(CONVERSATION_DATA, name, entry)
        return folder

    return register


def load(names="set", tokenizer=None, random_state=None, **settings):
    defaults = {"image_token_len": 3, "use_im_start_end": True, "image_aspect_ratio": "square"}
    processors = {"image_processor": FakeProcessor(), "image_processor_high": raw_pixels}
    tokenizer = tokenizer or tokenizer_of(GPT2)
    return CaptionDataset(
        names, tokenizer, defaults | processors | settings, random_state=random_state
    )


def answer_of(dataset, index=0):
    labels = dataset[index]["labels"]
    return dataset.tokenizer.decode(labels[labels != -100])


@golden_cases("caption_dataset")
def test_matches_the_golden_case(register, inputs, expected):
    tokenizer = tokenizer_of(ROBERTA, inputs["model_max_length"], purpose="like OPT")
    tokenizer.bos_token = "</s>"
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="</s> $A", special_tokens=[("</s>", 2)]
    )
    folder = register("set", [inputs["record"]])
    if inputs["image"]:
        gradient_image(**inputs["image"]).save(folder / "pic.png")
    dataset = load("set", tokenizer, **inputs["multimodal_cfg"])
    item = dataset[0]
    for key in ("input_ids", "labels"):
        assert (item[key].tolist(), item[key].dtype) == (expected[key], torch.int64)
    for key in ("image", "image_high"):
        assert len(item[key]) == 1
        assert_matches_floats(item[key][0], expected[key][0])
    assert {key: getattr(dataset, key) for key in expected["special_ids"]} == expected[
        "special_ids"
    ]
    assert dataset.multimodal_cfg["image_processor"].options == expected.get("preprocess_kwargs")


def test_every_human_turn_is_masked(register):
    register("set", [pictured("", "A dog.", "What colour is it?", "Brown.")])
    assert answer_of(load()) == "A dog.\nBrown.\n<|endoftext|>"


@pytest.mark.parametrize("speaker", [" human ", "human.", "Human:", "\uff48uman\xa0"])
def test_a_loosely_typed_human_is_masked(register, speaker):
    register("set", [[{"from": speaker, "value": "Hi"}, {"from": "gpt", "value": "Hello"}]])
    assert answer_of(load()) == "Hello\n<|endoftext|>"


@pytest.mark.parametrize(("name", "opening"), [(ROBERTA, "<s>"), (GPT2, ""), (SMOLLM, "")])
def test_any_tokenizer_gets_one_eos_and_bos_only_if_it_adds_one(register, name, opening):
    register("set", [turns("Hi", "Hello")])
    dataset = load("set", tokenizer_of(name))
    eos = dataset.tokenizer.eos_token
    assert dataset.tokenizer.decode(dataset[0]["input_ids"]) == f"{opening}Hi\nHello\n{eos}"
    assert answer_of(dataset) == f"Hello\n{eos}"


@pytest.mark.parametrize("max_length", [512, 4])
def test_eos_is_the_tokenizers_own(register, max_length):
    register("set", [turns("Hi", "Hello to all of you")])
    item = load("set", tokenizer_of(GPT2, max_length))[0]
    assert item["input_ids"][-1] == item["labels"][-1] == 50256


@pytest.mark.parametrize("file", ["missing.png", "text.png", "cut.jpg"])
def test_unreadable_image_is_an_os_error_that_names_it(register, file):
    folder = register("set", [pictured("", "Fine."), pictured("", "Lost.", image=file)])
    (folder / "text.png").write_text("not an image")
    save_truncated(folder / "cut.jpg")
    with pytest.raises(OSError, match=re.escape(str(folder / file))):
        load()[1]


def test_each_record_is_joined_to_its_own_folder(register):
    for name in ("ab", "cdefg"):
        register(name, [pictured("", name)])
    assert [item["image"][0].shape[-1] for item in load("ab+cdefg")] == [2, 5]


def test_shuffle_uses_a_private_generator(register):
    register("set", [turns("n", str(number)) for number in range(10)])
    state = random.getstate()
    dataset = load(random_state=7)
    assert random.getstate() == state
    order = list(range(10))
    random.Random(7).shuffle(order)
    assert [int(answer_of(dataset, index)[0]) for index in range(10)] == order


def test_record_without_an_image_keeps_its_text(register):
    register("set", [{"conversations": turns("Is <image> a tag?", "Yes.")}])
    dataset = load()
    assert dataset.tokenizer.decode(dataset[0]["input_ids"]).startswith("Is <image> a tag?\n")


@pytest.mark.parametrize(("wrapped", "block"), [(True, 5), (False, 3)])
def test_cut_inside_an_image_block_is_refused(register, wrapped, block):
    register("set", [pictured("", "One", "<image>", "Two")])
    second = block + 3
    for max_length in range(1, second + block + 3):
        dataset = load("set", tokenizer_of(GPT2, max_length), use_im_start_end=wrapped)
        kept = max_length - 1
        if kept < block or second < kept < second + block:
            with pytest.raises(ValueError, match=r"record 0.*break an image"):
                dataset[0]
        else:
            assert len(dataset[0]["input_ids"]) == max_length


def test_no_records_is_length_zero(register):
    register("set", [])
    assert len(load(random_state=0)) == 0


def test_import_and_use_leave_global_state_alone(register):
    assert runpy.run_path(caption_dataset.__file__)["CONVERSATION_DATA"] == {}
    register("set", [pictured("", "A dog.")])
    tokenizer = tokenizer_of(SMOLLM)
    template = tokenizer.chat_template
    load("set", tokenizer)[0]
    assert not ImageFile.LOAD_TRUNCATED_IMAGES
    assert tokenizer.chat_template == template


def test_reading_never_alters_the_records(register):
    register("set", [pictured("Describe.", "A dog.", "And <image>?", "A cat.")])
    dataset = load()
    before = copy.deepcopy(dataset.records)
    assert dataset[0]["input_ids"].tolist().count(dataset.im_patch_token) == 6
    assert dataset.records == before


@pytest.mark.parametrize(
    "record",
    [
        7,
        [],
        {"image": "pic.png"},
        ["hi"],
        [{"from": "gpt"}],
        turns("\ud800"),
        pictured("", image=3),
    ],
)
def test_malformed_record_is_named(register, record):
    register("set", [turns("Hi", "Hello"), record])
    with pytest.raises(InputError, match=r"records\.json, record 1"):
        load()


@pytest.mark.parametrize("content", ["[{", "{}"])
def test_file_that_is_no_json_list_is_named(register, content):
    (register("set", []) / "records.json").write_text(content)
    with pytest.raises(InputError, match=r"records\.json .*JSON"):
        load()


def test_unknown_name_is_named(register):
    register("set", [])
    with pytest.raises(InputError, match=r"'typo'.*set"):
        load("set+typo")


@pytest.mark.parametrize("image", ["../set/pic.png", "/pic.png", "a/../../pic.png", "..\\pic.png"])
def test_image_cannot_lie_outside_its_folder(register, image):
    register("set", [pictured("", "Fine.", image="./pic.png"), pictured("", "No.", image=image)])
    with pytest.raises(InputError, match=r"record 1: .*outside the image folder"):
        load()


def test_sixteen_bit_picture_and_latin_1_text_are_read(register):
    folder = register("set", [])
    text = json.dumps([pictured("", "Café")], ensure_ascii=False)
    (folder / "records.json").write_text(text, "latin-1")
    Image.fromarray(np.full((4, 4), 100 << 8, np.uint16)).save(folder / "pic.png")
    assert load()[0]["image"][0].unique().tolist() == [100]
    assert answer_of(load()).startswith("Café")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_picture_comes_as_it_is_stored(register, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    gradient_image(4, 6).save(register("set", [pictured("", "A dog.")]) / "pic.png", exif=exif)
    assert torch.equal(load()[0]["image"][0], raw_pixels(gradient_image(4, 6)))
