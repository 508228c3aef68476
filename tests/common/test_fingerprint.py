import os
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from mevis_ext.common import fingerprint, plugins
from mevis_ext.common.fingerprint import digest_code, digest_path, resolved
from tests.support.edits import as_in_a_new_process
from tests.support.runs import CHECKOUT

FILES = {
    "stage.py": """
import os, plain as other  # import unused
from kit import (
    first,  # (the only one)
    Passed,
)
def later():
    import lazy, shelved
    here = os.path.dirname(__file__)
    return open(f"{here}/" + 'names.json'), os.path.join(here, "tables", "a.csv"), "calls.log"
""",
    "kit/__init__.py": "from .deep import Passed\nfrom kit.apart import Apart",
    "kit/first.py": "from . import second",
    "kit/deep.py": "Passed = 1",
    "kit/apart.py": "Apart = 1",
    "site-packages/shelved/__init__.py": "",
    "site-packages/shelved/inner.py": "",
    "site-packages/shelved-1.dist-info/METADATA": "Name: shelved\nVersion: 1",
}
READ = ["plain.py", "lazy.py", "kit/second.py", "names.json", "tables/a.csv"]
UNREAD = ["unused.py", "calls.log", "notes.txt"]


@pytest.fixture
def stage(tmp_path, monkeypatch):
    for name, text in (FILES | dict.fromkeys(READ + UNREAD, "")).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder in (tmp_path, tmp_path / "site-packages"):
        monkeypatch.syspath_prepend(folder)
    yield import_module("stage")
    for name in [x for x in sys.modules if x.partition(".")[0] in ("stage", "plain", "kit")]:
        del sys.modules[name]


def test_code_counts_with_what_it_imports_and_reads_and_no_more(stage, tmp_path):
    def counts(name):
        before = digest_code(stage)
        with open(tmp_path / name, "a") as file:
            file.write("\n0" if name.endswith(".py") else "0")
        as_in_a_new_process()
        return digest_code(stage) != before

    changed = {name for name in [*FILES, *READ, *UNREAD] if counts(name)}
    version = "site-packages/shelved-1.dist-info/METADATA"
    assert changed == {*READ, "stage.py", "kit/first.py", "kit/deep.py", version}


def test_an_edit_does_not_rename_the_code_that_is_running(stage, tmp_path):
    before = digest_code(stage)
    (tmp_path / "plain.py").write_text("edited = True")
    assert digest_code(stage) == before


def test_a_plugin_counts_as_it_was_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    (path := tmp_path / "mine.py").write_text("LEAST = 1")
    module = plugins.load_plugins([path])[str(path)]
    path.write_text("LEAST = 2")
    running = digest_code(module)
    as_in_a_new_process()
    assert digest_code(module) != running


def test_a_package_may_import_a_part_that_has_no_source(stage, tmp_path):
    (tmp_path / "kit/__init__.py").write_text("from . import compiled")
    (tmp_path / "plain.py").write_text("from kit import compiled")
    before = digest_code(stage)
    (tmp_path / "kit/__init__.py").write_text("from . import compiled\ncompiled.start()")
    as_in_a_new_process()
    assert digest_code(stage) != before


@pytest.mark.parametrize(
    ("value", "file"), [("run/snapshots/best", "run/snapshots/best/model.bin"), ("best", "best")]
)
def test_weights_count_by_content_whatever_they_are_called(tmp_path, monkeypatch, value, file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("1")
    before = resolved(value)
    (tmp_path / file).write_text("2")
    assert resolved(value) != before


def test_code_without_a_file_is_equal_only_to_itself():
    first, second = (type("Stage", (), {"__module__": "a notebook"}) for _ in range(2))
    assert digest_code(first) == digest_code(first()) != digest_code(second)


def test_an_installed_copy_has_the_checkouts_digest_until_its_weights_change(tmp_path):
    script = """
import mevis_ext, types
from mevis_ext.common.fingerprint import digest_code
module = types.ModuleType("mevis_ext.modeling")
module.__file__ = mevis_ext.__path__[0] + "/modeling/__init__.py"
print(digest_code(module))
"""

    def digest_in(folder):
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=folder)

    copy = tmp_path / "site-packages/mevis_ext"
    shutil.copytree(CHECKOUT / "mevis_ext", copy, ignore=shutil.ignore_patterns("__pycache__"))
    assert digest_in(copy.parent) == (own := digest_in(CHECKOUT))
    (copy / "modeling/motion/motion.safetensors").write_bytes(b"other weights")
    assert digest_in(copy.parent) != own


@pytest.mark.parametrize("size", [10, 2 * fingerprint._WHOLE_BYTES])
def test_a_models_folder_counts_by_content_wherever_it_lies(tmp_path, size):
    (weights := tmp_path / "a/part/model.bin").parent.mkdir(parents=True)
    weights.write_bytes(b"0" * size)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/.lock").touch()
    assert digest_path(tmp_path / "a") == digest_path(tmp_path / "b")
    status = weights.stat()
    weights.write_bytes(b"1" * size)
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digest_path(tmp_path / "a") != digest_path(tmp_path / "b")
