// The two search boxes.

import { neighbourhood } from "./charts.js";
import { address, bar, byId, get, html, muted, number, percent, pill, show, table, whole } from "./dom.js";

const BASES = {
  query: "From the clicks on this query",
  words: "From queries with the same words",
  popular: "Nothing is known of this query: these ads are popular",
};

/** Shows what `answer` makes of the form's fields, unless a later search has overtaken it. */
function connect(formId, resultId, answer) {
  let latest;
  byId(formId).addEventListener("submit", async (event) => {
    event.preventDefault();
    const fields = (latest = Object.fromEntries(new FormData(event.target)));
    const content = await answer(fields).catch((error) => [html("p", { class: "error" }, error.message)]);
    if (fields === latest) show(resultId, content);
  });
}

async function ranking(fields) {
  const { ads, basis, model } = await get("v1/ads", fields);
  if (!ads.length) return [muted("No ad can rank yet.")];
  const best = Math.max(...ads.map((each) => each.score));
  const rows = ads.map((each, at) => [
    at + 1, each.ad, bar(each.score / best), number(each.score), percent(each.p_click), pill(each.reason, ""),
  ]);
  return [
    muted(BASES[basis], model == null ? "." : `, with model ${model}.`),
    table(["#", "Ad", "", "#Score", "#Click chance", "Reason"], rows),
  ];
}

async function keywords(fields) {
  const [list, around] = await Promise.all([get("v1/keywords", fields), get("dashboard/neighbourhood", fields)]);
  const rows = list.keywords.map((each) => [
    each.keyword, pill(each.kind), whole(each.searches), whole(each.clicks), number(each.trend), number(each.score),
  ]);
  const picture = neighbourhood(around, suggest);
  if (!rows.length) return [muted(`No keywords: ${list.reason}.`), picture];
  const download = html("a", { href: address("v1/keywords", { ...fields, format: "csv" }) }, "Download CSV");
  return [
    html("div", { class: "row" }, muted("The seed, the words typed with it, and the rivals that share them."), download),
    picture,
    table(["Keyword", "Kind", "#Searches", "#Clicks", "#Trend", "#Score"], rows),
  ];
}

function suggest(seed) {
  byId("keywords-form").elements.seed.value = seed;
  byId("keywords-form").requestSubmit();
}

connect("ads-form", "ranking", ranking);
connect("keywords-form", "keywords", keywords);
