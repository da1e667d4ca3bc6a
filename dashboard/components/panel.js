// Shows HTML that the server has escaped, and reports clicks on anything with a data-action.
export default function ({ parentElement, data, setTriggerValue }) {
  window.burnlineHistory ??= keepOneHistoryEntryPerAction();
  const root = parentElement.querySelector(".bl");
  if (root.shownHtml !== data.html) {
    root.innerHTML = root.shownHtml = data.html;
    const selected = root.querySelector("tr.selected");
    if (selected && selected.dataset.action !== root.lastSelected) {
      root.lastSelected = selected.dataset.action;
      requestAnimationFrame(() => selected.scrollIntoView({ block: "nearest" }));
    }
  }
  root.onclick = (event) => {
    const target = event.target.closest("[data-action]");
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!target || wantsNewTab) return;
    event.preventDefault();
    if (target.dataset.action.includes('"page": "events"')) {
      root.closest('[data-testid="stMain"]')?.scrollTo(0, 0); // an event opens at the top of its page
    }
    setTriggerValue("action", JSON.parse(target.dataset.action));
  };
}

// Streamlit adds an entry for every parameter that a page fills in, so Back would take several presses.
function keepOneHistoryEntryPerAction() {
  const push = history.pushState.bind(history);
  let hasActed = false;
  for (const kind of ["click", "keydown"]) addEventListener(kind, () => (hasActed = true), true);
  addEventListener("popstate", () => (hasActed = false));
  history.pushState = (...entry) => {
    hasActed ? push(...entry) : history.replaceState(...entry);
    hasActed = false;
  };
  return true;
}
