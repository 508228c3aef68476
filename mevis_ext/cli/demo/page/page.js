// Shows what the server holds for this tab. Users' text only ever becomes text nodes.

const POLL_MS = 400;
const byId = (id) => document.getElementById(id);
const percent = (share) => `${100 * share}%`;

// A duplicated tab inherits sessionStorage, but must not share the original's run.
if (performance.getEntriesByType("navigation")[0]?.type !== "reload" || !sessionStorage.tab) {
  sessionStorage.tab = crypto.randomUUID();
}

function address(path, query) {
  const token = new URLSearchParams(location.search).get("token");
  return `/tabs/${sessionStorage.tab}${path}?${new URLSearchParams({ ...query, token })}`;
}

let state = null, view = null, notice = "", shown = "", timer;
let commands = Promise.resolve();

async function call(path, options, query) {
  const response = await fetch(address(path, query), options).catch(() => {
    throw new Error("The demo has stopped. Start it again, and open the address that it prints.");
  });
  const content = await response.json().catch(() => null);
  if (response.ok) return content;
  throw new Error(typeof content?.detail === "string" ? content.detail : "Error: that did not work.");
}

function tell(text) {
  notice = text;
  const [stage, done, total] = state?.progress ?? [];
  const message = notice || (total ? `${stage}: ${done}/${total}` : stage) || state?.message || "";
  byId("message").textContent = message;
  byId("status").hidden = !message;
  byId("progress").hidden = byId("stop").hidden = !stage;
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
}

// One after another, so that a sentence waits for its upload and no old answer hides a new one.
function send(request) {
  commands = commands.then(request).then(show).catch((error) => tell(error.message));
  return commands;
}

function show(next) {
  const before = state;
  state = next;
  tell(notice);
  clearTimeout(timer);
  if (state?.progress) timer = setTimeout(() => send(() => call("")), POLL_MS);
  byId("viewer").hidden = !state;
  byId("result").hidden = !state?.result;
  if (!state) return;
  if (before?.video.id !== state.video.id) {
    byId("name").textContent = `${state.video.name}. Drop another to replace it.`;
    Object.assign(byId("frame"), { max: state.video.frames - 1, value: 0 });
    if (state.question) {
      byId("sentence").value = state.question.sentence;
      byId("fps").value = state.question.fps ?? "";
    }
  }
  if (before?.result?.id !== state.result?.id) {
    byId("reasons").textContent = state.result?.text ?? "";
    if (state.result) byId("overlay").src = address(`/results/${state.result.id}/overlay`);
    else byId("overlay").pause();
  }
  byId("undo").disabled = !state.question?.points.length;
  showFrame();
}

let isLoading = false;
async function showFrame() {
  const path = `/frames/${byId("frame").value}`, version = `${state.video.id}-${state.result?.id}`;
  const wanted = JSON.stringify([path, version, state.candidates, state.question]);
  if (isLoading || wanted === shown) return;
  isLoading = true;
  shown = wanted;
  try {
    const next = await call(path);
    byId("picture").src = address(`${path}/picture`, { version });
    await byId("picture").decode();
    view = next;
    byId("time").textContent = `${view.time.toFixed(2)} s`;
    const points = (state.question?.points ?? []).filter(({ time }) => time === view.time);
    byId("marks").replaceChildren(...view.boxes.map(candidate), ...points.map(dot));
  } catch (error) {
    tell(error.message);
  }
  isLoading = false;
  showFrame(); // The slider may have moved on.
}

function placed(className, style) {
  const node = Object.assign(document.createElement("div"), { className });
  Object.assign(node.style, style);
  return node;
}

function candidate({ id, label, box: [x0, y0, x1, y1], color }) {
  const [left, top, width, height] = [x0, y0, x1 - x0, y1 - y0].map(percent);
  const node = placed("box", { left, top, width, height, color: `rgb(${color})` });
  const button = Object.assign(document.createElement("button"), { textContent: id, title: label });
  button.setAttribute("aria-label", `Choose ${label} ${id}`);
  button.style.background = `rgb(${color})`;
  button.addEventListener("click", () => ask(() => ({ object: id })));
  node.append(button);
  return node;
}

function dot({ x, y, is_positive: isPositive }) {
  const background = isPositive ? "limegreen" : "red";
  return placed("point", { left: percent(x / view.size[1]), top: percent(y / view.size[0]), background });
}

// `change` makes the new question from the last.
function ask(change) {
  const fps = byId("fps").valueAsNumber || null;
  send(() => {
    if (!state) throw new Error("Drop in a video first.");
    notice = "";
    const body = JSON.stringify({ ...change(state.question ?? { points: [] }), fps });
    return call("/run", { method: "POST", headers: { "content-type": "application/json" }, body });
  });
}

function upload(file) {
  if (!file) return;
  tell(`Reading ${file.name}`);
  send(async () => {
    const next = await call("", { method: "PUT", body: file }, { name: file.name });
    notice = "";
    return next;
  });
}

byId("file").addEventListener("change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload(event.dataTransfer.files[0]);
});
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const sentence = byId("sentence").value;
  if (sentence.trim()) ask(() => ({ sentence }));
  else tell("Type a sentence, or click on the object.");
});
byId("look").addEventListener("click", () => ask(() => ({})));
byId("stop").addEventListener("click", () => send(() => call("/stop", { method: "POST" })));
byId("frame").addEventListener("input", showFrame);
byId("undo").addEventListener("click", () => ask((last) => ({ ...last, points: last.points.slice(0, -1) })));
byId("picture").addEventListener("click", ({ offsetX, offsetY, target }) => {
  const [height, width] = view.size, mode = document.querySelector("[name=click]:checked").value;
  const pixel = (share, side) => Math.max(0, Math.min(Math.floor(share * side), side - 1));
  const point = {
    x: pixel(offsetX / target.clientWidth, width),
    y: pixel(offsetY / target.clientHeight, height),
    time: view.time,
    is_positive: mode !== "exclude",
  };
  ask((last) => (mode === "choose" ? { points: [point] } : { ...last, points: [...last.points, point] }));
});
byId("download").addEventListener("click", async () => {
  const path = `/results/${state.result.id}/${byId("kind").value}`;
  tell("Preparing the download");
  try {
    await call(path, { method: "POST" });
    Object.assign(document.createElement("a"), { href: address(path), download: "" }).click();
    tell("");
  } catch (error) {
    tell(error.message);
  }
});
send(() => call(""));
