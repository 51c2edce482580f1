"use strict";
const { previews, pictures } = JSON.parse(document.getElementById("data").textContent);
const results = [...document.querySelectorAll(".result")];
const runs = [...document.querySelectorAll("tr[data-result]")];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Shared by all results, so that switching between methods keeps the same spot in view. x and y are the point of the
// picture at the middle of the stage, as shares of its size.
const state = { result: 0, view: null, split: 0.5, zoom: 1, x: 0.5, y: 0.5, timer: null };
const part = (selector) => results[state.result].querySelector(selector);
const views = () => previews[state.result].views;

function geometry() {
  const stage = part(".stage").getBoundingClientRect();
  const { width, height } = views()[state.view];
  const scale = Math.min(stage.width / width, stage.height / height) * state.zoom;
  return { stage, scale, width: width * scale, height: height * scale };
}

function draw() {
  if (!previews[state.result]) return;
  const view = views()[state.view];
  part(".stage").style.aspectRatio = `${view.width} / ${view.height}`;
  const { stage, scale, width, height } = geometry();
  const inside = (centre, visible) => (visible >= 1 ? 0.5 : clamp(centre, visible / 2, 1 - visible / 2));
  state.x = inside(state.x, stage.width / width);
  state.y = inside(state.y, stage.height / height);
  const show = (image, layer) => {
    if (image.picture !== view.layers[layer]) image.src = pictures[(image.picture = view.layers[layer])];
  };
  for (const side of ["left", "right"]) {
    const image = part(`.pane.${side} img`);
    show(image, part(`.pick-${side}`).value);
    Object.assign(image.style, {
      width: `${width}px`,
      height: `${height}px`,
      left: `${stage.width / 2 - state.x * width}px`,
      top: `${stage.height / 2 - state.y * height}px`,
      imageRendering: scale >= 2 ? "pixelated" : "auto",
    });
  }
  for (const image of part("aside").querySelectorAll("img")) show(image, image.dataset.layer);
  part(".stage").style.setProperty("--split", `${100 * state.split}%`);
  part(".stage").classList.toggle("zoomed", state.zoom > 1);
  part(".slider").ariaValueNow = Math.round(100 * state.split);
  part(".zoom-fit").textContent = `${Math.round(100 * scale)}%`;
  part(".label").textContent = view.label && `${view.label[0].toUpperCase()}${view.label.slice(1)}.`;
  if (part(".step")) part(".step").value = state.view;
  if (part(".play")) part(".play").textContent = state.timer ? "Pause" : "Play";
}

function change(values) {
  Object.assign(state, values);
  draw();
}

// The point under the pointer, if there is one, stays where it is.
function zoom(factor, pointer) {
  const { stage, width, height } = geometry();
  const next = clamp(state.zoom * factor, 1, 64);
  const pull = pointer ? 1 - state.zoom / next : 0;
  const x = state.x + (pull && (pull * (pointer.clientX - stage.left - stage.width / 2)) / width);
  const y = state.y + (pull && (pull * (pointer.clientY - stage.top - stage.height / 2)) / height);
  change({ zoom: next, x, y });
}

const step = (by) => change({ view: (state.view + by + views().length) % views().length });

function play(on) {
  clearInterval(state.timer);
  change({ timer: on ? setInterval(step, 160, 1) : null });
}

function drag(down) {
  const stage = part(".stage");
  const sliding = state.zoom === 1 || down.target === part(".slider");
  const start = { ...state };
  const move = (event) => {
    const { stage: box, width, height } = geometry();
    if (sliding) change({ split: clamp((event.clientX - box.left) / box.width, 0, 1) });
    else change({ x: start.x - (event.clientX - down.clientX) / width, y: start.y - (event.clientY - down.clientY) / height });
  };
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = move;
  stage.onlostpointercapture = () => (stage.onpointermove = null);
  move(down);
}

const CONTROLS = [
  [".stage", "pointerdown", (event) => event.button === 0 && drag(event)],
  [".stage", "dblclick", (event) => zoom(2, event)],
  [".stage", "wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), event);
  }],
  [".slider", "keydown", (event) => {
    const by = { ArrowLeft: -0.02, ArrowRight: 0.02 }[event.key];
    if (by) change({ split: clamp(state.split + by, 0, 1) });
  }],
  [".zoom-in", "click", () => zoom(2)],
  [".zoom-out", "click", () => zoom(0.5)],
  [".zoom-fit", "click", () => zoom(0)],
  [".previous", "click", () => step(-1)],
  [".next", "click", () => step(1)],
  [".play", "click", () => play(!state.timer)],
  [".step", "input", (event) => change({ view: Number(event.target.value) })],
  ["select", "change", draw],
  ["aside img", "click", ({ target }) => {
    const pick = part(".pick-left");
    pick.value = pick.value === target.dataset.layer ? "before" : target.dataset.layer;
    draw();
  }],
];

function select(result) {
  const size = (preview) => preview && `${preview.views.length} ${preview.views[0].width} ${preview.views[0].height}`;
  if (state.view === null || size(previews[result]) !== size(previews[state.result])) {
    Object.assign(state, { view: previews[result]?.first ?? null, zoom: 1 });
  }
  results.forEach((section, n) => (section.hidden = n !== result));
  runs.forEach((row, n) => (row.ariaCurrent = n === result));
  state.result = result;
  play(false);
}

// Empty cells stay last in either direction.
function sort(title) {
  const body = title.closest("table").tBodies[0];
  const numeric = title.classList.contains("number");
  const sign = title.ariaSort === "ascending" ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const key = (row) => (numeric ? row.cells[title.cellIndex].dataset.value : row.cells[title.cellIndex].textContent);
  const number = (text) => Number(text.replace("inf", "Infinity"));
  const order = (a, b) => (numeric ? number(a) - number(b) || 0 : collator.compare(a, b));
  body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || sign * order(key(a), key(b))));
  for (const other of title.parentNode.cells) other.ariaSort = null;
  title.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const [selector, type, handler] of CONTROLS) {
  for (const control of document.querySelectorAll(`.viewer ${selector}`)) {
    control.addEventListener(type, handler, { passive: false });
  }
}
for (const title of document.querySelectorAll(".sortable th")) title.onclick = () => sort(title);
runs.forEach((row, n) => {
  row.onclick = () => select(n);
  row.onkeydown = (event) => event.key === "Enter" ? select(n) : undefined;
});
addEventListener("resize", draw);
select(Math.max(previews.findIndex(Boolean), 0));
