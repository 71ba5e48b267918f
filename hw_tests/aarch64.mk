# make test-aarch64: cross-builds every extension for 64-bit Arm, and runs the solver tests under qemu-user.
# All of it stays in build/aarch64. docs/arm.md lists what it needs.
ARM := $(CURDIR)/build/aarch64
ARM_VERSION = $(shell readlink $(ARM)/root/usr/bin/python3 | sed s/python//)
ARM_TESTS := $(addprefix shared/tests/test_,$(addsuffix .py,solver tracker hybrid kernel rig known_answers error_bound))

.PHONY: test-aarch64
test-aarch64: $(ARM)/packages
	@command -v aarch64-linux-gnu-gcc >/dev/null && command -v qemu-aarch64 >/dev/null || \
		{ echo "test-aarch64 needs the Debian packages in .ci/packages/aarch64.txt" >&2; exit 1; }
	CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" _PYTHON_HOST_PLATFORM=linux-aarch64 \
	CFLAGS="-fPIC -DNDEBUG -I$(ARM)/root/usr/include/python$(ARM_VERSION) -idirafter $(ARM)/root/usr/include -I$(ARM)/site/numpy/_core/include" \
	SETUPTOOLS_EXT_SUFFIX=.cpython-$(subst .,,$(ARM_VERSION))-aarch64-linux-gnu.so \
	$(BIN)/python setup.py --quiet build --build-base $(ARM)/objects --build-lib $(ARM)/lib
	aarch64-linux-gnu-objdump -d $(ARM)/lib/poseloop/compiled/batch_baseline.*.so | grep -q 'fmla.*\.2d'
	PYTHONDONTWRITEBYTECODE= PYTHONPATH=$(ARM)/lib:$(ARM)/site qemu-aarch64 -cpu cortex-a72 -L $(ARM)/root $(ARM)/root/usr/bin/python3 \
		-m pytest -q -p no:cacheprovider $(ARM_TESTS)

$(ARM)/root:
	.ci/setup/aarch64.sh

$(ARM)/packages: $(VENV)/installed | $(ARM)/root
	$(BIN)/pip install --quiet --upgrade --target $(ARM)/site --only-binary :all: --python-version $(ARM_VERSION) \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
		msgspec numpy pytest pytest-timeout safetensors
	touch $@
