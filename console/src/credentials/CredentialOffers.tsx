import { KeyRound } from "lucide-react";
import { useState } from "react";
import type { Connector } from "../api/connectors";
import { useCredentials } from "../api/credentials";
import { useLock } from "../api/session";
import { object } from "../json/value";
import { Button } from "../ui/Button";
import { CredentialDialog } from "./CredentialDialog";

/** A button for each of a connector's ways to authenticate, which fills in all but the user's own secrets. */
export function CredentialOffers({ connector, onSaved }: { connector: Connector; onSaved?: (name: string) => void }) {
  const taken = useCredentials().data?.map(({ name }) => name) ?? [];
  const locked = useLock("admin", "owner");
  const [chosen, setChosen] = useState<Record<string, string>>();
  return (
    <div className="row wrap">
      {connector.credentials.map((fields, index) => (
        <Button key={index} small icon={KeyRound} disabled={locked} onClick={() => setChosen(fields)}>
          {`New ${fields.name ?? fields.type} credential`}
        </Button>
      ))}
      {chosen && (
        <CredentialDialog
          replacing={undefined}
          preset={{ name: taken.includes(connector.name) ? "" : connector.name, fields: object(chosen), onSaved }}
          taken={taken}
          onClose={() => setChosen(undefined)}
        />
      )}
    </div>
  );
}
