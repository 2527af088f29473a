.PHONY: bench bench-growth bench-soak bench-journal bench-finding bench-mending bench-files bench-agents

bench: $(VENV) ## Measure Cauce against DBOS and Node-RED, and draw the chart
	$(BIN)/python -m benchmarks.compare $(ARGS)

bench-growth: $(VENV) ## Measure how cost grows with nodes, payloads, partitions and items
	$(BIN)/python -m benchmarks.growth $(ARGS)

bench-soak: $(VENV) ## Keep up full load for 15 minutes and a million runs
	$(BIN)/python -m benchmarks.soak $(ARGS)

bench-journal: $(VENV) ## Measure the journal against COPY
	$(BIN)/python -m benchmarks.journal $(ARGS)

bench-finding: $(VENV) ## Measure finding runs among a million
	$(BIN)/python -m benchmarks.finding $(ARGS)

bench-mending: $(VENV) ## Measure live traffic while an operation retries 100,000 runs
	$(BIN)/python -m benchmarks.mending $(ARGS)

bench-files: $(VENV) ## Take a 1 GB CSV into Postgres and back out; ARGS="--kill" kills services half way
	$(BIN)/python -m benchmarks.files $(ARGS)

bench-agents: $(VENV) ## Measure the time and the bytes of an agent's turn
	$(BIN)/python -m benchmarks.agents $(ARGS)
