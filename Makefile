# Each target makes the environment that it needs, under .envs/.
PYTHON ?= python3
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PLAIN := $(CURDIR)/.envs/plain
WITH_R := $(CURDIR)/.envs/r
R_PACKAGES := car lmtest sandwich leaps ppcor broom boot haven hmisc fixest speedglm emmeans multcomp multcompview effectsize
IN_R := env PATH="$(WITH_R)/bin:$$PATH" R_HOME="$(WITH_R)/lib/R"

.PHONY: demo test test-oldest lint record bench

demo: .envs/plain/.installed
	"$(PLAIN)/bin/samefit" fit "mpg ~ wt + hp" src/samefit/data/bundled/mtcars.csv

ifeq ($(CONDA),)
test: .envs/plain/.installed
	@echo "No micromamba, mamba or conda was found, so there is no R: using its recorded answers."
	"$(PLAIN)/bin/pip" install --quiet --editable ".[test]"
	"$(PLAIN)/bin/pytest" -n 2 --dist loadfile $(ARGS)
else
test: .envs/r/.installed
	$(IN_R) pytest -n 2 --dist loadfile --require-r $(ARGS)
endif

# The oldest libraries that samefit supports, against R's recorded answers.
test-oldest:
	$(PYTHON) -m venv .envs/oldest
	.envs/oldest/bin/pip install --quiet --editable ".[test]" \
		"pandas==2.2.*" "statsmodels==0.14.*" "scipy==1.13.*" "numpy==2.0.*" "pyarrow==16.1.*" \
		"matplotlib==3.9.*"
	.envs/oldest/bin/pytest -n 2 --dist loadfile $(ARGS)

lint: .envs/plain/.installed
	"$(PLAIN)/bin/pip" install --quiet --editable ".[lint]"
	"$(PLAIN)/bin/ruff" check .
	"$(PLAIN)/bin/ruff" format --check .
	"$(PLAIN)/bin/mypy"

# Records afresh, which drops the answers that no test asks for. `pytest --record FILE` adds to them.
record: .envs/r/.installed
	rm -f fixtures/*.json
	$(IN_R) pytest -n 2 --dist loadfile --record --recorded-only

bench: .envs/r/.installed
	$(IN_R) pip install --quiet polars-ols scikit-learn glum
	$(IN_R) python -m compileall -q src  # as pip does for an installed package
	$(IN_R) env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/run.py $(ARGS)

.envs/plain/.installed: pyproject.toml
	$(PYTHON) -m venv .envs/plain
	"$(PLAIN)/bin/pip" install --quiet --editable .
	touch $@

# The file is named after the list of packages, so a changed list is installed into an old environment.
R_STAMP := .envs/r/.packages-$(firstword $(shell echo $(R_PACKAGES) | cksum))
$(R_STAMP):
	@test -n "$(CONDA)" || { echo "This needs R 4.5: install micromamba, mamba or conda."; exit 1; }
	"$(CONDA)" $(if $(wildcard $(WITH_R)/conda-meta),install,create) --quiet --yes --prefix "$(WITH_R)" \
		--override-channels --channel conda-forge \
		python=3.12 pip r-base=4.5 rpy2 $(addprefix r-,$(R_PACKAGES))
	touch $@

.envs/r/.installed: pyproject.toml $(R_STAMP)
	$(IN_R) pip install --quiet --editable ".[test]"
	touch $@
