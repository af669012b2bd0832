name: capelab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip=26.2.1
  # models
  - pytorch=2.13.0
  - transformers=5.17.0
  - accelerate=1.13.0
  - datasets=5.0.1
  - safetensors=0.8.0
  - sentencepiece=0.2.1
  - protobuf=7.35.1
  - spacy=3.8.11
  - spacy-model-en_core_web_sm=3.8.0
  # metrics and statistics
  - rouge-score=0.1.2
  - bert_score=0.3.9
  - nltk=3.10.3
  - numpy=2.4.6
  - pyarrow=25.0.0
  - pandas=3.0.6
  - scipy=1.17.1
  - scikit-learn=1.9.1
  # notebooks and figures
  - jupyterlab=4.6.4
  - ipywidgets=8.1.9
  - papermill=2.7.0
  - matplotlib-base=3.11.2
  - seaborn-base=0.13.2
  # the site
  - sphinx=9.0.4
  - myst-nb=1.4.0
  # settings, downloads and progress
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - pooch=1.9.0
  - openpyxl=3.1.5
  - filelock=4.2.0
  - psutil=7.2.2
  - tqdm=4.70.1
  # checks
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - hypothesis=6.170.1
  - ruff=0.16.9
  - mypy=2.3.0
  - selenium=4.51.0
  - pip:
      - ctranslate2==4.9.4
      - furo==2025.12.19
      - krippendorff==0.9.0
      - peft==0.22.0
      - py3langid==0.4.0
      - sphinx-mathjax-offline==0.0.2
      - trl==1.20.0
