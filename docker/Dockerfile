# From the repository's root: docker build --file docker/Dockerfile --tag adtide .
FROM python:3.11-slim AS build
ARG TORCH_BACKEND=cpu
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/adtide \
    && uv pip install --python /opt/adtide/bin/python --no-cache --compile-bytecode \
        ${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND} /source

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/adtide adtide \
    && install --directory --owner adtide --mode 700 /var/lib/adtide
COPY --from=build /opt/adtide /opt/adtide
# numba would keep its compiled kernels beside the code, which this user cannot write.
ENV PATH=/opt/adtide/bin:$PATH \
    ADTIDE_HOME=/var/lib/adtide \
    NUMBA_CACHE_DIR=/var/lib/adtide/numba
USER 10001
WORKDIR /var/lib/adtide
VOLUME /var/lib/adtide
ENTRYPOINT ["adtide"]
CMD ["run"]
