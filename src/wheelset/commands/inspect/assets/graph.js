// The library graph, in columns: each binary stands to the left of its dependencies.
// In the data, a binary's dependencies are "needs", and a dependency's location is "home".

const NODE = { width: 188, height: 38, gapX: 40, gapY: 10 };
const LONGEST_LABEL = 23;
const MOST_UNGROUPED = 4;
const PLURALS = { module: "modules", library: "libraries", program: "programs" };
const LOCATIONS = {
  platform: "the platform",
  system: "the user's system",
  "this machine": "this machine, not bundled",
  interpreter: "the interpreter",
  missing: "missing",
  "another platform": "for another platform",
};

function locationOf(dependency) {
  if (dependency.home === "requirement") return `the requirement ${dependency.distribution}`;
  if (!dependency.path) return LOCATIONS[dependency.home];
  let text = dependency.path;
  if (dependency.distribution) text += ` in ${dependency.distribution}`;
  if (!dependency.reached) text += ", which no run path leads to";
  return text;
}

// A binary of the wheel has its path as its key. Other keys start with NUL, which no path holds.
function dependencyKey(dependency) {
  if (dependency.home === "wheel") return dependency.path;
  return `\0${dependency.home} ${dependency.name}`;
}

// The key and the name of each binary's node.
// Binaries that nothing depends on, such as a hundred test programs, share a node by role and folder.
function binaryLabels(binaries) {
  const dependedOn = new Set(binaries.flatMap((binary) => binary.needs.map(dependencyKey)));
  const groupKeys = binaries.map((binary) => {
    if (dependedOn.has(binary.path)) return binary.path;
    return `\0${binary.role} ${folderOf(binary.path)}`;
  });
  const counts = new Map();
  for (const key of groupKeys) counts.set(key, (counts.get(key) || 0) + 1);

  return binaries.map((binary, index) => {
    const key = groupKeys[index];
    const count = counts.get(key);
    if (count > MOST_UNGROUPED) return { binary, key, name: `${count} ${PLURALS[binary.role]}` };
    return { binary, key: binary.path, name: baseName(binary.path) };
  });
}

function graphNodes(wheel, withPlatform) {
  const nodes = new Map();

  function nodeAt(key, name, kind, where) {
    if (!nodes.has(key)) {
      nodes.set(key, { name, kind, where, binaries: [], dependencies: new Set(), dependents: new Set() });
    }
    return nodes.get(key);
  }

  const labels = binaryLabels(wheel.binaries);
  for (const { binary, key, name } of labels) {
    nodeAt(key, name, binary.role, folderOf(binary.path)).binaries.push(binary);
  }
  for (const { binary, key } of labels) {
    const source = nodes.get(key);
    for (const dependency of binary.needs) {
      if (dependency.home === "platform" && !withPlatform) continue;
      const where = dependency.distribution || locationOf(dependency);
      const target = nodeAt(dependencyKey(dependency), dependency.name, dependency.home, where);
      if (target === source) continue;
      source.dependencies.add(target);
      target.dependents.add(source);
    }
  }
  return [...nodes.values()];
}

// Columns are filled from the right, each with the nodes whose dependencies have all been placed.
function columnsOf(nodes) {
  const unplaced = new Set(nodes);
  const isReady = (node) => [...node.dependencies].every((dependency) => !unplaced.has(dependency));
  const columns = [];
  while (unplaced.size) {
    const column = [...unplaced].filter(isReady);
    // In a cycle no node is ready, so one is placed regardless.
    if (!column.length) column.push([...unplaced].find((node) => node.dependents.size));
    for (const node of column) unplaced.delete(node);
    columns.unshift(column);
  }
  for (const [index, column] of columns.entries()) {
    for (const node of column) node.column = index;
  }
  return columns;
}

// The nodes that this one reaches through another. An edge to one of them is drawn only when selected.
function indirectDependencies(node) {
  const toTheRight = (source) => [...source.dependencies].filter((target) => target.column > source.column);
  const found = new Set(toTheRight(node).flatMap(toTheRight));
  // A Set's iterator also visits what is added meanwhile.
  for (const next of found) {
    for (const further of toTheRight(next)) found.add(further);
  }
  return found;
}

// An edge that passed behind a box would seem to end there, so each column that it crosses keeps a lane for it.
function laneTo(target, column, columns) {
  if (column >= target.column) return target;
  target.lanes ||= new Map();
  if (!target.lanes.has(column)) {
    const lane = { isLane: true, column, next: [laneTo(target, column + 1, columns)] };
    target.lanes.set(column, lane);
    columns[column].push(lane);
  }
  return target.lanes.get(column);
}

function edgesOf(source, columns) {
  const indirect = indirectDependencies(source);
  const edges = [...source.dependencies].map((target) => ({
    source,
    target,
    isImplied: indirect.has(target),
    firstStop: laneTo(target, source.column + 1, columns),
  }));
  source.next = edges.filter((edge) => !edge.isImplied).map((edge) => edge.firstStop);
  return edges;
}

function slotHeight(node) {
  if (node.isLane) return NODE.gapY;
  return NODE.height + NODE.gapY;
}

// Sorting a column by this keeps each node near those that it points to, so that few edges cross.
function meanNextY(node) {
  if (!node.next.length) return 0;
  return sum(node.next.map((next) => next.y || 0)) / node.next.length;
}

// Gives each node and lane its x and y, and returns the size of the picture.
function layOut(columns) {
  const columnHeight = (column) => sum(column.map(slotHeight));
  const height = Math.max(0, ...columns.map(columnHeight));
  const step = NODE.width + NODE.gapX;
  for (const column of [...columns].reverse()) {
    column.sort((a, b) => meanNextY(a) - meanNextY(b));
    let top = Math.min((height - columnHeight(column)) / 2, 240);
    for (const node of column) {
      node.x = 2 + node.column * step;
      node.y = top + slotHeight(node) / 2;
      top += slotHeight(node);
    }
  }
  return { width: columns.length * step - NODE.gapX + 4, height };
}

function curve(from, to) {
  const bend = NODE.gapX / 2;
  return `C${from.x + NODE.width + bend},${from.y} ${to.x - bend},${to.y} ${to.x},${to.y}`;
}

function edgeElement(edge) {
  let stop = edge.firstStop;
  const commands = [`M${edge.source.x + NODE.width},${edge.source.y}`, curve(edge.source, stop)];
  while (stop.isLane) {
    commands.push(`h${NODE.width}`, curve(stop, stop.next[0]));
    stop = stop.next[0];
  }
  return svg("path", { d: commands.join(" "), class: edge.isImplied ? "edge implied" : "edge" });
}

function shorten(text, length) {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1)}\u2026`;
}

function plainName(node) {
  // What follows a module's name is the same for all of them.
  if (node.kind === "module") return node.name.split(".")[0];
  return withoutHash(node.name, node.where);
}

// Gives each node its label. Those that only a hash tells apart keep the start of it.
function addLabels(nodes) {
  const fullNames = new Map(nodes.map((node) => [plainName(node), new Set()]));
  for (const node of nodes) fullNames.get(plainName(node)).add(node.name);
  for (const node of nodes) {
    const name = plainName(node);
    const hash = node.name.match(HASH)?.at(-1);
    node.label = shorten(name, LONGEST_LABEL);
    if (hash && fullNames.get(name).size > 1) {
      const mark = ` #${hash.slice(1, 5)}`;
      node.label = shorten(name.split(".")[0], LONGEST_LABEL - mark.length) + mark;
    }
  }
}

function nodeElement(node, select) {
  let caption = node.where;
  if (node.binaries.length) {
    const bytes = sum(node.binaries.map((binary) => binary.size));
    caption = `${size(bytes)}, ${caption}`;
  }
  const attributes = {
    class: "node",
    transform: `translate(${node.x},${node.y - NODE.height / 2})`,
    tabindex: 0,
    role: "button",
    onclick: () => select(node),
    onkeydown: (event) => {
      if (event.key === "Enter") select(node);
    },
  };
  return svg(
    "g",
    attributes,
    svg("title", {}, `${node.name}\n${node.where}`),
    svg("rect", { width: NODE.width, height: NODE.height, rx: 5, class: className(node.kind) }),
    svg("text", { x: 8, y: 16, class: "name" }, node.label),
    svg("text", { x: 8, y: 31 }, shorten(caption, 30)),
  );
}

function binaryDetails(binary, isOpen) {
  const facts = [binary.role, binary.archs.join("+"), size(binary.size), ...Object.keys(binary.gpu)];
  if (binary["debug-size"]) facts.push(`${size(binary["debug-size"])} of debug information`);
  const rows = binary.needs.map((dependency) => [dependency.name, locationOf(dependency)]);
  if (binary["run-path"].length) rows.unshift(["run path", binary["run-path"].join(":")]);
  const summary = html("summary", {}, html("b", {}, binary.path), ` ${facts.join(", ")}`);
  const details = html("details", {}, summary, table(null, rows));
  details.open = isOpen;
  return details;
}

function nodeDetails(node) {
  const heading = html("p", {}, html("b", {}, node.name), ` (${node.where || "top folder"})`);
  const dependents = [...node.dependents].map((dependent) => dependent.name);
  if (dependents.length) heading.append(` is needed by ${dependents.join(", ")}`);
  const binaries = node.binaries.map((binary) => binaryDetails(binary, node.binaries.length === 1));
  return html("div", {}, heading, binaries);
}

function highlight(chosen, nodes, edges) {
  for (const edge of edges) {
    edge.element.classList.toggle("chosen", edge.source === chosen || edge.target === chosen);
  }
  for (const node of nodes) {
    const isRelated = node === chosen || chosen.dependencies.has(node) || chosen.dependents.has(node);
    node.element.classList.toggle("dim", !isRelated);
  }
}

function graphPicture(nodes, onSelect) {
  addLabels(nodes);
  const columns = columnsOf(nodes);
  const edges = nodes.flatMap((node) => edgesOf(node, columns));
  const { width, height } = layOut(columns);

  function select(node) {
    highlight(node, nodes, edges);
    onSelect(node);
  }

  for (const edge of edges) edge.element = edgeElement(edge);
  for (const node of nodes) node.element = nodeElement(node, select);
  const elements = [...edges, ...nodes].map((item) => item.element);
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}` }, elements);
  // It shrinks to fit only while its text can be read, and scrolls beyond that.
  picture.style.maxWidth = `${width}px`;
  picture.style.minWidth = `${0.75 * width}px`;
  return picture;
}

function graphSection(wheel) {
  const canvas = html("div", { class: "graph" });
  const key = html("div", { class: "key" });
  const details = html("div", { class: "details" });
  const showPlatform = html("input", { type: "checkbox", onchange: draw });
  const help = "Each binary stands left of its dependencies. Select one to see all of them and their locations.";

  function draw() {
    const nodes = graphNodes(wheel, showPlatform.checked);
    const kinds = new Set(nodes.map((node) => node.kind));
    canvas.replaceChildren(graphPicture(nodes, (node) => details.replaceChildren(nodeDetails(node))));
    key.replaceChildren(legend([...kinds]));
    details.replaceChildren(html("p", { class: "quiet" }, help));
  }

  draw();
  const bar = html("div", { class: "bar" }, key, html("label", {}, showPlatform, " show the platform's libraries"));
  return html("section", {}, html("h2", {}, "Libraries"), bar, canvas, details);
}
