// Hides secrets in text that is stored or sent. What counts as one is data: rules/audit/secrets.json.
import known from '../../rules/audit/secrets.json';

const MASK = '***';
const NAME = `(?:${known.names.join('|')})`;
/** Quoted for a shell inside a shell, in double quotes, in single quotes, or bare. */
const VALUE = String.raw`["'\\]{2,8}[^\s"'\\,;)}][^"'\n]*|"(?![\s,;)])(?:[^"\\\n]|\\.)+|'(?![\s,;)])[^'\n]+|(?:[^\s"'\\&;|<>]|\\[^"'\n])+`;
const REFERENCE = /^\$(?:[A-Z_][A-Z0-9_]*$|[{(])/;
const SECRET_NAME = new RegExp(`${NAME}$`, 'i');
const SECRET_FLAG = new RegExp(String.raw`^--?(?!no-)[\w.-]{0,64}${NAME}$`, 'i');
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

function optionPatterns({ programs, flags, joined, pairs }: (typeof known.options)[number]): Pattern[] {
  const after = (options: string[], gap: string) =>
    String.raw`[ \t](?:${options.join('|')})(?<=\b(?:${programs.join('|')})(?=\s)[^\n;|]{0,1000})${gap}`;
  return [
    ...(flags ? [pattern(after(flags, '[ \\t=]{0,8}'), VALUE, hideValue, 'g')] : []),
    ...(joined ? [pattern(after(joined, ''), VALUE, hideValue, 'g')] : []),
    ...(pairs ? [pattern(after(pairs, '[ \\t=]{0,8}'), VALUE, hideSecondHalf, 'g')] : []),
  ];
}

const PATTERNS: Pattern[] = [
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
  pattern(String.raw`${NAME}(?:=(?![=>])|["'\\\]]{0,8}[ \t]{0,8}:(?![:/=])[ \t]{0,8})`, VALUE, hideValue),
  // With spaces it is code, unless the value is quoted or is all that follows.
  pattern(String.raw`${NAME}["'\]]{0,2}[ \t]{1,32}:?=[ \t]{0,8}(?=["']|[^\s(;=>]{1,512}\r?(?:\n|$))`, VALUE, hideValue),
  pattern(String.raw`(?<![\w-])--?(?!no-)[\w.-]{0,64}${NAME}[ \t]{1,8}(?!-)`, VALUE, hideValue),
  pattern(String.raw`\bset [\w./:-]{0,128}(?:_auth|[_.-])${NAME} `, VALUE, hideValue),
  pattern(String.raw`\b(?:password|identified by) (?=["'\\])`, VALUE, hideValue),
  ...known.options.flatMap(optionPatterns),
];

/** The user's own secrets, which need no telling shape. */
const environmentSecrets = Object.entries(process.env)
  .flatMap(([name, value = '']) => (SECRET_NAME.test(name) && /^[^/~].{7}/s.test(value) ? [value] : []))
  .filter((value) => !/^[a-z]+$/.test(value) || value.length >= 16)
  .sort((a, b) => b.length - a.length);

/** Hides only what is a secret wherever it stands. For paths, where `token=1` is just a name. */
export function maskTokens(text: string): string {
  let masked = text;
  for (const secret of environmentSecrets) if (masked.includes(secret)) masked = masked.replaceAll(secret, MASK);
  return masked.replace(TOKEN, MASK);
}

function maskText(text: string): string {
  let masked = maskTokens(text);
  // Every pattern needs one of these, and most words have none.
  if (!/[\s:=@]/.test(masked)) return masked;
  for (const [found, hide] of PATTERNS) masked = masked.replace(found, (_, lead, secret) => lead + hide(secret));
  return masked;
}

function maskArgv(argv: string[]): string[] {
  const options: typeof known.options = [];
  return argv.map((word, index) => {
    const previous = argv[index - 1] ?? '';
    for (const { flags = [], joined = [], pairs = [] } of options) {
      if (flags.includes(previous)) return MASK;
      if (pairs.includes(previous)) return maskTokens(hideSecondHalf(word));
      const joins = (flag: string) => word.startsWith(flag.length > 2 ? `${flag}=` : flag) && word !== flag;
      const flag = flags.find(joins) ?? joined.find(joins);
      if (flag) return flag + (flag.length > 2 ? '=' : '') + MASK;
      const pair = pairs.find(joins);
      if (pair) return word.slice(0, pair.length + 1) + maskTokens(hideSecondHalf(word.slice(pair.length + 1)));
    }
    const name = word.slice(word.lastIndexOf('/') + 1);
    for (const option of known.options) {
      if (option.programs.includes(name) && !options.includes(option)) options.push(option);
    }
    if (SECRET_FLAG.test(previous) && !word.startsWith('-')) return MASK;
    if (argv[index - 2] === 'set' && SETTING_NAME.test(previous)) return MASK;
    // A whole word is one value, spaces and all, unless it is a shell's script.
    const setting = /^-[a-z]*c$|^-l$/.test(previous) ? null : SECRET_SETTING.exec(word);
    return setting ? maskTokens(setting[1] as string) + MASK : maskText(word);
  });
}

/** Replaces passwords, tokens and keys with `***`. */
export function maskSecrets(text: string): string;
export function maskSecrets(argv: string[]): string[];
export function maskSecrets(input: string | string[]): string | string[] {
  return typeof input === 'string' ? maskText(input) : maskArgv(input);
}
