"""Each benchmark's reader: on clean files, on files as people have them, and on broken ones."""

import codecs
import json
import os
import pickle
import random
import shutil
import unicodedata
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data.datasets import catalog, register_mevis_folder
from mevis_ext.data.datasets.catalog import always_has_target, load_records, load_videos
from mevis_ext.evaluation.protocols.truth import Truth
from mevis_ext.structures import rle
from tests.support.benchmarks import trees
from tests.support.benchmarks.trees import edit_json

# For each reader, a set and its annotation files.
FILES = {
    "mevis_val": "mevis/valid_u/*.json",
    "mevis_v2_train": "mevis_v2/train/*.json",
    "revos_val": "ReVOS/m*[t_].json",
    "ref_ytvos_train": "ref-youtube-vos/meta_expressions/train/*.json",
    "ref_davis_val": "ref-davis/**/*.txt",
    "refcoco_train": "coco/refcoco/*",
}
META = "mevis/valid_u/meta_expressions.json"


@pytest.mark.parametrize("name", FILES)
def test_every_reader_gives_the_mapper_the_same_records(root, name):
    records = load_records(name)
    assert [record["refer_id"] for record in records] == list(range(len(records)))
    assert pickle.loads(pickle.dumps(records)) == records
    first = records[0]
    assert first["sentence"].startswith("the red box moving right")
    assert any("by the caf\xe9" in record["sentence"] for record in records)
    assert all(map(os.path.isfile, first["file_names"]))
    frames = [1] if first["video"].is_still else range(3)
    for frame, (annotation,) in zip(frames, first["annotations"], strict=True):
        assert annotation["id"] == 1
        assert np.array_equal(
            rle.decode(annotation["segmentation"]), trees.labels("cat", frame) == 1
        )


def test_a_videos_sentences_share_its_masks(root):
    one, _, both, *_ = load_records("mevis_val")
    assert one["annotations"].targets[0].masks is both["annotations"].targets[0].masks


def resave(path, form):
    content = path.read_bytes()
    if path.suffix == ".p":
        path.write_bytes(content.replace(b"\n", b"\r\n") if form == "CRLF" else content)
        return
    text = content.decode("latin-1" if "annot2" in path.name else "utf-8")
    forms = {
        "byte-order mark": codecs.BOM_UTF8 + text.encode(),
        "UTF-16": text.encode("utf-16"),
        "Latin-1": text.encode("latin-1"),
        "split accents": unicodedata.normalize("NFD", text).encode(),
        "CRLF": text.replace("\n", "\r\n").encode(),
        "blank lines": ("\n" + text.replace("\n", "  \n\n") + "\n\n").encode(),
    }
    path.write_bytes(forms[form])


@pytest.mark.parametrize(
    "form", ["byte-order mark", "UTF-16", "Latin-1", "split accents", "CRLF", "blank lines"]
)
def test_how_a_text_file_was_saved_changes_nothing(root, form):
    for name, pattern in FILES.items():
        expected = load_videos(name)
        for path in root.glob(pattern):
            resave(path, form)
        assert load_videos(name) == expected, name


def respelled(value, key=""):
    """Ids that were numbers become strings, and the reverse."""
    if isinstance(value, dict):
        return {name: respelled(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [respelled(each, key) for each in value]
    if key.endswith("id") or key in ("frames", "size"):
        return int(value) if isinstance(value, str) else str(value)
    return value


def test_ids_may_be_numbers_or_strings(root):
    for name, pattern in FILES.items():
        expected = load_videos(name)
        for path in (path for path in root.glob(pattern) if path.suffix == ".json"):
            trees.save_json(path, respelled(json.loads(path.read_bytes())))
        assert load_videos(name) == expected, name


@pytest.mark.parametrize("suffix", [".JPG", ".jpeg", ".png"])
def test_frames_are_found_under_any_extension_among_litter(root, suffix):
    expected = {name: load_videos(name)[0].frame_names for name in FILES}
    for path in list(root.rglob("*.jpg")):
        Image.open(path).save(path.with_suffix(suffix))
        path.unlink()
        for litter in (".DS_Store", f"._{path.name}", "Thumbs.db"):
            path.with_name(litter).write_bytes(b"litter")
    for name, frames in expected.items():
        video = load_videos(name)[0]
        assert video.frame_names == frames
        assert all(path.endswith(suffix) and os.path.isfile(path) for path in video.file_names)


def test_frames_may_be_behind_a_link(root, tmp_path):
    expected, frames = load_videos("ref_davis_val"), root / "ref-davis/DAVIS/JPEGImages/480p/cat"
    frames.symlink_to(shutil.move(frames, tmp_path / "other disk"))
    assert load_videos("ref_davis_val") == expected


def test_uncompressed_run_lengths_give_the_same_masks(root):
    def expand(masks):
        for mask in (mask for series in masks.values() for mask in series if mask):
            mask["counts"] = rle.run_lengths(mask).tolist()

    expected = load_videos("mevis_val")
    edit_json(root / "mevis/valid_u/mask_dict.json", expand)
    assert load_videos("mevis_val") == expected


def test_object_ids_that_do_not_pair_off_leave_the_masks_right(root):
    edit_json(
        root / META, lambda meta: meta["videos"]["cat"]["expressions"]["1"].update(obj_id=[1])
    )
    video = load_videos("mevis_val")[0]
    assert np.array_equal(
        Truth(video).mask(video.sentences[1].object_ids, 1), trees.labels("cat", 1) == 2
    )


@pytest.mark.parametrize("file", ["v2", "v2_release", "text_release"])
def test_v2_is_found_under_each_of_its_names(root, file):
    (root / META).rename(root / f"mevis/valid_u/meta_expressions_{file}.json")
    assert len(load_records("mevis_v2_val")) == 8
    with pytest.raises(InputError, match="does not exist"):
        load_records("mevis_val")


def test_whether_sentences_always_have_a_target_is_read_from_the_annotations_first(root):
    trees.write_mevis_split(root / "mevis_v2/valid", "meta_expressions_v2.json", with_truth=False)
    expected = {"mevis_val": False, "mevis_test": True, "mevis_v2_test": False, "refcoco_val": True}
    assert {name: always_has_target(name, load_videos(name)) for name in expected} == expected


def test_the_test_videos_are_taken_out_of_youtube_vos_validation(root):
    file = root / "ref-youtube-vos/meta_expressions/test/meta_expressions.json"
    trees.save_json(file, {"videos": {"cat": {}}})
    assert [video.name for video in load_videos("ref_ytvos_val")] == ["classic-car"]


def test_davis_sentences_are_numbered_by_object_then_file(root):
    video = load_videos("ref_davis_val")[1]
    found = [(each.id, each.object_ids, each.text[-1]) for each in video.sentences]
    assert found == [(str(i), (1 + i // 4,), str(i % 4)) for i in range(8)]
    assert video.name == "classic-car"  # The text files misspell it, as the real ones do.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [*lines, "cat one"], r"annot1.txt, line 5: it must be"),
        (lambda lines: [*lines, lines[0]], r"annot1.txt, line 5: object 2 of 'cat' has a sentence"),
        (lambda lines: lines[1:], r"'cat': \S+annot1.txt has no sentence for its object 2"),
    ],
)
def test_a_bad_davis_line_is_named(root, change, message):
    path = root / "ref-davis/davis_text_annotations/Davis17_annot1.txt"
    path.write_text("\n".join(change(path.read_text("utf-8").splitlines())), "utf-8")
    with pytest.raises(InputError, match=message):
        load_videos("ref_davis_val")


def test_refcoco_keeps_the_objects_that_no_sentence_names(root):
    video = load_videos("refcoco+_val")[0]
    assert (len(video.sentences), len(video.objects), video.is_still) == (1, 2, True)


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("made by the pickle",)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_can_run_no_code(root, protocol):
    (root / "coco/refcoco/refs(unc).p").write_bytes(pickle.dumps([MakesFolder()], protocol))
    with pytest.raises(InputError, match=r"refs\(unc\).p is not a pickle of plain data"):
        load_videos("refcoco_train")
    assert not Path("made by the pickle").exists()


@pytest.mark.parametrize("name", ["..", "../other", "/etc", "a/../../b", "..\\b", "C:b", "a\0", ""])
def test_no_name_can_lead_outside_its_folder(root, name):
    entry = {"exp": "words", "anno_id": []}
    for video, frame, sentence in ((name, "0", "0"), ("v", name, "0"), ("v", "0", name)):
        content = {video: {"frames": [frame], "expressions": {sentence: entry}}}
        trees.save_json(root / META, {"videos": content})
        with pytest.raises(InputError, match=r"meta_expressions\.json: video"):
            load_videos("mevis_val")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1": {', '"0": {', "the key '0' comes twice"),
        ('"anno_id": []', '"other": []', "video 'cat', sentence 3: it has no \"anno_id\""),
        ('"a bird"', '" "', "video 'cat', sentence 3: the sentence is empty"),
        ('"00010"', '"00005"', "video 'cat': it lists frame '00005' twice"),
        ('"frames": [', '"frames": ', "is not valid JSON.*line 6"),
    ],
)
def test_a_bad_entry_is_named_with_its_file(root, old, new, message):
    (root / META).write_text((root / META).read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(InputError, match=f"^mevis_val: .*meta_expressions.json.*{message}"):
        load_videos("mevis_val")


def with_one_value_replaced(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_one_value_replaced(value[key], rng)
        return value
    return rng.choice(
        [None, True, -1, 1.5, 10**30, "", "x", "\ud800", [], [[]], [None], {}, {"a": 1}]
    )


def damaged(path, rng):
    content = path.read_bytes()
    if path.suffix == ".json" and rng.random() < 0.8:
        return json.dumps(with_one_value_replaced(json.loads(content), rng)).encode()
    if path.suffix == ".p" and rng.random() < 0.5:
        return pickle.dumps(with_one_value_replaced(pickle.loads(content), rng))
    at = rng.randrange(len(content))
    return content[:at] + rng.randbytes(rng.randrange(3)) + content[at + rng.randrange(9) :]


@pytest.mark.parametrize("name", FILES)
def test_damaged_annotations_never_give_a_traceback(root, name):
    rng, refusals = random.Random(0), 0
    for path in rng.choices(sorted(root.glob(FILES[name])), k=100):
        whole = path.read_bytes()
        path.write_bytes(damaged(path, rng))
        refusals += 1
        with suppress(InputError):
            for video in load_videos(name):
                for frame in range(len(video.frame_names)):
                    Truth(video).mask([each.id for each in video.objects], frame)
            refusals -= 1
        path.write_bytes(whole)
    assert refusals > 20


@pytest.mark.parametrize("name", FILES)
def test_a_missing_set_says_what_was_expected_and_where(tmp_path, monkeypatch, name):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    with pytest.raises(InputError, match=rf"(?s){tmp_path}.*expected layout.*\.jpg"):
        load_videos(name)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"Known: .*mevis_val"):
        load_videos("mevis_valid")


def test_one_call_or_one_config_entry_registers_a_folder(root):
    register_mevis_folder("by_call", root / "mevis/train")
    cfg = load_config("base", ["DATASETS.FOLDERS.by_config", str(root / "mevis/train")])
    catalog.register_config_datasets(cfg)
    catalog.register_config_datasets(cfg)
    assert load_videos("by_call") == load_videos("by_config") == load_videos("mevis_train")
    with pytest.raises(InputError, match="already a data set"):
        register_mevis_folder("mevis_train", root)
