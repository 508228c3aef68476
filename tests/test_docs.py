import re

import pytest

from mevis_ext.cli import main
from tests.support.runs import CHECKOUT, read_results, tiny_arguments

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("d*/*.md"))]


def test_the_example_selector_runs_on_a_trained_tracker(tiny_run, tiny_scenes, tmp_path):
    page = (CHECKOUT / "docs/architecture.md").read_text()
    exec(re.search(r"## Adding a selector\s+```python\n(.*?)```", page, re.DOTALL)[1], {})
    changes = {
        "MODEL.SELECTOR.NAME": "LargestSelector",
        "MODEL.WEIGHTS": tiny_run / "model_final.pth",
    }
    main(["train", *tiny_arguments(tiny_scenes, tmp_path, "--eval-only", changes=changes)])
    assert read_results(tmp_path)["T-acc"] == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
