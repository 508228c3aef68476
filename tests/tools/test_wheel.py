import shutil
import subprocess
import sys
import zipfile

from tests.support.runs import CHECKOUT


def test_the_wheel_holds_every_file_of_the_package_and_every_config(tmp_path):
    for name in ("mevis_ext", "configs"):
        litter = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=litter)
    files = (each.relative_to(tmp_path) for each in tmp_path.rglob("*") if each.is_file())
    shipped = {f"mevis_ext/{each}" if each.parts[0] == "configs" else str(each) for each in files}
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, tmp_path)

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == shipped
