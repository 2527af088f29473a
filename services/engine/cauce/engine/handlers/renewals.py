"""Renewals of a credential's consent, which `workers/renewals.py` carries out."""

from cauce.credentials.consent import consent_for
from cauce.engine.handlers.catalog import change_entry
from cauce.engine.topics import renewal_topic
from cauce.engine.work import Work, handler
from cauce.records.coordination_events import ReceiptIssued
from cauce.records.renewals import (
    FinishRenewal,
    RedeemCode,
    RefreshConsent,
    Renewal,
    RenewalAsked,
    RenewalEnded,
    Renewed,
)
from cauce.records.replies import Reason
from cauce.records.values import EntryKind


@handler
def refresh_consent(work: Work, command: RefreshConsent) -> None:
    name = command.credential
    stored = work.tables.entry(EntryKind.CONSENT, name)
    if (stored.version if stored else 0) == command.version and work.tables.renewals.get(name) is None:
        work.result.append_record(RenewalAsked(name, Renewal(name)))


@handler
def redeem_code(work: Work, command: RedeemCode) -> None:
    if work.tables.receipts.get(receipt := f"state/{command.state}") is not None:
        work.reject(Reason.CONFLICT, "this answer from the provider has been used already")
        return
    id = f"{command.renewal.credential}/{command.state}"
    work.result.append_record(ReceiptIssued(receipt, "", "", 0, command.state_expires_ms))
    work.result.append_record(RenewalAsked(id, command.renewal)).with_response(Renewed(False), renewal_topic(id))


@handler
def finish_renewal(work: Work, command: FinishRenewal) -> None:
    if (renewal := work.tables.renewals.get(command.id)) is None:
        return
    name, terms = renewal.credential, work.terms(renewal.credential)
    work.result.append_record(RenewalEnded(command.id))
    current = consent_for(terms, work.tables.body(EntryKind.CONSENT, name))
    error = command.error
    if command.consent is not None:
        if consent_for(terms, command.consent) and command.replaces in (None, current.lineage if current else ""):
            change_entry(work, EntryKind.CONSENT, name, command.consent)
        else:
            error = "the credential was changed meanwhile"
    work.result.notify(renewal_topic(command.id), Renewed(True, error))
