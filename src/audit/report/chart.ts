import { plainLine } from '../../text/plain.ts';
import { counted, durationText, localTime } from '../describe.ts';
import { html, type Markup } from './html.ts';
import type { Slot, Timeline } from './timeline.ts';

const LANES: [key: keyof Slot, label: string, noun: string][] = [
  ['commands', 'Commands', 'command'],
  ['changes', 'Changes', 'change'],
  ['blocked', 'Blocked', 'refusal'],
];
const LANE_HEIGHT = 30;

export function modeClass(mode: string): string {
  return `mode-${['ask', 'plan', 'edit', 'build', 'agent'].includes(mode) ? mode : 'other'}`;
}

function clock(at: number): string {
  return localTime(new Date(at).toJSON() ?? '').slice(11);
}

/** The modes as a band, over a lane for each kind of activity. */
export function timelineChart({ start, end, step, slots, spans }: Timeline): Markup {
  const length = Math.max(1, slots.length) * step;
  const percent = (milliseconds: number) => `${((100 * milliseconds) / length).toFixed(3)}%`;
  const timeIn = new Map<string, number>();

  const band = spans.map(({ mode, from }, index) => {
    const to = spans[index + 1]?.from ?? start + length;
    const lasted = Math.min(to, end) - from;
    timeIn.set(mode, (timeIn.get(mode) ?? 0) + lasted);
    const name = plainLine(mode);
    return html`<svg x="${percent(from - start)}" width="${percent(Math.max(to - from, length / 500))}" class="span ${modeClass(mode)}">
      <title>${name} from ${clock(from)}, for ${durationText(lasted)}</title><rect width="100%" height="100%"/>
      ${(to - from) / length > 0.06 && html`<text x="8" y="19">${name}</text>`}</svg>`;
  });

  const lanes = LANES.map(([key, label, noun]) => {
    const most = Math.max(1, ...slots.map((slot) => slot[key]));
    const bars = slots.map((slot, index) => {
      // On a log scale, one refusal still shows beside a build's thousands of writes.
      const height = Math.round(4 + ((LANE_HEIGHT - 8) * Math.log1p(slot[key])) / Math.log1p(Math.max(most, 4)));
      return (
        slot[key] > 0 &&
        html`<rect x="${percent(index * step)}" width="${percent(step * 0.8)}" y="${LANE_HEIGHT - height}" height="${height}" rx="1">
          <title>${counted(slot[key], noun)} at ${clock(start + index * step)}</title></rect>`
      );
    });
    return html`<span>${label}</span><svg class="lane ${key}" height="${LANE_HEIGHT}" role="img" aria-label="${label} over time">${bars}</svg>`;
  });

  const ticks = [0, 1, 2, 3, 4].map((quarter) => html`<span>${clock(start + (length * quarter) / 4)}</span>`);
  const legend = [...timeIn].map(
    ([mode, lasted]) =>
      html`<span><span class="badge ${modeClass(mode)}">${plainLine(mode)}</span> ${durationText(lasted)}</span>`,
  );
  return html`<div class="chart">
    <span>Mode</span><svg class="band" height="28" role="img" aria-label="Modes over time">${band}</svg>
    ${lanes}<span></span><div class="ticks">${ticks}</div><span></span><div class="legend">${legend}</div></div>`;
}
