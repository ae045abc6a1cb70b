// The report's style sheet, and the script behind its filter.

export const STYLE = `
:root {
  --page: #f6f7f9; --card: #fff; --text: #1b1f27; --soft: #5b6472; --line: #e1e4ea;
  --blocked: #c62f36; --changes: #a85d00; --commands: #7d8799;
  color-scheme: light dark;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111318; --card: #1a1d24; --text: #e6e8ec; --soft: #9aa3b2; --line: #2c313b;
    --blocked: #ff7b80; --changes: #f0ad4e;
  }
}
.mode-ask { --mode: #0b7a75; } .mode-plan { --mode: #2862cf; } .mode-edit { --mode: #7747c9; }
.mode-build { --mode: #237a3b; } .mode-agent { --mode: #b3540a; } .mode-other { --mode: #5b6472; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
html { scroll-padding-top: 64px; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1080px; margin: 0 auto; padding: 32px 20px; }
code, time { font: 12.5px/21px ui-monospace, "SF Mono", Menlo, "DejaVu Sans Mono", monospace; }
code, h1, .title { overflow-wrap: anywhere; }
h1 { margin: 0 0 4px; font-size: 24px; }
h1 span { color: var(--soft); font-weight: 400; }
h2 { margin: 26px 0 10px; font-size: 16px; }
p, ul, ol { margin: 0; padding: 0; list-style: none; }
.brand { color: var(--soft); font-size: 12px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; }
.facts, .note, .size, .times, .more, .empty, .by, .action, time, output, footer { color: var(--soft); }
.tile, .chart, .group, .empty, input, select { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
nav { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin-top: 20px; }
.tile { padding: 12px 16px; color: var(--soft); text-decoration: none; }
.tile:hover { border-color: var(--soft); }
.tile b { display: block; color: var(--tone, var(--text)); font-size: 26px; line-height: 1.25; }
.blocked { --tone: var(--blocked); } .changes { --tone: var(--changes); } .commands { --tone: var(--commands); }
.chart { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 4px 14px; align-items: center; padding: 16px; color: var(--soft); font-size: 12px; }
.chart > svg { width: 100%; }
.band { border-radius: 5px; }
.span rect { fill: var(--mode); }
.span text { fill: #fff; font-weight: 600; }
.lane { border-bottom: 1px solid var(--line); fill: var(--tone); }
.ticks { display: flex; justify-content: space-between; }
.legend { display: flex; flex-wrap: wrap; gap: 4px 16px; margin-top: 6px; }
.badge { display: inline-block; max-width: 110px; overflow: hidden; vertical-align: middle; text-overflow: ellipsis; padding: 0 7px; border-radius: 9px; background: var(--mode); color: #fff; font-size: 11px; font-weight: 600; line-height: 18px; }
.modes .badge { margin-right: 3px; }
.filter { position: sticky; top: 0; z-index: 1; display: flex; gap: 8px; align-items: center; margin: 16px 0 -14px; padding: 10px 0; background: var(--page); }
input, select { padding: 8px 12px; color: inherit; font: inherit; }
input { flex: 1; min-width: 0; }
select { max-width: 40%; }
output:empty { display: none; }
.group { margin-bottom: 8px; }
#blocked .group { border-left: 3px solid var(--blocked); }
summary { display: flex; gap: 10px; align-items: baseline; padding: 9px 14px; cursor: pointer; }
summary::before { content: "▸"; color: var(--soft); }
[open] > summary::before { content: "▾"; }
.title { flex: 1; }
.note { margin-left: 6px; }
.size, .times { white-space: nowrap; }
.row { display: grid; grid-template-columns: 64px 58px 96px minmax(0, 1fr) auto; gap: 0 10px; padding: 6px 14px; border-top: 1px solid var(--line); }
.action { font-size: 13px; line-height: 21px; overflow-wrap: anywhere; }
#blocked .subject { color: var(--blocked); font-weight: 600; }
.by { display: block; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.by:hover { white-space: normal; }
.chain { display: flex; flex-wrap: wrap; gap: 3px 6px; margin: 3px 0 2px; color: var(--soft); }
.fold { color: var(--soft); font-size: 12px; }
.fold summary { gap: 4px; padding: 0; }
.chain .fold { display: inline-block; vertical-align: top; }
.chain li + li::before { content: "› "; }
.chain code { padding: 1px 5px; border-radius: 4px; background: var(--page); font-size: 11.5px; box-decoration-break: clone; }
.more { padding: 8px 14px; border-top: 1px solid var(--line); }
.empty { padding: 12px 14px; }
footer { margin-top: 28px; font-size: 12px; }
@media (max-width: 640px) {
  .row { grid-template-columns: 64px auto minmax(0, 1fr) auto; }
  .what { grid-area: 2 / 1 / 3 / 5; }
  .ticks span:nth-child(even) { display: none; }
}
@media print { .filter { display: none; } }
`;

export const SCRIPT = `
const [text, mode, matches] = ['text', 'mode', 'matches'].map((id) => document.getElementById(id));
const groups = [...document.querySelectorAll('.group')].map((element) => {
  const title = element.querySelector('.title').textContent;
  const rows = [...element.querySelectorAll('.row')].map((row) => ({
    row,
    words: (title + ' ' + row.textContent).toLowerCase(),
    modes: row.dataset.modes.split(' '),
  }));
  return { element, rows, wasOpen: element.open };
});

function filter() {
  const wanted = text.value.toLowerCase().split(' ').filter(Boolean);
  const isActive = wanted.length > 0 || mode.value !== '';
  let total = 0;
  for (const { element, rows, wasOpen } of groups) {
    let shown = 0;
    for (const { row, words, modes } of rows) {
      row.hidden = !wanted.every((word) => words.includes(word)) || (mode.value !== '' && !modes.includes(mode.value));
      if (!row.hidden) shown++;
    }
    element.hidden = shown === 0;
    element.open = isActive || wasOpen;
    total += shown;
  }
  for (const note of document.querySelectorAll('.empty')) {
    note.hidden = note.parentElement.querySelector('.group:not([hidden])') !== null;
  }
  matches.value = isActive ? total + (total === 1 ? ' match' : ' matches') : '';
}
text.addEventListener('input', filter);
mode.addEventListener('change', filter);
`;
