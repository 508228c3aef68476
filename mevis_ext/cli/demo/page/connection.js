// Requests to the demo's server, in the name of this tab.

export class Unreachable extends Error {}

// A duplicated tab inherits sessionStorage, but must not share the original's work. Unlike a tab
// that has come back, it finds that the page was never left.
const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
if (!sessionStorage.tab || !(sessionStorage.wasLeft || isReload || document.wasDiscarded)) {
  sessionStorage.clear();
  sessionStorage.tab = crypto.randomUUID();
}
let visit;

function arrive() {
  sessionStorage.removeItem("wasLeft");
  visit = crypto.randomUUID();
}
arrive();
addEventListener("pageshow", ({ persisted }) => persisted && arrive());
addEventListener("pagehide", () => {
  sessionStorage.wasLeft = true;
  fetch(address("/leave"), { method: "POST", keepalive: true }).catch(() => {});
});

export function address(path, query) {
  const token = new URLSearchParams(location.search).get("token");
  return `/tabs/${sessionStorage.tab}${path}?${new URLSearchParams({ ...query, visit, token })}`;
}

export async function call(path, query, options) {
  let response, content;
  try {
    response = await fetch(address(path, query), options);
    content = await response.json();
  } catch {
    throw new Unreachable("The demo did not answer. Try that again.");
  }
  if (response.ok) return content;
  const said = typeof content?.detail === "string" ? content.detail : "Error: that did not work.";
  throw response.status < 500 ? new Error(said) : new Unreachable(said);
}

export function post(path, content, query) {
  const headers = { "content-type": "application/json" };
  return call(path, query, { method: "POST", headers, body: JSON.stringify(content) });
}
