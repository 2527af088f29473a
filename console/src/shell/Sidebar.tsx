import {
  Activity,
  Gauge,
  Inbox,
  Layers,
  Keyboard,
  KeyRound,
  LogOut,
  type LucideIcon,
  Moon,
  Plug,
  ScrollText,
  Server,
  Sun,
  Users,
  Workflow,
  Zap,
} from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useInbox } from "../api/approvals";
import { NAMESPACE } from "../api/namespace";
import { hasRole, type Role, type Session, signOut } from "../api/session";
import { classes } from "../ui/classes";
import { useShortcuts } from "../ui/keys";
import logo from "./logo.svg";
import { NamespacesDialog } from "./NamespacesDialog";
import { ShortcutsDialog } from "./ShortcutsDialog";
import { toggleTheme, useTheme } from "./theme";

const PAGES: [href: string, label: string, icon: LucideIcon, least?: Role][] = [
  ["/", "Overview", Gauge],
  ["/workflows", "Workflows", Workflow],
  ["/runs", "Runs", Activity],
  ["/inbox", "Inbox", Inbox, "approver"],
  ["/triggers", "Triggers", Zap],
  ["/connectors", "Connectors", Plug],
  ["/credentials", "Credentials", KeyRound],
  ["/access", "Access", Users, "owner"],
  ["/audit", "Audit", ScrollText, "owner"],
  ["/cluster", "Cluster", Server],
];

function Action({ icon: Icon, label, onClick }: { icon: LucideIcon; label: string; onClick: () => void }) {
  return (
    <button type="button" aria-label={label} title={label} onClick={onClick}>
      <Icon />
      <span className="truncate">{label}</span>
    </button>
  );
}

export function Sidebar({ session }: { session: Session }) {
  const [, first, second] = useLocation()[0].split("/");
  const [section, detail] = first === "operations" ? ["runs"] : [first, second];
  const dark = useTheme() === "dark";
  const inbox = useInbox({ enabled: session.role !== "viewer" });
  const open = (inbox.data ?? []).reduce((sum, { count }) => sum + count, 0);
  const tally = open > 99 ? "99+" : open;
  const [help, setHelp] = useState(false);
  const [switching, setSwitching] = useState(false);
  const pages = PAGES.filter(([, , , least]) => !least || (session.role ? hasRole(session, least) : least !== "owner"));
  useShortcuts({ "?": () => setHelp(true) });
  return (
    <>
      {/* A graph needs the width, so its pages get only the icons. */}
      <nav className={classes("sidebar", detail && "compact")} aria-label="Main">
        <div className="brand">
          <img src={logo} alt="" />
          <span>Cauce</span>
        </div>
        <button
          type="button"
          className="namespace"
          aria-label={`Namespace: ${NAMESPACE}`}
          title={`Namespace: ${NAMESPACE}`}
          onClick={() => setSwitching(true)}
        >
          <Layers />
          <span className="truncate">{NAMESPACE}</span>
        </button>
        {pages.map(([href, label, Icon]) => (
          <Link
            key={href}
            href={href}
            aria-label={href === "/inbox" && open ? `${label}, ${tally} open` : label}
            title={label}
            aria-current={href === `/${section}` ? "page" : undefined}
          >
            <Icon />
            <span>{label}</span> {href === "/inbox" && open > 0 && <b className="tally">{tally}</b>}
          </Link>
        ))}
        <div className="grow" />
        <Action icon={Keyboard} label="Shortcuts" onClick={() => setHelp(true)} />
        <Action icon={dark ? Sun : Moon} label={dark ? "Light theme" : "Dark theme"} onClick={toggleTheme} />
        {session.tokenRequired && <Action icon={LogOut} label={`Sign out ${session.name}`} onClick={signOut} />}
      </nav>
      {switching && <NamespacesDialog session={session} page={`/${section}`} onClose={() => setSwitching(false)} />}
      {help && <ShortcutsDialog onClose={() => setHelp(false)} />}
    </>
  );
}
