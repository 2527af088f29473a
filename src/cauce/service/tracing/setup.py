"""Turns tracing on when the standard OTEL_* variables ask for it."""

import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cauce.service.errors import StartupError
from cauce.service.tracing.api import Sampling, Tracer

_ROOT_SAMPLERS = ("always_on", "always_off", "traceidratio")
_SAMPLERS = (*(f"parentbased_{name}" for name in _ROOT_SAMPLERS), *_ROOT_SAMPLERS)


@contextmanager
def open_tracer(service: str) -> Iterator[Tracer | None]:
    """None if no exporter is set. Leaving the block sends the spans that are still queued."""
    endpoint = _otlp_variable("ENDPOINT")
    exporter = _choice("OTEL_TRACES_EXPORTER", ("otlp", "none") if _value(endpoint) else ("none", "otlp"))
    if exporter == "none" or _value("OTEL_SDK_DISABLED") == "true":
        yield None
        return
    over_grpc = _choice(_otlp_variable("PROTOCOL"), ("http/protobuf", "grpc")) == "grpc"
    if not over_grpc and not (_value(endpoint) or "http://").startswith(("http://", "https://")):
        raise StartupError(f"{endpoint}: expected a URL such as http://collector:4318")
    sampling = _sampling()
    compression = _choice(_otlp_variable("COMPRESSION"), ("none", "gzip", "deflate"))

    from cauce.service.tracing.otlp import OtlpTracer  # only those who trace pay the SDK's time and memory

    try:
        tracer = OtlpTracer(service, over_grpc, compression, sampling)
    except (ValueError, OSError) as error:
        raise StartupError(f"cannot export traces with these OTEL_* variables: {error}") from None
    with closing(tracer):
        yield tracer


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _otlp_variable(suffix: str) -> str:
    """The one for traces overrides the general one."""
    specific = f"OTEL_EXPORTER_OTLP_TRACES_{suffix}"
    return specific if _value(specific) else f"OTEL_EXPORTER_OTLP_{suffix}"


def _choice(variable: str, choices: tuple[str, ...]) -> str:
    """The first choice is the default."""
    if (value := _value(variable) or choices[0]) not in choices:
        raise StartupError(f"{variable}: expected one of {', '.join(choices)}")
    return value


def _sampling() -> Sampling:
    sampler = _choice("OTEL_TRACES_SAMPLER", _SAMPLERS)
    ratio = float(sampler.endswith("always_on"))
    if sampler.endswith("ratio"):
        try:
            ratio = float(_value("OTEL_TRACES_SAMPLER_ARG") or 1)
        except ValueError:
            ratio = math.nan
        if not 0 <= ratio <= 1:
            raise StartupError("OTEL_TRACES_SAMPLER_ARG: expected a number from 0 to 1")
    return Sampling(ratio, sampler.startswith("parentbased"))
