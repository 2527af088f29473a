import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import { useRun, useRuns } from "../api/runs";
import { useCatalog, type Workflow, workflowQuery } from "../api/workflows";
import { type RunOffer, WorkbenchContext } from "../editor/context";
import { draftNames } from "../editor/drafts";
import { Editor } from "../editor/Editor";
import { workflowPage } from "../navigation/routes";
import { PartialRun } from "../runs/DraftRun";
import { RunList } from "../runs/RunList";
import { Button } from "../ui/Button";
import { Page, Title } from "../ui/Page";
import { Loaded, NotFound } from "../ui/states";
import type { Catalog } from "../workflow/schema";
import { Conflict } from "./Obstacles";
import { OtherDrafts } from "./OtherDrafts";
import { Renaming } from "./Renaming";
import { RunDialog } from "./RunDialog";
import { SourceFile } from "./SourceFile";
import { Triggers } from "./Triggers";
import { useDraftStore } from "./useDraftStore";
import { useVerdict } from "./useVerdict";
import { Variables } from "./Variables";
import { Versions } from "./Versions";
import { WorkflowHeader } from "./WorkflowHeader";

interface Props {
  name: string;
  tab: string;
}

export default function WorkflowPage({ name, tab }: Props) {
  const catalog = useCatalog();
  const workflow = useQuery(workflowQuery(name));
  const [opened, setOpened] = useState(() => draftNames().includes(name));
  if (workflow.data && !opened) setOpened(true);
  if (workflow.data === null && !opened) {
    return (
      <NotFound
        title={`No workflow is named ${name}`}
        action={
          <Button variant="primary" onClick={() => setOpened(true)}>
            Create it
          </Button>
        }
      />
    );
  }
  return (
    <Loaded query={catalog}>
      {(modules) => (
        <Loaded query={workflow}>
          {(deployed) => <Opened name={name} tab={tab} catalog={modules} deployed={deployed} />}
        </Loaded>
      )}
    </Loaded>
  );
}

function Opened({ name, tab, catalog, deployed }: Props & { catalog: Catalog; deployed: Workflow | null }) {
  // A run's page links here with the node to mend, and the run to take data from.
  const [params] = useSearchParams();
  const { store, drafts, switchTo } = useDraftStore(name, deployed, params.get("node"));
  const verdict = useVerdict(store);

  const [chosenRun, setChosenRun] = useState(params.get("run") ?? undefined);
  const latest = useRuns({ workflow: name, pageSize: 1 }, { live: false }).data?.runs[0]?.workflowId;
  const lastRun = useRun(chosenRun ?? latest).data;
  const [offer, offerRun] = useState<RunOffer>();
  const [, navigate] = useLocation();
  const started = (runId: string) => {
    offer?.onStarted?.();
    offerRun(undefined);
    setChosenRun(runId);
    navigate(workflowPage(name));
  };

  const workbench = useMemo(
    () => ({ name, store, catalog, verdict, lastRun, offerRun }),
    [name, store, catalog, verdict, lastRun],
  );
  return (
    <WorkbenchContext value={workbench}>
      <Title text={name} />
      <WorkflowHeader tab={tab} />
      {offer && (
        <RunDialog upTo={offer.upTo} as={offer.trigger} onStarted={started} onClose={() => offerRun(undefined)} />
      )}
      <div className="banner">
        <Conflict />
        <OtherDrafts drafts={drafts} onOpen={switchTo} />
        <Renaming />
        {tab === "" && chosenRun && lastRun?.draft && <PartialRun run={lastRun} onlyIfMissed />}
        {tab === "" && <SourceFile />}
      </div>
      {tab === "" || deployed === null ? (
        <Editor traced={chosenRun !== undefined} />
      ) : (
        <Page>
          {tab === "runs" && <RunList workflow={name} />}
          {tab === "versions" && <Versions current={deployed} />}
          {tab === "triggers" && <Triggers workflow={deployed} />}
          {tab === "variables" && <Variables name={name} />}
        </Page>
      )}
    </WorkbenchContext>
  );
}
