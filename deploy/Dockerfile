# From the project's root: docker build --file deploy/Dockerfile --tag stream-fs .
FROM python:3.14-slim AS base
ENV PATH=/opt/stream-fs/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/stream-fs \
    NUMBA_CPU_FEATURES=""

# Numba files each kernel under the CPU that it was compiled for. Naming a family, not the
# builder's own model, lets every node use them. x86-64-v3 needs AVX2.
FROM base AS amd64
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU

FROM base AS arm64
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU

# hadolint ignore=DL3006
FROM ${TARGETARCH} AS target

FROM target AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY stream_fs stream_fs
# The page needs one file of plotly's, and none of its Python.
RUN python -m venv /opt/stream-fs && /opt/stream-fs/bin/pip install --no-cache-dir ".[avro,msk,oauth]" \
    && /opt/stream-fs/bin/pip uninstall --yes narwhals \
    && find /opt/stream-fs/lib/python3.14/site-packages/plotly -type f ! -name plotly.min.js -delete
COPY deploy/precompile.py /precompile/
RUN /opt/stream-fs/bin/python /precompile/precompile.py

FROM target
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin stream-fs
COPY --from=build /opt/stream-fs /opt/stream-fs
# Numba ignores a cache that it cannot write to.
COPY --from=build --chown=10001:10001 /var/cache/stream-fs /var/cache/stream-fs
USER 10001:10001
# Inside a container, loopback would hide the probes. Who can reach the port is decided outside.
ENV STREAM_FS_HOST=0.0.0.0
EXPOSE 6066
ENTRYPOINT ["stream-fs"]
CMD ["worker"]
