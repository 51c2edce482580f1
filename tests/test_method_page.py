import runpy
from pathlib import Path


def test_the_method_page_is_current():
    generator = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_methods.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run docs/make_methods.py"
