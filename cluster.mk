# What a cluster needs, and the servers that tests/operations starts. The Makefile includes this file.

ENVIRONMENT := dist/environment.tar.gz
AIRFLOW := .venv-airflow/.installed
S3_SERVER := .venv-s3/bin/weed
CLUSTER_PIP := $(BIN)/python -m pip --python .venv-cluster/bin/python install --quiet --constraint constraints.txt
# `make environment EXTRAS=neural` adds torch, for the methods that train networks.
EXTRAS ?=
CLUSTER_LIBRARIES := .venv-cluster/.installed-$(EXTRAS)

.PHONY: environment airflow s3-server test-operations

environment: $(ENVIRONMENT)

airflow: $(AIRFLOW)

s3-server: $(S3_SERVER)

test-slow: $(ENVIRONMENT) $(AIRFLOW)

test-operations: $(DEVELOPMENT) $(ENVIRONMENT) $(AIRFLOW)
	$(BIN)/pytest -q -m 'slow or not slow' tests/operations

$(CLUSTER_LIBRARIES): pyproject.toml constraints.txt | $(INSTALLED)
	$(BIN)/python -m venv --clear --without-pip .venv-cluster
	$(CLUSTER_PIP) '.$(if $(EXTRAS),[$(EXTRAS)])'
	@touch $@

# The demo compiles the kernels, so that executors with this processor need not.
# Spark's own JARs stay out: every executor has them. build/lib could still hold modules that were since deleted.
$(ENVIRONMENT): $(CLUSTER_LIBRARIES) $(shell find libs/taxolake -type f -not -path '*/__pycache__/*')
	rm -rf build/lib
	$(CLUSTER_PIP) --no-deps --force-reinstall .
	cd $$(mktemp -d) && $(CURDIR)/.venv-cluster/bin/taxolake demo --warehouse warehouse --set spark.share_classes=false >/dev/null && rm -r "$$PWD"
	@mkdir -p dist
	tar -C .venv-cluster --exclude='*/pyspark/jars' -cf $(basename $@) .
	gzip -1 --force $(basename $@)

# On its own, because the Spark provider installs another pyspark.
$(AIRFLOW): conf/airflow-requirements.txt | $(INSTALLED)
	$(BIN)/python -m venv --clear --without-pip .venv-airflow
	$(BIN)/python -m pip --python .venv-airflow/bin/python install --quiet --no-compile --requirement $<
	@touch $@

$(S3_SERVER):
	@command -v micromamba >/dev/null || { echo "Install micromamba, or put SeaweedFS's weed on PATH."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-s3 --override-channels --channel conda-forge seaweedfs=4.18
