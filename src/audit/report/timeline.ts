// Modes and activity over time, in a fixed number of slots however long the run.
const SLOTS = 120;
const MAX_SPANS = 5000;

export interface Slot {
  commands: number;
  changes: number;
  blocked: number;
}

export interface Span {
  mode: string;
  from: number;
}

export interface Timeline {
  start: number;
  end: number;
  /** Milliseconds that a slot covers. */
  step: number;
  slots: Slot[];
  spans: Span[];
}

export function createTimeline(start: number): Timeline {
  return { start, end: start, step: 1, slots: [], spans: [] };
}

export function enterMode({ spans }: Timeline, mode: string, at: number): void {
  if (spans.at(-1)?.mode !== mode && spans.length < MAX_SPANS) spans.push({ mode, from: at });
}

/** Stretches the timeline to reach `at`, and returns that moment's slot. */
export function slotAt(timeline: Timeline, at: number): Slot {
  if (at > timeline.end) timeline.end = at;
  while (timeline.end - timeline.start >= timeline.step * SLOTS) {
    const { slots } = timeline;
    timeline.step *= 2;
    timeline.slots = Array.from({ length: Math.ceil(slots.length / 2) }, (_, index) => {
      const sum = (key: keyof Slot) => (slots[2 * index]?.[key] ?? 0) + (slots[2 * index + 1]?.[key] ?? 0);
      return { commands: sum('commands'), changes: sum('changes'), blocked: sum('blocked') };
    });
  }
  const index = at > timeline.start ? Math.floor((at - timeline.start) / timeline.step) : 0;
  while (timeline.slots.length <= index) timeline.slots.push({ commands: 0, changes: 0, blocked: 0 });
  return timeline.slots[index] as Slot;
}
