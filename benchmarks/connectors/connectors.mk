.PHONY: check-connectors

check-connectors: $(VENV) ## Import public OpenAPI documents and have Prism judge their requests; ARGS="--documents 20"
	cd benchmarks/connectors && { test -d node_modules || npm ci --silent --ignore-scripts; }
	$(BIN)/python -m benchmarks.connectors $(ARGS)
