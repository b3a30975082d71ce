# One image for the master, the workers and the notebook. Build it from the root of the repository.
FROM mambaorg/micromamba:2-debian12-slim AS build
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends make && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN make -C /source wheel

FROM python:3.15-slim-trixie
RUN apt-get update && apt-get install --yes --no-install-recommends openjdk-25-jre-headless procps \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/build/dist /wheels
# The full pyspark package replaces pyspark-client, which the wheel requires.
RUN pip install --no-cache-dir --no-deps /wheels/*.whl \
  && pip install --no-cache-dir "pyspark[connect]==4.3.0" "pandas<3.1" jupyterlab \
  && useradd --create-home tenon && install -d -o tenon /data
ENV SPARK_HOME=/usr/local/lib/python3.15/site-packages/pyspark PYSPARK_PYTHON=/usr/local/bin/python
USER tenon
WORKDIR /data
