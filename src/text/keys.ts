// Keys as users name them in a binding.

export const [SHIFT, ALT, CTRL] = [1, 2, 4];

export interface Binding {
  name: string;
  modifiers: number;
  /** As shown to the user: `Ctrl+\`. */
  label: string;
}

export interface Bindings {
  flip: Binding;
  panel: Binding;
}

export const KEY_FORMS =
  'Ctrl with a letter (not H, I, J or M) or one of \\ ] ^ _ @, Alt with a letter or digit, or F1 to F12';

/** Reads `ctrl+g`, `Alt+P` or `F5`. Undefined unless every terminal can tell the key from typing. */
export function parseKey(text: string): Binding | undefined {
  const spelled = text.trim().toLowerCase();
  const [, control] = /^(?:ctrl|control|c)\s*[+-]\s*([a-gkln-z\\\]^_@])$/.exec(spelled) ?? [];
  if (control) return { name: control, modifiers: CTRL, label: `Ctrl+${control.toUpperCase()}` };
  const [, alt] = /^(?:alt|meta|m)\s*[+-]\s*([a-z\d])$/.exec(spelled) ?? [];
  if (alt) return { name: alt, modifiers: ALT, label: `Alt+${alt.toUpperCase()}` };
  return /^f([1-9]|1[0-2])$/.test(spelled) ? { name: spelled, modifiers: 0, label: spelled.toUpperCase() } : undefined;
}

/** The settings were checked with `parseKey` when the rules were read. */
export function bindingsOf(keys: { flip?: string; panel?: string } = {}): Bindings {
  return { flip: parseKey(keys.flip ?? 'ctrl+\\') as Binding, panel: parseKey(keys.panel ?? 'ctrl+^') as Binding };
}
