// The line that says what is under way, and what went wrong.

import { byId } from "./dom.js";
import { command, commandRequest, request, store, subscribe, tell } from "./store.js";

subscribe((state) => {
  const [stage, done, total] = state?.progress ?? [], activity = stage ?? store.tasks[0];
  const message = store.notice || state?.message || "";
  byId("message").textContent = message;
  byId("dismiss").hidden = !message;
  const paused = state?.isPaused ? "Some frames are not yet followed." : "";
  byId("activity").textContent = total ? `${stage} ${done}/${total}` : activity ?? paused;
  byId("progress").hidden = !activity;
  byId("stop").hidden = !stage;
  byId("continue").hidden = !state?.isPaused;
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
});

byId("stop").onclick = () => request(() => commandRequest("stop"));
byId("continue").onclick = () => command("continue");
byId("dismiss").onclick = () => (store.notice ? tell("") : command("dismiss"));
