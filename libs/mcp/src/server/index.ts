export { type BindingOptions, type OptionNames, bind } from '../tools/binding.ts';
export { serveOverHttp, serveOverStdio } from './transports.ts';
