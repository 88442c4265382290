# The programs that commands use, for a machine with no bubblewrap: docker build --tag analyst-tools .
FROM debian:stable-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends python3-pandas python3-matplotlib python3-openpyxl \
  && rm -rf /var/lib/apt/lists/*
