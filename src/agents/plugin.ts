import type { PluginFactory } from '../broker/plugin.ts';

export const agentsPlugin: PluginFactory = () => undefined;
