import { asObject, getIn, type Json, object } from "../json/value";
import type { WorkflowNode } from "./nodes";

export const NOTIFY_PORT = "notifyPath";

/** What an `approval` node with this input hands to one of its outputs. Null stands for a value that is not known. */
export function handedByApproval({ config }: WorkflowNode, port: string, input: Json = null): Json {
  if (port === NOTIFY_PORT) return object({ url: null, to: null, title: null, details: null, reminder: null, input });
  const fields = new Map([...asObject(getIn(config, ["fields", "properties"])).keys()].map((key) => [key, null]));
  return object({ approved: port !== "rejectedPath" && port !== "timeoutPath", by: null, at: null, fields, input });
}
