# A debate worker, with the agent CLIs at the versions that are tested.
FROM node:22.20.0-bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

RUN npm install --global --allow-scripts=@anthropic-ai/claude-code \
        @anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0 @openai/codex@0.177.3 \
    && npm cache clean --force

COPY pyproject.toml README.md LICENSE .ci/constraints.txt /build/
COPY src /build/src
RUN python3 -m venv /opt/debate \
    && /opt/debate/bin/pip install --no-cache-dir --constraint /build/constraints.txt '/build[otel,s3]' \
    && rm -rf /build \
    && useradd --create-home --uid 10001 debate

ENV PATH=/opt/debate/bin:$PATH DEBATE_HOME=/home/debate/data
USER debate
WORKDIR /home/debate
CMD ["debate", "worker"]
