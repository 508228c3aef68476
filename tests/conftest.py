import os
from pathlib import Path

import pytest

from tests.support.runs import tiny_arguments


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's cache of tracks and scenes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEVIS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("MEVIS_REAL_DATA")
    if not folder:
        pytest.skip("set MEVIS_REAL_DATA to a folder of real clips")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_scenes(tmp_path_factory):
    """Three generated videos, in the layout of one MeViS split."""
    from mevis_ext.data.datasets.scenes.splits import write_scenes

    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, count=3, seed=7)
    return folder


@pytest.fixture(scope="session")
def tiny_sam3(tmp_path_factory):
    from tests.support.tiny_sam3 import save_tiny_sam3

    return save_tiny_sam3(tmp_path_factory.mktemp("sam3"))


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, tiny_scenes):
    """The output folder of a real training run of four steps."""
    from mevis_ext.cli import main

    folder = tmp_path_factory.mktemp("run")
    assert main(["train", *tiny_arguments(tiny_scenes, folder)]) == 0
    return folder
