// The forms in which an owner gets its store: those that are known to use it without printing or sending it.

/** A regular expression, or its alternatives. */
type Pattern = string | string[];

export interface Form {
  /** Flags, with their values, that may stand before and after its first word. `when` does not see them. */
  leading?: Pattern;
  /** For all of its arguments, for each one, and for each one that is a flag. */
  when?: Pattern;
  words?: Pattern;
  flags?: Pattern;
  /** Flags that are checked with their next word joined on, so that it can't pass for other flags. */
  checks?: string[];
  /** For a part of its arguments, where no list can hold them: an API's parameters, SQL, a project's scripts. */
  unless?: string;
  /** Where a command for another machine begins: after `--`, or after the host. A `valued` flag takes the next word. */
  remoteAfter?: string;
  valued?: string;
}

const anyOf = (pattern: Pattern): string => `(?:${[pattern].flat().join('|')})`;

function allMatch(pattern: Pattern | undefined, texts: string[]): boolean {
  const whole = pattern === undefined ? undefined : new RegExp(`^${anyOf(pattern)}$`, 's');
  return !whole || texts.every((text) => whole.test(text));
}

/** Less the command that is to run on another machine. */
export function localPart({ remoteAfter, valued }: Form, args: string[]): string[] {
  const takesValue = new RegExp(`^(?:${valued})$`);
  for (let at = 0, operands = 0; remoteAfter && at < args.length; at++) {
    const word = args[at] as string;
    if (remoteAfter === '--' ? word === '--' : !word.startsWith('-') && ++operands > 1) return args.slice(0, at);
    if (takesValue.test(word)) at++;
  }
  return args;
}

function withoutLeading({ leading }: Form, args: string[]): string {
  if (!leading) return args.join(' ');
  // A space within an argument must not pass for its end.
  const line = args.map((word) => `${word.replaceAll(' ', '\0')} `).join('');
  const flags = `(?:${anyOf(leading)} )*`;
  const rest = line.replace(new RegExp(`^${flags}`), '');
  const first = rest.slice(0, rest.indexOf(' ') + 1);
  return (first + rest.slice(first.length).replace(new RegExp(`^${flags}`), '')).slice(0, -1).replaceAll('\0', ' ');
}

export function fits(form: Form, given: string[]): boolean {
  const args = localPart(form, given);
  const flags = args
    .map((word, at) => (form.checks?.includes(args[at - 1] ?? '') ? `${args[at - 1]}${word}` : word))
    .filter((word) => word.startsWith('-'));
  const lines = [args.join(' '), withoutLeading(form, args)];
  const isRuledOut = form.unless && lines.some((line) => new RegExp(form.unless as string, 's').test(line));
  return (
    !isRuledOut && allMatch(form.when, lines.slice(1)) && allMatch(form.words, args) && allMatch(form.flags, flags)
  );
}
