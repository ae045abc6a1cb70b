import type { PluginFactory } from '../broker/plugin.ts';

export const mcpPlugin: PluginFactory = () => undefined;
