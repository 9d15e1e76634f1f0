// An attempt's details are parsed only when it is opened, and enter the page only as text.
const dialog = document.querySelector("dialog");
const [facts, tabs, passages] = [".facts", "nav", ".passages"].map((selector) => dialog.querySelector(selector));

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function tabButton(name, content) {
  const button = element("button", name);
  button.addEventListener("click", () => {
    for (const other of tabs.children) other.setAttribute("aria-pressed", other === button);
    const shown = content.flatMap(([heading, text]) => [element("h3", heading), ...(text ? [element("pre", text)] : [])]);
    passages.replaceChildren(...(shown.length ? shown : [element("h3", "None in this attempt.")]));
  });
  return button;
}

function openAttempt(cell) {
  const { report } = cell.closest(".grid").dataset;
  const { competition } = cell.closest(".row").dataset;
  const details = JSON.parse(document.getElementById(`attempt-${report}-${cell.dataset.seed}-${competition}`).textContent);
  dialog.querySelector("h2").textContent = `${competition}, ${cell.title}`;
  facts.replaceChildren(...Object.entries(details.facts).flatMap(([label, text]) => [element("dt", label), element("dd", text)]));
  tabs.replaceChildren(...Object.entries(details.tabs).map(([name, content]) => tabButton(name, content)));
  passages.replaceChildren();
  tabs.firstChild?.click();
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.cell")) openAttempt(target);
  else if (target === dialog) dialog.close();
});
