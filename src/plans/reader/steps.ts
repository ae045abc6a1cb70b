import { undecorated } from './outline.ts';
import { contentOf, everyPart, type Section, sectionsOn } from './sections.ts';
import { STEP_NUMBER } from './vocabulary.ts';

export interface Step {
  text: string;
  /** Its box is ticked. */
  done: boolean;
}

const TICK = /^\[[xX]\]/;

function stepOf(part: Section): Step {
  const boxes = everyPart(part.children).filter((child) => /^\[[ xX]\]/.test(child.text));
  const done = TICK.test(part.text) || (boxes.length > 0 && boxes.every((box) => TICK.test(box.text)));
  return { text: undecorated(part.text).replace(/^\d+[.)]\s+/, ''), done };
}

/** The parts of the highest rank that a section has: its headings, else its list, else its table. */
function stepsIn(section: Section): Step[] {
  const own = section.children.filter((part) => !part.topic || part.ordered || /^\d/.test(part.text));
  const parts = own.flatMap((part) => (part.kind === 'label' && !/^\W*\d/.test(part.text) ? contentOf(part) : [part]));
  const items = parts.filter((part) => part.kind === 'item');
  const ranks = [
    parts.filter((part) => part.kind === 'heading'),
    parts.filter((part) => part.kind === 'label'),
    items.filter((item) => item.ordered),
    items,
  ];
  const found = ranks.find((rank) => rank.length > 0);
  if (found) return found.map(stepOf);
  const rows = parts.find((part) => part.kind === 'table')?.rows?.slice(1) ?? [];
  return rows.map((row) => ({ text: undecorated(row.find((cell) => /\p{L}/u.test(cell)) ?? ''), done: false }));
}

function numberedParts(parts: Section[]): Section[] {
  return parts.flatMap((part) =>
    part.kind !== 'code' && STEP_NUMBER.test(undecorated(part.text))
      ? [part]
      : numberedParts(
          part.children.filter((child) => !child.topic || child.topic === 'steps' || child.topic === 'changes'),
        ),
  );
}

/** An ordered list or a checklist that belongs to no other section. */
function looseItems(parts: Section[]): Section[] {
  return parts.flatMap((part) => {
    if (part.kind === 'item') return part.ordered || /^\[[ xX]\]/.test(part.text) ? [part] : [];
    return part.topic ? [] : looseItems(part.children);
  });
}

export function findSteps(sections: Section[]): Step[] {
  const numbered = numberedParts(sections);
  if (numbered.length > 1) return numbered.map(stepOf);
  // "Approach" often holds a few remarks before the real list, so the longest wins.
  const longest = (topic: 'steps' | 'changes'): Step[] | undefined =>
    sectionsOn(topic, sections)
      .map(stepsIn)
      .filter((steps) => steps.length > 0)
      .sort((a, b) => a.length - b.length)
      .at(-1);
  return longest('steps') ?? longest('changes') ?? [...new Set([...numbered, ...looseItems(sections)])].map(stepOf);
}
