// Where the bytes go. Only boxes large enough to see are drawn, so the number of files does not matter.
// A measure is the name of the property that is drawn: "packed" or "size".

const FOLDER_HEADER = 19;
const FOLDER_PADDING = 3;
const SMALLEST_AREA = 260;
const MOST_ROWS = 200;

function newFolder(name, parent) {
  return { name, parent, children: new Map(), size: 0, packed: 0, files: 0, kinds: new Map() };
}

function addTotals(target, node) {
  target.size += node.size;
  target.packed += node.packed;
  target.files += node.files;
}

function fileTree(wheel) {
  const root = newFolder(wheel.name, null);
  for (const file of wheel.files) {
    let parent = root;
    for (const part of file.path.split("/").slice(0, -1)) {
      const name = `${part}/`;
      if (!parent.children.has(name)) parent.children.set(name, newFolder(name, parent));
      parent = parent.children.get(name);
    }
    const leaf = { ...file, name: baseName(file.path), files: 1, parent };
    parent.children.set(leaf.name, leaf);
    for (let folder = parent; folder; folder = folder.parent) {
      addTotals(folder, leaf);
      folder.kinds.set(file.kind, (folder.kinds.get(file.kind) || 0) + file.size);
    }
  }
  return root;
}

// The nodes from the root down to this one.
function ancestry(node) {
  const nodes = [];
  for (let current = node; current; current = current.parent) nodes.push(current);
  return nodes.reverse();
}

function pathOf(node) {
  const names = ancestry(node).map((item) => item.name);
  return names.slice(1).join("");
}

// A folder takes the kind of most of its bytes.
function kindOf(node) {
  if (node.kind) return node.kind;
  const kinds = [...node.kinds.keys()].sort((a, b) => node.kinds.get(b) - node.kinds.get(a));
  return kinds[0];
}

// The items from `start` that share a strip along a side: as many as keep making its boxes more square.
function nextStrip(items, start, side) {
  function worstRatio(area, smallest) {
    const depthSquared = (area * area) / (side * side);
    return Math.max(items[start].area / depthSquared, depthSquared / smallest.area);
  }

  let area = items[start].area;
  let end = start + 1;
  while (end < items.length) {
    const larger = area + items[end].area;
    if (worstRatio(larger, items[end]) > worstRatio(area, items[end - 1])) break;
    area = larger;
    end += 1;
  }
  return items.slice(start, end);
}

// The squarified layout of Bruls, Huizing and van Wijk. `items` have an area, and the largest come first.
function squarify(items, bounds) {
  let { x, y, width, height } = bounds;
  const boxes = [];
  while (boxes.length < items.length) {
    const side = Math.min(width, height);
    const strip = nextStrip(items, boxes.length, side);
    const depth = sum(strip.map((item) => item.area)) / side;
    const isUpright = width >= height;
    let offset = 0;
    for (const { node, area } of strip) {
      const length = area / depth;
      if (isUpright) {
        boxes.push({ node, x, y: y + offset, width: depth, height: length });
      } else {
        boxes.push({ node, x: x + offset, y, width: length, height: depth });
      }
      offset += length;
    }
    if (isUpright) {
      x += depth;
      width -= depth;
    } else {
      y += depth;
      height -= depth;
    }
  }
  return boxes;
}

// A folder's children with their areas, the largest first. Those too small to see are merged into one.
function visibleChildren(folder, measure, folderArea) {
  const areaOf = (node) => (folderArea * node[measure]) / folder[measure];
  const nodes = [];
  const rest = { kind: "small files", parent: folder, size: 0, packed: 0, files: 0 };
  for (const node of folder.children.values()) {
    if (areaOf(node) >= SMALLEST_AREA) {
      nodes.push(node);
    } else {
      addTotals(rest, node);
    }
  }
  if (rest[measure]) nodes.push({ ...rest, name: counted(rest.files, "small file") });
  const items = nodes.map((node) => ({ node, area: areaOf(node) }));
  return items.sort((a, b) => b.area - a.area);
}

const showsChildren = (box) => box.node.children && box.width > 70 && box.height > 55;

function boxLabel(box, measure) {
  if (box.width <= 44 || box.height <= 17) return [];
  const { node } = box;
  const name = html("b", {}, node.kind === "binaries" ? withoutHash(node.name, node.parent.name) : node.name);
  const bytes = html("span", {}, size(node[measure]));
  if (showsChildren(box)) return [name, " ", bytes];
  return [name, html("br", {}), box.height > 36 && bytes];
}

function boxElement(box, measure, open) {
  const { node } = box;
  const attributes = {
    class: `box ${showsChildren(box) ? "folder" : className(kindOf(node))}`,
    title: `${pathOf(node)}\n${size(node.packed)} in the wheel, ${size(node.size)} installed`,
    onclick: () => open(node.children ? node : node.parent),
  };
  const element = html("div", attributes, boxLabel(box, measure));
  element.style.left = `${box.x}px`;
  element.style.top = `${box.y}px`;
  element.style.width = `${box.width}px`;
  element.style.height = `${box.height}px`;
  return element;
}

function drawBoxes(map, folder, bounds, measure, open) {
  const items = visibleChildren(folder, measure, bounds.width * bounds.height);
  for (const box of squarify(items, bounds)) {
    map.append(boxElement(box, measure, open));
    if (!showsChildren(box)) continue;
    const inside = {
      x: box.x + FOLDER_PADDING,
      y: box.y + FOLDER_HEADER,
      width: box.width - 2 * FOLDER_PADDING,
      height: box.height - FOLDER_HEADER - FOLDER_PADDING,
    };
    drawBoxes(map, box.node, inside, measure, open);
  }
}

function sizeRow(node, total, measure, open) {
  let label = node.name;
  if (node.children) label = html("button", { onclick: () => open(node) }, node.name);
  const share = (100 * node[measure]) / (total || 1);
  return [label, node.files.toLocaleString("en"), size(node.packed), size(node.size), `${share.toFixed(1)}%`];
}

function sizeTable(nodes, total, measure, open) {
  const shown = nodes.sort((a, b) => b[measure] - a[measure]).slice(0, MOST_ROWS);
  const rows = shown.map((node) => sizeRow(node, total, measure, open));
  const elements = [table(["name", "files", "in the wheel", "installed", "share"], rows, "numbers")];
  const hidden = nodes.length - shown.length;
  if (hidden) elements.push(html("p", { class: "quiet" }, `and ${counted(hidden, "smaller one")}`));
  return elements;
}

function findFiles(wheel, word) {
  const files = wheel.files.filter((file) => file.path.toLowerCase().includes(word.toLowerCase()));
  return files.map((file) => ({ ...file, name: file.path, files: 1 }));
}

function treemapSection(wheel) {
  const root = fileTree(wheel);
  let current = root;

  const trail = html("div", { class: "trail" });
  const map = html("div", { class: "treemap" });
  const list = html("div", { class: "list" });
  const measure = html(
    "select",
    { "aria-label": "measure", onchange: draw },
    html("option", { value: "packed" }, "bytes in the wheel"),
    html("option", { value: "size" }, "bytes installed"),
  );
  const search = html("input", {
    type: "search",
    placeholder: "find a file",
    "aria-label": "find a file",
    oninput: drawList,
  });

  function drawList() {
    let nodes = [...current.children.values()];
    let total = current[measure.value];
    if (search.value) {
      nodes = findFiles(wheel, search.value);
      total = root[measure.value];
    }
    list.replaceChildren(...sizeTable(nodes, total, measure.value, open));
  }

  function draw() {
    const buttons = ancestry(current).map((node) => html("button", { onclick: () => open(node) }, node.name));
    trail.replaceChildren(...buttons);
    map.replaceChildren();
    const bounds = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
    if (bounds.width && current[measure.value]) drawBoxes(map, current, bounds, measure.value, open);
    drawList();
  }

  function open(folder) {
    current = folder;
    draw();
  }

  const section = html(
    "section",
    {},
    html("h2", {}, "Where the bytes go"),
    html("div", { class: "bar" }, trail, measure, search),
    map,
    legend([...wheel.kinds.map((kind) => kind.name), "small files"]),
    list,
  );
  return { section, draw };
}
