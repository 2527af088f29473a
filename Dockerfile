FROM node:22-slim AS console
WORKDIR /source/console
COPY console/package.json console/package-lock.json console/.npmrc ./
RUN npm ci
COPY console ./
RUN npm run build

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.13.15
# Compiled now, because the root filesystem is read-only at run time.
ENV UV_PROJECT_ENVIRONMENT=/opt/cauce UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
# py-rattler only fetches Postgres for `cauce dev`.
RUN uv sync --frozen --no-dev --all-extras --no-install-package py-rattler --no-install-project
COPY README.md ./
COPY console/hatch_build.py console/
COPY src src
COPY services services
COPY --from=console /source/services/gateway/cauce/gateway/static services/gateway/cauce/gateway/static
RUN uv sync --frozen --no-dev --all-extras --no-install-package py-rattler --no-editable

FROM python:3.11-slim
COPY --from=build /opt/cauce /opt/cauce
ENV PATH=/opt/cauce/bin:$PATH
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
ENTRYPOINT ["cauce"]
CMD ["--help"]
