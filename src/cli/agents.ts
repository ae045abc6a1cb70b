import type { Command } from 'commander';

export function addAgentsCommands(_program: Command): void {}
