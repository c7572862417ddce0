FROM python:3.11-slim

# LightGBM needs the system's OpenMP, and the health checks use wget.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 wget && rm -rf /var/lib/apt/lists/*

# "[cluster]" adds PostgreSQL, S3 and Dask.
ARG EXTRAS=""
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src$EXTRAS" && rm -rf /src \
    && useradd --create-home rarefy && install --directory --owner rarefy --mode 700 /data

USER rarefy
ENV RAREFY_HOST=0.0.0.0 RAREFY_DATA_DIR=/data NUMBA_CACHE_DIR=/home/rarefy/kernels
RUN python -c "from service.training.warmup import warm_up; warm_up()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["wget", "-qO", "/dev/null", "http://127.0.0.1:8000/health/ready"]
CMD ["rarefy", "serve"]
