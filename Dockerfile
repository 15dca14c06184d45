FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/plaxium \
    && /opt/plaxium/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[mturk]"

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data plaxium \
    && install --directory --owner plaxium --mode 700 /data
COPY --from=build /opt/plaxium /opt/plaxium
ENV PATH=/opt/plaxium/bin:$PATH PLAXIUM_HOME=/data PYTHONUNBUFFERED=1
USER plaxium
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
CMD ["plaxium", "serve", "--host", "0.0.0.0"]
