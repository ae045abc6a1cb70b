import type { Command } from 'commander';

export function addChangesCommands(_program: Command): void {}
