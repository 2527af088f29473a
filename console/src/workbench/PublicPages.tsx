import { ExternalLink } from "lucide-react";
import { path, withQuery } from "../api/http";
import { publicPath } from "../api/namespace";
import { useSession } from "../api/session";
import type { Workflow } from "../api/workflows";
import { display } from "../json/print";
import { asText, getIn } from "../json/value";
import { Snippet } from "../ui/Copy";
import { sentence } from "../ui/format";
import { Field } from "../ui/inputs";
import { Card } from "../ui/Page";
import { triggersOf } from "../workflow/triggers";

const OPEN_TO = new Map([
  ["none", "Anyone with the address can use it."],
  ["basic", "It asks for the user name and password of its credential."],
  ["token", 'It asks for a password, which is an API token with the scope "run".'],
  ["signin", "It asks people to sign in."],
]);

const SURFACES = { form: "forms", chat: "chat" };

/** A card for each trigger of this type. */
export function PublicPages({ workflow: { name, definition }, type }: { workflow: Workflow; type: "form" | "chat" }) {
  const { publicUrl } = useSession().data!;
  const pages = [...triggersOf(definition)].filter(([, each]) => asText(getIn(each, ["type"])).toLowerCase() === type);
  return pages.map(([id, trigger]) => {
    const address = withQuery(publicPath(SURFACES[type], path`${name}`), {
      trigger: pages.length > 1 ? id : undefined,
    });
    const title = `${sentence(type)}: ${asText(getIn(trigger, ["title"])) || id}`;
    if (display(getIn(trigger, ["active"]) ?? true) === "false")
      return (
        <Card key={id} title={title}>
          <p className="padded muted">It is switched off, and its page is not served.</p>
        </Card>
      );
    const open = (
      <a className="button small" href={address} target="_blank" rel="noreferrer">
        <ExternalLink />
        Open the {type}
      </a>
    );
    return (
      <Card key={id} title={title} actions={open}>
        <div className="padded">
          <Field label="URL" hint={OPEN_TO.get(asText(getIn(trigger, ["auth"])).toLowerCase() || "token")}>
            <Snippet what={`${type}'s URL`} text={(publicUrl ?? location.origin).replace(/\/$/, "") + address} />
          </Field>
        </div>
      </Card>
    );
  });
}
