// Keeps a console page current, and sends its buttons to the API.
//
// Elements marked data-live are replaced by their twins from a fresh copy of the page.
// A button marked data-post sends its data-body there, with the name, comment and duration typed.
(() => {
  const PERIOD = 2000;
  const PATIENCE = 8000;
  const byId = (id) => document.getElementById(id);
  const shown = new Map();
  let pressed = false; // Replacing a button under the pointer would swallow the click.
  let plots = null;
  let noticeTimer = 0;

  async function get(url, accept) {
    const response = await fetch(url, { headers: { accept }, signal: AbortSignal.timeout(PATIENCE) });
    if (response.redirected) location.reload();
    if (response.status >= 500) throw new Error(response.statusText);
    return response;
  }

  async function refreshText() {
    const text = await (await get(location.href, "text/html")).text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    document.title = fresh.title;
    for (const element of document.querySelectorAll("[data-live]")) {
      const twin = fresh.getElementById(element.id);
      if (!twin || twin.innerHTML === shown.get(element.id) || pressed) continue;
      shown.set(element.id, twin.innerHTML);
      element.replaceChildren(...twin.childNodes);
    }
    filter();
  }

  async function refreshPlots() {
    const element = byId("plots");
    if (!element) return;
    const url = new URL(element.dataset.source, location.href);
    for (const choice of document.querySelectorAll("[data-plot]")) url.searchParams.set(choice.dataset.plot, choice.value);
    const response = await get(url, "application/json");
    const figure = response.ok && (await response.json());
    const outline = "This long period shows the worst row of every 60.";
    byId("plot-note").textContent = figure ? (figure.outline ? outline : "") : "There are no stored rows to plot.";
    if (!figure || pressed) return;
    // The plots take their headings and units from the first figure that they are given.
    const headings = JSON.stringify(figure.panels.map((panel) => panel.group));
    if (plots && headings === shown.get(element)) return plots.update(figure);
    plots?.destroy();
    plots = forewarn.plots(element, figure);
    shown.set(element, headings);
  }

  async function refresh() {
    try {
      await Promise.all([refreshText(), refreshPlots()]);
      byId("lost").hidden = true;
    } catch {
      byId("lost").hidden = false;
    }
  }

  async function keepCurrent() {
    await refresh();
    setTimeout(keepCurrent, PERIOD);
  }

  function filter() {
    const wanted = byId("filter")?.value.trim().toLowerCase() ?? "";
    for (const row of document.querySelectorAll("[data-name]")) row.hidden = !row.dataset.name.includes(wanted);
  }

  function notice(text, lasting) {
    Object.assign(byId("notice"), { textContent: text, hidden: !text });
    clearTimeout(noticeTimer);
    if (!lasting) noticeTimer = setTimeout(() => (byId("notice").hidden = true), 10000);
  }

  async function post(button) {
    const who = byId("who").value.trim();
    if (!who) {
      byId("who").focus();
      return notice("Type your name at the top right first. It goes into the audit trail.");
    }
    if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
    const given = JSON.parse(button.dataset.body);
    const typed = given.action ? { text: byId("text")?.value, duration: byId("duration")?.value } : {};
    button.disabled = true;
    notice("Working…", true);
    try {
      const response = await fetch(button.dataset.post, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ who, ...typed, ...given }),
      });
      notice(response.ok ? "" : (await response.json()).detail);
      if (response.ok && typed.text) byId("text").value = "";
    } catch {
      notice("forewarn did not answer, so this may not be recorded. Check the audit trail.");
    }
    button.disabled = false;
    await refresh();
  }

  byId("who").value = localStorage.getItem("forewarn-who") ?? "";
  byId("who").oninput = () => localStorage.setItem("forewarn-who", byId("who").value);
  byId("filter")?.addEventListener("input", filter);
  for (const choice of document.querySelectorAll("[data-plot]")) {
    choice.onchange = () => (plots?.reset(), refresh());
  }
  addEventListener("pointerdown", (event) => (pressed = event.button === 0 && !event.target.closest("select")));
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = false));
  addEventListener("click", (event) => event.target.matches("[data-post]") && post(event.target));
  for (const element of document.querySelectorAll("[data-live]")) shown.set(element.id, element.innerHTML);
  refreshPlots().catch(() => {});
  setTimeout(keepCurrent, PERIOD);
})();
