// Shows HTML that the server has escaped, and reports clicks on anything with a data-action.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".bl");
  if (root.shownHtml !== data.html) {
    root.innerHTML = root.shownHtml = data.html;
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
