.PHONY: check-models check-mcp

check-models: $(VENV) ## Run llm, agent and the retrieval example against llama.cpp and pgvector
	$(BIN)/pytest tests/interop/check_models.py $(ARGS)

check-mcp: $(VENV) ## Run MCP's conformance suite on the server, and the client on server-everything
	cd tests/interop && { test -d node_modules || npm ci --silent --ignore-scripts; }
	$(BIN)/pytest tests/interop/check_mcp.py $(ARGS)
