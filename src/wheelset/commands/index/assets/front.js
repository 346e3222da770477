for (const node of document.querySelectorAll("[data-channel]")) {
  const url = new URL(`${node.dataset.channel}/`, location.href);
  url.username = "";
  url.password = "";
  const isOneWord = /^[\w%+,./:=@-]+$/.test(url.href);
  node.textContent = isOneWord ? url.href : `'${url.href.replaceAll("'", "%27")}'`;
}
