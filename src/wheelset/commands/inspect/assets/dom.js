"use strict";
// Everything from a wheel enters the page as a text node or an attribute's value, never as markup.

// Children may be nested in arrays. Those that are false, null or empty are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat()) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function size(count) {
  if (count < 1024) return `${count} B`;
  const power = Math.min(3, Math.floor(Math.log2(count) / 10));
  const unit = ["B", "KiB", "MiB", "GiB"][power];
  return `${(count / 1024 ** power).toFixed(1)} ${unit}`;
}

function counted(count, noun) {
  if (count === 1) return `1 ${noun}`;
  return `${count.toLocaleString("en")} ${noun}s`;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const className = (words) => words.toLowerCase().replaceAll(" ", "-");
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);

// Repair tools put a hash in a bundled library's name: 8 digits, or 32 on Windows, and one more at each repair.
const HASH = /-([0-9a-f]{32}|[0-9a-f]{8})(?=[-.]|$)/g;

function withoutHash(name, folder) {
  // Elsewhere than among bundled libraries, eight decimal digits are more likely a date.
  const isBundled = folder.endsWith("libs/");
  return name.replace(HASH, (whole, digits) => (isBundled || /[a-f]/.test(digits) ? "" : whole));
}

function tableRow(tag, cells) {
  return html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
}

function table(headings, rows, kind = "") {
  const head = headings && tableRow("th", headings);
  const body = rows.map((cells) => tableRow("td", cells));
  return html("table", { class: kind }, head, body);
}

function legend(names) {
  const items = names.map((name) => html("span", {}, html("i", { class: className(name) }), name));
  return html("p", { class: "legend" }, items);
}
