import shutil
import unicodedata
import zipfile

import pytest

from mevis_ext.cli import main
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from tests.support.benchmarks.trees import edit_json, write_mevis_split, write_predictions

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


class Unflagged(zipfile.ZipInfo):
    """As `zip` writes an entry: in UTF-8, without saying so."""

    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


@pytest.mark.parametrize(
    ("listed", "on_disk"),
    [
        (COMPOSED, DECOMPOSED),
        (DECOMPOSED, COMPOSED),
        ("at 9.41 AM", "at 9.41\u202fAM"),
        ("動画\u30001\u200c", "動画\u30001\u200c"),
    ],
)
def test_a_name_is_found_however_it_is_spelt(tmp_path, evaluate, listed, on_disk):
    folder = write_mevis_split(tmp_path / "set")
    predictions = write_predictions(tmp_path / "p", load_mevis(folder))
    edit_json(
        folder / "meta_expressions.json",
        lambda x: x["videos"].update({listed: x["videos"].pop("cat")}),
    )
    for each in (folder / "JPEGImages", predictions):
        shutil.move(each / "cat", each / on_disk)
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        for file in predictions.rglob("*.png"):
            archive.writestr(Unflagged(str(file.relative_to(tmp_path))), file.read_bytes())
    assert main(["check", "--dataset", str(folder), "--workers", "1"]) == 0
    for each in (predictions, tmp_path / "p.zip"):
        assert evaluate(each, dataset=folder)["J&F"] == 1
