name: tenon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16
  - cmake=4.4
  - ninja=1
  - ccache=4
  - mold=2
  - libarrow=25
  - libparquet=25
  - libabseil=20260526
  - libhwy=1.4
  - mimalloc=3
  - pcre2=10
  - simdjson=4
  - xxhash=0.8
  - fast_float=8
  - icu=78
  - libxml2-devel=2
  - libsqlite=3
  - croaring=4
  - fmt=12
  - cli11=2
  - gtest=1
  - rapidcheck=2023.4.13
  - clang-22=22
  - compiler-rt=22
  - cpp-httplib=0
  - clang-tools=22
  - clang-format=22
  - python=3.15
  - time=1
  - libedit=3.1
  - openssl=3
  - zlib=1
  - zstd=1.5
  - libdeflate=1
  - aws-sdk-cpp=1.11
  - libgrpc=1.82
  - libprotobuf=7
  # For Spark and the Java and Scala examples. Maven 3.10 comes from the host: conda-forge has only 3.9.
  - openjdk=25
  - pip
  # The server's messages are generated from the descriptors in this package.
  - pip:
      - pyspark-client==4.3.0
