const OWN_VARIABLE = /^(TICKWRIGHT_|REDIS_URL)/i;

/** The process's environment without Tickwright's keys, secrets and Redis address. */
export function handlerEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_VARIABLE.test(name)));
}
