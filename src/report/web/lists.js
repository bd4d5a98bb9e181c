// The tables beneath the map: moves, pending pods, budgets and Cluster API.

/** @typedef {{id: string, title: string, count: number, parts: Child[]}} Section */

/**
 * The rows that match the search, as a table.
 * @template T
 * @param {string} id @param {Column<T>[]} columns @param {T[]} rows @param {string} none
 * @param {(row: T) => string} moreWords
 */
function searchedTable(id, columns, rows, none, moreWords = () => "") {
  /** @param {T} row */
  const words = (row) => [...columns.map(({ value }) => value(row)), moreWords(row)].join("\n");
  const found = rows.filter((row) => matches(() => words(row).toLowerCase()));
  if (found.length) return table(id, columns, found);
  return el("p.empty", rows.length ? "Nothing here matches." : none);
}

/** @returns {Section} */
function movesSection() {
  /** @param {Move} move */
  const newKeys = (move) => move.replacements.map((name) => `+${name}`);
  /** @type {Column<Move>[]} */
  const columns = [
    {
      title: "Reason",
      value: (move) => move.reason,
      show: (move) => el("span.links", move.reason, move.held && badge("blocked", "held")),
    },
    {
      title: "Removes",
      value: (move) => move.nodes.join(" "),
      show: (move) => hostLinks("removes", move.nodes),
    },
    {
      title: "Launches",
      value: (move) =>
        newKeys(move)
          .map((key) => hostsByKey.get(key)?.type)
          .join(" "),
      show: (move) => (move.replacements.length ? hostLinks("launches", newKeys(move)) : "nothing"),
    },
    {
      title: "Saves a month",
      value: (move) => move.savings,
      show: (move) => monthly(move.savings),
      numeric: true,
    },
  ];
  const moves = [...picture.moves].sort((a, b) => b.savings - a.savings);
  const none = "No node is to be removed or replaced now. Choose a node to see why it stays.";
  const held = moves.find((move) => move.held)?.held;
  const parts = [
    searchedTable("moves", columns, moves, none),
    held && el("p.note", `Held: ${held}.`),
  ];
  return { id: "moves", title: "Planned moves", count: moves.length, parts };
}

/** @returns {Section} */
function pendingSection() {
  const OUTCOMES = {
    unschedulable: ["trouble", "cannot be placed"],
    skipped: ["blocked", "not planned"],
    new: ["planned", "needs a new node"],
    existing: ["stays", "has room"],
  };
  /** @param {Waiting} group */
  const rank = (group) => Object.keys(OUTCOMES).indexOf(group.outcome.kind);
  /** @param {Waiting} group */
  const nameOf = ({ pods }) => (pods.length === 1 ? podKey(pods[0]) : workloadOf(pods[0]));
  /** @type {Column<Waiting>[]} */
  const columns = [
    { title: "Workload", value: nameOf },
    { title: "Pods", value: (group) => group.pods.length, numeric: true },
    {
      title: "Each asks",
      value: (group) => group.pods[0].shape.cpu,
      show: ({ pods: [{ shape }] }) =>
        `${amount("cpu", shape.cpu)} CPU, ${amount("memory", shape.memory)}`,
      numeric: true,
    },
    {
      title: "Outcome",
      value: (group) => OUTCOMES[group.outcome.kind][1],
      show: ({ outcome }) => badge(OUTCOMES[outcome.kind][0], OUTCOMES[outcome.kind][1]),
    },
    {
      title: "Where, or why not",
      value: (group) => group.outcome.text,
      show: (group) =>
        group.nodes.size ? hostLinks(nameOf(group), [...group.nodes]) : group.outcome.text,
    },
  ];
  const groups = waitingGroups().sort((a, b) => rank(a) - rank(b) || b.pods.length - a.pods.length);
  const none = "No pod is waiting for a node.";
  const parts = [searchedTable("pending", columns, groups, none, (group) => podWords(group.pods))];
  return { id: "pending", title: "Pending pods", count: picture.pending.length / 3, parts };
}

/** @param {string} reason @returns {Column<Pool>} */
const allowanceColumn = (reason) => ({
  title: `Left for ${reason.toLowerCase()}`,
  value: (pool) => pool.allowedDisruptions[reason],
  show: (pool) => `${pool.allowedDisruptions[reason]} of ${pool.limit[reason]}`,
  numeric: true,
});

/** @returns {Section} */
function budgetsSection() {
  const going = new Map(
    groupBy(
      picture.nodes.filter((host) => host.fate),
      (host) => host.pool,
    ),
  );
  /** @param {Pool} pool */
  const remark = (pool) => pool.problem || (pool.paused ? "paused" : "");
  /** @type {Column<Pool>[]} */
  const poolColumns = [
    {
      title: "NodePool",
      value: (pool) => pool.name,
      show: (pool) => el("span", pool.name, el("p.warning", remark(pool))),
    },
    { title: "Nodes", value: (pool) => pool.nodes, numeric: true },
    { title: "In use", value: (pool) => pool.disrupted, numeric: true },
    { title: "The plan takes", value: (pool) => going.get(pool.name)?.length ?? 0, numeric: true },
    ...["Empty", "Underutilized", "Drifted"].map(allowanceColumn),
  ];
  /** @param {PodBudget} budget */
  const verdict = (budget) =>
    budget.blocksAll ? "always blocks" : budget.allowed ? "open" : "blocks now";
  /** @type {Column<PodBudget>[]} */
  const podColumns = [
    { title: "PodDisruptionBudget", value: (budget) => budget.name },
    {
      title: "Status",
      value: verdict,
      show: (budget) => badge(verdict(budget) === "open" ? "stays" : "blocked", verdict(budget)),
    },
    { title: "Evictions under way", value: (budget) => budget.evicting, numeric: true },
    { title: "Evictions left", value: (budget) => budget.allowed, numeric: true },
  ];
  const budgets = [...picture.podBudgets].sort((a, b) => a.allowed - b.allowed);
  const parts = [
    searchedTable("pools", poolColumns, picture.pools, "There is no NodePool.", remark),
    budgets.length > 0 && searchedTable("pod budgets", podColumns, budgets, ""),
  ];
  return { id: "budgets", title: "Budgets", count: picture.pools.length + budgets.length, parts };
}

/** @returns {Section} */
function clusterApiSection() {
  const clusters = picture.clusterApi.filter((item) => item.kind === "Cluster");
  const machines = picture.clusterApi.filter((item) => item.kind === "Machine");
  /** @param {Machine} item */
  const clusterKey = (item) => `${item.namespace}/${item.cluster}`;
  /** @param {Machine} item */
  const phase = (item) => (item.paused ? "Paused" : item.phase);
  /** @param {Machine} item */
  const tone = (item) =>
    item.ready === "True" ? "planned" : item.ready === "False" ? "trouble" : "blocked";
  const members = new Map(groupBy(machines, clusterKey));
  /** @param {Machine} cluster */
  const readyOf = (cluster) => {
    const own = members.get(clusterKey(cluster)) ?? [];
    return `${own.filter((item) => item.ready === "True").length} of ${own.length}`;
  };
  /** @type {Column<Machine>[]} */
  const state = [
    { title: "Version", value: (item) => item.version },
    { title: "Phase", value: phase, show: (item) => badge(tone(item), phase(item)) },
    { title: "Message", value: (item) => (item.ready === "True" ? "" : item.message) },
  ];
  /** @type {Column<Machine>[]} */
  const clusterColumns = [
    { title: "Cluster", value: clusterKey },
    { title: "Machines ready", value: readyOf },
    ...state,
  ];
  /** @type {Column<Machine>[]} */
  const machineColumns = [
    { title: "Machine", value: (item) => item.name },
    { title: "Cluster", value: clusterKey },
    { title: "Of", value: (item) => item.group },
    { title: "Zone", value: (item) => item.zone },
    {
      title: "Node",
      value: (item) => item.node,
      show: (item) => hostLinks(`machine ${item.name}`, item.node ? [item.node] : []),
    },
    ...state,
  ];
  const parts = [
    searchedTable("clusters", clusterColumns, clusters, "There is no Cluster."),
    searchedTable("machines", machineColumns, machines, "There is no Machine."),
  ];
  const count = clusters.length || machines.length;
  return { id: "cluster-api", title: "Cluster API", count, parts };
}

/** @returns {Section} */
function warningsSection() {
  const parts = [el("ul.warnings", ...picture.warnings.map((text) => el("li", text)))];
  return { id: "warnings", title: "Warnings", count: picture.warnings.length, parts };
}

/** @param {{id: string, title: string, count: number}} section */
function sectionLink({ id, title, count }) {
  const link = el("a", title, el("span", WHOLE.format(count)));
  link.setAttribute("href", `#${id}`);
  link.dataset.key = `section ${id}`;
  return link;
}

function drawLists() {
  const optional = [clusterApiSection(), warningsSection()].filter((section) => section.count);
  const sections = [movesSection(), pendingSection(), budgetsSection(), ...optional];
  const blocks = sections.map(({ id, title, parts }) =>
    Object.assign(el("section", el("div.heading", el("h2", title)), ...parts), { id }),
  );
  const count = picture.nodes.filter((host) => !isPlanned(host)).length;
  byId("lists").replaceChildren(...blocks);
  byId("sections").replaceChildren(
    ...[{ id: "nodes", title: "Nodes", count }, ...sections].map(sectionLink),
  );
}
