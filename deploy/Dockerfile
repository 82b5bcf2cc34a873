# Build from the repository's root:  docker build -f deploy/Dockerfile -t distperm .
ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

# Nothing is under a home folder, and any user can run it, as Apptainer requires.
ENV PATH=/opt/distperm/bin:${PATH} PYTHONNOUSERSITE=1
COPY requirements/image.txt /opt/source/
RUN python3 -m venv /opt/distperm && pip install --quiet --no-cache-dir -r /opt/source/image.txt
COPY pyproject.toml README.md LICENSE /opt/source/
COPY distperm /opt/source/distperm
RUN pip install --quiet --no-cache-dir --no-deps /opt/source

# The image runs on other CPUs than it is built on, and often with nowhere lasting to write.
ENV DISTPERM_KERNELS=/opt/distperm/kernels
RUN distperm compile --portable --out ${DISTPERM_KERNELS}

ENV HOME=/tmp
USER 1000
WORKDIR /tmp
ENTRYPOINT ["distperm"]
