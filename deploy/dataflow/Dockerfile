# One image for a Flex Template's launcher and for its workers. Build it from the checkout's root.
# LAUNCHER is the full name of Google's dataflow-templates-base/python311-template-launcher-base.
ARG LAUNCHER
FROM ${LAUNCHER} AS launcher
FROM apache/beam_python3.11_sdk:2.79.0

COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/
WORKDIR /template
COPY pyproject.toml constraints.txt README.md source/
COPY sketches source/sketches
COPY transforms source/transforms
COPY pipelines source/pipelines
RUN pip install --no-cache-dir --constraint source/constraints.txt "./source[gcp]" && rm -r source
COPY configs configs
COPY deploy/dataflow/launch.py .

# The entry point stays that of Beam's workers; a template starts the launcher by itself.
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/launch.py
