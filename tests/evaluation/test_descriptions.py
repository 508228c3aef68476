import json
import math

import pytest
import torch

from mevis_ext.describer.data.batch import Sample
from mevis_ext.describer.evaluation import DescriberOutput, DescriptionEvaluator


def score(folder, references, sentences):
    nothing = torch.empty(0)
    samples = [Sample(str(i), *[nothing] * 4, each) for i, each in enumerate(references)]
    evaluator = DescriptionEvaluator(folder)
    evaluator.process(samples, DescriberOutput([1.0, 2.0], sentences))
    evaluator.process([], DescriberOutput([6.0], []))
    return evaluator.evaluate()["describing"]


def test_cider_is_full_for_the_true_sentences_whatever_their_case(tmp_path):
    truth = [("a dog runs left",), (), ("two cats sit still",)]
    right = score(tmp_path, truth, ["A dog runs left.", "two cats, sit still"])
    assert right == pytest.approx({"loss": 3, "CIDEr": 1000})
    assert score(tmp_path, truth, ["", "a dog runs left"])["CIDEr"] == 0
    saved = json.loads((tmp_path / "results.json").read_text())["sentences"]
    assert [(each["name"], each["sentence"]) for each in saved] == [
        ("0", ""),
        ("2", "a dog runs left"),
    ]


def test_set_without_pictures_has_a_loss_but_no_cider(tmp_path):
    assert math.isnan(score(tmp_path, [()], [])["CIDEr"])
    saved = json.loads((tmp_path / "results.json").read_text())
    assert (saved["loss"], saved["CIDEr"]) == (3, None)
