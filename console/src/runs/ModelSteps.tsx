import { type ComponentProps, useState } from "react";
import { Tabs } from "../ui/Tabs";
import { Conversation } from "./Conversation";
import { NodeSteps } from "./NodeSteps";

export function ModelSteps(props: ComponentProps<typeof Conversation>) {
  const [view, setView] = useState<"conversation" | "steps">("conversation");
  return (
    <>
      <div>
        <Tabs
          look="segments"
          label="View"
          options={{ conversation: "Conversation", steps: "Steps" }}
          value={view}
          onChange={setView}
        />
      </div>
      {view === "steps" ? <NodeSteps run={props.run} nodeId={props.nodeId} /> : <Conversation {...props} />}
    </>
  );
}
