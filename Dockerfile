FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 EMBEDSITE_DATA_DIR=/data HF_HOME=/data/downloads
RUN useradd --create-home --uid 10001 embedsite && install -d -o embedsite -m 700 /data

WORKDIR /source
COPY requirements.txt .
# PyPI's torch would bring several GB of GPU libraries.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu -c requirements.txt torch \
    && pip install -r requirements.txt
COPY . .
ARG EXTRAS=""
RUN pip install -c requirements.txt ".${EXTRAS:+[$EXTRAS]}"

USER embedsite
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["embedsite", "serve", "--host", "0.0.0.0", "--no-browser"]
