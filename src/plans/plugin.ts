import type { PluginFactory } from '../broker/plugin.ts';

export const plansPlugin: PluginFactory = () => undefined;
