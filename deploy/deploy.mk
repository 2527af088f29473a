.PHONY: check-deploy check-image

IMAGE_STORE ?= $(HOME)/.cache/cauce/image
# The one kind that needs no container runtime, and so works inside a container or a small virtual machine too.
export BUILDAH_ISOLATION ?= chroot

check-deploy: $(VENV) ## Apply the manifests to a real API server on loopback, and run their commands
	$(BIN)/pytest tests/operations/check_api_server.py tests/operations/test_manifests.py $(ARGS)

check-image: $(VENV) ## Build the image with buildah and run the services from it, as root; BASES=debootstrap needs no registry
	scripts/build-image.sh $(IMAGE_STORE)
	IMAGE_STORE=$(IMAGE_STORE) $(BIN)/pytest tests/operations/check_image.py $(ARGS)
