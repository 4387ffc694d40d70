# Build from the project's root:
#   docker build -f docker/Dockerfile -t stillgraph \
#     --build-arg COMMIT=$(git describe --always --dirty --abbrev=40 --exclude='*') .
# Any Debian-like base with Python 3.11 and venv will do.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# cpu, or cuda: the build of torch that pip takes by default, which brings its CUDA libraries.
ARG TORCH=cpu
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
# pip reads these, for a site with a mirror of its own.
ARG PIP_INDEX_URL
ARG PIP_FIND_LINKS
ARG PIP_CERT
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/stillgraph/bin:$PATH
# The folder with stillgraph's source, or with the wheel that `stillgraph init` wrote.
ARG STILLGRAPH=.
WORKDIR /source
COPY ${STILLGRAPH}/constraints.txt ./
RUN python3 -m venv /opt/stillgraph && case "$TORCH" in \
      cpu) pip install --no-deps --index-url "$TORCH_CPU_INDEX" --constraint constraints.txt torch ;; \
      cuda) pip install --constraint constraints.txt torch ;; \
      *) echo "TORCH must be cpu or cuda, not $TORCH" >&2; exit 1 ;; \
    esac
COPY ${STILLGRAPH} ./
COPY docker/requirements.txt ./
RUN pip install --constraint constraints.txt --requirement requirements.txt \
      "$(ls ./*.whl 2>/dev/null || echo .)[postgres,molecules]" && pip check

FROM ${BASE_IMAGE}
COPY --from=build /opt/stillgraph /opt/stillgraph
RUN useradd --uid 10001 --user-group --no-create-home stillgraph \
    && install -d -o stillgraph -g stillgraph /workspace
# .dockerignore says which of the project's files these are.
COPY . /project
RUN chmod -R a+rX /project && chmod a+x /project/docker/run-studies \
    && ln -s /project/docker/run-studies /opt/stillgraph/bin/ \
    && echo /project >"$(echo /opt/stillgraph/lib/python3*/site-packages)/project.pth"
# The commit that runs record. The image holds no git repository.
ARG COMMIT=unknown
ENV STILLGRAPH_COMMIT=$COMMIT
# A cluster may run the image under any user id, with no name and no home.
ENV PATH=/opt/stillgraph/bin:$PATH HOME=/tmp USER=stillgraph \
    PYTHONUNBUFFERED=1 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
USER 10001:10001
WORKDIR /workspace
ENTRYPOINT ["stillgraph"]
CMD ["--help"]
