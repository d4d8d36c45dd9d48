FROM python:3.12-slim-bookworm

# Members' commands run in this image, so add what your repositories need to build and test.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*

# All of it: council/config/teams.yaml is a symlink to the teams.yaml beside pyproject.toml.
COPY . /src
RUN pip install --no-cache-dir "/src[azure,bedrock,mcp,serve,vertex]" && rm -rf /src

RUN useradd --create-home --uid 10001 council
USER 10001
WORKDIR /home/council
ENV COUNCIL_HOME=/home/council/.council

CMD ["council", "worker"]
