import { html, muted, number, svg } from "./dom.js";

const WIDTH = 400, HEIGHT = 130, LEFT = 36, TOP = 6, BOTTOM = HEIGHT - 18;

/** The least of 1, 2, 4, 6 and 8 times a power of ten that is no lower. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}

/** The unbroken runs of points: a null is a gap. */
function runs(points) {
  const found = [[]];
  for (const point of points) point ? found.at(-1).push(point) : found.push([]);
  return found.filter((run) => run.length);
}

/** `series` maps a name to a value, or null, for each of `times`. The axis reaches at least `lowestTop`. */
export function chart(times, series, lowestTop) {
  const drawn = Object.entries(series).filter(([, values]) => values.some((value) => value != null));
  if (times.length < 2 || !drawn.length) return [muted("Nothing to draw yet.")];
  const top = ceiling(Math.max(lowestTop, ...drawn.flatMap(([, values]) => values)));
  const first = times[0], span = times.at(-1) - first;
  const x = (time) => LEFT + ((WIDTH - LEFT) * (time - first)) / span;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const clock = { hour: "2-digit", minute: "2-digit", second: span < 600 ? "2-digit" : undefined, hourCycle: "h23" };

  const levels = [0, top / 2, top].flatMap((level) => [
    svg("line", { class: "grid", x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
    svg("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, number(level)),
  ]);
  const moments = ["start", "middle", "end"].map((anchor, half) => {
    const time = first + (span * half) / 2;
    const label = new Date(1000 * time).toLocaleTimeString([], clock);
    return svg("text", { x: x(time), y: HEIGHT - 2, "text-anchor": anchor }, label);
  });
  const curves = drawn.flatMap(([, values], place) =>
    runs(values.map((value, at) => value != null && [x(times[at]), y(value)])).map((run) =>
      svg("g", { class: `series-${place}` },
        svg("polygon", { class: "area", points: [[run[0][0], BOTTOM], ...run, [run.at(-1)[0], BOTTOM]].join(" ") }),
        svg("polyline", { class: "curve", points: run.join(" ") }))));
  const legend = drawn.map(([name, values], place) =>
    html("span", { class: `series-${place}` }, `${name} `, html("b", {}, number(values.at(-1)))));
  return [
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": true }, levels, moments, curves.reverse()),
    html("div", { class: "legend" }, legend),
  ];
}

/** The two hops from a seed, through the words typed with it, to its rivals. */
export function neighbourhood({ seed, words, rivals, links }, choose) {
  const terms = Object.keys(rivals);
  if (!words.length) return null;
  const height = 17 * Math.max(words.length, terms.length), columns = { seed: 100, word: 290, rival: 500 };
  const y = (names, name) => (height * (names.indexOf(name) + 0.5)) / names.length;
  const label = (text) => (text.length > 16 ? `${text.slice(0, 15)}…` : text);
  const node = (kind, name, x, y, radius, side) =>
    svg("g", { class: `node ${kind}` },
      svg("circle", { cx: x, cy: y, r: radius }),
      svg("text", { x: x + side * (radius + 5), y: y + 4, "text-anchor": side < 0 ? "end" : "start" }, label(name)));

  const curves = links.map(({ term, word, weight }) => {
    const [x0, y0] = term === seed ? [columns.seed, height / 2] : [columns.rival, y(terms, term)];
    const middle = (x0 + columns.word) / 2, y1 = y(words, word);
    const d = `M${x0},${y0} C${middle},${y0} ${middle},${y1} ${columns.word},${y1}`;
    return svg("path", { class: `link series-${term === seed ? 0 : 1}`, d, "stroke-width": 0.4 + 1.6 * weight });
  });
  const rivalNodes = terms.map((term) => {
    const drawn = node("series-1", term, columns.rival, y(terms, term), 3 + 4 * rivals[term], 1);
    drawn.addEventListener("click", () => choose(term));
    return drawn;
  });
  return svg("svg", { viewBox: `0 0 620 ${height}`, role: "img", "aria-label": `Rivals: ${terms.join(", ")}` },
    curves,
    node("series-0", seed, columns.seed, height / 2, 8, -1),
    words.map((word) => node("", word, columns.word, y(words, word), 3, -1)),
    rivalNodes);
}
