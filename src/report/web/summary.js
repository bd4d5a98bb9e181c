// The bill: now, after the plan, and at the very least.

/** @param {string} tone @param {string} title @param {number} hourly @param {string} remark */
function costTile(tone, title, hourly, remark) {
  const { current, after } = picture.cost;
  return el(
    `div.tile.${tone}`,
    el("h2", title),
    el("p.figure", monthly(hourly), el("small", " a month")),
    withShare(el("div.meter"), "--share", hourly / (Math.max(current, after) || 1)),
    el("p.note", `${money(hourly)} an hour · ${remark}`),
  );
}

/** @param {Host[]} hosts @param {string} resource @param {string} title */
function usageLine(hosts, resource, title) {
  const room = sum(hosts, (host) => host.allocatable[resource]);
  const used = sum(hosts, (host) => host.requested[resource]);
  const share = room ? Math.min(1, used / room) : 0;
  const figures = `${amount(resource, used)} of ${amount(resource, room)}`;
  return el(
    "div.usage",
    el(
      "p",
      el("b", `${percent(share)} ${title}`),
      el("span.note", figures, resource === "cpu" && " cores"),
    ),
    withShare(el("div.meter"), "--share", share),
  );
}

function changeRemark() {
  const { current, after } = picture.cost;
  const launches = picture.nodes.filter(isPlanned).length;
  const removals = sum(picture.moves, (move) => move.nodes.length);
  const steps = [launches && `${launches} to launch`, removals && `${removals} to go`];
  const change = `${after < current ? "saves" : "adds"} ${monthly(Math.abs(after - current))}`;
  return launches || removals ? [change, ...steps].filter(Boolean).join(", ") : "nothing to do";
}

function costNotes() {
  const { outside, spotDiscount } = picture.cost;
  const leaving = picture.nodes.filter((host) => host.state === "leaving").length;
  const unpriced = picture.nodes.filter((host) => host.price === undefined).length;
  return [
    "The lower bound is the cost of a perfect packing, as if nodes could be bought in fractions.",
    outside > 0 && `Nodes outside the pools add ${monthly(outside)} a month.`,
    leaving > 0 && `Not counted: ${counted(leaving, "leaving node")}.`,
    unpriced > 0 && `No price is known for ${counted(unpriced, "node")}.`,
    spotDiscount !== undefined && `Spot is assumed to cost ${percent(spotDiscount)} less.`,
  ];
}

function drawSummary() {
  const { current, after, bound } = picture.cost;
  const real = picture.nodes.filter((host) => !isPlanned(host));
  const billed = real.filter((host) => host.pool && host.state !== "leaving");
  const gap = bound > 0 ? `the plan is ${percent(after / bound - 1)} above it` : "no pods to hold";
  byId("summary").replaceChildren(
    costTile("current", "Cost now", current, counted(billed.length, "node")),
    costTile("after", "After the planned moves", after, changeRemark()),
    costTile("bound", "Lower bound", bound, gap),
    el(
      "div.tile",
      el("h2", `Requested by ${counted(sum(real, podCount), "pod")}`),
      usageLine(real, "cpu", "CPU"),
      usageLine(real, "memory", "memory"),
    ),
    el("p.note.footnote", costNotes().filter(Boolean).join(" ")),
  );
}
