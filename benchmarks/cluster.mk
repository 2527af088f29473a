.PHONY: chaos resilience

TRIALS ?= takeover rolling timers overload flood dead-downstream runaway sleepers keys limited

chaos: $(VENV) ## Kill, freeze, cut off and skew real processes under load, and account for every run; ARGS="--faults 1000"
	$(BIN)/python -m benchmarks.cluster chaos $(ARGS)

resilience: $(VENV) ## Measure failover, sleepers, timers, overload and fairness; TRIALS=timers ARGS="--runs 5000"
	for trial in $(TRIALS); do $(BIN)/python -m benchmarks.cluster $$trial $(ARGS) || exit; done
