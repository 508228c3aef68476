// Opening files, and downloading what is on screen.

import { address, call } from "./connection.js";
import { byId, element, fill } from "./dom.js";
import { change, refresh, sent, subscribe, task, tell } from "./store.js";

const isResult = ({ name }) => /\.(zip|json)$/i.test(name);

// A video and its result may come together.
function upload(files) {
  for (const file of [files.find((each) => !isResult(each)), files.find(isResult)].filter(Boolean)) {
    task(`Reading ${file.name}`, () => change(() => call("", { name: file.name }, { method: "PUT", body: file })));
  }
}

async function download(kind) {
  await sent();
  tell("");
  try {
    const file = await call("/downloads", { kind }, { method: "POST" });
    if (file) element("a", { href: address(`/downloads/${file}`), download: "" }).click();
  } catch (error) {
    tell(error.message);
  }
  refresh();
}

subscribe((state) => {
  const kinds = state?.video.downloads ?? {};
  fill(byId("kind"), kinds, () => Object.entries(kinds).map(([value, title]) => element("option", { value }, title)));
});
byId("open").onclick = byId("drop").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  upload([...target.files]);
  target.value = "";
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});
byId("download").onclick = async ({ target }) => {
  target.disabled = true;
  await task("Preparing the download", () => download(byId("kind").value));
  target.disabled = false;
};
