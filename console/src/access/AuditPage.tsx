import { Download, ScrollText } from "lucide-react";
import { type AuditEvent, exportAudit, useAudit } from "../api/access";
import { NAMESPACE } from "../api/namespace";
import { print } from "../json/print";
import { isObject } from "../json/value";
import { useAddress } from "../navigation/address";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { download } from "../ui/download";
import { dateTime } from "../ui/format";
import { SearchInput, Select } from "../ui/inputs";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";

const TONES = { done: "green", failed: "red", denied: "red", unknown: "amber" } as const;
const KINDS = "workflow run operation approval credential connector variable token member session namespace".split(" ");

const COLUMNS: Column<AuditEvent>[] = [
  { title: "When", cell: ({ at }) => <time dateTime={at}>{dateTime(at)}</time> },
  {
    title: "Who",
    cell: ({ actor, via }) => (
      <>
        <strong>{actor}</strong> {via === "token" && <span className="muted small">token</span>}
      </>
    ),
  },
  { title: "Action", cell: ({ action }) => <code>{action}</code> },
  {
    title: "Target",
    look: "fill",
    cell: ({ target, details }) => (
      <div className="lines">
        {target}
        <span className="muted small">
          {isObject(details) && [...details].map(([key, value]) => `${key}: ${print(value)}`).join(", ")}
        </span>
      </div>
    ),
  },
  { title: "Outcome", cell: ({ outcome }) => <Badge tone={TONES[outcome]}>{outcome}</Badge> },
];

export default function AuditPage() {
  const [{ actor = "", action = "", target = "", pageToken }, change] = useAddress();
  const filter = { actor: actor.trim(), action, target: target.trim() };
  const narrow = (key: string) => (value: string) => change({ [key]: value, pageToken: "" });
  const save = useAction({
    mutationFn: async () => download(`audit-${NAMESPACE}.jsonl`, await exportAudit(filter)),
    onError: toastError,
  });
  const actions = (
    <Button icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
      Export
    </Button>
  );
  const events = useAudit({ ...filter, pageToken });
  const older = events.data?.nextPageToken;
  return (
    <Page title="Audit" summary="Who did what in this namespace, newest first." actions={actions}>
      <div className="row wrap">
        <SearchInput label="Who, exactly" value={actor} onChange={narrow("actor")} />
        <SearchInput label="Target, exactly" value={target} onChange={narrow("target")} />
        <div>
          <Select
            label="Action"
            value={action}
            options={[["", "Any action"], ...KINDS.map((kind) => [kind, kind] as const)]}
            onChange={narrow("action")}
          />
        </div>
      </div>
      <Card>
        <Loaded query={events}>
          {(page) =>
            page.events.length ? (
              <Table rows={page.events} rowKey={({ id }) => id} columns={COLUMNS} />
            ) : (
              <Empty icon={ScrollText} title="Nothing matches" />
            )
          }
        </Loaded>
      </Card>
      <div className="row">
        {pageToken && <Button onClick={() => change({ pageToken: "" }, { step: true })}>Newest</Button>}
        {older && <Button onClick={() => change({ pageToken: older }, { step: true })}>Older</Button>}
      </div>
    </Page>
  );
}
