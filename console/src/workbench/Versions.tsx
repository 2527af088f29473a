import { Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useLock } from "../api/session";
import { deleteWorkflow, deploy, useVersion, useVersions, type Workflow } from "../api/workflows";
import { Payload } from "../code/Payload";
import { dropDraft } from "../editor/drafts";
import { useAddress } from "../navigation/address";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Confirm, ConfirmDelete } from "../ui/Confirm";
import { Select } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { toast } from "../ui/toasts";
import { DefinitionChanges } from "./DefinitionChanges";

export function Versions({ current }: { current: Workflow }) {
  const versions = useVersions(current);
  const [params, change] = useAddress();
  const shown = Number(params.version) || current.version;
  return (
    <Loaded query={versions}>
      {(all) => (
        <div className="versions">
          <div className="stack">
            <Card title="Versions">
              <div className="version-list">
                {all.map(({ version, deployedAt, author }) => (
                  <button
                    key={version}
                    type="button"
                    className="row"
                    aria-current={version === shown}
                    onClick={() => change({ version, base: "" })}
                  >
                    <strong>Version {version}</strong>
                    <span className="grow">{version === current.version && <Badge tone="green">Live</Badge>}</span>
                    <span className="muted small">
                      <Time at={deployedAt} />
                      {author && <div className="truncate">by {author}</div>}
                    </span>
                  </button>
                ))}
              </div>
            </Card>
            <DeleteButton name={current.name} />
          </div>
          <Comparison key={shown} current={current} version={shown} versions={all.map(({ version }) => version)} />
        </div>
      )}
    </Loaded>
  );
}

function Comparison({ current, version, versions }: { current: Workflow; version: number; versions: number[] }) {
  const [params, change] = useAddress();
  /** The version that was live when the reader chose to replace it. */
  const [replacing, setReplacing] = useState<number>();
  const base = Number(params.base) || (versions.find((other) => other < version) ?? version);
  const shown = useVersion(current.name, version);
  const before = useVersion(current.name, base);
  const locked = useLock("admin");
  const options = versions.map(
    (other) => [String(other), other === version ? "Whole definition" : `Changes from version ${other}`] as const,
  );
  const restore = async () =>
    toast(
      `Version ${version} is live again, as version ${await deploy(current.name, shown.data!.definition, replacing!)}`,
    );
  const actions = (
    <>
      <Select
        label="Compare with"
        className="input auto"
        value={String(base)}
        options={options}
        onChange={(other) => change({ base: other })}
      />
      {version !== current.version && (
        <Button
          icon={Undo2}
          disabled={locked || (!shown.data && "This version has yet to load.")}
          onClick={() => setReplacing(current.version)}
        >
          Roll back to this
        </Button>
      )}
    </>
  );
  return (
    <Card title={`Version ${version}`} actions={actions}>
      <div className="padded">
        <Loaded query={shown}>
          {({ definition }) =>
            base === version ? (
              <Payload label="Definition" value={definition} />
            ) : (
              <Loaded query={before}>
                {(old) => <DefinitionChanges before={old.definition} after={definition} />}
              </Loaded>
            )
          }
        </Loaded>
      </div>
      {replacing && (
        <Confirm
          title={`Roll back to version ${version}?`}
          label="Roll back"
          action={restore}
          onClose={() => setReplacing(undefined)}
        >
          Its definition is deployed again as a new version. Runs under way stay on their own version.
        </Confirm>
      )}
    </Card>
  );
}

function DeleteButton({ name }: { name: string }) {
  const [, navigate] = useLocation();
  const [asking, setAsking] = useState(false);
  const remove = async () => {
    await deleteWorkflow(name);
    dropDraft(name);
  };
  return (
    <div>
      <Button variant="ghost" icon={Trash2} disabled={useLock("admin")} onClick={() => setAsking(true)}>
        Delete workflow
      </Button>
      {asking && (
        <ConfirmDelete
          name={name}
          action={remove}
          onDone={() => navigate("/workflows")}
          onClose={() => setAsking(false)}
        >
          Its webhook, schedule and triggers stop. Runs under way go on, and past runs stay in history.
        </ConfirmDelete>
      )}
    </div>
  );
}
