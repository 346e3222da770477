// The library graph, in columns: each binary stands to the left of what it needs.

const NODE = { width: 188, height: 38, gapX: 40, gapY: 10 };
const HOMES = new Map([
  ["platform", "the platform"], ["system", "the user's system"], ["this machine", "this machine, not bundled"],
  ["interpreter", "the interpreter"], ["missing", "missing"], ["another platform", "for another platform"],
]);

function homeOf(need) {
  if (need.home === "requirement") return `the requirement ${need.distribution}`;
  if (!need.path) return HOMES.get(need.home);
  return need.path + (need.distribution ? ` in ${need.distribution}` : "") + (need.reached ? "" : ", which no run path leads to");
}

// Binaries that nothing needs, such as a hundred test programs, share a box with those like them.
function graphNodes(wheel, withPlatform) {
  const keyOf = (need) => (need.home === "wheel" ? need.path : `\0${need.home} ${need.name}`);
  const needed = new Set(wheel.binaries.flatMap((binary) => binary.needs.map(keyOf)));
  const family = (binary) => (needed.has(binary.path) ? binary.path : `\0${binary.role} ${folderOf(binary.path)}`);
  const families = new Map(), nodes = new Map();
  for (const binary of wheel.binaries) families.set(family(binary), (families.get(family(binary)) || 0) + 1);
  const nodeAt = (key, facts) => nodes.get(key) || nodes.set(key, { needs: new Set(), users: new Set(), binaries: [], ...facts }).get(key);
  const own = wheel.binaries.map((binary) => {
    const count = families.get(family(binary));
    const plural = `${count} ${binary.role === "library" ? "libraries" : `${binary.role}s`}`;
    const node = count > 4 ? nodeAt(family(binary), { name: plural }) : nodeAt(binary.path, { name: baseName(binary.path) });
    node.binaries.push(binary);
    return Object.assign(node, { kind: binary.role, where: folderOf(binary.path) });
  });
  wheel.binaries.forEach((binary, at) => {
    for (const need of binary.needs.filter((need) => withPlatform || need.home !== "platform")) {
      const home = nodeAt(keyOf(need), { name: need.name, kind: need.home, where: need.distribution || homeOf(need) });
      if (home !== own[at]) own[at].needs.add(home), home.users.add(own[at]);
    }
  });
  return [...nodes.values()];
}

// From the right: a node waits for all that it needs. In a cycle none can go first, so one is made to.
function columnsOf(nodes) {
  const waiting = new Set(nodes), columns = [];
  while (waiting.size) {
    const ready = [...waiting].filter((node) => ![...node.needs].some((need) => waiting.has(need)));
    columns.unshift(ready.length ? ready : [[...waiting].find((node) => node.users.size)]);
    for (const node of columns[0]) waiting.delete(node);
  }
  columns.forEach((column, at) => column.forEach((node) => (node.column = at)));
  return columns;
}

// A need that is also reached through another is drawn only when one of the two is selected.
function indirectNeeds(node) {
  const forward = (from) => [...from.needs].filter((to) => to.column > from.column);
  const found = new Set(forward(node).flatMap(forward));
  for (const next of found) for (const further of forward(next)) found.add(further);
  return found;
}

// An edge that passed behind a box would seem to end there, so each column that it crosses keeps a lane for it.
function laneTo(need, column, columns) {
  if (column >= need.column) return need;
  need.lanes ||= new Map();
  if (!need.lanes.has(column)) {
    const lane = { isLane: true, column, next: [laneTo(need, column + 1, columns)] };
    need.lanes.set(column, lane);
    columns[column].push(lane);
  }
  return need.lanes.get(column);
}

function edgesOf(node, columns) {
  const indirect = indirectNeeds(node);
  const edges = [...node.needs].map((need) => ({ node, need, implied: indirect.has(need), first: laneTo(need, node.column + 1, columns) }));
  node.next = edges.filter((edge) => !edge.implied).map((edge) => edge.first);
  return edges;
}

function place(columns) {
  const room = (node) => (node.isLane ? NODE.gapY : NODE.height + NODE.gapY);
  const heightOf = (column) => column.reduce((sum, node) => sum + room(node), 0);
  const height = columns.reduce((most, column) => Math.max(most, heightOf(column)), 0);
  const pull = (node) => node.next.reduce((sum, next) => sum + (next.y || 0), 0) / (node.next.length || 1);
  for (const column of [...columns].reverse()) {
    let top = Math.min((height - heightOf(column)) / 2, 240);
    for (const node of column.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(node, { x: 2 + node.column * (NODE.width + NODE.gapX), y: top + room(node) / 2 });
      top += room(node);
    }
  }
  return { width: columns.length * (NODE.width + NODE.gapX) - NODE.gapX + 4, height };
}

function edgeElement(edge) {
  const bend = NODE.gapX / 2;
  let d = `M${edge.node.x + NODE.width},${edge.node.y}`;
  for (let from = edge.node, to = edge.first; ; from = to, to = to.next[0]) {
    d += ` C${from.x + NODE.width + bend},${from.y} ${to.x - bend},${to.y} ${to.x},${to.y}`;
    if (!to.isLane) return svg("path", { d, class: edge.implied ? "edge implied" : "edge" });
    d += ` h${NODE.width}`;
  }
}

function nodeElement(node, select) {
  const short = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}\u2026` : text);
  const bytes = node.binaries.length ? `${size(node.binaries.reduce((sum, binary) => sum + binary.size, 0))}, ` : "";
  return svg(
    "g",
    {
      class: "node", transform: `translate(${node.x},${node.y - NODE.height / 2})`, tabindex: 0, role: "button",
      onclick: () => select(node), onkeydown: (event) => event.key === "Enter" && select(node),
    },
    svg("title", {}, `${node.name}\n${node.where}`),
    svg("rect", { width: NODE.width, height: NODE.height, rx: 5, class: className(node.kind) }),
    svg("text", { x: 8, y: 16, class: "name" }, short(node.name, 23)),
    svg("text", { x: 8, y: 31 }, short(bytes + node.where, 30)),
  );
}

function binaryDetails(binary, isOpen) {
  const facts = [binary.role, binary.archs.join("+"), size(binary.size), ...Object.keys(binary.gpu)];
  if (binary["debug-size"]) facts.push(`${size(binary["debug-size"])} of debug information`);
  const rows = binary.needs.map((need) => [need.name, homeOf(need)]);
  if (binary["run-path"].length) rows.unshift(["run path", binary["run-path"].join(":")]);
  return html("details", isOpen ? { open: "" } : {}, html("summary", {}, html("b", {}, binary.path), ` ${facts.join(", ")}`), table(null, rows));
}

function nodeDetails(node) {
  const users = [...node.users].map((user) => user.name).join(", ");
  const head = html("p", {}, html("b", {}, node.name), ` (${node.where || "top folder"})`, users && ` is needed by ${users}`);
  return html("div", {}, head, node.binaries.map((binary) => binaryDetails(binary, node.binaries.length === 1)));
}

function graphSection(wheel) {
  const [canvas, key, details] = ["graph", "key", "details"].map((name) => html("div", { class: name }));
  const platform = html("input", { type: "checkbox", onchange: draw });

  function draw() {
    const nodes = graphNodes(wheel, platform.checked);
    const columns = columnsOf(nodes);
    const edges = nodes.flatMap((node) => edgesOf(node, columns));
    const { width, height } = place(columns);
    for (const edge of edges) edge.element = edgeElement(edge);
    const elements = nodes.map((node) => nodeElement(node, select));
    function select(chosen) {
      for (const edge of edges) edge.element.classList.toggle("chosen", edge.node === chosen || edge.need === chosen);
      nodes.forEach((node, at) => elements[at].classList.toggle("dim", node !== chosen && !chosen.needs.has(node) && !chosen.users.has(node)));
      details.replaceChildren(nodeDetails(chosen));
    }
    const picture = svg("svg", { viewBox: `0 0 ${width} ${height}` }, edges.map((edge) => edge.element), elements);
    // It shrinks to fit only while its text can be read, and scrolls beyond that.
    Object.assign(picture.style, { maxWidth: `${width}px`, minWidth: `${0.75 * width}px` });
    canvas.replaceChildren(picture);
    key.replaceChildren(legend([...new Set(nodes.map((node) => node.kind))]));
    details.replaceChildren(html("p", { class: "quiet" }, "Each binary stands left of what it needs. Select one to see all of its needs and their homes."));
  }

  draw();
  const bar = html("div", { class: "bar" }, key, html("label", {}, platform, " show the platform's libraries"));
  return html("section", {}, html("h2", {}, "Libraries"), bar, canvas, details);
}
