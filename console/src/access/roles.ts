export const ROLE_OPTIONS = [
  ["viewer", "Viewer: sees workflows, and runs without their data"],
  ["approver", "Approver: also answers approvals"],
  ["operator", "Operator: also sees data, starts, retries and pauses"],
  ["editor", "Editor: also deploys, and so uses credentials"],
  ["owner", "Owner: also manages credentials and access"],
] as const;
