/** Where `dev` looks for a config, in order. */
export const CONFIG_FILES = ['ts', 'mts', 'js', 'mjs'].map((ending) => `tickwright.config.${ending}`);
