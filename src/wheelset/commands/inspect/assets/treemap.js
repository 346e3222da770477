// Where the bytes go. Only boxes large enough to see are drawn, so the number of files does not matter.

const HEADER = 19;
const SMALLEST_AREA = 260;

function fileTree(wheel) {
  const folder = (name, parent) => ({ name, parent, children: new Map(), size: 0, packed: 0, files: 0, kinds: new Map() });
  const root = folder(wheel.name, null);
  for (const file of wheel.files) {
    const names = file.path.split("/");
    const leaf = { ...file, name: names.pop(), files: 1 };
    let node = root;
    for (let at = 0; ; at++) {
      node.size += file.size;
      node.packed += file.packed;
      node.files += 1;
      node.kinds.set(file.kind, (node.kinds.get(file.kind) || 0) + file.size);
      if (at === names.length) break;
      const name = `${names[at]}/`;
      if (!node.children.has(name)) node.children.set(name, folder(name, node));
      node = node.children.get(name);
    }
    node.children.set(leaf.name, Object.assign(leaf, { parent: node }));
  }
  return root;
}

function ancestry(node) {
  const nodes = [];
  for (; node; node = node.parent) nodes.push(node);
  return nodes.reverse();
}

const pathOf = (node) => ancestry(node).slice(1).map((item) => item.name).join("");
const kindOf = (node) => node.kind || [...node.kinds].sort((a, b) => b[1] - a[1])[0][0];

// The squarified layout of Bruls, Huizing and van Wijk. `items` have an area, and the largest come first.
function squarify(items, [x, y, width, height]) {
  const boxes = [];
  for (let start = 0, end; start < items.length; start = end) {
    const side = Math.min(width, height);
    const worst = (sum, last) =>
      Math.max((side * side * items[start].area) / (sum * sum), (sum * sum) / (side * side * items[last].area));
    let sum = items[start].area;
    for (end = start + 1; end < items.length && worst(sum + items[end].area, end) <= worst(sum, end - 1); end++) {
      sum += items[end].area;
    }
    const depth = sum / side, upright = width >= height;
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = item.area / depth;
      boxes.push([item.node, upright ? [x, y + along, depth, length] : [x + along, y, length, depth]]);
      along += length;
    }
    if (upright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return boxes;
}

function visibleChildren(folder, measure, area) {
  const items = [];
  const rest = { kind: "small files", parent: folder, size: 0, packed: 0, files: 0 };
  for (const node of folder.children.values()) {
    if ((area * node[measure]) / folder[measure] >= SMALLEST_AREA) items.push(node);
    else for (const key of ["size", "packed", "files"]) rest[key] += node[key];
  }
  if (rest[measure]) items.push({ ...rest, name: counted(rest.files, "small file") });
  return items.map((node) => ({ node, area: (area * node[measure]) / folder[measure] })).sort((a, b) => b.area - a.area);
}

function drawBoxes(map, folder, bounds, measure, open) {
  for (const [node, [x, y, width, height]] of squarify(visibleChildren(folder, measure, bounds[2] * bounds[3]), bounds)) {
    const nested = node.children && width > 70 && height > 55;
    const box = html(
      "div",
      {
        class: `box ${nested ? "folder" : className(kindOf(node))}`,
        title: `${pathOf(node)}\n${size(node.packed)} in the wheel, ${size(node.size)} installed`,
        onclick: () => open(node.children ? node : node.parent),
      },
      width > 44 && height > 17 && [html("b", {}, node.name), nested ? " " : html("br", {}), (nested || height > 36) && html("span", {}, size(node[measure]))],
    );
    Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    map.append(box);
    if (nested) drawBoxes(map, node, [x + 3, y + HEADER, width - 6, height - HEADER - 3], measure, open);
  }
}

function sizeTable(nodes, total, measure, label, open) {
  const shown = nodes.sort((a, b) => b[measure] - a[measure]).slice(0, 200);
  const rows = shown.map((node) => [
    node.children ? html("button", { onclick: () => open(node) }, node.name) : label(node),
    node.files.toLocaleString("en"),
    size(node.packed),
    size(node.size),
    `${((100 * node[measure]) / (total || 1)).toFixed(1)}%`,
  ]);
  const more = nodes.length > shown.length && html("p", { class: "quiet" }, `and ${counted(nodes.length - shown.length, "smaller one")}`);
  return [table(["name", "files", "in the wheel", "installed", "share"], rows, "numbers"), more || ""];
}

function treemapSection(wheel) {
  const root = fileTree(wheel);
  const [trail, map, list] = ["trail", "treemap", "list"].map((name) => html("div", { class: name }));
  const measures = [html("option", { value: "packed" }, "bytes in the wheel"), html("option", { value: "size" }, "bytes installed")];
  const measure = html("select", { "aria-label": "measure", onchange: () => open(current) }, measures);
  const search = html("input", { type: "search", placeholder: "find a file", "aria-label": "find a file", oninput: showList });
  let current = root;

  function showList() {
    const word = search.value.toLowerCase();
    const nodes = word
      ? wheel.files.filter((file) => file.path.toLowerCase().includes(word)).map((file) => ({ ...file, files: 1 }))
      : [...current.children.values()];
    list.replaceChildren(...sizeTable(nodes, (word ? root : current)[measure.value], measure.value, (node) => node.name || node.path, open));
  }

  function open(folder) {
    current = folder;
    trail.replaceChildren(...ancestry(folder).map((node) => html("button", { onclick: () => open(node) }, node.name)));
    map.replaceChildren();
    if (map.clientWidth && folder[measure.value]) drawBoxes(map, folder, [0, 0, map.clientWidth, map.clientHeight], measure.value, open);
    showList();
  }

  const section = html(
    "section", {},
    html("h2", {}, "Where the bytes go"),
    html("div", { class: "bar" }, trail, measure, search),
    map,
    legend([...wheel.kinds.map((kind) => kind.name), "small files"]),
    list,
  );
  return { section, draw: () => open(current) };
}
