import type { Command } from 'commander';

export function addCompletionsCommands(_program: Command): void {}
