// One view per wheel.

function formatValue(value) {
  if (typeof value !== "object") return String(value);
  const pairs = Object.entries(value).map(([key, item]) => `${key}=${item}`);
  return pairs.join(", ");
}

function tagFact(wheel) {
  if (!wheel["platform-tag"] || !wheel["tag-reason"]) return wheel["platform-tag"];
  return `${wheel["platform-tag"]}, because ${wheel["tag-reason"]}`;
}

function someSymbols(names) {
  const shown = names.slice(0, 3).join(", ");
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}

function abiFact(use) {
  if (!use) return null;
  if (use.unstable.length) return `not kept to, because of ${someSymbols(use.unstable)}`;
  if (use.newest.length) return `${use.minimum} or newer, because of ${someSymbols(use.newest)}`;
  return `${use.minimum} or newer`;
}

function requirementList(lines) {
  const summary = html("summary", {}, counted(lines.length, "requirement"));
  return html("details", {}, summary, lines.map((line) => html("div", {}, line)));
}

function savingsFact(wheel) {
  const savings = Object.entries(wheel.savings["gpu-archs"]).map(([arch, bytes]) => [`keeping only ${arch}`, bytes]);
  savings.push(["recompressing GPU code", wheel.savings["gpu-compress"]], ["stripping", wheel.savings.strip]);
  const large = savings.filter(([, bytes]) => bytes > wheel.packed / 100);
  return large.map(([how, bytes]) => `${size(bytes)} by ${how}`).join(", ");
}

function factsTable(wheel) {
  const gpuCode = Object.entries(wheel.gpu).map(([arch, bytes]) => `${arch} (${size(bytes)})`);
  const facts = {
    size: `${size(wheel.packed)}; ${counted(wheel.files.length, "file")}, ${size(wheel.size)} installed`,
    "tag that fits": tagFact(wheel),
    "Python's stable ABI": abiFact(wheel["python-abi"]),
    "torch's stable ABI": abiFact(wheel["torch-abi"]),
    processor: wheel["cpu-level"] && `${wheel["cpu-level"]} or newer`,
    "GPU code": gpuCode.join(", "),
    "could save about": savingsFact(wheel),
    generator: wheel.generator,
    ...wheel.build,
  };
  const rows = [];
  for (const [key, value] of Object.entries(facts)) {
    if (value === null) continue;
    const text = formatValue(value);
    if (text) rows.push([key, text]);
  }
  if (wheel.requires.length) rows.push(["requires", requirementList(wheel.requires)]);
  return table(null, rows, "facts");
}

const wheels = JSON.parse(document.getElementById("data").textContent);
const main = html("main", {});
const tabs = wheels.map((wheel, index) => html("button", { onclick: () => show(index) }, wheel.wheel));

function show(chosen) {
  const wheel = wheels[chosen];
  const treemap = treemapSection(wheel);
  document.title = wheel.wheel;
  tabs.forEach((tab, index) => tab.setAttribute("aria-current", index === chosen));
  main.replaceChildren(html("h1", {}, wheel.wheel), factsTable(wheel), treemap.section);
  if (wheel.binaries.length) main.append(graphSection(wheel));
  window.onresize = treemap.draw;
  treemap.draw();
}

if (wheels.length > 1) document.body.append(html("nav", {}, tabs));
document.body.append(main);
show(0);
