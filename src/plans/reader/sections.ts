// Tells what each part of a plan is for.
import { type Part, undecorated } from './outline.ts';
import {
  ACTIONS,
  ASIDES,
  amountsTo,
  BACKGROUND,
  CHANGES,
  FILES,
  MANUAL,
  mentions,
  REFERENCE,
  SCOPE,
  STEP_NUMBER,
  STEPS,
  TESTS,
  UNTOUCHED,
  VERIFICATION,
} from './vocabulary.ts';

export type Topic = 'files' | 'changes' | 'steps' | 'verification' | 'untouched' | 'reference' | 'background';

export interface Section extends Part {
  /** Set when this part opens a section. */
  topic?: Topic;
  /** What follows the title on its own line, as in "Files: a.js, b.js". */
  inline: string;
  children: Section[];
}

const MAX_TITLE_LENGTH = 80;

function topicOf(title: string): Topic | undefined {
  if (title.length > MAX_TITLE_LENGTH || /`|\w\.\w|\w\/\w+\//.test(title) || STEP_NUMBER.test(title)) return undefined;
  // A remark in brackets is a count, a translation or an aside, unless it takes the files out.
  const main = title.replace(/[(（][^)）]*[)）]/g, '');
  const nouns = [FILES, SCOPE, ACTIONS];
  if (amountsTo(title, UNTOUCHED, REFERENCE, ...nouns) || amountsTo(main, UNTOUCHED, ...nouns)) return 'untouched';
  if (amountsTo(title, REFERENCE, FILES) || amountsTo(main, REFERENCE, FILES)) return 'reference';
  if (amountsTo(main, FILES, SCOPE, ACTIONS, TESTS, STEPS) || amountsTo(main, SCOPE, ACTIONS)) return 'files';
  if (amountsTo(main, VERIFICATION, MANUAL)) return mentions(title, MANUAL) ? 'background' : 'verification';
  if (amountsTo(main, CHANGES, STEPS)) return 'changes';
  if (amountsTo(main, STEPS)) return 'steps';
  if (amountsTo(main, ASIDES, BACKGROUND)) return 'reference';
  return amountsTo(main, BACKGROUND) ? 'background' : undefined;
}

/** A title in the writer's own words, such as "Files I expect to touch" or "Here is how to check it:". */
function looseTopicOf(title: string): Topic | undefined {
  if (title.length > MAX_TITLE_LENGTH || title.includes('`') || STEP_NUMBER.test(title)) return undefined;
  const [first = ''] = title.replace(/^[\d.)\s]+/, '').split(/[\s,]/);
  if (mentions(title, UNTOUCHED)) return 'untouched';
  if (mentions(first, ASIDES)) return 'reference';
  if (mentions(first, BACKGROUND)) return 'background';
  if (mentions(title, FILES) && mentions(title, REFERENCE)) return 'reference';
  const isOrder = mentions(first, ACTIONS) && !/ed$/i.test(first);
  if (mentions(title, FILES) && !isOrder && (mentions(title, ACTIONS) || /^files$/i.test(first))) return 'files';
  if (mentions(title, MANUAL)) return undefined;
  return /^(?:verification|validation|testing|how (?:to|.+ will) (?:verify|test|check))\b/i.test(title)
    ? 'verification'
    : undefined;
}

/** A step may end in its files: "Add the flag (files: a.js, b.js)". */
function trailingFiles({ kind, text }: Part, topic: Topic | undefined): Part[] {
  const [, label = '', paths = ''] = /(?:[(（]|[.—–] )([^():：.—–]{2,30})[:：]([^()（）]+)[)）]?\.?$/.exec(text) ?? [];
  const isList = kind === 'item' && !topic && mentions(label, FILES) && topicOf(label) === 'files';
  return isList ? [{ kind: 'line', text: `${label}: ${paths}`, children: [] }] : [];
}

function classify(part: Part, within: Topic | undefined, isPlanTitle: boolean): Section {
  const text = undecorated(part.text);
  const isTitle = part.kind === 'heading' || part.kind === 'label';
  const [, label, rest = ''] = /^([^:：`]+)[:：](.*)$/.exec(text) ?? [];
  const canOpen = part.kind !== 'code' && (isTitle || label !== undefined || part.children.length > 0);
  const title = (label ?? text).replace(/^(?:[一二三四五六七八九十]+、|(?:[IVX]+|[A-H]|[가나다라마])[.)] )/, '');
  let topic = canOpen ? topicOf(title) : undefined;
  // "Plan: cache the files" names the plan, not its steps.
  if (isPlanTitle && (topic === 'steps' || topic === 'reference' || rest.trim() !== '')) topic = undefined;
  const inSteps = within === 'steps' && part.kind === 'heading';
  if (isTitle && !isPlanTitle && !inSteps && rest.trim() === '') topic ??= looseTopicOf(title);
  // Among files, "Tests" and "Changes" are groups of them.
  if (within === 'files' && (topic === 'changes' || amountsTo(title, TESTS))) topic = undefined;
  // "Files" below "Out of scope" or "Rollback" is still about that.
  const isAside = within === 'untouched' || within === 'reference' || within === 'background';
  if (isAside && (part.kind === 'item' || within !== 'background')) topic = undefined;
  const children = [...trailingFiles(part, topic), ...part.children].map((child) =>
    classify(child, topic ?? within, false),
  );
  return { ...part, topic, inline: topic ? rest.trim() : '', children };
}

export function planTitlePart<Kind extends Part>(parts: Kind[]): Kind | undefined {
  const headings = parts.filter((part) => part.kind === 'heading');
  const [first] = headings;
  const holdsThePlan = headings.length === 1 || first?.children.some((child) => child.kind === 'heading');
  return holdsThePlan || (first && topicOf(undecorated(first.text)) === undefined) ? first : undefined;
}

export function findSections(parts: Part[]): Section[] {
  const title = planTitlePart(parts);
  return parts.map((part) => classify(part, undefined, part === title));
}

/** Every part of a tree, in the order of the text. */
export function everyPart(sections: Section[]): Section[] {
  return sections.flatMap((section) => [section, ...everyPart(section.children)]);
}

export function sectionsOn(topic: Topic, sections: Section[]): Section[] {
  return everyPart(sections).filter((section) => section.topic === topic);
}

/** A section's own content: what follows its title, and the children that open no other section. */
export function contentOf(section: Section): Section[] {
  const inline: Section[] = section.inline ? [{ kind: 'item', text: section.inline, inline: '', children: [] }] : [];
  return [...inline, ...section.children.filter((child) => !child.topic)];
}
