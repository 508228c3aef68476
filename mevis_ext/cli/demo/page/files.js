// Opening files, and downloading what is on screen.

import { address, call } from "./connection.js";
import { byId, element, fill, titleOf } from "./dom.js";
import { change, refresh, sent, store, subscribe, task, tell } from "./store.js";

const isResult = ({ name }) => /\.(zip|json)$/i.test(name);

// A video and its result may come together.
async function upload(files) {
  const taken = [files.find((each) => !isResult(each)), files.find(isResult)].filter(Boolean);
  await Promise.all(taken.map((file) => (
    task(`Reading ${file.name}`, () => change(() => call("", { name: file.name }, { method: "PUT", body: file })))
  )));
  const [left, ...more] = files.filter((each) => !taken.includes(each));
  if (!left) return;
  const names = more.length ? `${left.name} and ${more.length} more were` : `${left.name} was`;
  const advice = 'A tab holds one video. Use another tab, or give "mevis segment" a folder.';
  tell(`${store.notice || store.state?.message || ""} ${names} not opened. ${advice}`.trim());
}

// To someone who blurs faces, "Hide" may well sound like the opposite of what it does.
function isAgreed(kind, agreed) {
  const sharp = kind === "blur" ? store.state.objects.filter(({ isHidden }) => isHidden) : [];
  if (sharp.every(({ id }) => agreed.has(id))) return true;
  for (const { id } of sharp) agreed.add(id);
  return confirm(`Hidden objects are not blurred: ${sharp.map(titleOf).join(", ")}. Download all the same?`);
}

async function download(kind) {
  const agreed = new Set();
  await sent();
  if (!isAgreed(kind, agreed)) return;
  tell("");
  try {
    const file = await call("/downloads", { kind }, { method: "POST" });
    await sent(); // More may have been hidden meanwhile.
    if (file && isAgreed(kind, agreed)) element("a", { href: address(`/downloads/${file}`), download: "" }).click();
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
