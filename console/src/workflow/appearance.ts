import {
  Bot,
  Braces,
  Cable,
  CircleStop,
  Code,
  CodeXml,
  Database,
  FileArchive,
  FileBraces,
  FileCode,
  FileSpreadsheet,
  FileText,
  FolderArchive,
  GitBranch,
  Globe,
  Heading,
  Hourglass,
  type LucideIcon,
  Mail,
  Megaphone,
  Merge,
  OctagonX,
  Play,
  Plug,
  Puzzle,
  Repeat,
  Reply,
  Rss,
  Scissors,
  ScrollText,
  Sheet,
  Sparkles,
  Split,
  Timer,
  UserCheck,
  Variable,
  Waypoints,
  Workflow,
  Wrench,
} from "lucide-react";
import { display } from "../json/print";
import { asArray, getIn } from "../json/value";
import type { Tone } from "../ui/Badge";
import { sentence } from "../ui/format";
import type { WorkflowNode } from "./nodes";

type Look = [name: string, icon: LucideIcon, tone: Tone, telling?: string];

/** Decoration only: a type that is not listed works just the same. `telling` is the field that its card quotes. */
const LOOKS = new Map<string, Look>(
  Object.entries({
    start: ["Start", Play, "green"],
    end: ["End", CircleStop, "neutral"],
    decision: ["Decision", GitBranch, "amber", "condition"],
    switch: ["Switch", Split, "amber"],
    iterator: ["Iterator", Repeat, "amber", "items"],
    merge: ["Merge", Merge, "amber"],
    fail: ["Fail", OctagonX, "red", "message"],
    respond: ["Respond", Reply, "green", "status"],
    subworkflow: ["Sub-workflow", Workflow, "amber", "workflow"],
    transform: ["Transform", Braces, "violet"],
    code: ["Code", Code, "violet"],
    csv: ["CSV", Sheet, "violet", "action"],
    spreadsheet: ["Spreadsheet", FileSpreadsheet, "violet", "action"],
    xml: ["XML", FileCode, "violet", "action"],
    feed: ["Feed", Rss, "violet"],
    html: ["HTML", CodeXml, "violet"],
    markdown: ["Markdown", Heading, "violet"],
    pdf: ["PDF text", FileText, "violet"],
    jsonl: ["JSON Lines", FileBraces, "violet", "action"],
    zip: ["Zip", FolderArchive, "violet", "action"],
    gzip: ["Gzip", FileArchive, "violet", "action"],
    variable: ["Variable", Variable, "violet", "key"],
    logger: ["Logger", ScrollText, "violet", "message"],
    http: ["HTTP request", Globe, "blue", "url"],
    api: ["API operation", Plug, "blue"],
    sql: ["SQL query", Database, "blue", "query"],
    sendmail: ["Send mail", Mail, "blue", "to"],
    task: ["Worker task", Wrench, "blue", "taskType"],
    llm: ["Language model", Sparkles, "accent", "model"],
    agent: ["Agent", Bot, "accent", "model"],
    mcp: ["MCP tool", Cable, "accent", "tool"],
    embed: ["Embed", Waypoints, "accent", "model"],
    split: ["Split text", Scissors, "accent"],
    approval: ["Approval", UserCheck, "pink", "title"],
    delay: ["Delay", Timer, "pink", "duration"],
    wait: ["Wait", Hourglass, "pink", "message"],
    publish: ["Publish", Megaphone, "pink", "message"],
  }),
);

export function appearance(type: string) {
  const [name, Icon, tone, telling] = LOOKS.get(type) ?? [sentence(type), Puzzle, "accent"];
  const rank = LOOKS.has(type) ? [...LOOKS.keys()].indexOf(type) : LOOKS.size;
  return { name, Icon, tone, telling, rank };
}

export const titleOf = (node: WorkflowNode) => node.label || appearance(node.type).name;

const SIGNS = new Map(
  Object.entries({
    equals: "=",
    not_equals: "≠",
    greater_than: ">",
    less_than: "<",
    greater_or_equal: "≥",
    less_or_equal: "≤",
  }),
);

export function subtitleOf({ type, config }: WorkflowNode): string {
  const condition = asArray(config.get("conditions"))[0];
  const [field, operator, value] = ["field", "operator", "value"].map((key) => getIn(condition, [key]));
  const written = display(operator ?? "equals");
  const parts = field
    ? [field, SIGNS.get(written) ?? written.replaceAll("_", " "), value]
    : type === "api"
      ? [config.get("connector"), config.get("operation")]
      : [config.get(appearance(type).telling ?? "")];
  const text = parts.flatMap((part) => (part == null ? [] : display(part))).join(" ");
  return text.replace(/^https?:\/\//, "").slice(0, 80);
}
