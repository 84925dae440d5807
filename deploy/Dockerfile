# Build from the repository's root: docker build -f deploy/Dockerfile -t coreset-service:0.1.0 .
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
WORKDIR /source
COPY . .
RUN deploy/image/install /opt/coreset

FROM base
COPY --from=build /opt/coreset /opt/coreset
ENV PATH=/opt/coreset/bin:$PATH CORESET_HOST=0.0.0.0 PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["/opt/coreset/bin/entrypoint"]
CMD ["serve"]
