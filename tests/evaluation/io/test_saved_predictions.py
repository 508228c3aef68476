"""`mevis evaluate`, as users run it."""

import os
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from benchmarks.plain_metrics import plain_f, plain_j
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.mask_images import MAX_FILE_BYTES
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.evaluation.io.saved import score_predictions
from mevis_ext.evaluation.parallel import map_on_processes, map_on_threads
from mevis_ext.evaluation.protocols.summary import SENTENCES
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.benchmarks import trees
from tests.support.benchmarks.trees import FRAMES, SIZE, save, write_predictions, zip_folder


def shifted(mask, sentence, frame):
    return np.roll(mask, 1 + frame, axis=1)


@pytest.fixture
def predictions(root, tmp_path):
    return write_predictions(tmp_path / "predictions", load_videos("mevis_val"), shifted)


@pytest.fixture
def refused(refusal):
    return lambda *arguments: refusal("evaluate", *arguments, "--dataset", "mevis_val")


def test_scores_are_the_plain_means_over_frames_then_sentences(predictions, evaluate, capsys):
    content = evaluate(predictions)
    for entry in content["sentences"]:
        ids = [[1], [2], [1, 2], []][int(entry["id"])]
        true = [np.isin(trees.labels(entry["video"], frame), ids) for frame in range(3)]
        pairs = [(shifted(mask, None, frame), mask) for frame, mask in enumerate(true)]
        assert entry["J"] == pytest.approx(np.mean([plain_j(*pair) for pair in pairs]))
        assert entry["F"] == pytest.approx(np.mean([plain_f(*pair) for pair in pairs]))
    assert content["J&F"] == pytest.approx(np.mean([s["J&F"] for s in content["sentences"]]))
    counts = {name: part["sentence_count"] for name, part in content["by_targets"].items()}
    assert counts == {"one": 4, "several": 2, "none": 2}
    assert f"{100 * content['J&F']:.2f}" in capsys.readouterr().out


def test_one_stray_pixel_fails_a_sentence_without_a_target(predictions, evaluate):
    stray = np.zeros(SIZE, bool)
    stray[0, 0] = True
    trees.save_grey(predictions / "cat" / "3" / "00010.png", stray)
    for frame in FRAMES:
        trees.save_grey(predictions / "cat" / "0" / f"{frame}.png", np.zeros(SIZE, bool))
    content = evaluate(predictions)
    assert content["sentences"][3]["J&F"] == 0
    assert (content["N-acc"], content["T-acc"]) == pytest.approx((1 / 2, 5 / 6))


def test_two_sets_of_predictions_give_their_difference(predictions, evaluate, tmp_path):
    truth = write_predictions(tmp_path / "truth", load_videos("mevis_val"))
    content = evaluate(truth, predictions)
    assert content["difference"]["J&F"] == pytest.approx(1 - content["baseline"]["J&F"])
    low, high = content["difference"]["intervals"]["J&F"]
    assert 0 < low <= content["difference"]["J&F"] + 1e-12 <= high + 2e-12


def test_the_number_of_workers_changes_nothing(predictions, evaluate, tmp_path):
    archive = zip_folder(predictions, tmp_path / "p.zip")
    assert evaluate(archive, "--workers", 2) == evaluate(predictions, "--workers", 1)


def test_work_is_done_by_other_processes_and_drawn_only_as_needed():
    assert os.getpid() not in set(map_on_processes(lambda _: os.getpid(), range(4), workers=2))
    items = iter(range(1000))
    assert next(map_on_threads(str, items, workers=2)) == "0"
    assert next(items) < 5


def test_scoring_holds_only_a_few_frames_masks(tmp_path):
    mask, names = np.tri(480, 854, dtype=bool), [f"{frame:05}" for frame in range(100)]
    target = VideoObject(1, [rle.encode(mask)] * len(names))
    video = Video("long", names, names, (target,), (Sentence("0", "words", (1,)),))
    write_predictions(tmp_path, [video])
    tracemalloc.start()
    score_predictions(tmp_path, [video], SENTENCES)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 25 * mask.nbytes


def test_litter_top_folders_and_links_change_nothing(predictions, evaluate, tmp_path):
    expected = evaluate(predictions)
    (predictions / "cat" / "0" / "00005.png").rename(predictions / "cat" / "0" / "00005.PNG")
    for litter in (".DS_Store", "cat/.DS_Store", "cat/0/._00010.png", "__MACOSX/cat/0/00005.png"):
        (predictions / litter).parent.mkdir(parents=True, exist_ok=True)
        (predictions / litter).write_bytes(b"litter")
    assert evaluate(zip_folder(predictions, tmp_path / "p.zip", "run 1/Annotations/")) == expected
    with zipfile.ZipFile(tmp_path / "windows.zip", "w") as archive:
        for path in predictions.glob("c*/*/0*"):
            archive.write(path, str(path.relative_to(predictions)).replace("/", "\\"))
    assert evaluate(tmp_path / "windows.zip") == expected
    (predictions / "cat").rename(tmp_path / "elsewhere")
    (predictions / "cat").symlink_to(tmp_path / "elsewhere")
    assert evaluate(predictions) == expected


def write_json_predictions(folder, order=(0, 1, 2, 3)):
    for video in load_videos("mevis_val"):
        sentences = []
        for number, row in enumerate(order):
            objects = [
                ChosenObject(
                    each.id,
                    0.9,
                    masks=[
                        m and rle.encode(shifted(rle.decode(m), None, t))
                        for t, m in enumerate(each.masks)
                    ],
                )
                for each in video.targets(video.sentences[row])
            ]
            sentences.append(Answer(video.sentences[row].text, objects, id=str(number)))
        masks = VideoMasks(video.name, SIZE, FRAMES, [0, 1, 2], sentences)
        write_masks(folder / video.name / "masks.json", masks)
    return folder


def test_run_length_json_scores_like_its_pngs(predictions, evaluate, tmp_path):
    expected, folder = evaluate(predictions), write_json_predictions(tmp_path / "json")
    assert evaluate(folder) == evaluate(zip_folder(folder, tmp_path / "json.zip")) == expected
    alone = evaluate(folder / "cat" / "masks.json", "--missing-as-zero")
    assert alone["sentences"][:4] == expected["sentences"][:4]


def test_json_whose_sentences_are_in_another_order_is_refused(root, refused, tmp_path):
    message = refused(write_json_predictions(tmp_path / "json", order=(1, 0, 2, 3)))
    assert "masks.json: sentence 0 is 'a still blue" in message


def test_pngs_beside_such_a_json_are_refused_too(predictions, refused):
    write_json_predictions(predictions, order=(1, 0, 2, 3))
    assert "masks.json: sentence 0 is 'a still blue" in refused(predictions)


def test_a_folder_named_like_a_mask_in_a_zip_is_refused(predictions, refused, tmp_path):
    mask = next(predictions.glob("cat/0/*.png"))
    mask.unlink()
    mask.mkdir()
    (mask / "inner.png").touch()
    assert "it is a folder" in refused(zip_folder(predictions, tmp_path / "odd.zip"))


@pytest.mark.parametrize("option", ["--report", "--submission"])
def test_no_output_overwrites_predictions(predictions, refused, tmp_path, option):
    packed = zip_folder(predictions, tmp_path / "packed.zip")
    before = packed.read_bytes()
    given = predictions if option == "--report" else packed
    assert "packed.zip" in refused(given, option, str(packed))
    assert packed.read_bytes() == before


def test_all_that_is_missing_or_wrongly_sized_is_listed(predictions, refused):
    (predictions / "cat" / "0" / "00010.png").unlink()
    shutil.rmtree(predictions / "cat" / "1")
    save(predictions / "cat" / "2" / "00020.png", np.zeros((10, 20), np.uint8))
    shutil.rmtree(predictions / "classic-car")
    message = refused(predictions)
    assert "cat/0/00010.png: it is missing" in message
    assert "cat/1: it is missing" in message
    assert "cat/2/00020.png: it is 20x10, not 64x48" in message
    assert "video 'classic-car' is missing" in message


def test_missing_masks_count_as_zero_when_asked(root, evaluate, tmp_path):
    folder = write_predictions(tmp_path / "truth", load_videos("mevis_val"))
    (folder / "cat" / "1" / "00005.png").unlink()  # Its truth is empty, which is no excuse.
    (folder / "cat" / "3" / "00005.png").unlink()
    content = evaluate(folder, "--missing-as-zero")
    assert [entry["J&F"] for entry in content["sentences"][:4]] == pytest.approx([1, 2 / 3, 1, 0])
    assert content["N-acc"] == 0.5


def huge_png(path):
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a PNG"),
        (lambda path: path.write_bytes(path.read_bytes()[:60]), "damaged"),
        (lambda path: save(path, np.tri(*SIZE, dtype=np.uint8) * 128), "ambiguous"),
        (huge_png, "past the limit"),
        (lambda path: os.truncate(path, MAX_FILE_BYTES + 1), "past the limit"),
    ],
)
def test_an_unreadable_mask_is_never_counted_as_zero(predictions, refused, damage, cause):
    damage(predictions / "cat" / "0" / "00010.png")
    message = refused(predictions, "--missing-as-zero")
    assert "cat/0/00010.png" in message and cause in message


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "cause"),
    [("../cat/0/a.png", "outside"), ("/cat/0/a.png", "outside"), ("cat/0/00005.png", "twice")],
)
def test_a_zip_with_a_bad_name_is_refused(predictions, refused, tmp_path, name, cause):
    file = zip_folder(predictions, tmp_path / "p.zip")
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(name, b"")
    message = refused(file)
    assert name in message and cause in message


def test_a_zip_entry_past_the_limit_is_refused(predictions, refused, tmp_path):
    (predictions / "cat" / "0" / "00010.png").unlink()
    file = zip_folder(predictions, tmp_path / "p.zip")
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("cat/0/00010.png", bytes(MAX_FILE_BYTES + 1))
    assert "00010.png: its 67,108,865 bytes are past the limit" in refused(file)


def test_a_damaged_zip_is_refused_or_scores_the_same(predictions, evaluate, tmp_path):
    expected, rng = evaluate(predictions), np.random.default_rng(0)
    whole = np.frombuffer(zip_folder(predictions, tmp_path / "p.zip").read_bytes(), np.uint8)
    for _ in range(15):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        (tmp_path / "p.zip").write_bytes(damaged.tobytes())
        try:
            assert evaluate(tmp_path / "p.zip", "--workers", 1) == expected
        except SystemExit as stopped:
            assert stopped.code == 1


def test_what_holds_no_or_several_sets_of_predictions_is_refused(predictions, refused, tmp_path):
    assert "does not exist" in refused(tmp_path / "nowhere")
    assert "such as cat/0/00005.png" in refused(tmp_path / "datasets", "--missing-as-zero")
    assert "not a folder, a zip" in refused(predictions / "cat" / "0" / "00005.png")
    shutil.copytree(predictions, tmp_path / "copy")
    assert "several sets of predictions" in refused(tmp_path)


def test_a_malformed_true_mask_is_named(root, predictions, refused):
    file = root / "mevis" / "valid_u" / "mask_dict.json"
    trees.edit_json(file, lambda masks: masks["11"][2].update(counts="0o~"))
    assert f"video 'classic-car', frame 00020, anno_id 11 in {file}" in refused(predictions)


def test_scoring_needs_no_frames(root, predictions, evaluate):
    expected = evaluate(predictions)
    shutil.rmtree(root / "mevis" / "valid_u" / "JPEGImages")
    assert evaluate(predictions, "--report") == expected


@pytest.mark.parametrize(
    ("dataset", "top"), [("mevis_test", ""), ("ref_ytvos_val", "Annotations/")]
)
def test_a_set_without_masks_gives_its_servers_zip(root, evaluate, tmp_path, dataset, top):
    def one_bit(path, mask):
        save(path, np.tri(*SIZE, dtype=bool))

    folder = write_predictions(tmp_path / "p", load_videos(dataset), saver=one_bit)
    (folder / "notes.txt").write_text("not for the server")
    evaluate(folder, dataset=dataset)
    with zipfile.ZipFile(tmp_path / "submission.zip") as archive:
        names = {
            f"{top}{v}/{s}/{frame}.png" for v in trees.VIDEOS for s in "01" for frame in FRAMES
        }
        assert sorted(archive.namelist()) == sorted(names)
        image = Image.open(archive.open(names.pop()))
        assert image.mode == "L" and np.array_equal(image, np.tri(*SIZE) * 255)


def test_an_incomplete_submission_is_not_written(root, refusal, tmp_path):
    folder = write_predictions(tmp_path / "p", load_videos("mevis_test"))
    save(folder / "cat" / "1" / "00010.png", np.zeros((24, 32), np.uint8))
    message = refusal("evaluate", folder, "--dataset", "mevis_test")
    assert "cat/1/00010.png: it is 32x24, not 64x48" in message
    assert not [path for path in (tmp_path / "output").rglob("*") if path.is_file()]


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mevis_ext", "evaluate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--dataset" in done.stdout and "torch" not in done.stderr


def test_a_video_without_any_target_is_scored_without_its_frames(root, predictions, evaluate):
    def drop_targets(content):
        sentences = content["videos"]["cat"]["expressions"]
        content["videos"]["cat"]["expressions"] = {"3": sentences["3"]}

    trees.edit_json(root / "mevis/valid_u/meta_expressions.json", drop_targets)
    expected = evaluate(predictions)
    shutil.rmtree(root / "mevis/valid_u/JPEGImages")
    assert evaluate(predictions, "--report") == expected
    assert expected["N-acc"] == 1
