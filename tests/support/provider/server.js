// An OpenID provider on loopback. Its one argument is JSON: {port, clients, accounts, accessTokenSeconds}.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import Provider from "oidc-provider";

const { port, clients, accounts, accessTokenSeconds } = JSON.parse(process.argv[2]);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients,
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomBytes(16).toString("hex")] },
  claims: { openid: ["sub"], profile: ["name"], email: ["email"], groups: ["groups"] },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...accounts[id] }) }),
  features: { revocation: { enabled: true } },
  pkce: { required: () => true },
  rotateRefreshToken: true,
  clockTolerance: 0,
  ttl: { AccessToken: accessTokenSeconds },
});

// What the tests read: each grant at the token endpoint, and the newest refresh token.
const seen = { grants: [], refreshToken: null };
provider.on("grant.success", ({ oidc, body }) => {
  seen.grants.push(oidc.params.grant_type);
  seen.refreshToken = body.refresh_token;
});
provider.on("grant.error", () => seen.grants.push("refused"));

provider.use(async (context, next) => {
  if (context.path === "/seen") return (context.body = seen);
  await next();
  // Its own pages would fetch a font from elsewhere.
  if (typeof context.body === "string") context.body = context.body.replaceAll(/@import url\([^)]*\);/g, "");
});
provider.listen(port, "127.0.0.1");
