// Polls the worker, and draws everything but the search boxes.

import { chart } from "./charts.js";
import { bar, byId, duration, get, html, muted, number, pill, show, table, whole } from "./dom.js";
import "./search.js";

const STATES = ["off", "ok", "lagging", "stalled", "stopped"];
const worst = (states) => STATES[Math.max(1, ...states.map((state) => STATES.indexOf(state)))];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const ago = (moment) => `${duration(Math.max(Date.now() / 1000 - moment, 0))} ago`;

function tile(title, state, figure, unit, note) {
  return html("article", {},
    html("div", { class: "row" }, html("h2", {}, title), state && pill(state)),
    html("div", { class: "figure" }, figure, html("small", {}, unit)),
    muted(note));
}

function drawState(state, headline, notices) {
  Object.assign(byId("state"), { textContent: state, className: `pill ${state}` });
  byId("headline").textContent = headline;
  document.title = `${state} · adtide`;
  show("notices", notices.map(([kind, text]) => html("li", { class: kind }, text)));
}

/** Old figures must not pass for the present. */
function drawUnknown(errors) {
  drawState("unknown", "", errors.map((error) => ["error", error]));
  show("stages");
  show("partitions");
}

function drawNow({ lag, figures, errors }) {
  if (errors.length) return drawUnknown(errors);
  const alive = lag.workers.filter((each) => each.alive);
  const megabytes = whole(sum(alive.map((each) => each.memory_bytes)) / 2 ** 20);
  drawState(lag.state, `${alive.length} worker${alive.length === 1 ? "" : "s"} · ${megabytes} MB`, [
    ...lag.reasons.map((reason) => [lag.state, reason]),
    ...lag.warnings.map((warning) => ["error", warning]),
  ]);
  drawStages(lag, figures);
  drawReports(figures);
  show("partitions", table(
    ["Partition", "State", "#Lag", "#Behind", "#In/s", "#Out/s"],
    lag.partitions.map((each) => [
      `${each.topic}[${each.partition}]`, pill(each.state), whole(each.lag), duration(each.seconds),
      number(each.rate_in), number(each.rate_out),
    ])));
}

function drawStages(lag, { totals, sent }) {
  const catchingUp = lag.catch_up_seconds >= 1 ? ` · caught up in ${duration(lag.catch_up_seconds)}` : "";
  const answers = sum(Object.values(sent).map((each) => each.answers));
  const waiting = sum(lag.learners.map((each) => each.answers_waiting));
  show("stages",
    tile("Ingest", worst(lag.partitions.map((each) => each.state)), duration(lag.seconds), "behind",
      `${whole(lag.lag)} records wait${catchingUp}`),
    tile("Graph", null, number(totals.searches), "searches",
      `${number(totals.clicks)} clicks · ${number(totals.queries)} queries`),
    lag.learners.map((each) =>
      tile(`${each.name[0].toUpperCase()}${each.name.slice(1)} learner`, each.state, duration(each.seconds), "behind",
        each.model_age_seconds == null ? "No model yet" : `Model is ${duration(each.model_age_seconds)} old`)),
    tile("Published", null, number(answers), "answers", `${whole(waiting)} wait`));
}

function drawReports({ ads, keywords }) {
  const { accepted, refused } = ads.trainer;
  const live = ads.model == null ? "no model yet" : `version ${ads.model} is ${ads.pinned ? "pinned" : "live"}`;
  show("reports",
    muted(keywords.round
      ? `LightLDA: ${whole(keywords.sweeps)} sweeps of ${number(keywords.tokens)} tokens, `
        + `log-likelihood ${number(keywords.log_likelihood)} per token.`
      : "LightLDA has not run yet."),
    muted(`cLSTM: ${live}. Fine-tunes: ${whole(accepted)} accepted, ${whole(refused)} refused.`));
}

function drawHistory(samples) {
  const times = samples.map((each) => each.time);
  const levels = (name) => samples.map((each) => each[name]);
  // Over three samples, which evens out the batches.
  const rates = (name) => samples.map((each, at) => {
    const earlier = samples[Math.max(at - 3, 0)];
    return at ? Math.max(each[name] - earlier[name], 0) / (each.time - earlier.time) : null;
  });
  const behind = { Ingest: levels("ingest_seconds"), Ads: levels("ads_seconds"), Keywords: levels("keywords_seconds") };
  show("chart-lag", chart(times, behind, 2));
  show("chart-rates", chart(times, { Searches: rates("searches"), Clicks: rates("clicks"), Answers: rates("answers") }, 2));
  show("chart-quality", chart(times, { adtide: levels("mrr"), "Count baseline": levels("baseline_mrr") }, 0.1));
}

function drawDetails({ topics, seeds, models, dead_letters: groups }) {
  show("models", models.length > 0 && table(
    ["#Version", "Trained", "Cause", "#MRR before", "#MRR", "#Size"],
    models.map(({ version, created, bytes, meta }) => [
      version, ago(created), pill(meta.cause, ""), number(meta.mrr_before), number(meta.mrr), `${number(bytes / 2 ** 20)} MB`,
    ])));
  show("seeds", seeds.map((each) => html("option", { value: each.term })));
  const rows = topics.map((each) => [each.topic, bar(each.share / topics[0].share), each.words.slice(0, 6).join(" · ")]);
  show("topics", rows.length ? table(["#Topic", "Share", "Words"], rows) : muted("No topics yet."));
  show("dead-letters", groups.length ? groups.map(letters) : muted("No event has been refused."));
}

function letters({ cause, total, samples }) {
  const rows = samples.map((each) => [each.topic, each.detail, html("code", {}, each.value.slice(0, 200))]);
  return html("details", { "data-name": cause },
    html("summary", {}, pill(cause, "error"), ` ${whole(total)} refused`),
    table(["Topic", "Why", "Event"], rows));
}

/** Runs `work` now, and again some seconds after each end. */
async function poll(seconds, work) {
  for (;;) {
    await work().catch(console.error);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

const loadHistory = () => get("dashboard/history", { minutes: byId("period").value }).then(drawHistory);

byId("period").addEventListener("change", loadHistory);
poll(2, () => get("dashboard/now").then(drawNow, (error) => drawUnknown([`The worker does not answer: ${error.message}`])));
poll(4, loadHistory);
poll(10, () => get("dashboard/details").then(drawDetails));
