"""What a partition's copy of the catalog says about a credential."""

from cauce.credentials.consent import awaits_consent, consent_for
from cauce.credentials.terms import Terms
from cauce.engine.environment import Environment
from cauce.engine.state.tables import Tables
from cauce.records.values import EntryKind

_NO_TERMS = Terms()


def terms_of(tables: Tables, environment: Environment, credential: str) -> Terms:
    body = tables.body(EntryKind.CREDENTIAL, credential)
    return _NO_TERMS if body is None else environment.terms(credential, body)


def lacks_consent(tables: Tables, terms: Terms, credential: str) -> bool:
    return bool(terms.consent_basis) and awaits_consent(
        terms, consent_for(terms, tables.body(EntryKind.CONSENT, credential))
    )
