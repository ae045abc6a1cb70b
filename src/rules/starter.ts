import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { packageFolder } from '../runtime/folders.ts';

export const schemaFile: string = join(packageFolder, 'dist/rules.schema.json');

const RULES = `version = 1

# The strictest matching rule wins: deny, then prompt, then allow. With no match, the mode decides.
# A saved change is in force at once. Try one with \`planguard check -- COMMAND\` or \`planguard rules test\`.

# Let a company CLI read while planning.
# [[allow]]
# command = ["tickets show", "tickets list"]
# network = true
# matches = ["tickets show 12"]
# misses = ["tickets close 12"]

# Let plan mode write in your own plans folder.
# [[allow]]
# write = "docs/plans/**"
# modes = ["plan"]

# Ask first, in every mode.
# [[prompt]]
# command = "npm publish"

# Never, in any mode.
# [[deny]]
# write = "**/.env"
# reason = "Secrets are edited by hand."

# A mode of your own, for \`planguard --mode review\`.
# [modes.review]
# extends = "ask"
`;

const SETTINGS = `
# Settings.
# [keys]
# flip = 'ctrl+\\'
# panel = 'ctrl+^'
# [log]
# keep_days = 30
`;

/** A workspace's file is shared with others, so it names no path of this machine. It can't hold settings. */
export function starterText(forWorkspace: boolean): string {
  return forWorkspace ? RULES : `#:schema ${pathToFileURL(schemaFile)}\n${RULES}${SETTINGS}`;
}
