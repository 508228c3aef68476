# Detectron2, what must match its build, and the spaCy model. The rest is in setup.py.
# `run` swaps `cpu*` for `cuda*` where there is an NVIDIA driver.
name: mevis_ext
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - detectron2=0.6=cpu*
  - torchvision
  - spacy
  - spacy-model-en_core_web_sm
