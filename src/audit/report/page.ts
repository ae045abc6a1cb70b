// The report: one page with no outside resource. Its policy lets only its own style and script run.
import { hash } from 'node:crypto';
import { basename } from 'node:path';
import { plainLine } from '../../text/plain.ts';
import { counted, durationText, formatCount, localTime, shortPath, stateOf } from '../describe.ts';
import { SCRIPT, STYLE } from './assets.ts';
import { modeClass, timelineChart } from './chart.ts';
import type { Cause, Digest, Folder, Group, Row } from './digest.ts';
import { html, Markup } from './html.ts';

/** Groups with more rows than this start folded. */
const OPEN_ROWS = 25;

/** Of a longer chain, only the agent, its command and the last process show at once. */
const OPEN_LINKS = 4;

function chainView(chain: string[]): Markup {
  const links = chain.map((command) => html`<li><code>${command}</code></li>`);
  const middle = links.slice(2, -1);
  const folded = html`<li><details class="fold"><summary>${counted(middle.length, 'more step')}</summary><ol class="chain">${middle}</ol></details></li>`;
  const shown = links.length > OPEN_LINKS ? [...links.slice(0, 2), folded, ...links.slice(-1)] : links;
  return html`<ol class="chain" aria-label="Process chain">${shown}</ol>`;
}

function foldedView(summary: string, group: Group): Markup {
  const rest = unlisted(group);
  const items = [...group.rows.values()].map(
    ({ subject, count }) => html`<li><code>${subject}</code> ${count > 1 && `×${formatCount(count)}`}</li>`,
  );
  return html`<details class="fold"><summary>${summary}</summary><ul>${items}${rest > 0 && html`<li>and ${formatCount(rest)} more</li>`}</ul></details>`;
}

function refusalView({ chain, folded }: Row): Markup {
  const others = folded && folded.rows.size > 1 && foldedView(`by ${counted(folded.rows.size, 'command')}`, folded);
  return html`${chain.length > 0 && chainView(chain)} ${others}`;
}

function rowView(row: Row, below?: Markup | false): Markup {
  const modes = row.modes.map(plainLine);
  return html`<li class="row" data-modes="${modes.join(' ')}">
    <time>${localTime(row.time).slice(11)}</time>
    <span class="modes">${modes.map((mode) => mode !== 'none' && html`<span class="badge ${modeClass(mode)}">${mode}</span>`)}</span>
    <span class="action">${row.actions.join(', ')}</span>
    <div class="what"><code class="subject">${row.subject}</code> ${below}</div>
    <span class="times">${row.count > 1 && `×${formatCount(row.count)}`}</span></li>`;
}

function unlisted({ rows, total }: Group): number {
  return [...rows.values()].reduce((left, row) => left - row.count - (row.started ?? 0), total);
}

function listView(group: Group, below: (row: Row) => Markup | false = () => false): Markup {
  const rest = unlisted(group);
  return html`<ul>${[...group.rows.values()].map((row) => rowView(row, below(row)))}</ul>
    ${rest > 0 && html`<p class="more">And ${formatCount(rest)} more, which <code>planguard log</code> lists.</p>`}`;
}

function groupView(title: Markup, size: string, open: boolean, list: Markup): Markup {
  return html`<details class="group" ${open && 'open'}>
    <summary><span class="title">${title}</span> <span class="size">${size}</span></summary>${list}</details>`;
}

function causeView(cause: Cause, workspace: string): Markup {
  const title = html`<strong>${plainLine(cause.reason) || 'refused'}</strong> <code class="note">${shortPath(cause.rule, workspace)}</code>`;
  const list = listView(cause, refusalView);
  return groupView(title, counted(cause.total, 'refusal'), cause.rows.size <= OPEN_ROWS, list);
}

/** The user's own files come first, then tools' folders, then what lies outside the workspace. */
function rankOf({ name }: Folder): number {
  return name.startsWith('/') ? 2 : name === '.git' || name === 'node_modules' ? 1 : 0;
}

function folderView(folder: Folder): Markup {
  const isOutside = rankOf(folder) === 2;
  const name = isOutside ? shortPath(folder.name) : `${plainLine(folder.name) || '.'}/`;
  const title = html`<code><strong>${name}</strong></code> ${isOutside && html`<span class="note">outside the workspace</span>`}`;
  const size = `${unlisted(folder) > 0 ? 'over ' : ''}${counted(folder.rows.size, 'path')}`;
  const list = listView(folder, (row) => row.chain.length > 0 && html`<code class="by">by ${row.chain[0]}</code>`);
  return groupView(title, size, rankOf(folder) === 0 && folder.rows.size <= OPEN_ROWS, list);
}

function section(id: string, title: string, groups: Markup[], whenEmpty: string): Markup {
  return html`<section id="${id}"><h2>${title}</h2>${groups}
    <p class="empty" ${groups.length > 0 && 'hidden'}>${groups.length > 0 ? 'Nothing here matches the filter.' : whenEmpty}</p></section>`;
}

function tile(target: string, figure: string, label: string, tone = ''): Markup {
  return html`<a class="tile ${tone}" href="#${target}"><b>${figure}</b> ${label}</a>`;
}

function tiles({ blocked, folders, commands, timeline }: Digest): Markup {
  const inside = [...folders.values()].filter((folder) => rankOf(folder) < 2 && folder.name !== '.git');
  const paths = inside.reduce((sum, folder) => sum + folder.rows.size, 0);
  const more = inside.some((folder) => unlisted(folder) > 0) ? '+' : '';
  const flips = Math.max(0, timeline.spans.length - 1);
  const plural = (count: number) => (count === 1 ? '' : 's');
  return html`<nav>
    ${tile('blocked', formatCount(blocked), 'blocked', blocked > 0 ? 'blocked' : '')}
    ${tile('changed', formatCount(paths) + more, `workspace path${plural(paths)} changed`, paths > 0 ? 'changes' : '')}
    ${tile('commands', formatCount(commands.total), `command${plural(commands.total)} run`)}
    ${tile('events', formatCount(flips), `mode change${plural(flips)}`)}</nav>`;
}

function body(digest: Digest): Markup {
  const { run, timeline, commands, events } = digest;
  const causes = digest.causes.map((cause) => causeView(cause, run.workspace));
  const folders = [...digest.folders.values()]
    .sort((a, b) => rankOf(a) - rankOf(b) || (a.name < b.name ? -1 : 1))
    .map(folderView);
  const started = ({ folded }: Row) =>
    folded !== undefined && foldedView(`started ${counted(folded.total, 'command')}`, folded);
  const single = (group: Group, title: string, noun: string) =>
    group.total === 0
      ? []
      : [
          groupView(
            html`${title}`,
            counted(group.total, noun),
            group.rows.size <= 2 * OPEN_ROWS,
            listView(group, started),
          ),
        ];
  const modes = [...new Set(timeline.spans.map((span) => plainLine(span.mode)))];
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return html`<header><p class="brand">planguard report</p>
      <h1>${plainLine(run.agent)} <span>in</span> ${shortPath(run.workspace)}</h1>
      <p class="facts">${localTime(run.started)} · ${durationText(timeline.end - timeline.start)} · ${stateOf(run)} · run <code>${run.id}</code></p>
      ${digest.command && html`<p class="facts"><code>$ ${digest.command}</code></p>`}</header>
    ${tiles(digest)}
    <section id="timeline"><h2>Timeline</h2>${timelineChart(timeline)}</section>
    <div class="filter" role="search"><input id="text" type="search" placeholder="Filter by path, command or rule" aria-label="Filter">
      <select id="mode" aria-label="Mode"><option value="">All modes</option>${modes.map((mode) => html`<option>${mode}</option>`)}</select>
      <output id="matches"></output></div>
    ${section('blocked', 'Blocked', causes, 'Nothing was blocked.')}
    ${section('changed', 'Changed files', folders, 'No file was changed.')}
    ${section('events', 'Events', single(events, 'Modes, plans, checkpoints and connections', 'event'), 'There were no events.')}
    ${section('commands', 'Commands', single(commands, 'In order of first use', 'command'), 'No command ran.')}
    <footer>Times are in ${zone}. Secrets are masked as <code>***</code>.
      ${digest.quiet > 0 && html`Left out: ${counted(digest.quiet, 'routine record')} (probes, scratch files, the agent's own state), which <code>planguard log --all</code> shows.`}</footer>`;
}

export function reportPage(digest: Digest): string {
  const allow = (text: string) => `'sha256-${hash('sha256', text, 'base64')}'`;
  const policy = `default-src 'none'; style-src ${allow(STYLE)}; script-src ${allow(SCRIPT)}; base-uri 'none'`;
  const { agent, workspace } = digest.run;
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <title>${plainLine(`${agent} in ${basename(workspace)}`)} · planguard</title><style>${new Markup(STYLE)}</style></head>
    <body><main>${body(digest)}</main><script>${new Markup(SCRIPT)}</script></body></html>
    `.text;
}
