"""Packaging. `run` reads the two dependency lists below, so keep them plain literals."""

from setuptools import find_namespace_packages, find_packages, setup

# Detectron2 is missing here because it is not on PyPI: see environment.yml.
INSTALL_REQUIRES = [
    "av>=17",
    "beautifulsoup4>=4.15",
    "filelock>=3.25",
    "fvcore",
    "h5py",
    "numpy",
    "opencv-python-headless>=4.10",
    "openvino>=2025.4",
    "pillow>=11.1",
    "pillow-avif-plugin",
    "pillow-heif>=1",
    "pycocotools",
    "pymatting>=1.1.16,<1.2",  # exports/matting/library.py names two of its modules.
    "safetensors",
    "scenedetect-headless>=0.7",
    "scipy",
    "simplejpeg>=1.8",
    "spacy>=3.7",
    "tabulate",
    "tensorboard",
    "timm",
    "torch>=2.6",
    "torchvision",
    "tqdm",
    "transformers>=5.27,<6",
]

EXTRAS_REQUIRE = {
    "demo": ["fastapi", "uvicorn"],
    "multimodal": ["datasets", "jinja2", "pycocoevalcap", "python-dotenv"],
    "vlm": ["accelerate", "num2words", "openai>=2"],
    "dev": [
        "build",
        "httpx",
        "hypothesis",
        "import-linter",
        "mypy",
        "playwright",
        "pytest",
        "pytest-xdist",
        "ruff",
    ],
}

# The configs stand at the top of a checkout, and inside the package once installed.
CONFIG_PACKAGES = ["mevis_ext.configs"] + [
    f"mevis_ext.configs.{name}" for name in find_namespace_packages("configs")
]

setup(
    packages=find_packages(include=["mevis_ext", "mevis_ext.*"]) + CONFIG_PACKAGES,
    package_dir={"mevis_ext.configs": "configs"},
    package_data={"": ["py.typed", "*.yaml", "*.html", "*.css", "*.js", "*.safetensors", "page/*"]},
    install_requires=INSTALL_REQUIRES,
    extras_require=EXTRAS_REQUIRE,
)
