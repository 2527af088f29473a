import "./files.css";

import { Download, Eye, File, Rows3 } from "lucide-react";
import { useMemo, useState } from "react";
import { contentOf, linesOf } from "../api/files";
import type { Json } from "../json/value";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { download } from "../ui/download";
import { count, plural } from "../ui/format";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";
import { DatasetPreview } from "./DatasetPreview";
import { FilePreview } from "./FilePreview";
import { filesIn, type Found, sizeText } from "./found";

const MOST_SHOWN = 20;

function Item({ found }: { found: Found }) {
  const [previewing, setPreviewing] = useState(false);
  const isFile = found.kind === "file";
  const name = isFile ? found.name : found.offset === undefined ? "Dataset" : "Batch";
  const save = useAction({
    mutationFn: async () =>
      isFile ? download(name, await contentOf(found.value)) : download("rows.jsonl", await linesOf(found)),
    onError: toastError,
  });
  return (
    <li className="row">
      {isFile ? <File /> : <Rows3 />}
      <span className="truncate">{name}</span>
      <span className="grow truncate muted small">
        {[isFile ? sizeText(found.size) : plural(found.count, "row"), found.place].filter(Boolean).join(" · ")}
      </span>
      <IconButton small icon={Eye} label={`Preview ${name}`} onClick={() => setPreviewing(true)} />
      <IconButton
        small
        icon={Download}
        label={`Download ${name}`}
        busy={save.isPending}
        onClick={() => save.mutate()}
      />
      {previewing && (
        <Dialog title={name} wide onClose={() => setPreviewing(false)}>
          {isFile ? <FilePreview file={found} /> : <DatasetPreview dataset={found} />}
        </Dialog>
      )}
    </li>
  );
}

/** The files and datasets that a value holds, if any. */
export function Attached({ value }: { value: Json }) {
  const found = useMemo(() => [...filesIn(value)], [value]);
  if (!found.length) return null;
  return (
    <ul className="attached" aria-label="Files">
      {found.slice(0, MOST_SHOWN).map((each, index) => (
        <Item key={index} found={each} />
      ))}
      {found.length > MOST_SHOWN && <li className="muted small">{count(found.length - MOST_SHOWN)} more not shown.</li>}
    </ul>
  );
}
