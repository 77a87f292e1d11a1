name: mammocad
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jupyterlab
  - nbval
  - numba
  - numpy
  - pandas
  - papermill
  - pip
  - scikit-image
  - scikit-learn
  - scipy
  - seaborn
