// Draws the report from the JSON in the page. Users' text only ever becomes text nodes.
"use strict";

const PAGE = 12; // Sentences drawn at a time, which keeps a large report quick.
const FAILURES = ["wrong object", "missed target", "false alarm", "poor outline"];
// By view, the name and colour of a pixel that is predicted (1), true (2) or both (3).
const ORANGE = [255, 110, 20], BLUE = [50, 130, 255], GREEN = [120, 255, 190];
const VIEWS = {
  both: { 3: ["predicted and true", GREEN], 1: ["only predicted", ORANGE], 2: ["only true", BLUE] },
  prediction: { 1: ["predicted", ORANGE] },
  truth: { 2: ["true", BLUE] },
  none: {},
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const percent = (value) => (100 * value).toFixed(1);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const sentences = data.videos
  .flatMap((video) => video.sentences.map((sentence) => ({
    ...sentence,
    video,
    score: (sentence.j + sentence.f) / 2,
    stage: stageToBlame(sentence),
    words: `${sentence.text} ${video.name}/${sentence.id}`.toLowerCase(),
  })))
  .sort((a, b) => a.score - b.score);
let matches = [];

function stageToBlame({ j, verdict, selector_loss: selectorLoss }) {
  if (selectorLoss === null || verdict === "good") return "";
  return selectorLoss > (1 - j) / 2 ? "selector" : "tracker";
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function showScores() {
  byId("note").textContent = data.note;
  byId("scores").append(...data.table.map((row, index) =>
    element("tr", "", ...row.map((cell) => element(index ? "td" : "th", "", cell)))));
}

function showLosses() {
  const lost = (items) => sum(items, (each) => 1 - each.score) / sentences.length;
  for (const verdict of [...FAILURES, "good"]) {
    const items = sentences.filter((each) => each.verdict === verdict);
    const bar = element("div", "bar");
    bar.style.width = `${(100 * lost(items)) / (lost(sentences) || 1)}%`;
    const name = verdict === "good" ? `good (${100 * data.goodEnough}+)` : verdict;
    const amount = `${percent(lost(items))} J&F in ${counted(items.length, "sentence")}`;
    byId("losses").append(element("span", "", name), bar, element("span", "quiet", amount));
    byId("verdict").append(new Option(`${verdict} (${items.length})`, verdict));
  }
  if (sentences.some((each) => each.selector_loss === null)) return;
  const selector = sum(sentences, (each) => each.selector_loss) / sentences.length;
  const tracker = Math.max(sum(sentences, (each) => 1 - each.j) / sentences.length - selector, 0);
  byId("blame").textContent =
    `The selector lost about ${percent(selector)} points of J, which a better choice among the ` +
    `tracks would have won. The tracker and its masks lost the other ${percent(tracker)}.`;
  byId("stage").hidden = false;
}

function showCurves() {
  const short = (value) =>
    value && Math.abs(value) < 0.01 ? value.toExponential(1) : `${+value.toPrecision(3)}`;
  for (const [name, points] of Object.entries(data.curves)) {
    const values = points.map(([, value]) => value);
    const low = Math.min(0, ...values), high = Math.max(...values);
    const last = points.at(-1);
    const x = (step) => 46 + (190 * step) / last[0];
    const y = (value) => 92 - (86 * (value - low)) / (high - low || 1);
    const label = (text, left, top) => shape("text", { x: left, y: top, "text-anchor": "end" }, text);
    const dots = points.length > 20 ? [] : points;
    const plot = shape("svg", { viewBox: "0 0 240 114", role: "img", "aria-label": name },
      shape("rect", { class: "plot", x: 46, y: 2, width: 194, height: 94 }),
      shape("polyline", { class: "line", points: points.map(([s, v]) => `${x(s)},${y(v)}`).join(" ") }),
      ...dots.map(([s, v]) => shape("circle", { class: "dot", cx: x(s), cy: y(v), r: 2.5 })),
      label(short(high), 43, 13), label(short(low), 43, 95),
      label(`${short(last[1])} at step ${Math.round(last[0]).toLocaleString("en")}`, 240, 110));
    byId("curves").append(
      element("figure", "", element("figcaption", "", name.replace("referring/", "")), plot));
    byId("training").hidden = false;
  }
}

// Adds `bit` to the pixels of a COCO run-length string, which runs down the columns.
function paint(counts, bit, pixels, height, width) {
  const runs = [];
  for (let at = 0, start = 0; at < counts.length;) {
    let run = 0, shift = 0, digit;
    do {
      digit = counts.charCodeAt(at++) - 48;
      run |= (digit & 31) << shift;
      shift += 5;
    } while (digit & 32);
    if (digit & 16) run |= -1 << shift;
    if (runs.length > 2) run += runs.at(-2);
    for (let i = start; runs.length % 2 && i < start + run; i++) {
      pixels[(i % height) * width + Math.floor(i / height)] |= bit;
    }
    runs.push(run);
    start += run;
  }
}

function thumbnail({ video, j_by_frame: jByFrame }, [frame, predicted, truth]) {
  const [height, width] = video.size, view = byId("view").value;
  const pixels = new Uint8Array(height * width);
  if (1 in VIEWS[view]) paint(data.masks[predicted], 1, pixels, height, width);
  if (2 in VIEWS[view]) paint(data.masks[truth], 2, pixels, height, width);
  const tint = new ImageData(width, height);
  for (let i = 0; view !== "none" && i < pixels.length; i++) {
    const kind = pixels[i];
    if (kind) tint.data.set(VIEWS[view][kind][1], 4 * i);
    const isInside = kind && pixels[i - 1] === kind && pixels[i + 1] === kind
      && pixels[i - width] === kind && pixels[i + width] === kind;
    // The rest is dimmed, so that an orange or a blue object is not taken for a mask.
    tint.data[4 * i + 3] = isInside ? 150 : kind ? 255 : 70;
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(tint, 0, 0);
  if (video.pictures[frame]) {
    canvas.style.background = `url(data:image/jpeg;base64,${video.pictures[frame]}) 0 0 / 100% 100%`;
  }
  const caption = `${video.frame_names[frame]} · J ${jByFrame[frame]}`;
  return element("figure", "", canvas, element("figcaption", "", caption));
}

function enlargeable(sentence, frame) {
  const button = element("button", "frame", thumbnail(sentence, frame));
  button.title = "Enlarge";
  button.addEventListener("click", () => {
    const [height, width] = sentence.video.size;
    byId("large").style.width = `min(92vw, ${(80 * width) / height}vh)`;
    byId("large").replaceChildren(element("h3", "", sentence.text), thumbnail(sentence, frame));
    byId("large").showModal();
  });
  return button;
}

function timeline({ j_by_frame: values, thumbnails }) {
  const steps = values.map((j, frame) => `${frame},${100 - j} ${frame + 1},${100 - j}`);
  const box = { viewBox: `0 -6 ${values.length} 112`, preserveAspectRatio: "none", role: "img" };
  return element("div", "timeline quiet", "J per frame, 0 to 100",
    shape("svg", { ...box, "aria-label": "J per frame" },
      shape("rect", { class: "plot", width: values.length, height: 100 }),
      ...thumbnails.map(([at]) => shape("line", { class: "tick", x1: at + 0.5, x2: at + 0.5, y2: 100 })),
      shape("polyline", { class: "line", points: steps.join(" ") })));
}

function card(sentence) {
  const { video, id, j, f, targets, stage, selector_loss: selectorLoss } = sentence;
  const tags = [sentence.verdict, ...(stage ? [`lost by the ${stage}`] : [])];
  const facts = [`${video.name}/${id}`, targets ? counted(targets, "target") : "no target",
    `J ${percent(j)}`, `F ${percent(f)}`];
  if (stage) {
    facts.push(`J lost: selector ${percent(selectorLoss)}, tracker ${percent(1 - j - selectorLoss)}`);
  }
  return element("article", "",
    element("header", "",
      element("span", "score", percent(sentence.score)),
      element("h3", "", sentence.text),
      ...tags.map((tag) => element("span", "tag", tag))),
    element("p", "quiet", facts.join(" · ")),
    ...(sentence.reason ? [element("p", "quiet", sentence.reason)] : []),
    element("div", "strip", ...sentence.thumbnails.map((each) => enlargeable(sentence, each))),
    timeline(sentence));
}

function showMore(count = PAGE) {
  const list = byId("sentences"), shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + count).map(card));
  byId("more").hidden = list.childElementCount >= matches.length;
}

function showMatches(count = PAGE) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const verdict = byId("verdict").value, stage = byId("stage").value;
  matches = sentences.filter((each) => words.every((word) => each.words.includes(word))
    && (!verdict || each.verdict === verdict) && (!stage || each.stage === stage));
  if (byId("order").value === "best") matches.reverse();
  byId("count").textContent =
    `${matches.length.toLocaleString("en")} of ${counted(sentences.length, "sentence")}, by J&F`;
  byId("legend").replaceChildren(...Object.values(VIEWS[byId("view").value]).flatMap(([name, rgb]) => {
    const swatch = element("span", "swatch");
    swatch.style.background = `rgb(${rgb})`;
    return [swatch, name];
  }));
  byId("sentences").replaceChildren();
  showMore(count);
}

showScores();
showLosses();
showCurves();
showMatches();
for (const id of ["search", "verdict", "stage", "order"]) {
  byId(id).addEventListener("input", () => {
    const top = byId("list").offsetTop, isBelow = scrollY > top;
    showMatches();
    if (isBelow) scrollTo(0, top);
  });
}
// After Back, a browser refills the filters late, and fires no event of theirs.
addEventListener("pageshow", ({ persisted }) => persisted || setTimeout(() => showMatches()));
byId("large").addEventListener("click", () => byId("large").close());
// Another view keeps the reader's place in the list.
byId("view").addEventListener("input", () => showMatches(byId("sentences").childElementCount));
byId("more").addEventListener("click", () => showMore());
new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && showMore(), { rootMargin: "600px" })
  .observe(byId("more"));
