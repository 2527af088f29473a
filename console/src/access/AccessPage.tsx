import { useSession } from "../api/session";
import { Page } from "../ui/Page";
import { Members } from "./Members";
import { People } from "./People";
import { Tokens } from "./Tokens";

export default function AccessPage() {
  const isAdmin = useSession().data?.role === "admin";
  return (
    <Page title="Access" summary="Who and what may act in this namespace.">
      <Members />
      <Tokens />
      {isAdmin && <People />}
    </Page>
  );
}
