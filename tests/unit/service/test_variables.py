from pathlib import Path

import pytest

from cauce.engine.settings import Settings
from cauce.service.errors import StartupError
from cauce.service.variables import parse_flags
from cauce.workflow.limits import Limits


def read(*flags):
    return Settings.read(parse_flags(Settings, "engine", ["--journal=localhost:1", *flags]))


@pytest.mark.parametrize(
    ("name", "texts", "value"),
    [
        ("cache_bytes", ["1000000", " 1000000\n", "1_000_000", "+1000000", "1000000.0", "1e+06"], 1_000_000),
        ("cache_bytes", ["9223372036854775807", "9223372036854775807.0"], 2**63 - 1),
        ("proxy_resolves", ["true", "True", "1", "yes", "Y", "on", "t", "true\n"], True),
        ("log_node_lines", ["false", "FALSE", "0", "no", "n", "off", "f"], False),
        ("log_level", ["debug", "DEBUG"], "debug"),
        ("tls_ca", [__file__], Path(__file__)),
        ("partitions", [""], 2),
        ("format_level", ["1"], 1),
    ],
)
def test_a_variable_is_read_as_people_write_it(monkeypatch, name, texts, value):
    for text in texts:
        monkeypatch.setenv(f"CAUCE_{name.upper()}", text)
        assert repr(getattr(read(), name)) == repr(value), text


def test_a_variables_name_may_be_in_any_case(monkeypatch):
    monkeypatch.setenv("cauce_max_code_seconds", "0.25")
    assert Limits.read() == Limits(max_code_seconds=0.25)


def test_a_flag_wins_over_its_variable_and_null_unsets_it(monkeypatch):
    for name, text in {"PARTITIONS": "3", "LEASE_MS": "500", "DEV": "true", "ADVERTISE": "here:1"}.items():
        monkeypatch.setenv(f"CAUCE_{name}", text)
    settings = read("--partitions", "4", "--no-dev", "--advertise=null", "--proxy-resolves")
    assert settings == Settings(journal="localhost:1", partitions=4, lease_ms=500, proxy_resolves=True)


@pytest.mark.parametrize(
    ("variable", "text", "advice"),
    [
        ("CAUCE_PARTITIONS", "0", "expected at least 1"),
        ("CAUCE_PARTITIONS", "257", "expected at most 256"),
        ("CAUCE_PARTITIONS", "1.5", "expected a whole number"),
        ("CAUCE_CACHE_BYTES", "inf", "expected a whole number"),
        ("CAUCE_CACHE_BYTES", "1 GB", "expected a number"),
        ("CAUCE_CACHE_BYTES", "0", "expected more than 0"),
        ("CAUCE_DEV", "maybe", "expected true or false"),
        ("CAUCE_LOG_FORMAT", "xml", "expected one of text, json"),
        ("CAUCE_TLS_CA", "/", "expected the path of a file that exists"),
        pytest.param("CAUCE_TLS_CA", "x" * 5_000, "cannot read the file (File name too long)", id="unreadable"),
        ("CAUCE_ADVERTISE", "here", "expected host:port, such as 127.0.0.1:7000, but found 'here'"),
    ],
)
def test_a_wrong_value_is_named(monkeypatch, variable, text, advice):
    monkeypatch.setenv(variable, text)
    with pytest.raises(StartupError) as refusal:
        read()
    assert str(refusal.value) == f"{variable}: {advice}"


def test_an_empty_flag_clears_its_variable(monkeypatch):
    monkeypatch.setenv("CAUCE_ALLOWED_NETWORKS", "10.0.0.0/8")
    assert read("--allowed-networks=").allowed_networks == ""
    with pytest.raises(StartupError, match="CAUCE_PARTITIONS: expected a number"):
        read("--partitions=")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--cluster-tokn=hunter2"], "there is no flag --cluster-tokn: see `engine --help`"),
        (["--cluster-tokn", "hunter2"], "there is no flag --cluster-tokn: see"),
        (["--cluster-token", "old,", "hunter2"], "a value belongs to no flag"),
        (["--advertise=postgresql://me:hunter2@db/cauce"], "but found '...@db/cauce'"),
        (["--public-url=postgresql://me:hunter2@db/cauce"], "but found '...@db/cauce'"),
    ],
)
def test_a_misplaced_secret_is_not_shown(flags, advice):
    with pytest.raises(StartupError) as refusal:
        read(*flags)
    assert advice in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_all_mistakes_are_told_at_once():
    with pytest.raises(StartupError, match=r"^set CAUCE_JOURNAL; CAUCE_PARTITIONS: expected a number$"):
        Settings.read({"partitions": "many"})


def test_settings_do_not_show_their_secrets():
    assert "hunter2" not in repr(read("--cluster-token=hunter2"))


def test_help_gives_each_flags_meaning_and_default(capsys):
    with pytest.raises(SystemExit):
        read("--help")
    shown = " ".join(capsys.readouterr().out.split())
    assert "--partitions VALUE Their number, fixed when the cluster is created (default: 2)" in shown
    assert "the journal's replicas (required)" in shown
    assert "this engine's log (default: true)" in shown
    assert "--log-level is CAUCE_LOG_LEVEL" in shown
