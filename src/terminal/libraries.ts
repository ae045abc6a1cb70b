// xterm.js, loaded when first needed. That can be in the middle of a chunk of output, which leaves no time to await.
import type { IUnicodeVersionProvider, Terminal } from '@xterm/headless';

let unicode: IUnicodeVersionProvider | undefined;

export function unicodeWidths(): IUnicodeVersionProvider {
  if (!unicode) {
    const { Unicode11Addon }: typeof import('@xterm/addon-unicode11') = require('@xterm/addon-unicode11');
    const register = (provider: IUnicodeVersionProvider): void => {
      unicode = provider;
    };
    new Unicode11Addon().activate({ unicode: { register } } as never);
  }
  return unicode as IUnicodeVersionProvider;
}

export function createEmulator(columns: number, rows: number, scrollback = 0): Terminal {
  const headless: typeof import('@xterm/headless') = require('@xterm/headless');
  const emulator = new headless.Terminal({
    cols: columns,
    rows,
    scrollback,
    allowProposedApi: true,
    logLevel: 'off',
  });
  emulator.unicode.register(unicodeWidths());
  emulator.unicode.activeVersion = unicodeWidths().version;
  harden(emulator);
  return emulator;
}

type Handlers = Record<string, (parameters: { params: Int32Array }, ...rest: unknown[]) => boolean>;
const REPEATING = ['scrollUp', 'scrollDown', 'insertLines', 'deleteLines', 'cursorForwardTab', 'cursorBackwardTab'];

function harden(emulator: Terminal): void {
  const handlers = (emulator as unknown as { _core: { _inputHandler: Handlers } })._core._inputHandler;
  const adjust = (name: string, change: (parameter: number) => number): void => {
    const original = handlers[name] as Handlers[string];
    handlers[name] = (parameters, ...rest) => {
      parameters.params[0] = change(parameters.params[0] as number);
      return original.call(handlers, parameters, ...rest);
    };
  };
  // These loop as often as their parameter says, and a billion would freeze planguard's keys.
  for (const name of REPEATING) adjust(name, (count) => Math.min(count, emulator.rows));
  adjust('repeatPrecedingCharacter', (count) => Math.min(count, emulator.cols));
  // Erasing up to the very last cell throws, and is the same as erasing all.
  adjust('eraseInDisplay', (part) => {
    const { cursorX, cursorY } = emulator.buffer.active;
    return part === 1 && cursorY === emulator.rows - 1 && cursorX >= emulator.cols - 1 ? 2 : part;
  });
}
