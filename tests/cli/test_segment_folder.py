import subprocess
import sys
import time
import unicodedata

import pytest

from mevis_ext import Pick, Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input.collection import find_videos, videos_in
from mevis_ext.inference.exports import SavedResult, export
from mevis_ext.inference.sentence_table import read_sentence_table
from mevis_ext.structures.mask_json import read_masks
from tests.support.color_stages import COLOR_STAGES, ColorTracker, square_frames
from tests.support.edits import edited
from tests.support.media import write_folder, write_video


@pytest.fixture
def clips(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    return folder


def add_videos(clips, *names):
    for name in names:
        write_video(clips / name, square_frames(8, (92, 122)))


def arguments(clips, *words):
    options = ["--plugin", "tests.support.color_stages", "--output", str(clips / "out")]
    return ["segment", str(clips), *words, *options, "--opts", *COLOR_STAGES]


def results(clips):
    records = map(read_masks, clips.glob("out/*/masks.json"))
    return {video.name: [each.text for each in video.sentences] for video in records}


def test_a_killed_run_goes_on_past_a_broken_video(clips, capsys, monkeypatch):
    add_videos(clips, *(f"{number}.mp4" for number in range(20)))
    (clips / "12.mp4").write_bytes((clips / "12.mp4").read_bytes()[:900])
    with subprocess.Popen([sys.executable, "-m", "mevis_ext", *arguments(clips, "red")]) as first:
        while first.poll() is None and not (clips / "out/6").exists():
            time.sleep(0.005)
        first.kill()
    done, built = {x: x.stat().st_mtime_ns for x in clips.glob("out/[0-5]/masks.json")}, []
    assert len(done) == 6 and len(results(clips)) < 19
    build = ColorTracker.__init__
    monkeypatch.setattr(ColorTracker, "__init__", lambda *x: built.append(build(*x)))

    assert main(arguments(clips, "red")) == 1
    printed = capsys.readouterr()
    (message,) = [line for line in printed.err.splitlines() if "error" in line]
    assert "12.mp4 is cut off" in message and "19 of 20 videos are done" in printed.out
    assert len(results(clips)) == 19 == len(list(clips.glob("out/*/0/00007.png")))
    assert len(built) == 1 and done == {x: x.stat().st_mtime_ns for x in done}
    assert not list(clips.glob("out/*/.*"))


def test_a_rerun_does_what_has_changed(clips, capsys):
    add_videos(clips, "a.mp4", "b.mp4", "c.mp4")
    main(arguments(clips, "red"))
    write_video(clips / "a.mp4", square_frames(8, (92, 122))[::-1])
    (clips / "out/b/overlay.mp4").unlink()
    assert main(arguments(clips, "red")) == 1 and (clips / "out/b/overlay.mp4").exists()
    assert "out/a holds the result of another video" in capsys.readouterr().err
    (clips / "out/b/overlay.mp4").unlink()
    for words, skipped in (
        (["red", "--overwrite"], 0),
        (["red"], 3),
        (["red", "--fps", "2"], 0),
        (["blue", "--fps", "2"], 0),
    ):
        capsys.readouterr()
        assert main(arguments(clips, *words)) == 0
        assert capsys.readouterr().out.count("done already") == skipped


@pytest.fixture
def is_skipped(clips, capsys):
    write_folder(clips / "a", square_frames(2))

    def run(*words, opts=()):
        capsys.readouterr()
        assert main([*arguments(clips, *map(str, words)), *opts]) == 0
        return "done already" in capsys.readouterr().out

    return run


def test_a_rerun_follows_a_base_config_a_plugin_and_the_frames_names(clips, is_skipped, tmp_path):
    (tmp_path / "mine.yaml").write_text("_BASE_: team.yaml")
    words = "red", "--config-file", tmp_path / "mine.yaml"
    for size, skipped in ((500, False), (500, True), (600, False)):
        (tmp_path / "team.yaml").write_text(f"_BASE_: zero_shot\nINPUT: {{MAX_SIZE_TEST: {size}}}")
        assert is_skipped(*words) == skipped
    last = max((clips / "a").iterdir())
    last.rename(last.with_stem("99"))
    assert not is_skipped(*words) and (clips / "out/a/0/99.png").exists()
    with edited("support/color_stages.py"):
        assert not is_skipped(*words) and is_skipped(*words)


def test_a_result_that_is_done_follows_its_video_to_another_place(clips, is_skipped, capsys):
    assert not is_skipped("red")
    moved = clips.rename(clips.with_name("moved"))
    assert main(arguments(moved, "red")) == 0 and "done already" in capsys.readouterr().out
    assert SavedResult(moved / "out/a").source.origin.path == str(moved / "a")


def test_a_preview_stays_out_of_another_videos_result(clips, is_skipped, capsys):
    assert not is_skipped("red") and not is_skipped("--preview")
    first = (clips / "out/a/preview.png").read_bytes()
    write_folder(clips / "a", square_frames(3)[::-1])
    assert main(arguments(clips, "--preview")) == 1 and "another video" in capsys.readouterr().err
    assert (clips / "out/a/preview.png").read_bytes() == first
    assert not is_skipped("--preview", "--overwrite")
    assert (clips / "out/a/preview.png").read_bytes() != first


def test_an_export_replaces_no_frame_of_its_video(clips, is_skipped):
    assert not is_skipped("red", "--end", 0.1)
    with pytest.raises(InputError, match="its own input"):
        export(clips / "out/a", "blur", min((clips / "a").iterdir()))


def test_each_appended_answer_keeps_the_options_that_it_was_made_with(clips, is_skipped):
    assert not is_skipped("red", opts=["MODEL.SELECTOR.THRESHOLD", "0.9"])
    assert not is_skipped("blue", "--append") and is_skipped("blue", "--append")
    assert not is_skipped("red", "blue")
    assert not is_skipped("red blue", "--append") and is_skipped("red", "blue", "red blue")
    assert results(clips) == {"a": ["red", "blue", "red blue"]}


def test_append_adds_only_what_the_result_lacks(clips, is_skipped, monkeypatch):
    # As with an open vocabulary, where an answer depends on the sentences beside it.
    monkeypatch.setattr(ColorTracker, "settings", lambda _, sentences: {"nouns": sentences})
    for rows, skipped in (("a,red", False), ("a,blue\na,red", False), ("a,red\na,blue", True)):
        (table := clips.parent / "t.csv").write_text(f"video,sentence\n{rows}")
        assert is_skipped("--sentences", table, "--append") == skipped
    alone = arguments(clips, "red", "--object", "3", "--append")
    alone[1] = str(clips / "a")
    assert main(alone) == main(alone) == 0
    assert results(clips) == {"a": ["red", "blue", "object 3"]}
    assert not is_skipped("red", "--append", opts=["MODEL.SELECTOR.THRESHOLD", "0.9"])


def test_a_rerun_follows_a_correction_to_another_object(is_skipped, monkeypatch):
    segment = Predictor.segment  # Drawing a correction would take SAM 2.
    monkeypatch.setattr(
        Predictor, "segment", lambda *x, picks: segment(*x, picks=[Pick(of=p.of) for p in picks])
    )
    red, blue, correction = ("--object", 7), ("--object", 3), ("--exclude", "5,50")
    assert not is_skipped(*red, *correction, *blue) and is_skipped(*red, *correction, *blue)
    assert not is_skipped(*red, *blue, *correction)


def test_a_table_gives_each_video_its_sentences(clips, capsys):
    accented = unicodedata.normalize("NFD", "été")
    add_videos(clips, "a.mp4", "a.mov", f"{accented}.mp4", "unused.mp4")
    (table := clips / "t.csv").write_text(
        "video,sentence\na.mov,red\nété,blue\ngone.mp4,red\nété,red"
    )
    assert main(arguments(clips, "--sentences", str(table))) == 1
    assert results(clips) == {"a.mov": ["red"], accented: ["blue", "red"]}
    assert "names the video 'gone.mp4'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "meant"),
    [
        (["a", "A.MP4", "./a", "day1/a", "day1\\a.mp4", "../day1/a/", "{}/day1/a.mp4"], None),
        (["day1/a", "day2/a", "day2\\a.mp4", "{}/day2/a", "b/day1/a", "/gone/day2/a"], ["day1/a"]),
        (["D:\\films\\day1\\a.mp4"], None),
        (["D:\\june\\day1\\a.mp4", "D:\\july\\day1\\a.mp4"], []),
    ],
)
def test_a_row_means_only_the_video_in_the_folder_that_it_names(tmp_path, rows, meant):
    rows = [each.format(tmp_path) for each in rows]
    found = find_videos(rows, {"a": tmp_path / "day1/a.mp4"})
    assert found == dict.fromkeys(rows if meant is None else meant, "a")


def test_torchrun_shares_the_videos_out_and_a_bad_one_stops_no_process(clips):
    add_videos(clips, "1.mp4", "2.mp4", "3.mp4")
    (clips / "0.mp4").touch()
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    launcher += ["--local-addr=127.0.0.1", "-m", "mevis_ext"]
    run = subprocess.run([*launcher, *arguments(clips, "red")], capture_output=True, text=True)
    assert run.returncode and run.stdout.count("Masks:") == 3 == len(results(clips))
    assert run.stdout.count("3 of 4 videos are done") == 1


def test_a_folder_holds_either_videos_or_one_videos_frames(clips, tmp_path):
    add_videos(clips, "0.mp4")
    write_folder(clips, square_frames(1))  # Its thumbnail.
    write_folder(clips / "frames", square_frames(2))
    assert list(videos_in(clips, tmp_path)) == ["0", "frames"]
    write_folder(clips, square_frames(3))
    assert not videos_in(clips, tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        'video,sentence\n7,"le café, là"\n'.encode(),
        "\ufeffVideo, Sentence\r\n\r\n7, le café, là,,\r\n,\r\n".encode(),
        "sep=;\nnote;sentence;video\n;le café, là;7".encode("cp1252"),
        "video\tsentence\r7\tle café, là\r".encode("utf-16"),
        '{"video": 7, "sentence": "le café, là"}\r\n\r\n'.encode("utf-8-sig"),
        "video,sentence\n\x1b[32m7\x1b[0m,le café, là\0\0".encode(),
        b'{"video": "7\\u0000", "sentence": "\\u001b[1;32mle caf\\u00e9, l\\u00e0\\u001b[0m"}',
        b'[{"Video": "7", "sentence": "le caf\\u00e9, l\\u00e0"}]',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "t").write_bytes(content)
    assert read_sentence_table(tmp_path / "t") == [("7", "le café, là")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.mp4,red", "must name the columns"),
        ("video,sentence\na,red\nb,", "row 3: the sentence is empty"),
        ('video,sentence\na,"red\nb,blue\n', "quote"),
        ('{"video": "a"}', "row 1: the sentence must be text"),
        ("", "no sentence"),
    ],
)
def test_a_bad_table_is_refused_by_its_row(tmp_path, content, message):
    (tmp_path / "t").write_text(content)
    with pytest.raises(InputError, match=message):
        read_sentence_table(tmp_path / "t")
