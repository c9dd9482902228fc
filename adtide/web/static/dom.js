// Every element is made here, and strings only ever become text nodes: users' text cannot turn into markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);
export const muted = (...children) => html("p", { class: "muted" }, ...children);
export const pill = (text, kind = text) => html("span", { class: `pill ${kind}` }, text);

/** Replaces an element's content, unless that is unchanged, and keeps its scroll position and open details. */
export function show(id, ...children) {
  const old = byId(id);
  const fresh = html("div", {}, ...children);
  const opened = new Set([...old.querySelectorAll("details[open]")].map((each) => each.dataset.name));
  for (const each of fresh.querySelectorAll("details")) each.open = opened.has(each.dataset.name);
  if (fresh.innerHTML === old.innerHTML) return;
  const scrolled = old.querySelector(".scroll")?.scrollTop ?? 0;
  old.replaceChildren(...fresh.childNodes);
  old.querySelector(".scroll")?.scrollTo(0, scrolled);
}

export function bar(share) {
  const fill = html("span");
  fill.style.width = `${Math.max(2, Math.round(100 * share))}%`;
  return html("span", { class: "bar" }, fill);
}

/** A header that starts with `#` marks a column of numbers. */
export function table(headers, rows) {
  const cell = (tag) => (content, at) => html(tag, { class: headers[at].startsWith("#") ? "number" : "" }, content);
  const head = html("tr", {}, headers.map((name) => name.replace("#", "")).map(cell("th")));
  const body = rows.map((row) => html("tr", {}, row.map(cell("td"))));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const number = (value) => (value == null ? "–" : compact.format(value));
export const whole = (value) => (value == null ? "–" : Math.round(value).toLocaleString("en"));
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export function duration(seconds) {
  if (seconds == null) return "–";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${(seconds / size).toFixed(seconds < 10 ? 1 : 0)} ${unit}`;
}

/** Relative to the page, so that a proxy may serve it under any path; without the credentials that its URL may hold. */
export const address = (path, parameters = {}) =>
  new URL(`${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);

export async function get(path, parameters) {
  const response = await fetch(address(path, parameters), { signal: AbortSignal.timeout(10000) });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}
