# A master, two workers and a notebook, which share /data. The notebook's log has its address and token.
x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  image: tenon-cluster
  volumes:
    - data:/data

services:
  master:
    <<: *image
    command: spark-class org.apache.spark.deploy.master.Master --host master
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *image
    command: spark-class org.apache.spark.deploy.worker.Worker --work-dir /home/tenon/work spark://master:7077
    depends_on:
      - master
    deploy:
      replicas: 2

  notebook:
    <<: *image
    command: jupyter lab --ip 0.0.0.0 --no-browser
    depends_on:
      - master
    ports:
      - 127.0.0.1:8888:8888

volumes:
  data:
