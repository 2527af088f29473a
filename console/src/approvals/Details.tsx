import { Download } from "lucide-react";
import { Fragment } from "react";
import type { Shown } from "../api/approvals";
import { contentOf } from "../api/files";
import type { Json, JsonArray } from "../json/value";
import { Button } from "../ui/Button";
import { download } from "../ui/download";
import { count } from "../ui/format";
import { Table } from "../ui/Table";
import { toastError } from "../ui/toasts";
import { useAction } from "../ui/useAction";

interface Props {
  shown: Shown;
  files: JsonArray;
}

function FileButton({ name, file }: { name: string; file: Json }) {
  const save = useAction({ mutationFn: async () => download(name, await contentOf(file)), onError: toastError });
  return (
    <Button small icon={Download} busy={save.isPending} onClick={() => save.mutate()}>
      <span className="truncate">{name}</span>
    </Button>
  );
}

function Content({ shown: { kind, text, link, children }, files }: Props) {
  const inner = (child: Shown | undefined) => child && <Details shown={child} files={files} />;
  switch (kind) {
    case "text":
      return <span className="as-written">{text}</span>;
    case "file":
      return <FileButton name={text} file={files[Number(link.slice(1))]!} />;
    case "list":
      return (
        <ul>
          {children.map(([, child], index) => (
            <li key={index}>{inner(child)}</li>
          ))}
        </ul>
      );
    case "table":
      return (
        <Table
          rows={[...children.entries()]}
          rowKey={([index]) => index}
          columns={children[0]![1].children.map(([title], column) => ({
            title,
            cell: ([, [, row]]) => inner(row.children[column]?.[1]),
          }))}
        />
      );
    case "fields":
      return (
        <dl>
          {children.map(([label, child], index) => (
            <Fragment key={index}>
              <dt>{label}</dt>
              <dd>{inner(child)}</dd>
            </Fragment>
          ))}
        </dl>
      );
  }
}

export function Details(props: Props) {
  const { leftOut } = props.shown;
  return (
    <>
      <Content {...props} />
      {leftOut > 0 && <p className="muted small">{count(leftOut)} more not shown.</p>}
    </>
  );
}
