# docker build -t trigpoint .
# docker build -t trigpoint:cuda --build-arg DEVICE=cuda .
ARG DEVICE=cpu

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

FROM base AS wheel
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

# PyTorch is most of the image, so it has a layer that a change to the source leaves alone.
FROM base AS cpu
COPY constraints.txt /
RUN pip install --constraint /constraints.txt --index-url https://download.pytorch.org/whl/cpu --no-deps torch

# PyPI's build brings CUDA's libraries. The host needs only the driver and NVIDIA's container toolkit.
FROM base AS cuda
COPY constraints.txt /
RUN pip install --constraint /constraints.txt torch

FROM ${DEVICE}
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --constraint /constraints.txt "$(echo /wheel/*.whl)[postgresql,s3]" \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home trigpoint \
    && install -d -m 700 -o trigpoint -g trigpoint /data
ENV TRIGPOINT_HOME=/data HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["trigpoint", "serve", "--host", "0.0.0.0", "--port", "8000"]
