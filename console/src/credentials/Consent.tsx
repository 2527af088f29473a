import { ExternalLink } from "lucide-react";
import { useState } from "react";
import { type Credential, useAuthorization, useCredentials } from "../api/credentials";
import { Badge } from "../ui/Badge";
import { CopyButton } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { dateTime } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Loaded } from "../ui/states";
import { RedirectUri } from "./CredentialFields";

const LOOKS = {
  connected: ["green", "Connected"],
  needed: ["amber", "Not connected"],
  lost: ["red", "Consent lost"],
} as const;

export function ConsentState({ of: { consent } }: { of: Credential }) {
  if (!consent) return null;
  const { status, error, givenAt } = consent;
  const [tone, label] = LOOKS[status];
  const connected = status === "connected";
  return (
    <div className="lines">
      <span title={givenAt ? `Given on ${dateTime(givenAt)}` : undefined}>
        <Badge tone={connected && error ? "amber" : tone}>{label}</Badge>
      </span>
      {(error || !connected) && (
        <span className="muted small">
          {connected ? "The last refresh failed" : "Its calls wait"}
          {error && `: ${error}`}
        </span>
      )}
    </div>
  );
}

/** The provider's page opens in a tab of its own, and this one watches for the consent to arrive. */
export function ConnectDialog({ credential, onClose }: { credential: Credential; onClose: () => void }) {
  const { name } = credential;
  const [attempt, setAttempt] = useState(0);
  const authorization = useAuthorization(name, attempt);
  const givenAt = useCredentials(1000).data?.find((each) => each.name === name)?.consent?.givenAt;
  const done = Boolean(givenAt) && givenAt !== credential.consent?.givenAt;
  // An address works once, so a second try needs another.
  const spend = () => setAttempt(attempt + 1);
  return (
    <Dialog title={`Connect ${name}`} onClose={onClose}>
      {done ? (
        <Notice tone="green">Connected. The calls that waited for it go on.</Notice>
      ) : (
        <Loaded query={authorization}>
          {({ url }) => (
            <>
              <RedirectUri needed />
              <div className="row">
                <a className="button primary" href={url} target="_blank" rel="noreferrer" onClick={spend}>
                  <ExternalLink />
                  Continue to {new URL(url).host}
                </a>
                <CopyButton what="link" text={url} />
              </div>
              <p className="muted small">
                {attempt > 0
                  ? "Waiting for the consent, in the other tab."
                  : "Or send the link to the account's owner. It works once, within 30 minutes."}
              </p>
            </>
          )}
        </Loaded>
      )}
    </Dialog>
  );
}
