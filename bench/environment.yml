# The interpreter of the benchmarks. Sail has no build for Python 3.15.
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
