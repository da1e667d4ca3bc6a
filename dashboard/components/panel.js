// Shows HTML that the server has escaped, and reports clicks on anything with a data-action.
export default function ({ parentElement, data, setTriggerValue }) {
  window.burnlineHistory ??= keepOneHistoryEntryPerAction();
  window.burnlineKeys ??= moveThroughTheTreeByKeys();
  const root = parentElement.querySelector(".bl");
  root.report = (action) => setTriggerValue("action", JSON.parse(action));
  window.burnlinePress ??= watchThePointer();
  root.wantedHtml = data.html;
  window.burnlinePress.afterwards(() => root.shownHtml !== root.wantedHtml && show(root, root.wantedHtml));
  root.onclick = (event) => {
    const target = event.target.closest("[data-action]");
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!target || wantsNewTab) return;
    event.preventDefault();
    root.report(target.dataset.action);
  };
}

// There is no click if what was pressed is replaced before the button comes up, so drawing waits for that.
function watchThePointer() {
  let waiting = null;
  const release = () => {
    const due = waiting ?? [];
    waiting = null;
    setTimeout(() => due.forEach((draw) => draw()));
  };
  addEventListener("pointerdown", (event) => event.button === 0 && (waiting ??= []), true);
  for (const kind of ["pointerup", "pointercancel", "dragend", "blur"]) addEventListener(kind, release);
  return { afterwards: (draw) => (waiting ? waiting.push(draw) : draw()) };
}

// A live page is drawn again every second, which must neither fold what the reader opened nor scroll away from it.
function show(root, html) {
  const folds = () => [...root.querySelectorAll("details")].map(named);
  const opened = new Set(folds().flatMap(([name, fold]) => (fold.open ? [name] : [])));
  const firstTurn = () => root.querySelector(".turn")?.dataset.id;
  const firstBefore = firstTurn();
  root.innerHTML = root.shownHtml = html;
  for (const [name, fold] of folds()) fold.open ||= opened.has(name);
  if (firstTurn() !== firstBefore) root.closest(".st-key-turns, .st-key-details")?.scrollTo(0, 0);
  const selected = root.querySelector("tr.selected, .turn.selected");
  const name = selected?.dataset.id ?? selected?.dataset.action;
  if (selected && name !== root.lastSelected) requestAnimationFrame(() => bringIntoView(selected));
  root.lastSelected = name;
  // The details of what was just clicked, which may lie below the window.
  const details = root.querySelector("[data-reveal]");
  const isNew = details && root.lastRevealed !== undefined && root.lastRevealed !== details.dataset.reveal;
  if (isNew) setTimeout(() => (root.offsetHeight < innerHeight / 2 ? root : details).scrollIntoView({ block: "nearest" }), 60);
  root.lastRevealed = details?.dataset.reveal;
}

function named(fold) {
  const owner = fold.closest("[data-id]");
  return [`${owner.dataset.id} ${[...owner.children].indexOf(fold)}`, fold];
}

function bringIntoView(element) {
  const box = element.closest(".st-key-turns");
  if (!box) return element.scrollIntoView({ block: "nearest" });
  box.scrollTop += element.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 4;
}

// The highlight moves at once, and the server hears of it when the key comes to rest.
function moveThroughTheTreeByKeys() {
  let timer;
  let wanted; // the row that the keys have reached, which an answer to an earlier key must not take back
  addEventListener("keydown", (event) => {
    const tree = document.querySelector("table.tree");
    const isTyping = event.target.closest?.("input, textarea, [role=dialog], [role=listbox]");
    if (!tree || isTyping || event.altKey || event.metaKey || !event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const rows = [...tree.tBodies[0].rows];
    const isFresh = wanted && performance.now() - wanted.at < 1500;
    const row =
      (isFresh && rows.find((each) => each.dataset.action === wanted.action)) ||
      tree.querySelector("tr.selected") ||
      rows[0];
    const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
    const others = { ArrowUp: tree.dataset.before, ArrowDown: tree.dataset.after };
    const action =
      next?.dataset.action ?? { ...others, ArrowLeft: row.dataset.left, ArrowRight: row.dataset.right }[event.key];
    if (!action) return;
    wanted = next && { action, at: performance.now() };
    if (next) {
      for (const each of rows) each.classList.toggle("selected", each === next);
      next.scrollIntoView({ block: "nearest" });
    }
    clearTimeout(timer);
    const root = tree.closest(".bl");
    timer = setTimeout(() => root.report(action), next ? 90 : 0);
  });
  addEventListener("click", () => (wanted = null), true);
  return true;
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
