"""A provider whose refresh tokens work once, and a user who consents again whenever that is needed."""

import asyncio
from itertools import count

from cauce.credentials.consent import Consent
from cauce.effects.issued import Issued, Revoked
from cauce.records.alerts import GetCredentialHealth
from cauce.records.renewals import RedeemCode, Renewal
from cauce.records.routing import CATALOG_PARTITION
from cauce.workflow.errors import ErrorType, NodeError
from tests.simulation.loop import CURRENT_PROCESS
from tests.simulation.network import call
from tests.simulation.workflows import USERS_CREDENTIAL
from tests.support.engine import KEYRING

_HOUR_MS = 3_600_000


class Provider:
    def __init__(self, world):
        self._world = world
        self._serials = count()
        self._spent_in = {}
        """The catalog's epoch, for each code and refresh token."""

    async def issue(self, _, form):
        world, node = self._world, CURRENT_PROCESS.get()
        grant, epoch = form.get("code") or form["refresh_token"], node.partition(CATALOG_PARTITION).log.epoch
        await asyncio.sleep(world.random.random() / 10)
        if world.random.random() < world.fragility:
            raise NodeError(ErrorType.HTTP_ERROR, "503", retryable=True)
        if grant in self._spent_in:
            # Its successor may have been lost with an earlier owner.
            assert self._spent_in[grant] != epoch or node.clock_was_set_back, f"one owner spent {grant} twice"
            raise Revoked("invalid_grant")
        self._spent_in[grant] = epoch
        if world.random.random() < world.fragility * (1 if "code" in form else 4):
            raise Revoked("invalid_grant")
        serial = next(self._serials)
        return Issued(f"access-{serial}", f"refresh-{serial}", world.random.choice([0.05, 0.5]))

    def check_token(self, access):
        consents = (Consent.read(body) for body in self._world.audit.consents)
        tokens = {consent.tokens(KEYRING, USERS_CREDENTIAL).access for consent in consents}
        assert access in tokens, f"{access} was used before its commit"

    async def be_the_user(self):
        world, health = self._world, GetCredentialHealth(USERS_CREDENTIAL)
        for state in map(str, count()):
            await asyncio.sleep(0.3)
            if world.audit.live and (await call(world, health.home_among(world.plan.partitions), health)).lacks_consent:
                code = KEYRING.seal(USERS_CREDENTIAL, {"type": "code", "code": f"code-{state}"})
                redeem = RedeemCode(Renewal(USERS_CREDENTIAL, code), state, world.clock() + _HOUR_MS)
                # A browser may deliver the provider's answer twice.
                await asyncio.gather(*(call(world, CATALOG_PARTITION, redeem, 500) for _ in range(2)))
