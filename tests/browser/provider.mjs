// A real OpenID provider for the tests, on loopback: node provider.mjs PORT REDIRECT_URI...
//
// Its sign-in page has one field, `login`. `GET /test/token?account=NAME` gives an access token without a sign-in, and
// also takes `audience`, and `expires_in` in seconds, which may be negative.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const tools = createRequire(`${process.env.BROWSER_TOOLS}/`);
const { Provider } = await import(pathToFileURL(tools.resolve("oidc-provider")));

const warn = console.warn;
console.warn = (words, ...rest) => `${words}`.includes("in-memory adapter") || warn(words, ...rest);

const CONSOLE = "dispono";
const APPLICATION = "billing-app";
const HOUR = 3600;
const PEOPLE = new Map([
  ["mara", { name: "Mara Lindqvist", groups: ["records"] }],
  ["rita", { name: "Rita Okafor", groups: ["legal-reviewers"] }],
  ["ravi", { name: "Ravi Menon", groups: ["legal-reviewers", "finance"] }],
  ["cora", { name: "Cora Whitfield", groups: ["counsel"] }],
  ["ada", { name: "Ada Novak", groups: ["authors"] }],
  ["otto", { name: "Otto Brandt", groups: ["audit"] }],
  ["nobody", { name: "Noel Body", groups: [] }],
]);

const [port, ...redirectUris] = process.argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const api = (audience) => ({ audience, scope: "", accessTokenFormat: "jwt", jwt: { sign: { alg: "RS256" } } });

const provider = new Provider(issuer, {
  clients: [
    { client_id: CONSOLE, client_secret: "console-secret", redirect_uris: redirectUris },
    {
      client_id: APPLICATION,
      client_secret: "billing-secret",
      grant_types: ["client_credentials"],
      response_types: [],
    },
  ],
  jwks: { keys: [{ ...key, alg: "RS256", use: "sig" }] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  responseTypes: ["code"],
  claims: { openid: ["sub"], profile: ["name"], email: ["email"], groups: ["groups"] },
  // Puts the claims of the scopes into the ID token too, as most providers do.
  conformIdTokenClaims: false,
  ttl: Object.fromEntries(
    ["AccessToken", "ClientCredentials", "Grant", "IdToken", "Interaction", "Session"].map((it) => [it, HOUR]),
  ),
  features: {
    clientCredentials: { enabled: true },
    // The pages of these two load a font from elsewhere.
    devInteractions: { enabled: false },
    rpInitiatedLogout: { enabled: false },
    resourceIndicators: {
      defaultResource: (_, client) => (client.clientId === APPLICATION ? `urn:${CONSOLE}` : undefined),
      getResourceServerInfo: () => api(CONSOLE),
    },
  },
  findAccount: (_, sub) =>
    PEOPLE.has(sub)
      ? { accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, ...PEOPLE.get(sub) }) }
      : undefined,
  extraTokenClaims: (_, token) => PEOPLE.get(token.accountId) ?? { groups: ["applications"] },
  // Grants whatever is asked for, so that there is no consent page.
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: oidc.client.clientId, accountId: oidc.session.accountId });
    grant.addOIDCScope(oidc.params.scope);
    await grant.save();
    return grant;
  },
  renderError(context, problem) {
    context.type = "text";
    context.body = JSON.stringify(problem);
  },
});
provider.on("server_error", (_, error) => console.error(error));

const signInPage = (problem) => `<!doctype html>
<html lang="en">
<title>Sign in</title>
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<main>
  <h1>Sign in</h1>
  <p>${problem}</p>
  <form method="post">
    <label>Account <input name="login" autofocus></label>
    <button>Sign in</button>
    <button name="cancel" value="yes">Cancel</button>
  </form>
</main>`;

function answer(response, status, type, body) {
  response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(body);
}

async function signIn(request, response) {
  if (request.method !== "POST") return answer(response, 200, "text/html", signInPage(""));
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
  const accountId = form.get("login");
  if (!PEOPLE.has(accountId)) return answer(response, 401, "text/html", signInPage("There is no such account."));
  return provider.interactionFinished(request, response, { login: { accountId }, consent: {} });
}

async function giveToken(query, response) {
  const account = query.get("account");
  if (account !== APPLICATION && !PEOPLE.has(account)) return answer(response, 404, "text/plain", "No such account");
  const resourceServer = new provider.ResourceServer(`urn:${CONSOLE}`, api(query.get("audience") ?? CONSOLE));
  const token =
    account === APPLICATION
      ? new provider.ClientCredentials({ client: await provider.Client.find(APPLICATION), resourceServer })
      : new provider.AccessToken({ client: await provider.Client.find(CONSOLE), accountId: account, resourceServer });
  token.exp = Math.floor(Date.now() / 1000) + Number(query.get("expires_in") ?? HOUR);
  token.iat = Math.min(Math.floor(Date.now() / 1000), token.exp - HOUR);
  answer(response, 200, "text/plain", await token.save());
}

const standardRoutes = provider.callback();
createServer(async (request, response) => {
  const url = new URL(request.url, issuer);
  // It remembers no one, so that one browser can sign in as one person after another.
  request.headers.cookie &&= request.headers.cookie.replace(/(^|; )_session[^;]*/g, "");
  try {
    if (url.pathname.startsWith("/interaction/")) await signIn(request, response);
    else if (url.pathname === "/test/token") await giveToken(url.searchParams, response);
    else await standardRoutes(request, response);
  } catch (error) {
    answer(response, error.status ?? 500, "text/plain", `${error.message} ${error.error_description ?? ""}`);
  }
}).listen(Number(port), "127.0.0.1");
