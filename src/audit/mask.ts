// Hides secrets in text that is stored or sent. What counts as one is data: rules/audit/secrets.json.
import known from '../../rules/audit/secrets.json';
import { lazy } from '../policy/lazy.ts';

const MASK = '***';
const SHORTEST_TOKEN = 15;
const NAME = `(?:${known.names.join('|')})`;
/** Quoted for a shell inside a shell, in double quotes, in single quotes, or bare. */
const VALUE = String.raw`["'\\]{2,64}[^\s"'\\,;)}][^"'\n]*|"(?![\s,;)])(?:[^"\\\n]|\\.)+|'(?![\s,;)])[^'\n]+|(?:[^\s"'\\&;|<>]|\\[^"'\n])+`;
const REFERENCE = /^\$(?:[A-Z_][A-Z0-9_]*$|[{(])/;
const SECRET_NAME = new RegExp(`${NAME}$`, 'i');
const SECRET_FLAG = new RegExp(String.raw`^--?(?!-?no-)[\w.-]{0,64}${NAME}$`, 'i');
const SECRET_SETTING = new RegExp(String.raw`^([\w./:-]{0,128}${NAME}=).`, 'is');
/** A name that can only be a setting's, as in `aws configure set aws_secret_access_key VALUE`. */
const SETTING_NAME = new RegExp(`(?:_auth|[_.-])${NAME}$`, 'i');
const TOKEN = new RegExp(`(?<![A-Za-z0-9])(?:${known.tokens.join('|')})`, 'g');

function hideValue(value: string): string {
  const opening = /^["'\\]*/.exec(value)?.[0] ?? '';
  return opening !== "'" && REFERENCE.test(value.slice(opening.length)) ? value : opening + MASK;
}

/** Keeps the name in `name:password` and `name=value`. */
function hideSecondHalf(pair: string): string {
  return pair.replace(/([:=]).+/s, `$1${MASK}`);
}

/** Each pattern captures what leads up to a secret, then the secret. */
type Pattern = [pattern: RegExp, hide: (secret: string) => string];

function pattern(lead: string, secret: string, hide: Pattern[1] = () => MASK, flags = 'gi'): Pattern {
  return [new RegExp(`(${lead})(${secret})`, flags), hide];
}

function applyPatterns(text: string, patterns: Pattern[]): string {
  return patterns.reduce(
    (masked, [found, hide]) => masked.replace(found, (_, lead, secret) => lead + hide(secret)),
    text,
  );
}

/** Options that hold a secret only for certain programs, each as a test of argv words and as a pattern for text. */
function compileOptions({ programs, flags, joined, pairs }: (typeof known.options)[number]) {
  const forms = [
    { names: flags, separate: true, hide: hideValue },
    { names: joined, separate: false, hide: hideValue },
    { names: pairs, separate: true, hide: hideSecondHalf },
  ].flatMap(({ names, separate, hide }) => {
    if (!names) return [];
    const short = `(?!--)(?:${names.join('|')})`;
    const glued = `(?:${names.join('|')})=|${short}`;
    const lead = separate ? String.raw`(?:${names.join('|')})[ \t]{1,8}|${glued}` : glued;
    return {
      hide,
      alone: separate ? new RegExp(`^(?:${names.join('|')})$`) : undefined,
      glued: new RegExp(`^(${glued})(.+)`, 's'),
      inText: pattern(String.raw`[ \t]["'\\]{0,64}(?:${lead})`, VALUE, hide, 'g'),
    };
  });
  const restOfCommand = String.raw`(?:[^\n;|&"'\\]|\\[^]|"[^"\n]*"|'[^'\n]*'|["'])*`;
  const hideIn = (rest: string) =>
    applyPatterns(
      rest,
      forms.map((form) => form.inText),
    );
  return {
    forms,
    inText: pattern(String.raw`\b(?:${programs.join('|')})(?=[ \t])`, restOfCommand, hideIn, 'g'),
  };
}

const OPTIONS = known.options.map((option) => ({
  programs: option.programs,
  rules: lazy(() => compileOptions(option)),
}));

const patterns = lazy((): Pattern[] => [
  pattern('-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----', '[^]*?(?=-----END |$)'),
  pattern(String.raw`://[^\s/:"']{0,256}:`, String.raw`(?:[^\s/"]{1,1024}|(?!\d+/)[^\s@"':]{1,256})(?=@)`),
  pattern('https?://', String.raw`[\w.~%-]{20,1024}(?=[@:][^\s/]{0,64}(?<=@))`),
  pattern(
    String.raw`(?:${known.headers.join('|')})["'\\]{0,8}:[ \t"'\\]{0,8}(?:(?:basic|bearer|token) )?`,
    String.raw`[^\s"'\\][^"'\\\n]*`,
    hideValue,
  ),
  pattern(String.raw`\bbearer `, String.raw`[\w.~+/=-]{16,}`),
  pattern(`[?&](?:${known.queryNames.join('|')})=`, String.raw`[^\s"'&#\\]+`, hideValue),
  pattern(String.raw`${NAME}(?:=(?![=>])|["'\\\]]{0,64}[ \t]{0,8}:(?![:/=])[ \t]{0,8})`, VALUE, hideValue),
  // With spaces it is code, unless the value is quoted or is all that follows.
  pattern(String.raw`${NAME}["'\]]{0,2}[ \t]{1,32}:?=[ \t]{0,8}(?=["']|[^\s(;=>]{1,512}\r?(?:\n|$))`, VALUE, hideValue),
  pattern(String.raw`(?<![\w-])--?(?!-?no-)[\w.-]{0,64}${NAME}[ \t]{1,8}(?!-)`, VALUE, hideValue),
  pattern(String.raw`\bset [\w./:-]{0,128}(?:_auth|[_.-])${NAME} `, VALUE, hideValue),
  pattern(String.raw`\b(?:password|identified by) (?=["'\\])`, VALUE, hideValue),
  pattern(String.raw`[A-Z\d]_KEY=`, VALUE, hideValue, 'g'),
]);

/** The user's own secrets, which need no telling shape. */
const environmentSecrets = Object.entries(process.env)
  .flatMap(([name, value = '']) =>
    (SECRET_NAME.test(name) || name.endsWith('_KEY')) && /^[^/~].{7}/s.test(value) ? [value] : [],
  )
  .sort((a, b) => b.length - a.length);

/** A short password may also be a folder's name, and a path with that masked could no longer be looked up. */
const longSecrets = environmentSecrets.filter((secret) => secret.length >= 20);

/** Hides only what is a secret wherever it stands. For paths, where `token=1` is just a name. */
export function maskTokens(text: string, secrets: string[] = longSecrets): string {
  let masked = text;
  for (const secret of secrets) if (masked.includes(secret)) masked = masked.replaceAll(secret, MASK);
  return masked.length < SHORTEST_TOKEN ? masked : masked.replace(TOKEN, MASK);
}

function maskText(text: string): string {
  const masked = maskTokens(text, environmentSecrets);
  // Every pattern needs one of these, and most words have none.
  if (!/[\s:=@]/.test(masked)) return masked;
  const options = OPTIONS.filter(({ programs }) => programs.some((program) => masked.includes(program)));
  return applyPatterns(masked, [...patterns(), ...options.map(({ rules }) => rules().inText)]);
}

function maskArgv(argv: string[]): string[] {
  const forms = new Set<ReturnType<typeof compileOptions>['forms'][number]>();
  return argv.map((word, index) => {
    const previous = argv[index - 1] ?? '';
    for (const { alone, glued, hide } of forms) {
      const [, flag = '', value] = alone?.test(previous) ? ['', '', word] : (glued.exec(word) ?? []);
      if (value) return flag + (hide === hideValue ? MASK : maskTokens(hide(value)));
    }
    const name = word.slice(word.lastIndexOf('/') + 1);
    for (const option of OPTIONS)
      if (option.programs.includes(name)) for (const form of option.rules().forms) forms.add(form);
    if (previous.startsWith('-') && SECRET_FLAG.test(previous) && !word.startsWith('-')) return MASK;
    if (argv[index - 2] === 'set' && SETTING_NAME.test(previous)) return MASK;
    // A whole word is one value, spaces and all, unless it is a shell's script.
    const setting = !word.includes('=') || /^-[a-z]*c$|^-l$/.test(previous) ? null : SECRET_SETTING.exec(word);
    return setting ? maskTokens(setting[1] as string) + MASK : maskText(word);
  });
}

/** Replaces passwords, tokens and keys with `***`. */
export function maskSecrets(text: string): string;
export function maskSecrets(argv: string[]): string[];
export function maskSecrets(input: string | string[]): string | string[] {
  return typeof input === 'string' ? maskText(input) : maskArgv(input);
}

/** Whether a field of this name, in structured data, holds a secret. */
export function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name) || known.headers.includes(name.toLowerCase());
}

const SECRET_FILE = new RegExp(`(?:^|/)(?:${known.files.join('|')})$`, 'i');

/** Whether a file exists to hold secrets, as `.env` does, so that none of its content may be sent. */
export function holdsSecrets(path: string): boolean {
  return SECRET_FILE.test(path);
}
