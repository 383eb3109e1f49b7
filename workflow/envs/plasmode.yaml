# What jobs need under `--sdm conda`. The wheels are those of requirements/test.txt, since another
# build of the same version can differ in the last digit.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - jax==0.10.2
      - jaxlib==0.10.2
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - optax==0.2.9
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - xgboost-cpu==3.2.0; sys_platform != 'darwin'
      - xgboost==3.2.0; sys_platform == 'darwin'
