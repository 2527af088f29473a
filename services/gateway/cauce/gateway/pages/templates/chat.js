// The conversation is kept in this tab. A message has its id before it is sent, so sending it again starts no second run.
const KEY = `cauce-chat ${location.pathname}${location.search}`;
const WAITS = { approval: "Waiting for someone's approval…", queued: "Waiting for its turn…", retry: "Trying again…" };
const [turns, form, message, send, anew] = ["turns", "ask", "message", "send", "anew"].map((id) => document.getElementById(id));

const newId = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36).padStart(7, "0")).join("");
const chat = JSON.parse(sessionStorage.getItem(KEY)) ?? { session: newId(), turns: [] };
const save = () => sessionStorage.setItem(KEY, JSON.stringify(chat));

function line(kind, text) {
  return Object.assign(turns.appendChild(document.createElement("p")), { className: kind, textContent: text });
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const blocks = (rest + part.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name) yield [name, JSON.parse(data)];
    }
  }
}

function request(turn) {
  const url = new URL(location.pathname + location.search, location.origin);
  const fields = { session: chat.session, id: turn.id };
  if (!turn.accepted) {
    const body = JSON.stringify({ ...fields, message: turn.message });
    return fetch(url, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  }
  for (const field of Object.entries(fields)) url.searchParams.set(...field);
  return fetch(url);
}

async function follow(turn, view) {
  const response = await request(turn);
  if (response.status >= 500) return;
  if (!response.ok) {
    // A proxy's refusal is no JSON, and asking again would never end.
    const { detail, errors } = await response.json().catch(() => ({ detail: `the server answered ${response.status}` }));
    turn.failure = `Not answered: ${errors?.[0]?.message ?? detail}.`;
    if (!turn.accepted) message.value ||= turn.message;
    return;
  }
  for await (const [name, data] of events(response)) {
    if (name === "accepted") turn.accepted = true;
    if (name === "accepted" || name === "start") view.answer.textContent = "";
    if (name === "text") view.answer.append(data.text);
    if (name === "call") turn.tools = { ...turn.tools, [data.id]: data.name };
    if (name === "answer") turn.answer = data.text;
    if (name === "failed") turn.failure = "Something went wrong, and this message was not answered.";
    if (name === "waiting") view.waitsFor = data.for;
    view.status.textContent = view.waitsFor ? (WAITS[view.waitsFor] ?? "Waiting…") : "Working…";
    if (name !== "text") save();
    showTools(turn, view);
  }
}

function showTools(turn, view) {
  const names = [...new Set(Object.values(turn.tools ?? {}))];
  view.tools.textContent = names.length ? `Tools: ${names.join(", ")}` : "";
}

async function show(turn) {
  line("said text", turn.message);
  const view = { tools: line("quiet", ""), answer: line("answer text", ""), status: line("quiet", "Working…") };
  showTools(turn, view);
  form.scrollIntoView({ block: "end" });
  send.disabled = true;
  view.answer.ariaBusy = "true";
  for (let tries = 0; turn.answer === undefined && !turn.failure; tries++) {
    if (tries) await new Promise((resume) => setTimeout(resume, Math.min(tries, 5) * 1000));
    await follow(turn, view).catch(() => {});
    view.status.textContent = "Connecting again…";
  }
  save();
  Object.assign(view.answer, { textContent: turn.answer ?? "", ariaBusy: null });
  Object.assign(view.status, { textContent: turn.failure ?? "", className: "error" });
  send.disabled = false;
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (send.disabled || !message.value.trim()) return;
  const turn = { id: newId(), message: message.value };
  chat.turns.push(turn);
  save();
  message.value = "";
  show(turn);
};
message.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) form.onsubmit(event);
};
anew.onclick = () => {
  sessionStorage.removeItem(KEY);
  location.reload();
};
chat.turns.forEach(show);
