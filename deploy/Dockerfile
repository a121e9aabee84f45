# docker build --file deploy/Dockerfile --tag reckon:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# The root is read-only at run time, so what is not compiled here is compiled at every start.
ARG UV_COMPILE_BYTECODE=1
WORKDIR /opt/source
COPY requirements.lock pyproject.toml README.md LICENSE ./
COPY events events
COPY projections projections
COPY engine engine
COPY connectors connectors
COPY reckon reckon
RUN python -m pip install --no-compile --target /opt/tools --constraint requirements.lock uv
RUN python -m venv --without-pip /opt/reckon
RUN /opt/tools/bin/uv pip install --python /opt/reckon/bin/python \
    --constraints requirements.lock '.[driver]'

FROM ${BASE}
COPY --from=build /opt/reckon /opt/reckon
ENV PATH=/opt/reckon/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that a kubelet can tell that it is not root. It writes only to /tmp and to its log.
USER 65532:65532
ENTRYPOINT ["reckon"]
CMD ["--help"]
