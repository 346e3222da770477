// One view per wheel.

function factsOf(wheel) {
  const spell = (value) =>
    typeof value === "object" ? Object.entries(value).map(([key, item]) => `${key}=${item}`).join(", ") : String(value);
  const facts = {
    size: `${size(wheel.packed)}; ${counted(wheel.files.length, "file")}, ${size(wheel.size)} installed`,
    "tag that fits": wheel["platform-tag"] && wheel["platform-tag"] + (wheel["tag-reason"] ? `, because ${wheel["tag-reason"]}` : ""),
    "GPU code": Object.entries(wheel.gpu).map(([arch, bytes]) => `${arch} (${size(bytes)})`).join(", "),
    generator: wheel.generator,
    ...wheel.build,
    requires: wheel.requires.length
      ? html("details", {}, html("summary", {}, counted(wheel.requires.length, "requirement")), wheel.requires.map((line) => html("div", {}, line)))
      : null,
  };
  const rows = Object.entries(facts).filter(([, value]) => value !== null);
  return table(null, rows.map(([key, value]) => [key, value instanceof Node ? value : spell(value)]).filter((row) => row[1]), "facts");
}

const wheels = JSON.parse(document.getElementById("data").textContent);
const main = html("main", {});
const tabs = wheels.map((wheel, at) => html("button", { onclick: () => show(at) }, wheel.wheel));

function show(chosen) {
  const wheel = wheels[chosen], treemap = treemapSection(wheel);
  document.title = wheel.wheel;
  tabs.forEach((tab, at) => tab.setAttribute("aria-current", at === chosen));
  main.replaceChildren(html("h1", {}, wheel.wheel), factsOf(wheel), treemap.section, wheel.binaries.length ? graphSection(wheel) : "");
  window.onresize = treemap.draw;
  treemap.draw();
}

document.body.append(wheels.length > 1 ? html("nav", {}, tabs) : "", main);
show(0);
