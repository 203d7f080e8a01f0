// Keeps the page in step with the server, and sends its forms to the API.

const POLL_MS = 1000;
const STEADY_MS = 700;
const NOTICE_MS = 4000;
const OWN_ATTRIBUTES = new Set(["open", "aria-disabled", "data-loaded"]);

const main = document.querySelector("main");
const notice = document.getElementById("notice");
const offline = document.getElementById("offline");

// Showing what the server has rendered.

async function fetchPage(url) {
  const response = await fetch(url, { redirect: "manual" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localize(page);
  return [response, page];
}

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.title = time.textContent;
    time.textContent = moment.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  }
}

// Elements that stay are changed in place, so that focus, selections and what has been typed stay too.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-keep")) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  // A form is the same only if it does the same, so that neither a click nor what is typed goes to something else.
  const keyOf = (node) => [node.nodeName, node.id, node.dataset?.post, node.dataset?.body, node.dataset?.name].join();
  const spare = Map.groupBy([...old.childNodes], keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const same = spare.get(keyOf(node))?.shift();
    if (same) morph(same, node);
    return same ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // Moving an element would take its focus, so it is the text around it that moves.
  wanted.forEach((node, at) => {
    while (node.parentNode === old && old.childNodes[at] !== node && !old.childNodes[at].tagName) old.childNodes[at].remove();
    if (old.childNodes[at] !== node) old.insertBefore(node, old.childNodes[at] ?? null);
  });
}

// A click that was meant for one approval must not land on the next, which has just slid into its place.
function steadily(change) {
  const placeOf = (button) => {
    const { x, y } = button.getBoundingClientRect();
    return `${Math.round(x)} ${Math.round(y)} ${button.form.dataset.body}`;
  };
  const buttons = () => [...main.querySelectorAll("form[data-post] button")];
  const before = new Map(buttons().map((button) => [button, placeOf(button)]));
  const hadFocus = main.contains(document.activeElement);
  change();
  for (const button of buttons().filter((button) => before.get(button) !== placeOf(button))) {
    const release = hold(button);
    setTimeout(release, STEADY_MS);
  }
  if (hadFocus && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
}

function hold(button) {
  button.holds = (button.holds ?? 0) + 1;
  button.ariaDisabled = "true";
  return () => --button.holds || (button.ariaDisabled = null);
}

async function loadOpenParts() {
  for (const part of main.querySelectorAll("details[data-load][open]")) {
    const wanted = `${part.dataset.load} ${part.dataset.version}`;
    if (part.dataset.loaded === wanted) continue;
    const [response, page] = await fetchPage(part.dataset.load);
    steadily(() => morphChildren(part.querySelector(":scope > [data-keep]"), page.querySelector("main") ?? page.body));
    if (response.ok) part.dataset.loaded = wanted;
  }
}

let asked = 0;

async function refresh() {
  const turn = ++asked;
  try {
    const [response, page] = await fetchPage(location.href);
    if (response.status === 401 || response.type === "opaqueredirect") return location.reload();
    offline.hidden = response.status < 500;
    if (turn !== asked || !offline.hidden) return;
    document.title = page.title;
    steadily(() => morphChildren(main, page.querySelector("main")));
    await loadOpenParts();
  } catch {
    offline.hidden = false;
  }
}

// It polls, because a browser allows a host six connections, and a stream for each tab would use them up.
async function keepLive() {
  const began = performance.now();
  if (!document.hidden) await refresh();
  setTimeout(keepLive, Math.min(30 * POLL_MS, Math.max(POLL_MS, 10 * (performance.now() - began))));
}

// Sending forms. JSON that a person typed is passed on as text, since a JavaScript number would round a long one.

class Typed {
  constructor(text) {
    this.text = text;
  }
}

function valueOf(control) {
  const { as } = control.dataset;
  const text = control.value ?? "";
  if (as === "group") return new Map();
  if (as === "tick") return control.checked;
  if (!(as === "text" ? text : text.trim()) && !control.hasAttribute("data-always")) return undefined;
  if (as === "text") return text;
  if (as === "lines") return text.split("\n").filter((line) => line.trim());
  try {
    JSON.parse(text);
  } catch (error) {
    const label = control.labels[0].querySelector("span").firstChild.data.trim();
    control.focus();
    throw new Error(as === "number" ? `${label}: write a number, as in 1250 or 12.5.` : `${label}: ${error.message}.`);
  }
  return new Typed(text);
}

function encode(value) {
  if (value instanceof Typed) return value.text;
  if (!(value instanceof Map)) return JSON.stringify(value);
  return `{${[...value].map(([name, each]) => `${JSON.stringify(name)}:${encode(each)}`).join()}}`;
}

function bodyOf(form) {
  const body = new Map(Object.entries(JSON.parse(form.dataset.body ?? "{}")));
  for (const control of form.querySelectorAll("[data-path]")) {
    const path = JSON.parse(control.dataset.path);
    const [name, value] = [path.pop(), valueOf(control)];
    if (value !== undefined) path.reduce((within, step) => within.get(step), body).set(name, value);
  }
  return encode(body);
}

async function send(form) {
  const token = form.querySelector("[data-bearer]")?.value.trim();
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${encodeURI(token)}` }) };
  const response = await fetch(form.dataset.post, { method: "POST", headers, body: bodyOf(form) }).catch(() => {
    throw new Error("The server did not answer. Look at the page before you try again: it may have been done.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ? `${answer.error} ${answer.hint}` : `The server answered ${response.status}.`);
  return answer;
}

function tell(text, isError) {
  notice.hidden = false;
  notice.className = isError ? "is-failed" : "is-succeeded";
  notice.firstElementChild.textContent = text;
  clearTimeout(notice.timer);
  if (!isError) notice.timer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  const button = form.querySelector("button");
  if (button.ariaDisabled) return;
  const release = hold(button);
  try {
    const answer = await send(form);
    const { go, done } = form.dataset;
    if (go !== undefined) return go ? location.assign(go.replace("{id}", answer.id)) : location.reload();
    form.reset();
    form.closest("details.ask")?.removeAttribute("open");
    tell(done, false);
  } catch (error) {
    tell(error.message, true);
  }
  if (main.hasAttribute("data-live")) await refresh();
  release();
});

document.addEventListener("keydown", (event) => {
  const step = event.key === "Escape" && event.target.closest("details.ask[open]");
  if (step) {
    step.open = false;
    step.firstElementChild.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  }
});

main.addEventListener("toggle", () => loadOpenParts().catch(() => (offline.hidden = false)), true);
notice.lastElementChild.addEventListener("click", () => (notice.hidden = true));
// A page that comes back from the browser's cache may have left with a button held.
addEventListener("pageshow", (event) => event.persisted && location.reload());
localize(document);
if (main.hasAttribute("data-live")) {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  setTimeout(keepLive, POLL_MS);
}
